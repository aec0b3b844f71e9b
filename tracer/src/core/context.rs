//! A tool's handle to a context: a group of services that start and stop together.

use std::fmt;

use super::admission::Admission;
use super::failure::PanicGuard;
use super::router::Router;
use super::thread;
use crate::Operation;

/// A handle to a configured context. Any thread may use it at any time, also from a callback or a sink.
///
/// A context begins stopped, with all its operations enabled. In a forked child, the parent's handles do
/// nothing.
///
/// ```
/// /// Traces one step of a program, and tags its records with the step's number.
/// fn trace_step(context: hsalab_tracer::Context, number: u64, step: impl FnOnce()) {
///     context.start();
///     context.push_external(number);
///     step();
///     context.pop_external();
///     context.stop();
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Context(pub(crate) &'static ContextData);

/// Kept behind a pointer, since a context is copied into every callback's [`CallInfo`](crate::CallInfo).
pub(crate) struct ContextData {
    router: &'static Router,
    index: usize,
    /// Guards the context's callback for calls.
    pub(crate) panic_guard: PanicGuard,
}

impl ContextData {
    pub(crate) fn new(router: &'static Router, index: usize) -> Self {
        Self { router, index, panic_guard: PanicGuard::default() }
    }
}

impl Context {
    pub(crate) fn index(self) -> usize {
        self.0.index
    }

    /// Traces the calls that begin, and the work that is submitted, from now on.
    pub fn start(self) {
        self.0.router.switch(self.index(), |switches| switches.started = true);
    }

    /// Traces nothing new. Calls in progress and work in flight are still reported.
    pub fn stop(self) {
        self.0.router.switch(self.index(), |switches| switches.started = false);
    }

    /// Undoes [`disable`](Self::disable). An operation that the context was not configured with stays
    /// untraced.
    pub fn enable(self, operation: impl Into<Operation>) {
        self.0.router.switch(self.index(), |switches| switches.disabled.remove(operation));
    }

    /// Leaves one operation out, whether the context is started or not.
    pub fn disable(self, operation: impl Into<Operation>) {
        self.0.router.switch(self.index(), |switches| switches.disabled.insert(operation));
    }

    /// Sets how much the context takes while it is started. A change takes some microseconds, as a start does.
    pub fn admit(self, admission: Admission) {
        self.0.router.switch(self.index(), |switches| switches.admission = admission);
    }

    /// Tags this context's callbacks and records on the calling thread with `id`, until it is popped or
    /// another is pushed. 0 stands for no id. A push in an enter callback applies to that call's record.
    pub fn push_external(self, id: u64) {
        thread::with(|local| local.push_external(self.index(), id));
    }

    /// Undoes the calling thread's last push and gives its id, or `None` if nothing is pushed.
    pub fn pop_external(self) -> Option<u64> {
        thread::with(|local| local.pop_external(self.index()))
    }

    /// How many enters and exits the context's callback has lost by panicking: the one in which it did, and all
    /// since. The total is also said on stderr at exit. The context's other services go on.
    pub fn missed_callbacks(self) -> u64 {
        self.0.panic_guard.missed()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.index()).finish()
    }
}
