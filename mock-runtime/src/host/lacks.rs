//! Tells the command that the program has needed something that the mock lacks, for `hsalab run --skip-unsupported`.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Only a process's first is told.
pub(crate) fn note(what: impl Display) {
    static IS_TOLD: AtomicBool = AtomicBool::new(false);
    if !IS_TOLD.swap(true, Relaxed) {
        hsalab_os::attach_log::announce_lack(&what.to_string());
    }
}
