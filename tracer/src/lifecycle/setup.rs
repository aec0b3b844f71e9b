//! Collects a tool's configuration.

use std::sync::{Arc, OnceLock};
use std::{fmt, ptr};

use super::services::{BufferService, Services};
use crate::core::Store;
use crate::core::admission::Filters;
use crate::core::context::ContextData;
use crate::core::journal::Journal;
use crate::core::recorder::{Output, Outputs, Recorder};
use crate::core::route::MAX_CONTEXTS;
use crate::core::router::Router;
use crate::sources::calls::Listener;
use crate::sources::handlers::Handlers;
use crate::{
    Buffer, BufferOptions, Context, Ending, Marker, OperationSet, RangeEdge, Request, SetupError, Sink,
    Timestamp,
};

/// See [`Setup::on_ending`].
pub(super) type EndingHandler = Box<dyn FnMut(Ending, Option<Timestamp>, &mut dyn FnMut()) + Send>;

/// Collects a tool's buffers and contexts in [`Tool::configure`](crate::Tool::configure).
///
/// ```
/// use hsalab_tracer::{Batch, BufferOptions, Context, Domain, OperationSet, Services, Setup, SetupError};
///
/// fn count_calls(setup: &mut Setup) -> Result<Context, SetupError> {
///     let buffer = setup.buffer(BufferOptions::default(), |batch: &Batch<'_>| eprintln!("{}", batch.calls.len()))?;
///     setup.context(Services::new().buffered(OperationSet::of(Domain::Hsa), buffer))
/// }
/// ```
pub struct Setup {
    pub(super) router: &'static Router,
    /// What the buffers' handles lead to. It is filled once the configuration has succeeded.
    pub(super) recorder: &'static OnceLock<&'static Recorder>,
    /// By context.
    pub(super) outputs: Vec<Outputs>,
    /// By context.
    pub(super) listeners: [Option<&'static Listener>; MAX_CONTEXTS],
    /// Every operation that some service has.
    pub(super) configured: OperationSet,
    pub(super) buffers: Vec<(Arc<Store>, Box<dyn Sink>)>,
    pub(super) on_ending: Option<EndingHandler>,
    pub(super) filters: Filters,
    pub(super) handlers: Handlers,
}

impl Setup {
    /// A tool may keep its handles for ever, so what they lead to is leaked.
    pub(super) fn new() -> Self {
        let (outputs, listeners, configured, buffers, on_ending, filters, handlers) = Default::default();
        let (router, recorder) = (&*Box::leak(Box::new(Router::new())), &*Box::leak(Box::default()));
        Self { router, recorder, outputs, listeners, configured, buffers, on_ending, filters, handlers }
    }

    /// Creates a buffer whose records go to `sink`. Several contexts may share it.
    pub fn buffer(&mut self, options: BufferOptions, sink: impl Sink) -> Result<Buffer, SetupError> {
        if !options.is_valid() {
            return Err(SetupError::BufferSize { size: options.size, watermark: options.watermark });
        }
        self.buffers.push((Arc::new(Store::new(options)), Box::new(sink)));
        Ok(Buffer { recorder: self.recorder, index: self.buffers.len() - 1 })
    }

    /// Has the threads write a buffer's calls into `journal`, where they would have handed them to its sink.
    pub(crate) fn journal(&mut self, buffer: Buffer, journal: Arc<dyn Journal>) {
        self.buffers[buffer.index].0.journal.get_or_init(|| journal);
    }

    /// Creates a stopped context.
    pub fn context(&mut self, services: Services) -> Result<Context, SetupError> {
        services.validate()?;
        if services.buffers().any(|buffer| !ptr::eq(buffer.recorder, self.recorder)) {
            return Err(SetupError::ForeignBuffer);
        }
        let index = self.outputs.len();
        if index == MAX_CONTEXTS {
            return Err(SetupError::TooManyContexts);
        }
        self.configured.extend(services.operations());
        let widen = services.widener();
        let Services { callback, calls, activity, submission, filter, .. } = services;
        self.filters.0[index] = filter;
        let recorded = calls.iter().chain(&activity).flat_map(|service| service.operations.iter()).collect();
        let listened = callback.as_ref().map(|service| service.operations.clone()).unwrap_or_default();
        self.router.add(widen(recorded), widen(listened));

        let [calls, activity] = [calls, activity].map(|service| service.map(|it| self.output(it)));
        self.outputs.push(Outputs { calls, activity, submission });

        let context = ContextData::new(self.router, index);
        let Some(service) = callback else { return Ok(Context(Box::leak(Box::new(context)))) };
        let listener = &*Box::leak(Box::new(Listener { context, callback: service.callback }));
        self.listeners[index] = Some(listener);
        Ok(listener.context())
    }

    fn output(&self, BufferService { operations, buffer }: BufferService) -> Output {
        Output { operations, buffer: buffer.index, store: self.buffers[buffer.index].0.clone() }
    }

    /// Sets what runs when the program asks through ROCTx to pause, to resume or to name something. That takes
    /// [`export_markers!`](crate::export_markers).
    ///
    /// The handler runs on the thread that asks, whether or not any context is started. Requests from before the first
    /// `hsa_init` come in their order, right after [`Tool::attached`](crate::Tool::attached).
    ///
    /// ```
    /// use hsalab_tracer::{Admission, Context, Request, Setup, Threads};
    ///
    /// fn obey_pauses(setup: &mut Setup, context: Context) {
    ///     setup.on_request(move |request| match request {
    ///         Request::Pause(Threads::All) => context.admit(Admission::Nothing),
    ///         Request::Resume(Threads::All) => context.admit(Admission::All),
    ///         _ => {}
    ///     });
    /// }
    /// ```
    pub fn on_request(&mut self, handler: impl Fn(&Request) + Send + Sync + 'static) {
        self.handlers.request = Some(Box::new(handler));
    }

    /// As [`on_request`](Self::on_request), for both ends of every range.
    ///
    /// Unlike a [`Callback`](crate::Callback), it does not make a range the parent of anything. It runs before the
    /// contexts that want the range are chosen, so a context that it starts gets that range too.
    pub fn on_range(&mut self, handler: impl Fn(RangeEdge, &Marker) + Send + Sync + 'static) {
        self.handlers.range = Some(Box::new(handler));
    }

    /// Sets what runs in place of [`Tool::finished`](crate::Tool::finished) at an [`Ending`], on a thread of its own and after the last
    /// delivery. Only one tool in a process gets the signals, and the other endings take
    /// [`export_endings!`](crate::export_endings).
    ///
    /// The handler gets the ending, the time at which it began unless the runtime is shut down, and a function
    /// that lets it go ahead. That returns only if an `exec` fails, and tracing then goes on.
    pub fn on_ending(
        &mut self,
        handler: impl FnMut(Ending, Option<Timestamp>, &mut dyn FnMut()) + Send + 'static,
    ) {
        self.on_ending = Some(Box::new(handler));
    }
}

impl fmt::Debug for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("Setup");
        out.field("contexts", &self.outputs.len())
            .field("operations", &self.configured)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Batch, Domain};

    #[test]
    fn a_buffer_that_would_deliver_to_nobody_is_refused() {
        let (mut first, mut second) = (Setup::new(), Setup::new());
        let buffer = first.buffer(BufferOptions::default(), |_: &Batch<'_>| {}).unwrap();
        let services = || Services::new().buffered(OperationSet::of(Domain::Hsa), buffer);
        assert_eq!(first.context(services()).err(), None);
        assert_eq!(second.context(services()).err(), Some(SetupError::ForeignBuffer));
    }
}
