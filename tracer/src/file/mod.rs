//! The tracer behind `hsalab trace`: a tool that writes every record to this process's trace file.
//!
//! It traces through the crate's public API, but for its calls: each thread packs those into the file's journal.

mod details;
mod kernel_filter;
mod labels;
mod limiter;
mod notes;
mod records;
mod switches;
mod trace_file;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hsalab_formats::{folder, trace};
use hsalab_os::attach_log::{self, Library};
#[doc(inline)]
pub use hsalab_tracer_config::{
    CollectionPeriod, InvalidSelection, Pattern, RangePattern, Selection, parse_list,
};

use self::details::Details;
use self::kernel_filter::KernelFilter;
use self::labels::Labels;
use self::limiter::Limiter;
use self::notes::Notes;
use self::trace_file::TraceFile;
use crate::core::failure::{lock, report};
use crate::core::journal::Journal;
use crate::{
    Batch, BufferOptions, Call, Context, Domain, Ending, Hip, OperationSet, Request, Runtime, Services,
    Setup, Sink, ThreadId, Timestamp, Tool,
};

/// Traces what [`Selection::from_env`] selects into the folder that `HSALAB_OUTPUT` names, or else into a new
/// one in the working directory.
///
/// ```standalone_crate
/// hsalab_tracer::export_tool!(hsalab_tracer::file::FileTracer);
/// ```
#[derive(Debug)]
pub struct FileTracer {
    file: SharedFile,
    context: Context,
    selection: Selection,
    limiter: Arc<Limiter>,
    labels: Arc<Labels>,
}

#[derive(Clone, Debug)]
struct SharedFile(Arc<Mutex<TraceFile>>, Details);

impl Sink for SharedFile {
    fn deliver(&mut self, batch: &Batch<'_>) {
        let mut file = lock(&self.0);
        // Each such call comes after those that its thread has packed, and before those that it will.
        let has_calls = !batch.calls.is_empty() || !batch.abandoned.is_empty();
        if has_calls {
            file.save_journal();
        }
        batch.abandoned.iter().for_each(|call| file.write(self.1.of_abandoned(call)));
        file.add(batch);
        if has_calls {
            file.save_journal();
        }
    }

    fn flush(&mut self) {
        lock(&self.0).flush();
    }
}

impl Journal for SharedFile {
    fn open(&self, thread: ThreadId, last: Option<usize>) -> Option<trace::Packer> {
        lock(&self.0).open_slot(thread, last)
    }

    fn close(&self, list: &dyn Fn() -> Vec<Call>) -> (Vec<Call>, Timestamp) {
        // With the lock held, no call that is listed can be written unnoticed.
        let mut file = lock(&self.0);
        file.close_journal(list())
    }
}

impl Tool for FileTracer {
    type Error = String;

    fn configure(setup: &mut Setup) -> Result<Self, String> {
        Self::new(setup).map_err(|error| format!("not tracing: {error}"))
    }

    fn early_markers() -> OperationSet {
        // A bad selection is reported by `configure`.
        Selection::from_env().map(|selection| selection.operations()).unwrap_or_default()
    }

    fn attached(&self, runtime: &Runtime) {
        if runtime.unknown_functions > 0 {
            let count = runtime.unknown_functions;
            report(format!("the runtime is newer than hsalab; {count} of its functions are not traced"));
        }
        lock(&self.file.0).attached(runtime, &self.selection.operations(), crate::now());
        self.file.1.set_agents(&runtime.agents);
        self.labels.set_agents(&runtime.agents);
        self.limiter.note_runtime();
        self.context.start();
    }

    fn detached(&self) {
        self.limiter.note_runtime();
    }

    fn hip_attached(&self, hip: &Hip) {
        // The patterns can be matched against new functions only now that those have names.
        let selected = self.selection.operations();
        hip.functions()
            .filter(|&it| it.is_new() && !selected.contains(it))
            .for_each(|it| self.context.disable(it));
        lock(&self.file.0).hip_attached(hip, &selected, crate::now());
    }

    fn finished(&self) {
        let mut file = lock(&self.file.0);
        file.report_unused(self.limiter.unused());
        file.end();
    }
}

impl FileTracer {
    fn new(setup: &mut Setup) -> Result<Self, Box<dyn std::error::Error>> {
        hsalab_formats::variables::warnings().into_iter().for_each(report);
        let selection = Selection::from_env()?;
        let selected = selection.operations();
        if selected.is_empty() {
            report("the options select nothing to trace");
        }
        let writer = trace::Writer::create_private(&output_folder()?)?;
        let notes = Arc::new(Notes::default());
        let file = Arc::new(Mutex::new(TraceFile::new(writer, notes.clone(), KernelFilter::new(&selection))));
        let details = Details::new(&selection, file.clone());
        let file = SharedFile(file, details.clone());
        let calls = setup.buffer(BufferOptions::default(), file.clone())?;
        setup.journal(calls, Arc::new(file.clone()));
        // Records of work are several times larger than those of calls, and come far more slowly.
        let work = setup.buffer(BufferOptions::with_size(2048), file.clone())?;
        let (on_devices, on_host) = selected.iter().partition(|each| each.domain() == Domain::Activity);
        let services =
            Services::new().buffered(on_host, calls).activity(on_devices, work).new_hip_functions();
        let (limiter, labels) =
            (Arc::new(Limiter::new(&selection, notes.clone())), Arc::new(Labels::default()));
        let services = services.callback(details.operations(&selected), details);
        let filter = limiter.clone();
        let context = setup.context(services.filter(move |thread| filter.accepts(thread)))?;
        limiter.context.get_or_init(|| context);
        notes.buffer.get_or_init(|| work);

        let tracer = Self { file, context, selection, limiter, labels };
        tracer.follow_requests(setup, notes);
        if !tracer.selection.marker_ranges.is_empty() {
            let limiter = tracer.limiter.clone();
            setup.on_range(move |edge, range| limiter.cross(edge, range));
        }
        tracer.follow_endings(setup);
        attach_log::announce(Library::Tracer);
        Ok(tracer)
    }

    fn follow_requests(&self, setup: &mut Setup, notes: Arc<Notes>) {
        let (limiter, labels) = (self.limiter.clone(), self.labels.clone());
        setup.on_request(move |request| match request {
            Request::Pause(threads) => limiter.pause(*threads),
            Request::Resume(threads) => limiter.resume(*threads),
            Request::Name(named, name) => {
                labels.label(*named, name).into_iter().for_each(|label| notes.add(label));
                notes.wait_for_room();
            }
        });
    }

    fn follow_endings(&self, setup: &mut Setup) {
        let (file, limiter) = (self.file.0.clone(), self.limiter.clone());
        setup.on_ending(move |ending, began, proceed| {
            let mut file = lock(&file);
            // An `exec` may fail, and the limits may then still match.
            if ending != Ending::Exec {
                file.report_unused(limiter.unused());
            }
            file.end_during(ending, began, proceed);
        });
    }
}

fn output_folder() -> Result<PathBuf, hsalab_formats::Error> {
    let fresh = || {
        let folder = folder::create_fresh(Path::new("."))?;
        report(format!("tracing into {}", folder.display()));
        Ok(folder)
    };
    folder::output().map_or_else(fresh, Ok)
}
