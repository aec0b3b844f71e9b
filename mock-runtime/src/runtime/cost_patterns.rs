//! Telling which patterns of `[costs.kernels]` had no effect, since a mistyped one would pass for a quick kernel.
//!
//! The marks belong to the process, so they go on across `hsa_shut_down`.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::injection;
use crate::{KernelPattern, Machine, message};

/// Each pattern, and whether it has given a kernel its duration.
static PATTERNS: OnceLock<Vec<(KernelPattern, AtomicBool)>> = OnceLock::new();

/// Begins to keep marks. A process that never starts the runtime, such as a wrapping shell, so says nothing.
pub(super) fn watch(machine: &Machine) {
    let patterns = machine.config.costs().kernels.iter();
    PATTERNS.get_or_init(|| patterns.map(|(pattern, _)| (pattern.clone(), AtomicBool::new(false))).collect());
}

pub(super) fn note_dispatch(symbol: &[u8]) {
    if let Some((_, is_used)) = PATTERNS.get().into_iter().flatten().find(|(it, _)| it.contains(symbol)) {
        is_used.store(true, Ordering::Relaxed);
    }
}

pub(crate) fn report_unused() {
    let patterns = PATTERNS.get().filter(|_| injection::is_first_process()).into_iter().flatten();
    for (pattern, _) in patterns.filter(|(_, is_used)| !is_used.load(Ordering::Relaxed)) {
        message::say(format_args!(
            "[costs.kernels] {:?} matched no dispatched kernel that an earlier pattern did not; C++ symbols are mangled",
            pattern.to_string()
        ));
    }
}
