//! Tells which patterns of `[costs.kernels]` had no effect, since a mistyped one would pass for a quick kernel.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_mock_config::{Config, KernelPattern};

use crate::truth::Truth;

/// Each pattern, and whether it has given a kernel its duration.
#[derive(Default)]
pub(crate) struct CostPatterns(OnceLock<Vec<(KernelPattern, AtomicBool)>>);

impl CostPatterns {
    /// Begins to keep track. A process that never starts the runtime, such as a wrapping shell, reports nothing.
    pub(crate) fn watch(&self, config: &Config) {
        let patterns = config.costs().kernels.iter();
        self.0
            .get_or_init(|| patterns.map(|(pattern, _)| (pattern.clone(), AtomicBool::new(false))).collect());
    }

    pub(crate) fn note_dispatch(&self, symbol: &[u8]) {
        if let Some((_, is_used)) = self.0.get().into_iter().flatten().find(|(it, _)| it.contains(symbol)) {
            is_used.store(true, Ordering::Relaxed);
        }
    }

    pub(crate) fn report_unused(&self, truth: &Truth) {
        let patterns = self.0.get().into_iter().flatten();
        for (pattern, _) in patterns.filter(|(_, is_used)| !is_used.load(Ordering::Relaxed)) {
            truth.say(format_args!(
            "[costs.kernels] {:?} matched no dispatched kernel that an earlier pattern did not; C++ symbols are mangled",
            pattern.to_string()
        ));
        }
    }
}
