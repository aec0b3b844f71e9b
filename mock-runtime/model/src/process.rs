//! The part of the model that lasts as long as the process, across `hsa_shut_down` and the next `hsa_init`.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use hsalab_mock_config::Machine;

use crate::call_site::CallSite;
use crate::clock_skew::ClockSkew;
use crate::cost_patterns::CostPatterns;
use crate::faults::Faults;
use crate::inspector::Inspector;
use crate::misuse::{Caller, Reports};
use crate::tool_usage::ToolUsage;
use crate::truth::{Log, Truth};

/// The settings, counts and history that one [`Model`](crate::Model) after another shares.
///
/// It needs no lock, because calls use it before `hsa_init` and on paths that take none.
pub struct Process {
    pub machine: Machine,
    pub truth: Truth,
    pub faults: Faults,
    pub misuse: Reports,
    pub tool_usage: ToolUsage,
    pub(crate) cost_patterns: CostPatterns,
    pub(crate) queue_ids: Counter,
    pub(crate) copy_ids: Counter,
    /// Numbers the groups of packets that one doorbell submits.
    pub(crate) batches: Counter,
    pub(crate) has_mentioned_vendor_packets: AtomicBool,
    pub(crate) has_mentioned_skipping: AtomicBool,
    is_forked: AtomicBool,
}

/// Gives out ids from 1. Only a model uses it, and a process has one model at a time, so it needs no atomic addition.
#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub(crate) fn next(&self) -> u64 {
        let id = self.0.load(Relaxed) + 1;
        self.0.store(id, Relaxed);
        id
    }
}

impl Process {
    pub fn new(machine: Machine, log: Arc<dyn Log>) -> Self {
        let truth = Truth::new(log, ClockSkew::new(machine.config.faults()));
        Self {
            faults: Faults::new(&machine, &truth),
            misuse: Reports::new(&machine, &truth),
            tool_usage: ToolUsage::default(),
            cost_patterns: CostPatterns::default(),
            queue_ids: Counter::default(),
            copy_ids: Counter::default(),
            batches: Counter::default(),
            has_mentioned_vendor_packets: AtomicBool::new(false),
            has_mentioned_skipping: AtomicBool::new(false),
            is_forked: AtomicBool::new(false),
            machine,
            truth,
        }
    }

    /// Lets the sanitizer run, if the machine has any of its checks on.
    #[must_use]
    pub fn with_inspector(mut self, inspector: impl FnOnce() -> Arc<dyn Inspector>) -> Self {
        self.misuse.inspector = (!self.machine.sanitize.is_empty()).then(inspector);
        self
    }

    /// The argument that has the model act for the call at `site`.
    #[inline]
    pub fn caller(&self, site: CallSite) -> Caller<'_> {
        Caller { site, reports: &self.misuse }
    }

    /// Notes, in a forked child, that the counts so far and the faults still to fire are its parent's.
    pub fn note_fork(&self) {
        self.is_forked.store(true, Relaxed);
        self.misuse.forget_counts();
        self.tool_usage.forget_counts();
    }

    pub fn is_forked(&self) -> bool {
        self.is_forked.load(Relaxed)
    }

    /// Names the faults and the patterns of `[costs.kernels]` that have had no effect, as the process ends.
    pub fn report_unused_settings(&self) {
        if !self.is_forked() {
            self.faults.report_unfired();
            self.cost_patterns.report_unused(&self.truth);
        }
    }

    /// Says something unless `flag` shows that it has been said.
    pub(crate) fn say_once(&self, flag: &AtomicBool, message: impl std::fmt::Display) {
        if !flag.swap(true, Relaxed) {
            self.truth.say(message);
        }
    }
}
