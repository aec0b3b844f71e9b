//! Contexts: groups of services that start and stop together.

use std::fmt;

use crate::core::failure::PanicGuard;
use crate::core::route::{ContextSet, Route};
use crate::core::thread;
use crate::lifecycle::session::Session;
use crate::sources::device::SubmissionCallback;
use crate::{Buffer, Callback, Domain, Operation, OperationSet, SetupError};

/// What a context does while it is started. It has at most one service of each kind.
///
/// ```
/// use hsalab_tracer::{ActivityKind, Buffer, Domain, OperationSet, Services};
///
/// fn calls_and_kernels(buffer: Buffer) -> Services {
///     Services::new()
///         .buffered(OperationSet::of(Domain::Hsa), buffer)
///         .activity(OperationSet::from_iter([ActivityKind::KernelDispatch]), buffer)
/// }
/// ```
#[derive(Default)]
#[must_use]
pub struct Services {
    pub(crate) callback: Option<CallbackService>,
    pub(crate) calls: Option<BufferService>,
    pub(crate) activity: Option<BufferService>,
    pub(crate) submission: Option<SubmissionCallback>,
    repeated: Option<&'static str>,
}

pub(crate) struct CallbackService {
    operations: OperationSet,
    callback: Box<dyn Callback>,
    panic_guard: PanicGuard,
}

pub(crate) struct BufferService {
    pub(crate) operations: OperationSet,
    pub(crate) buffer: Buffer,
}

impl Services {
    /// No service yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs `callback` at the entry and exit of these calls.
    pub fn callback(mut self, calls: OperationSet, callback: impl Callback) -> Self {
        let service = CallbackService {
            operations: calls,
            callback: Box::new(callback),
            panic_guard: PanicGuard::default(),
        };
        self.repeated = self.callback.replace(service).map_or(self.repeated, |_| Some("callback"));
        self
    }

    /// Records these calls in `buffer` when they return, and these kinds of [`Marker`](crate::Marker) when they end.
    pub fn buffered(mut self, calls: OperationSet, buffer: Buffer) -> Self {
        let service = BufferService { operations: calls, buffer };
        self.repeated = self.calls.replace(service).map_or(self.repeated, |_| Some("buffered"));
        self
    }

    /// Records these kinds of device work in `buffer` when they complete. Whether a piece of work is
    /// recorded is settled at its submission.
    pub fn activity(mut self, kinds: OperationSet, buffer: Buffer) -> Self {
        let service = BufferService { operations: kinds, buffer };
        self.repeated = self.activity.replace(service).map_or(self.repeated, |_| Some("activity"));
        self
    }

    /// Runs `callback` on the submitting thread for each piece of work that [`activity`](Self::activity) will
    /// record, with that record as yet without times. It must not submit to the same queue, which is locked.
    pub fn on_submission(mut self, callback: impl Fn(&crate::Activity) + Send + Sync + 'static) -> Self {
        let service = SubmissionCallback::new(callback);
        self.repeated = self.submission.replace(service).map_or(self.repeated, |_| Some("submission"));
        self
    }

    pub(crate) fn validate(&self) -> Result<(), SetupError> {
        if let Some(service) = self.repeated {
            return Err(SetupError::RepeatedService { service });
        }
        for (service, operations) in self.named() {
            let fits = |operation: &Operation| match operation.domain() {
                Domain::Activity => service == "activity",
                Domain::Marker => service == "buffered",
                Domain::Hsa | Domain::Hip => service != "activity",
            };
            if let Some(operation) = operations.iter().find(|operation| !fits(operation)) {
                return Err(SetupError::WrongDomain { service, operation });
            }
        }
        Ok(())
    }

    /// Every operation that some service has.
    pub(crate) fn operations(&self) -> impl Iterator<Item = Operation> {
        self.named().flat_map(|(_, operations)| operations.iter())
    }

    pub(crate) fn buffers(&self) -> impl Iterator<Item = Buffer> {
        [&self.calls, &self.activity].into_iter().flatten().map(|service| service.buffer)
    }

    pub(crate) fn missed_callbacks(&self) -> u64 {
        self.callback.as_ref().map_or(0, |service| service.panic_guard.missed())
    }

    fn named(&self) -> impl Iterator<Item = (&'static str, &OperationSet)> {
        let services = [
            self.callback.as_ref().map(|service| ("callback", &service.operations)),
            self.calls.as_ref().map(|service| ("buffered", &service.operations)),
            self.activity.as_ref().map(|service| ("activity", &service.operations)),
        ];
        services.into_iter().flatten()
    }

    fn records(&self, operation: Operation) -> bool {
        [&self.calls, &self.activity]
            .into_iter()
            .flatten()
            .any(|service| service.operations.contains(operation))
    }

    fn listens(&self, operation: Operation) -> bool {
        self.callback.as_ref().is_some_and(|service| service.operations.contains(operation))
    }
}

impl fmt::Debug for Services {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.named()).finish()
    }
}

impl CallbackService {
    #[inline(always)]
    pub(crate) fn run(&self, phase: impl FnOnce(&dyn Callback)) {
        self.panic_guard.run("a callback panicked and is disabled", || phase(&*self.callback));
    }
}

/// The part of a context that changes while the program runs.
#[derive(Debug, Default)]
pub(crate) struct Switches {
    started: bool,
    disabled: OperationSet,
}

/// Who wants an operation, given each context's services and switches.
pub(crate) fn route(operation: Operation, services: &[Services], switches: &[Switches]) -> Route {
    let (mut recorders, mut listeners) = (ContextSet::default(), ContextSet::default());
    for (index, (services, switches)) in services.iter().zip(switches).enumerate() {
        let enabled = switches.started && !switches.disabled.contains(operation);
        if enabled && services.records(operation) {
            recorders.insert(index);
        }
        if enabled && services.listens(operation) {
            listeners.insert(index);
        }
    }
    Route::new(recorders, listeners)
}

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
pub struct Context(&'static Place);

/// Kept behind a pointer, since a context is copied into every callback's [`CallInfo`](crate::CallInfo).
struct Place {
    session: &'static Session,
    index: usize,
}

impl Context {
    /// Lives for ever, as its session does.
    pub(crate) fn new(session: &'static Session, index: usize) -> Self {
        Self(Box::leak(Box::new(Place { session, index })))
    }

    pub(crate) fn index(self) -> usize {
        self.0.index
    }

    /// Traces the calls that begin, and the work that is submitted, from now on.
    pub fn start(self) {
        self.0.session.switch(self.index(), |switches| switches.started = true);
    }

    /// Traces nothing new. Calls in progress and work in flight are still reported.
    pub fn stop(self) {
        self.0.session.switch(self.index(), |switches| switches.started = false);
    }

    /// Undoes [`disable`](Self::disable). An operation that the context was not configured with stays
    /// untraced.
    pub fn enable(self, operation: impl Into<Operation>) {
        self.0.session.switch(self.index(), |switches| switches.disabled.remove(operation));
    }

    /// Leaves one operation out, whether the context is started or not.
    pub fn disable(self, operation: impl Into<Operation>) {
        self.0.session.switch(self.index(), |switches| switches.disabled.insert(operation));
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
        self.0.session.services().get(self.index()).map_or(0, Services::missed_callbacks)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Context").field(&self.index()).finish()
    }
}
