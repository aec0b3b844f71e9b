//! The details of calls: arguments, byte counts and the ends of copies.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use hsalab_formats::trace::{self, ArgumentKind, CallDetails};
use hsalab_formats::{AgentId, CorrelationId};

use super::Selection;
use crate::failure::lock;
use crate::{Agent, Argument, CallInfo, Callback, Domain, Endpoint, MemoryRequest, OperationSet};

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
    waiting: Vec<CallDetails>,
}

impl Details {
    pub(super) fn new(selection: &Selection) -> Self {
        Self { has_arguments: selection.args, shared: Arc::default() }
    }

    /// Those of `selected` that have details. The others stay on the path without callbacks.
    pub(super) fn operations(&self, selected: &OperationSet) -> OperationSet {
        let detailed =
            if self.has_arguments { OperationSet::of(Domain::Hsa) } else { MemoryRequest::operations() };
        selected.iter().filter(|&operation| detailed.contains(operation)).collect()
    }

    pub(super) fn set_agents(&self, agents: &[Agent]) {
        lock(&self.shared).agents = agents.to_vec();
    }

    pub(super) fn take(&self) -> Vec<CallDetails> {
        std::mem::take(&mut lock(&self.shared).waiting)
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
        let memory = call.memory();
        let mut shared = lock(&self.shared);
        if let Some(MemoryRequest { bytes, source, destination }) = memory {
            let id = |end: Option<Endpoint>| Some(AgentId(end?.among(&shared.agents)?.node.0));
            details = details.bytes(bytes).source(id(source)).destination(id(destination));
        }
        if memory.is_some() || !details.arguments.is_empty() {
            shared.waiting.push(details);
        }
    }
}

fn argument(argument: Argument<'_>) -> trace::Argument {
    let value = argument.value();
    let kind = if value.holds_address() { ArgumentKind::Opaque } else { ArgumentKind::Plain };
    trace::Argument::default().name(argument.name().into()).value(value.to_string().into()).kind(kind)
}
