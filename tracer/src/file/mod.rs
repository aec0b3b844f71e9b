//! The tracer behind `hsalab trace`: a tool that writes every record to this process's trace file.
//!
//! It traces through the crate's public API alone.

mod details;
mod records;
mod selection;
mod trace_file;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hsalab_formats::{folder, trace};
use hsalab_os::attach_log::{self, Library};
pub use selection::{InvalidSelection, Pattern, Selection};

use self::details::Details;
use self::trace_file::TraceFile;
use crate::core::failure::{lock, report};
use crate::{Batch, BufferOptions, Context, Domain, Hip, OperationSet, Runtime, Services, Setup, Sink, Tool};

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
    selected: OperationSet,
}

#[derive(Clone, Debug)]
struct SharedFile(Arc<Mutex<TraceFile>>, Details);

impl Sink for SharedFile {
    fn deliver(&mut self, batch: &Batch<'_>) {
        let mut file = lock(&self.0);
        self.1.take().into_iter().for_each(|noted| file.add_details(noted));
        batch.abandoned.iter().for_each(|call| file.add_details(self.1.of_abandoned(call)));
        file.add(batch);
    }

    fn flush(&mut self) {
        lock(&self.0).flush();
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
        lock(&self.file.0).attached(runtime, &self.selected, crate::now());
        self.file.1.set_agents(&runtime.agents);
        self.context.start();
    }

    fn hip_attached(&self, hip: &Hip) {
        lock(&self.file.0).hip_attached(hip, &self.selected, crate::now());
    }

    fn finished(&self) {
        lock(&self.file.0).end();
    }
}

impl FileTracer {
    fn new(setup: &mut Setup) -> Result<Self, Box<dyn std::error::Error>> {
        let selection = Selection::from_env()?;
        let (selected, details) = (selection.operations(), Details::new(&selection));
        if selected.is_empty() {
            report("the options select nothing to trace");
        }
        let writer = trace::Writer::create_private(&output_folder()?)?;
        let file = SharedFile(Arc::new(Mutex::new(TraceFile::new(writer))), details.clone());
        let calls = setup.buffer(BufferOptions::default(), file.clone())?;
        // Records of work are several times larger than those of calls, and come far more slowly.
        let work = setup.buffer(BufferOptions::with_size(2048), file.clone())?;
        let (on_devices, on_host) = selected.iter().partition(|each| each.domain() == Domain::Activity);
        let services = Services::new().buffered(on_host, calls).activity(on_devices, work);
        let context = setup.context(services.callback(details.operations(&selected), details))?;
        let ending_file = file.clone();
        setup
            .on_ending(move |ending, began, proceed| lock(&ending_file.0).end_during(ending, began, proceed));
        attach_log::announce(Library::Tracer);
        Ok(Self { file, context, selected })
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
