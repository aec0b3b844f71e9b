//! The details of calls: arguments, byte counts, the ends of copies, streams and kernels.

use std::mem::ManuallyDrop;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use hsalab_formats::trace::{self, ArgumentKind, CallDetails};
use hsalab_formats::{AgentId, CorrelationId, KernelId};

use super::trace_file::TraceFile;
use super::{Selection, records};
use crate::core::failure::lock;
use crate::core::{journal, recorder};
use crate::{
    AbandonedCall, Abandonment, Agent, Argument, CallInfo, Callback, Domain, Endpoint, HipCall,
    MemoryRequest, OperationSet,
};

/// Puts a call's details into its thread's journal. A call is recorded after its exit callback, so they precede it.
#[derive(Clone, Debug)]
pub(super) struct Details {
    has_arguments: bool,
    shared: Arc<Shared>,
}

#[derive(Debug)]
struct Shared {
    file: Arc<Mutex<TraceFile>>,
    agents: Mutex<Vec<Agent>>,
    /// Those of unwound calls, which are completed when the call is delivered.
    unwound: Mutex<Vec<CallDetails>>,
    kernels: Defined,
    streams: Defined,
}

/// Some of the ids that the file is known to define, which any thread can look up with no lock.
#[derive(Debug)]
struct Defined(Box<[AtomicU64; Self::PLACES]>);

impl Defined {
    const PLACES: usize = 4096;

    fn new() -> Self {
        let places = Box::from_iter((0..Self::PLACES).map(|_| AtomicU64::new(u64::MAX)));
        Self(places.try_into().expect("there are that many"))
    }

    fn lacks(&self, id: u64) -> bool {
        self.0[id as usize % Self::PLACES].load(Ordering::Acquire) != id
    }

    fn insert(&self, id: u64) {
        self.0[id as usize % Self::PLACES].store(id, Ordering::Release);
    }
}

impl Details {
    pub(super) fn new(selection: &Selection, file: Arc<Mutex<TraceFile>>) -> Self {
        let (agents, unwound) = Default::default();
        let shared = Shared { file, agents, unwound, kernels: Defined::new(), streams: Defined::new() };
        Self { has_arguments: selection.args, shared: Arc::new(shared) }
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
        *lock(&self.shared.agents) = agents.to_vec();
    }

    /// Adds what there is to say of a HIP call, and tells whether there is anything.
    #[inline(always)]
    fn add_hip(&self, details: &mut CallDetails, call: &HipCall) -> bool {
        let (kernel, stream) = (call.kernel().map(|kernel| kernel.id), call.stream_id());
        if kernel.is_some_and(|id| self.shared.kernels.lacks(id))
            || stream.is_some_and(|id| self.shared.streams.lacks(id.get()))
        {
            self.define(call);
        }
        (details.kernel, details.stream) = (kernel.map(KernelId), stream.map(records::stream_id));
        (details.source, details.destination) =
            call.copy().map(|copy| (AgentId(copy.source.0), AgentId(copy.destination.0))).unzip();
        details.bytes = call.bytes();
        stream.is_some() || kernel.is_some() || details.source.is_some() || details.bytes.is_some()
    }

    /// The same for an HSA call.
    #[inline(never)]
    fn add_memory(&self, details: &mut CallDetails, call: &CallInfo<'_>) -> bool {
        let Some(MemoryRequest { bytes, source, destination }) = call.memory() else { return false };
        let agents = lock(&self.shared.agents);
        let id = |end: Option<Endpoint>| Some(AgentId(end?.among(&agents)?.node.0));
        (details.bytes, details.source, details.destination) = (bytes, id(source), id(destination));
        true
    }

    /// Gathers any call's details, and puts them wherever they can go.
    #[inline(never)]
    fn put_any(&self, call: &CallInfo<'_>) {
        let mut details = CallDetails::default().call(CorrelationId(call.id.get()));
        if self.has_arguments {
            add_arguments(&mut details, call);
        }
        let has_more = match call.hip {
            Some(hip) => self.add_hip(&mut details, hip),
            None => self.add_memory(&mut details, call),
        };
        if !has_more && details.arguments.is_empty() {
            return;
        }
        if call.is_abandoned() {
            lock(&self.shared.unwound).push(details);
        } else if !recorder::journal_details(call.context.index(), &details) {
            journal::unnoticed(|| lock(&self.shared.file).write(details));
        }
    }

    /// Has the file define the kernel and the stream that a call names.
    #[cold]
    fn define(&self, call: &HipCall) {
        let (kernel, stream) = (call.kernel().map(Arc::as_ref), call.stream_id().zip(call.stream()));
        journal::unnoticed(|| lock(&self.shared.file).define(kernel, stream));
        kernel.into_iter().for_each(|kernel| self.shared.kernels.insert(kernel.id));
        stream.into_iter().for_each(|(id, _)| self.shared.streams.insert(id.get()));
    }

    /// The details that say why a call never returned, with whatever else was noted about it.
    pub(super) fn of_abandoned(&self, &AbandonedCall { call, cause }: &AbandonedCall) -> CallDetails {
        let id = CorrelationId(call.id.get());
        let noted = lock(&self.shared.unwound).extract_if(.., |noted| noted.call == id).next();
        let mut noted = noted.unwrap_or_else(|| CallDetails::default().call(id));
        noted.abandoned = Some(match cause {
            Abandonment::Unwound => trace::Abandonment::Unwound,
            Abandonment::ProcessEnded => trace::Abandonment::ProcessEnded,
        });
        noted
    }
}

impl Callback for Details {
    fn exit(&self, call: &CallInfo<'_>, _result: u64, _user_data: u64) {
        let Some(hip) = call.hip.filter(|_| !self.has_arguments && !call.is_abandoned()) else {
            return self.put_any(call);
        };
        // With no arguments, there is nothing to drop.
        let mut details = ManuallyDrop::new(CallDetails::default().call(CorrelationId(call.id.get())));
        if self.add_hip(&mut details, hip) && !recorder::journal_details(call.context.index(), &details) {
            self.put_any(call);
        }
    }
}

#[inline(never)]
fn add_arguments(details: &mut CallDetails, call: &CallInfo<'_>) {
    let _ = call.visit_arguments(|each| {
        details.arguments.push(argument(each));
        ControlFlow::<()>::Continue(())
    });
}

fn argument(argument: Argument<'_>) -> trace::Argument {
    let value = argument.value();
    let kind = if value.holds_address() { ArgumentKind::Opaque } else { ArgumentKind::Plain };
    trace::Argument::default().name(argument.name().into()).value(value.to_string().into()).kind(kind)
}
