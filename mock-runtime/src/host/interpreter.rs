//! Running the interpreter on the process's real memory.

use std::collections::BTreeMap;

use hsalab_isa::{
    Access, Cause, Device, Dispatch, Fault, Observer, Program, Progress, Region, Simd, Threads,
};
use hsalab_mock_config::settings;
use hsalab_mock_model::kernels::{Execution, GpuMemoryView, KernelKey, Window};
use hsalab_mock_model::platform::{Agent, Platform};
use hsalab_mock_model::{Model, Sanitizing, SignalId};

use super::memory::ProcessMemory;
use super::progress_line::ProgressLine;
use super::slice_locks::SliceLocks;
use super::watched_pages;

/// With a name this long, the progress line fits in 80 columns.
const PROGRESS_NAME_COLUMNS: usize = 28;

pub(crate) struct Interpreter {
    settings: settings::Interpreter,
    /// The decoded code. All GPUs are of one model and load code at different addresses, so they share it.
    program: Option<Program>,
    progress_line: Option<ProgressLine<KernelKey>>,
    locks: SliceLocks,
    /// `None` if kernels run on one thread.
    threads: Option<Box<dyn Threads + Send>>,
}

impl Interpreter {
    pub(crate) fn new(settings: settings::Interpreter, threads: Option<Box<dyn Threads + Send>>) -> Self {
        Self {
            settings,
            program: None,
            progress_line: ProgressLine::on_stderr(),
            locks: SliceLocks::default(),
            threads,
        }
    }

    /// Gets ready for a GPU's kernels, and tells whether its instructions can be interpreted.
    pub(crate) fn prepare(&mut self, agent: &Agent) -> bool {
        if self.program.is_none() {
            let simd =
                Simd::available().find(|simd| simd.to_string() == self.settings.simd).unwrap_or_default();
            self.program = agent.gpu().and_then(|gpu| Program::new(gpu.target)).map(|it| it.with_simd(simd));
        }
        self.program.is_some()
    }

    /// Forgets decoded code, because some has been unloaded.
    pub(crate) fn forget_code(&mut self) {
        self.program.iter_mut().for_each(Program::forget);
    }

    /// Runs one slice of a kernel, and gives the signals that it has changed too.
    pub(crate) fn run_slice(
        &mut self,
        model: &mut Model<ProcessMemory>,
        kernel: &mut Execution,
    ) -> (Result<Progress, Fault>, Vec<SignalId>) {
        let result = match model.sanitizing.take() {
            Some(sanitizing) => self.interpret_checked(model, kernel, sanitizing),
            None => self.interpret(model, kernel, None),
        };
        self.locks.release();
        result
    }

    fn interpret_checked(
        &mut self,
        model: &mut Model<ProcessMemory>,
        kernel: &mut Execution,
        mut sanitizing: Box<Sanitizing>,
    ) -> (Result<Progress, Fault>, Vec<SignalId>) {
        watched_pages::lift();
        let mut progress = Ok(kernel.progress);
        let changed =
            sanitizing.observe(kernel.key().work(), &kernel.fields(), &model.platform, &mut |observer| {
                let changed;
                (progress, changed) = self.interpret(model, kernel, observer);
                changed
            });
        model.sanitizing = Some(sanitizing);
        (progress, changed)
    }

    fn interpret(
        &mut self,
        model: &Model<ProcessMemory>,
        kernel: &mut Execution,
        observer: Option<&mut dyn Observer>,
    ) -> (Result<Progress, Fault>, Vec<SignalId>) {
        // A kernel that a fault has ended may still be due once more.
        if kernel.progress == Progress::Done {
            return (Ok(Progress::Done), Vec::new());
        }
        let Some(program) = &mut self.program else {
            return (
                Err(Cause::Unsupported(format!("the target {}", kernel.agent.name())).into()),
                Vec::new(),
            );
        };
        let (key, kernel_object) = (kernel.key(), kernel.kernel_object());
        let polled = kernel.is_polling().then(BTreeMap::new);
        let mut gpu = GpuMemory {
            view: model.gpu_memory_view(&kernel.agent, &kernel.packet),
            platform: &model.platform,
            locks: &mut self.locks,
            polled,
        };
        let dispatch = match &mut kernel.dispatch {
            Some(dispatch) => dispatch,
            None => {
                let launch = kernel.launch(
                    self.settings.instruction_limit,
                    model.tolerated_overruns(),
                    model.scramble(kernel),
                );
                match Dispatch::new(launch, &mut gpu) {
                    Ok(dispatch) => kernel.dispatch.insert(dispatch),
                    Err(fault) => return (Err(fault), Vec::new()),
                }
            }
        };
        let now = model.process.truth.shown(model.now()).0;
        let progress = match (observer, &self.threads) {
            (Some(observer), _) => dispatch.run_observed(program, &mut gpu, observer, now),
            (None, Some(threads)) => dispatch.run_on_threads(program, &mut gpu, &**threads, now),
            (None, None) => dispatch.run(program, &mut gpu, now),
        };
        match &mut self.progress_line {
            Some(line) if progress == Ok(Progress::Busy) => {
                line.note_busy(key, hsalab_os::time::host_now(), || {
                    let name =
                        model.platform.loader.readable_kernel_name(kernel_object, PROGRESS_NAME_COLUMNS);
                    let (ended, all) = dispatch.workgroups_ended();
                    format!("{name}: {ended} of {all} workgroups")
                })
            }
            Some(line) => line.note_rest(&key),
            None => {}
        }
        kernel.polled = gpu.polled.unwrap_or_default();
        (progress, gpu.view.changed_signals())
    }
}

struct GpuMemory<'a> {
    view: GpuMemoryView<'a, ProcessMemory>,
    platform: &'a Platform,
    locks: &'a mut SliceLocks,
    /// The windows that have been given out, if they are wanted.
    polled: Option<BTreeMap<usize, usize>>,
}

// SAFETY: the thread that lends it does nothing else with the model until it has it back, and no part of the model is
// bound to a thread.
unsafe impl Send for GpuMemory<'_> {}

impl Device for GpuMemory<'_> {
    fn region(&mut self, address: u64, access: Access) -> Option<Region> {
        let Window { seen, host } = self.view.window(usize::try_from(address).ok()?, access)?;
        self.platform.visit_backing(seen.clone(), |backing| self.locks.acquire(backing));
        self.polled.as_mut().map(|polled| polled.insert(seen.start, seen.end));
        let host = std::ptr::with_exposed_provenance_mut(host);
        // SAFETY: blocks and the packet are borrowed for longer than the call that asks, a program keeps the pages
        // that it has locked, and arenas are never unmapped. The packet is only given out to be read.
        Some(unsafe { Region::new(seen.start as u64, seen.len() as u64, host) })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_settings_offer_the_vector_instructions_that_the_interpreter_has() {
        let names = Vec::from_iter(super::Simd::available().map(|simd| simd.to_string()));
        assert_eq!(hsalab_mock_config::settings::available_simd(), names);
    }
}
