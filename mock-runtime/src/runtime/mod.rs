//! The state of an initialised runtime, and the one lock around it.

mod lock;

pub(crate) use lock::{Locked, install, is_initialised, lock, uninstall};

use crate::Machine;
use crate::platform::Platform;

/// Everything that lives from the first `hsa_init` to the last `hsa_shut_down`.
pub(crate) struct Runtime {
    pub(crate) platform: Platform,
}

impl Runtime {
    pub(crate) fn new(machine: &Machine) -> Self {
        Self { platform: Platform::new(machine) }
    }
}
