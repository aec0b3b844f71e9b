//! Something with a beginning and an end, as one context hears of it.

use hsalab_tracer::__export::layer::time;

use crate::abi::{CallRecord, Phase, Record, size};
use crate::context::{Context, Event};
use crate::functions::Payload;
use crate::retirement;

/// It keeps its correlation id from retiring until it is dropped. Its methods run a client's code, so their callers
/// run as the tool.
pub(crate) struct Span {
    pub(crate) context: &'static Context,
    pub(crate) event: Event,
    pub(crate) external: u64,
    user_data: u64,
}

impl Span {
    /// Settles the external id around the enter callback, in which a client may push one.
    pub(crate) fn enter<T: ?Sized>(context: &'static Context, event: Event, payload: &mut T) -> Self {
        retirement::hold(event.id);
        let requested = context.request_external(&event);
        let external = || requested.unwrap_or_else(|| context.externals.of(event.thread));
        let mut span = Self { context, event, external: external(), user_data: 0 };
        if context.calls_back(event.kind, event.operation) {
            span.call_back(Phase::Enter, payload);
            span.external = external();
        }
        span
    }

    pub(crate) fn call_back<T: ?Sized>(&mut self, phase: Phase, payload: &mut T) {
        self.context.call_back(&self.event, phase, self.external, payload, &mut self.user_data);
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        retirement::release(self.event.id);
    }
}

/// Whether a call's buffered record is made when its callbacks run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Recording {
    Here,
    ByTracer,
}

/// A call of an API, or a marked range.
pub(crate) struct OpenCall {
    span: Span,
    /// `None` if it gets no record.
    start: Option<u64>,
}

impl OpenCall {
    pub(crate) fn enter(
        context: &'static Context,
        event: Event,
        payload: &mut Payload,
        recording: Recording,
    ) -> Self {
        let span = Span::enter(context, event, payload.words());
        let is_recorded = recording == Recording::Here && context.records(event.kind, event.operation);
        Self { span, start: is_recorded.then(|| time().0) }
    }

    pub(crate) fn exit(mut self, payload: &mut Payload) {
        let times = self.start.map(|start| (start, time().0.max(start)));
        self.span.call_back(Phase::Exit, payload.words());
        let Some((start_timestamp, end_timestamp)) = times else { return };
        let Span { context, event: event @ Event { kind, operation, thread, .. }, external, .. } = self.span;
        for (kind, details) in [(kind.buffer, &[][..]), (kind.extended, &payload.words()[1..])] {
            let Some(buffer) = context.buffer(kind, operation) else { continue };
            let record = CallRecord {
                size: size::<CallRecord>() + size_of_val(details) as u64,
                kind,
                operation,
                correlation_id: event.correlation(external),
                start_timestamp,
                end_timestamp,
                thread_id: thread,
            };
            buffer.add(&[record.words(), details]);
        }
    }
}
