//! The state that all checks share.

use hsalab_mock_config::Sanitize;

use crate::finding::{Finding, Findings};
use crate::order::Order;
use crate::shadow::Shadow;

/// The checks of one runtime.
pub struct Sanitizer {
    /// Tell it of all work, and of the host's waits.
    pub order: Order,
    pub(crate) shadow: Shadow,
    pub(crate) findings: Findings,
}

impl Sanitizer {
    /// It reports only what `checks` find.
    pub fn new(checks: Sanitize) -> Self {
        Self { order: Order::default(), shadow: Shadow::new(checks), findings: Findings::new(checks) }
    }

    /// What has been found since the last call.
    pub fn take_findings(&mut self) -> Vec<Finding> {
        self.findings.take()
    }
}
