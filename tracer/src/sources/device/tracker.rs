//! What it takes to follow a piece of work from its submission to its record.

use super::agents::Agents;
use super::completion::Completions;
use super::copy_profiling::CopyProfiling;
use super::kernels::Kernels;
use crate::core::recorder::Recorder;

/// Queues, copies, allocations and code objects all report through this.
pub(super) struct Tracker {
    pub(super) recorder: &'static Recorder,
    pub(super) agents: Agents,
    pub(super) kernels: Kernels,
    pub(super) completions: Completions,
    pub(super) copy_profiling: CopyProfiling,
}

impl Tracker {
    pub(super) fn new(recorder: &'static Recorder) -> Self {
        let (agents, kernels, completions, copy_profiling) = Default::default();
        Self { recorder, agents, kernels, completions, copy_profiling }
    }
}
