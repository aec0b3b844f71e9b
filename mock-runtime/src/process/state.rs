//! The process's one [`Process`]: its settings, fault counts and history of objects.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use hsalab_mock_config::{InvalidSetting, Machine, Threads};
use hsalab_mock_model::{Caller, Process};

use super::log::ProcessLog;
use super::{calling_thread, clock};
use crate::host::inspector::ProcessInspector;

static PROCESS: OnceLock<Arc<Process>> = OnceLock::new();
static INVALID_SETTING: OnceLock<InvalidSetting> = OnceLock::new();

/// It is made from the settings as they are at the first call into the library.
#[inline]
pub(crate) fn process() -> &'static Arc<Process> {
    PROCESS.get_or_init(|| {
        let machine = Machine::from_env().unwrap_or_else(|invalid| {
            INVALID_SETTING.get_or_init(|| invalid);
            // `hsa_init` will fail and say why. Reports of the calls that follow would only bury that.
            Machine::default().with_config("[misuse]\nall = 'allow'".parse().unwrap_or_default())
        });
        clock::choose(machine.clock);
        calling_thread::TOOLS_TAKE_STEPS.store(machine.threads == Threads::Fine, Relaxed);
        Arc::new(
            Process::new(machine, Arc::new(ProcessLog)).with_inspector(|| Arc::new(ProcessInspector::new())),
        )
    })
}

/// `None` in a process that has made no HSA call, such as a wrapping shell.
pub(crate) fn process_if_used() -> Option<&'static Process> {
    PROCESS.get().map(Arc::as_ref)
}

/// The settings, unless one is invalid.
pub(crate) fn machine() -> Result<&'static Machine, &'static InvalidSetting> {
    let machine = &process().machine;
    INVALID_SETTING.get().map_or(Ok(machine), Err)
}

/// The innermost call that this thread is being served.
pub(crate) fn caller() -> Caller<'static> {
    process().caller(calling_thread::site())
}
