//! The definitions that a reader has met.

use std::collections::BTreeMap;

use super::{Agent, Call, Domain, Kernel, Operation, Queue, Record, Returns, Stream, StreamKind, Subject};
use crate::{AgentId, Handle, KernelId, Name, OperationId, QueueId};

/// Looks up what a record refers to by id.
#[derive(Debug, Clone, Default)]
pub struct Catalogue {
    operations: BTreeMap<OperationId, Operation>,
    statuses: BTreeMap<(Domain, u64), Name>,
    agents: BTreeMap<AgentId, Agent>,
    queues: BTreeMap<QueueId, Queue>,
    streams: BTreeMap<Handle, Stream>,
    kernels: BTreeMap<KernelId, Kernel>,
    labels: BTreeMap<(Subject, u64), Name>,
}

impl Catalogue {
    /// Remembers `record` if it is a definition.
    #[inline]
    pub(super) fn define(&mut self, record: &Record) {
        match record {
            Record::Operation(new) => _ = self.operations.insert(new.id, new.clone()),
            Record::StatusName(new) => _ = self.statuses.insert((new.domain, new.code), new.name.clone()),
            Record::Agent(new) => _ = self.agents.insert(new.id, new.clone()),
            Record::Queue(new) => _ = self.queues.insert(new.id, new.clone()),
            Record::Stream(new) => _ = self.streams.insert(new.id, new.clone()),
            Record::Kernel(new) => _ = self.kernels.insert(new.id, new.clone()),
            Record::Label(new) => _ = self.labels.insert((new.subject, new.id), new.name.clone()),
            _ => {}
        }
    }

    /// The operation with this id.
    pub fn operation(&self, id: OperationId) -> Option<&Operation> {
        self.operations.get(&id)
    }

    /// The agent with this id.
    pub fn agent(&self, id: AgentId) -> Option<&Agent> {
        self.agents.get(&id)
    }

    /// The queue with this id.
    pub fn queue(&self, id: QueueId) -> Option<&Queue> {
        self.queues.get(&id)
    }

    /// The stream with this id.
    pub fn stream(&self, id: Handle) -> Option<&Stream> {
        self.streams.get(&id)
    }

    /// The kernel with this id.
    pub fn kernel(&self, id: KernelId) -> Option<&Kernel> {
        self.kernels.get(&id)
    }

    /// The name that the program has given to the thing with this id.
    pub fn label(&self, subject: Subject, id: u64) -> Option<&Name> {
        self.labels.get(&(subject, id)).filter(|name| !name.is_empty())
    }

    /// All operations, by id.
    pub fn operations(&self) -> impl Iterator<Item = &Operation> {
        self.operations.values()
    }

    /// All agents, by id.
    pub fn agents(&self) -> impl Iterator<Item = &Agent> {
        self.agents.values()
    }

    /// All queues, by id.
    pub fn queues(&self) -> impl Iterator<Item = &Queue> {
        self.queues.values()
    }

    /// All streams, by id.
    pub fn streams(&self) -> impl Iterator<Item = &Stream> {
        self.streams.values()
    }

    /// All kernels, by id.
    pub fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.kernels.values()
    }

    /// The operation's name, or words that say that it was never defined.
    pub fn operation_name(&self, id: OperationId) -> Name {
        self.operation(id).map_or_else(|| format!("<operation {id}>").into(), |found| found.name.clone())
    }

    /// The kernel's symbol, or words that say that it was never defined.
    pub fn kernel_name(&self, id: KernelId) -> Name {
        self.kernel(id).map_or_else(|| format!("<kernel {id}>").into(), |found| found.name.clone())
    }

    /// A thing's title, and then the name that the program has given it, if any: `thread 7 "feeder"`.
    pub(crate) fn titled(&self, subject: Subject, id: u64, title: String) -> String {
        self.label(subject, id).map(|name| format!("{title} {name:?}")).unwrap_or(title)
    }

    /// The stream on whose row a timeline shows some device work.
    pub fn row_stream(&self, record: &Record) -> Option<Handle> {
        record.work()?.stream.filter(|&id| match self.stream(id) {
            // A barrier is the queue's wait for a stream's copy, and would overlap that.
            Some(_) => !matches!(record, Record::Barrier(_)),
            // Other tools give 0 to work that has no stream at all.
            None => id.0 != 0,
        })
    }

    /// What to call a stream, such as `stream 3`, `stream 0 (null)` or `stream 3 "uploads"`. One that is not defined
    /// goes by its number.
    pub fn stream_name(&self, id: Handle) -> String {
        let title = match self.stream(id) {
            Some(Stream { kind: StreamKind::Null, .. }) => format!("stream {id} (null)"),
            Some(Stream { thread: Some(thread), .. }) => format!("stream {id} (thread {thread})"),
            // Such a number is an address.
            None if id.0 > u32::MAX.into() => format!("stream {:#x}", id.0),
            _ => format!("stream {id}"),
        };
        self.titled(Subject::Stream, id.0, title)
    }

    /// The agent's kind and visible index, such as `gpu0`.
    pub fn agent_name(&self, id: AgentId) -> String {
        self.agent(id)
            .map_or_else(|| format!("<agent {id}>"), |found| format!("{}{}", found.kind, found.index))
    }

    /// The status that `call` returned, by name if the file has one, or `None` if it returns none.
    pub fn status(&self, call: &Call) -> Option<Name> {
        let operation = self.operation(call.operation).filter(|found| found.returns == Returns::Status)?;
        let name = self.statuses.get(&(operation.domain, call.result)).cloned();
        Some(name.unwrap_or_else(|| match call.result {
            Call::UNKNOWN_STATUS => Call::UNKNOWN_STATUS_NAME.into(),
            code => format!("{code:#x}").into(),
        }))
    }

    /// Whether `call` returned a status that the tracer could not see. That is neither a success nor a failure.
    pub fn is_status_unknown(&self, call: &Call) -> bool {
        call.result == Call::UNKNOWN_STATUS
            && self.status(call).is_some_and(|name| name == Call::UNKNOWN_STATUS_NAME)
    }
}
