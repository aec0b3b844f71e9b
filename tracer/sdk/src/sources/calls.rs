//! The calls of HSA and HIP that a context hears of on the calling thread.

use hsalab_tracer::{Call, CallInfo, Callback, CorrelationId, OperationSet};

use super::buffered_hsa;
use super::operations::{self, Known};
use super::streams::{self, StreamUse};
use crate::context::{Context, Event};
use crate::functions::Payload;
use crate::kind::Kind;
use crate::span::{OpenCall, Recording};

/// `hipErrorUnknown`.
const UNKNOWN_HIP_RESULT: u64 = 999;

/// The tracer's callback for one context.
pub(crate) struct Listener(pub(crate) &'static Context);

/// What goes from a call's entry to its exit.
struct InProgress {
    payload: Payload,
    stream: Option<StreamUse>,
    call: Option<OpenCall>,
}

impl Listener {
    /// The tracer's functions at which it must run.
    pub(crate) fn operations(&self) -> OperationSet {
        let has_any = |kinds: &[Kind]| kinds.iter().any(|&kind| self.0.has(kind));
        let hsa = has_any(&Kind::HSA).then(operations::hsa).into_iter().flatten();
        let hip =
            (has_any(&Kind::HIP) || self.0.has(Kind::HIP_STREAM)).then(operations::hip).into_iter().flatten();
        let is_needed = |known: &&Known| self.reports(known) || streams::is_wanted(self.0, known);
        hsa.chain(hip).filter(is_needed).map(|known| known.traced).collect()
    }

    fn recording(&self, kind: Kind) -> Recording {
        if buffered_hsa::serves(self.0, kind) { Recording::ByTracer } else { Recording::Here }
    }

    fn reports(&self, &Known { kind, operation, .. }: &Known) -> bool {
        self.0.calls_back(kind, operation)
            || (self.0.records(kind, operation) && self.recording(kind) == Recording::Here)
    }
}

impl Callback for Listener {
    fn enter(&self, info: &CallInfo<'_>, in_progress: &mut u64) {
        let Some(known) = operations::of(info) else { return };
        let &Known { kind, operation, api, function, .. } = known;
        let mut open =
            Box::new(InProgress { payload: Payload::of_call(api, function, info), stream: None, call: None });
        open.stream = info.hip.and_then(|call| StreamUse::enter(self.0, known, call, &open.payload));
        if self.reports(known) {
            let ancestor = info.parent.map_or(0, CorrelationId::get);
            let event =
                Event { kind, operation, thread: info.thread().0.into(), id: info.id.get(), ancestor };
            open.call = Some(OpenCall::enter(self.0, event, &mut open.payload, self.recording(kind)));
        }
        *in_progress = Box::into_raw(open).expose_provenance() as u64;
    }

    fn exit(&self, info: &CallInfo<'_>, result: u64, in_progress: u64) {
        if in_progress == 0 {
            return;
        }
        // SAFETY: it is the box from `enter`, and the tracer runs `exit` once.
        let mut open = unsafe {
            Box::<InProgress>::from_raw(std::ptr::with_exposed_provenance_mut(in_progress as usize))
        };
        let is_unknown = info.hip.is_some() && (result == Call::UNKNOWN_RESULT || info.is_abandoned());
        open.payload.set_result(if is_unknown { UNKNOWN_HIP_RESULT } else { result });
        if let Some(call) = open.call.take() {
            call.exit(&mut open.payload);
        }
        if let Some((stream, call)) = open.stream.take().zip(info.hip) {
            stream.exit(call, result);
        }
    }
}
