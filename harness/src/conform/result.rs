//! What came of a case.

use hsalab_formats::truth::Census;

use super::check::Finding;
use super::ground_truth::LoadedTool;

#[derive(Default)]
pub(super) struct CaseResult {
    pub(super) tools: Vec<LoadedTool>,
    /// It counts what went through the tools, unless the process died first.
    pub(super) census: Option<Census>,
    pub(super) findings: Vec<Finding>,
    /// The defects of ROCr that the tools set off.
    pub(super) exposures: Vec<Finding>,
    /// The kinds of record that passed, each with how it was timed.
    pub(super) timings: Vec<String>,
    /// Some of what the process wrote.
    pub(super) excerpt: Vec<String>,
    /// Why it had to end, in its own words.
    pub(super) fatal_message: Option<String>,
    /// Why the run may not replay, if the host had a say in it.
    pub(super) replay_doubt: Option<String>,
    pub(super) has_unflushed_records: bool,
    pub(super) timed_out: bool,
    pub(super) stalled: bool,
}

impl CaseResult {
    /// Whether it failed in a way that takes seconds each time.
    pub(super) fn is_stuck(&self) -> bool {
        self.timed_out || self.stalled
    }
}
