//! The initialised runtime: a model and its scheduler behind one lock, tied to real threads and the program's callbacks.

pub(crate) mod call;
pub(crate) mod call_faults;
pub(crate) mod callback;
pub(crate) mod census;
pub(crate) mod complete_at_exit;
mod host;
mod intercept;
pub(crate) mod lock;
mod notices;
mod own_queues;

use hsalab_mock_config::settings;
use hsalab_mock_model::Model;
use hsalab_os::process::Exit;
pub(crate) use lock::{Locked, is_initialised, lock};

use self::callback::{QueueNotifier, SystemEventHandler};
use crate::host::interpreter::Interpreter;
use crate::host::memory::ProcessMemory;
use crate::host::program_log::ProgramLog;
use crate::scheduler::State;

/// Everything that lives from the first `hsa_init` to the last `hsa_shut_down`.
pub(crate) struct Runtime {
    state: State<ProcessMemory>,
    pub(crate) interpreter: Interpreter,
    pub(crate) system_event_handlers: Vec<SystemEventHandler>,
    /// Who has asked to hear of the runtime's own queues.
    pub(crate) queue_notifier: Option<QueueNotifier>,
    pub(crate) log: ProgramLog,
    /// The watchdog finds it as it starts, since a deadlocked thread may hold the dynamic loader's lock.
    exit: Option<Exit>,
}

impl Runtime {
    pub(crate) fn new(model: Model<ProcessMemory>, interpreter: settings::Interpreter) -> Self {
        Self {
            state: State::new(model),
            interpreter: Interpreter::new(interpreter),
            system_event_handlers: Vec::new(),
            queue_notifier: None,
            log: ProgramLog::default(),
            exit: None,
        }
    }
}
