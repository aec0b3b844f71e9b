//! The details of calls: arguments, byte counts, the ends of copies, streams and kernels.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use hsalab_formats::trace::{self, ArgumentKind, CallDetails};
use hsalab_formats::{AgentId, CorrelationId, KernelId};

use super::{Selection, records};
use crate::core::failure::lock;
use crate::{
    AbandonedCall, Abandonment, Agent, Argument, CallInfo, Callback, Domain, Endpoint, HipCall, Kernel,
    MemoryRequest, OperationSet, Stream, StreamId,
};

/// Keeps details from a call's exit until the next delivery, so that no application thread writes the file.
///
/// A call is recorded after its exit callback, so its details are here before its record is delivered, and
/// the lossless buffer that holds up the calls also bounds the details.
#[derive(Clone, Debug)]
pub(super) struct Details {
    has_arguments: bool,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Debug, Default)]
struct Shared {
    agents: Vec<Agent>,
    waiting: Vec<Noted>,
    /// Those of unwound calls, which are completed when the call is delivered.
    unwound: Vec<Noted>,
}

/// A call's details, and the kernel and the stream that they name.
#[derive(Debug)]
pub(super) struct Noted {
    pub(super) details: CallDetails,
    pub(super) kernel: Option<Arc<Kernel>>,
    pub(super) stream: Option<(StreamId, Stream)>,
}

impl Details {
    pub(super) fn new(selection: &Selection) -> Self {
        Self { has_arguments: selection.args, shared: Arc::default() }
    }

    /// Those of `selected` that have details. The others stay on the path without callbacks.
    ///
    /// Without arguments these are HIP's calls and the memory functions. Each of those enters the driver or moves
    /// memory, beside which a callback is cheap, while room for their details would make every record larger.
    pub(super) fn operations(&self, selected: &OperationSet) -> OperationSet {
        let detailed =
            if self.has_arguments { OperationSet::of(Domain::Hsa) } else { MemoryRequest::operations() };
        selected.iter().filter(|&each| detailed.contains(each) || each.domain() == Domain::Hip).collect()
    }

    pub(super) fn set_agents(&self, agents: &[Agent]) {
        lock(&self.shared).agents = agents.to_vec();
    }

    pub(super) fn take(&self) -> Vec<Noted> {
        std::mem::take(&mut lock(&self.shared).waiting)
    }

    /// The details that say why a call never returned, with whatever else was noted about it.
    pub(super) fn of_abandoned(&self, &AbandonedCall { call, cause }: &AbandonedCall) -> Noted {
        let id = CorrelationId(call.id.get());
        let noted = lock(&self.shared).unwound.extract_if(.., |noted| noted.details.call == id).next();
        let mut noted = noted.unwrap_or_else(|| Noted {
            details: CallDetails::default().call(id),
            kernel: None,
            stream: None,
        });
        noted.details.abandoned = Some(match cause {
            Abandonment::Unwound => trace::Abandonment::Unwound,
            Abandonment::ProcessEnded => trace::Abandonment::ProcessEnded,
        });
        noted
    }
}

impl Callback for Details {
    fn exit(&self, call: &CallInfo<'_>, _result: u64, _user_data: u64) {
        let mut details = CallDetails::default().call(CorrelationId(call.id.get()));
        if self.has_arguments {
            let _ = call.visit_arguments(|each| {
                details.arguments.push(argument(each));
                ControlFlow::<()>::Continue(())
            });
        }
        let blank = CallDetails::default().call(details.call);
        let memory = call.memory();
        if let Some(MemoryRequest { bytes, source, destination }) = memory {
            let shared = lock(&self.shared);
            let id = |end: Option<Endpoint>| Some(AgentId(end?.among(&shared.agents)?.node.0));
            details = details.bytes(bytes).source(id(source)).destination(id(destination));
        }
        if let Some(hip) = call.hip {
            details = with_hip(details, hip);
        }
        if memory.is_some() || details != blank {
            let kernel = call.hip.and_then(HipCall::kernel).cloned();
            let stream = call.hip.and_then(|hip| hip.stream_id().zip(hip.stream()));
            let shared = &mut *lock(&self.shared);
            let list = if call.is_abandoned() { &mut shared.unwound } else { &mut shared.waiting };
            list.push(Noted { details, kernel, stream });
        }
    }
}

fn with_hip(details: CallDetails, call: &HipCall) -> CallDetails {
    details
        .bytes(call.bytes())
        .source(call.copy().map(|copy| AgentId(copy.source.0)))
        .destination(call.copy().map(|copy| AgentId(copy.destination.0)))
        .stream(call.stream_id().map(records::stream_id))
        .kernel(call.kernel().map(|kernel| KernelId(kernel.id)))
}

fn argument(argument: Argument<'_>) -> trace::Argument {
    let value = argument.value();
    let kind = if value.holds_address() { ArgumentKind::Opaque } else { ArgumentKind::Plain };
    trace::Argument::default().name(argument.name().into()).value(value.to_string().into()).kind(kind)
}
