//! The initialised runtime: a model and its scheduler behind one lock, tied to real threads and the program's callbacks.

pub(crate) mod call;
pub(crate) mod call_faults;
pub(crate) mod callback;
pub(crate) mod census;
pub(crate) mod complete_at_exit;
mod fork;
mod host;
mod intercept;
mod kernel_threads;
pub(crate) mod lock;
mod notices;
mod own_queues;
mod own_threads;
pub(crate) mod sanitize;
pub(crate) mod steps;
pub(crate) mod unmapping;

pub(crate) use host::start_scheduler;
use hsalab_mock_config::{KernelThreadCount, settings};
pub(crate) use lock::{Locked, is_initialised, lock};

use self::callback::{QueueNotifier, SystemEventHandler};
use crate::host::interpreter::Interpreter;
use crate::host::program_log::ProgramLog;

/// What lives beside the model, from the first `hsa_init` to the last `hsa_shut_down`.
pub(crate) struct Runtime {
    pub(crate) interpreter: Interpreter,
    pub(crate) system_event_handlers: Vec<SystemEventHandler>,
    /// Who has asked to hear of the runtime's own queues.
    pub(crate) queue_notifier: Option<QueueNotifier>,
    pub(crate) log: ProgramLog,
}

impl Runtime {
    pub(crate) fn new(interpreter: settings::Interpreter, threads: KernelThreadCount) -> Self {
        let threads = (threads.get() > 1)
            .then(|| Box::new(kernel_threads::KernelThreads::new(threads.get() as usize)) as _);
        Self {
            interpreter: Interpreter::new(interpreter, threads),
            system_event_handlers: Vec::new(),
            queue_notifier: None,
            log: ProgramLog::default(),
        }
    }
}
