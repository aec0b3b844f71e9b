//! A tool's callback for work that is being submitted.

use super::failure::PanicGuard;
use super::thread;
use crate::Activity;

/// What a context runs when work is submitted.
pub(crate) struct SubmissionCallback {
    callback: Box<dyn Fn(&Activity) + Send + Sync>,
    panic_guard: PanicGuard,
}

impl SubmissionCallback {
    pub(crate) fn new(callback: impl Fn(&Activity) + Send + Sync + 'static) -> Self {
        Self { callback: Box::new(callback), panic_guard: PanicGuard::default() }
    }

    #[inline(never)]
    pub(crate) fn run(&self, activity: &Activity) {
        let was_in_tool = thread::with(|local| local.in_tool.replace(true));
        self.panic_guard.run("a submission callback panicked and is disabled", || (self.callback)(activity));
        thread::with(|local| local.in_tool.set(was_in_tool));
    }
}
