//! The facts: each kernel, copy or call that really happened, with the fields that a tool's row has.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use hsalab_formats::trace::Direction;
use hsalab_formats::truth::{
    self, AgentKind, Call, Catalogue, CopySubmitted, PacketKind, PacketSubmitted, Record,
};
use hsalab_formats::{Error, Name, Nanos, NodeId, QueueId, Span, ThreadId, short_sort};

use super::Kind;
use super::reported::Texts;
use super::times::Times;
use crate::check::Verdict;
use crate::check::completeness::is_whole_truth;
use crate::check::file::{HOST_CLOCK_SLACK, follows_host_clock, widen};

/// A kernel, copy, barrier or call of the application's.
pub(super) struct Fact {
    /// Its process, by place in the folder.
    pub(super) process: usize,
    pub(super) kind: Kind,
    /// A kernel's symbol, a copy's direction, a barrier's kind or a function.
    pub(super) name: Name,
    pub(super) origin: Source,
    pub(super) submitted: Nanos,
    /// When it ran, if it finished.
    pub(super) ran: Option<Span>,
    /// Whether a tool was loaded when it ended, and so must have a row for it.
    pub(super) is_required: bool,
    /// At HIP's level: HIP may have done it unasked, so it needs no row.
    pub(super) may_be_hips_own: bool,
    /// At HIP's level: it is the last part of a transfer, and `ran` covers all of them.
    pub(super) stands_for_parts: bool,
    pub(super) gpu: Option<Place>,
    pub(super) queue: Option<Place>,
}

pub(super) enum Source {
    Packet {
        queue: QueueId,
        index: u64,
        is_one_workgroup: bool,
    },
    Copy {
        bytes: u64,
    },
    /// A tool's times lie within `outer` and cover `inner`.
    Call {
        thread: ThreadId,
        outer: Span,
        inner: Option<Span>,
    },
}

/// A GPU or a queue.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) scope: Scope,
    pub(super) id: u64,
}

/// The places that a tool must tell apart. Outside a scope it may use a label again.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Scope {
    process: usize,
    /// A queue's GPU.
    gpu: Option<NodeId>,
    /// How many times such places had been destroyed before. Addresses are used again.
    era: usize,
}

impl Fact {
    pub(super) fn times(&self) -> Option<Times> {
        self.ran.map(Times::from)
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        match self.origin {
            Source::Packet { queue, index, .. } if self.kind != Kind::Barrier => {
                write!(f, "kernel {name:.200} (queue {queue} packet {index}, ")
            }
            Source::Packet { queue, index, .. } => write!(f, "{name} (queue {queue} packet {index}, "),
            Source::Copy { bytes } => write!(f, "{name} copy ({bytes} bytes, "),
            Source::Call { thread, .. } => write!(f, "call {name} (thread {thread}, "),
        }?;
        match self.times() {
            Some(times) => write!(f, "{times})"),
            None => write!(f, "submitted at {} ns)", self.submitted),
        }
    }
}

/// The facts of a run.
#[derive(Default)]
pub(super) struct History {
    pub(super) facts: Vec<Fact>,
    /// How findings name each process.
    pub(super) processes: Vec<String>,
    /// Some ground truth is cut short, so the absence of a fact proves nothing.
    pub(super) has_gaps: bool,
    /// From the first time in any ground truth to the last.
    pub(super) extent: Option<Span>,
}

impl History {
    pub(super) fn read(
        &mut self,
        path: &Path,
        subject: String,
        kinds: &[Kind],
        verdict: &mut Verdict,
    ) -> Result<(), Error> {
        let mut reader = truth::Reader::open(path)?;
        let mut log = Log { process: self.processes.len(), ..Log::default() };
        while let Some(record) = reader.next().transpose()? {
            log.add(record, reader.catalogue(), kinds);
        }
        verdict.about(subject.clone());
        self.has_gaps |= !is_whole_truth(log.lost, reader.condition(), verdict);
        self.processes.push(subject);
        self.extent = self.extent.into_iter().chain(log.extent).reduce(cover);
        self.facts.extend(log.finish());
        Ok(())
    }
}

fn cover(one: Span, other: Span) -> Span {
    Span { start: one.start.min(other.start), end: one.end.max(other.end) }
}

/// One process's ground truth, as it is read.
#[derive(Default)]
struct Log {
    process: usize,
    facts: Vec<Fact>,
    texts: Texts,
    packets: BTreeMap<(QueueId, u64), Fact>,
    copies: BTreeMap<truth::CopyId, Fact>,
    queue_eras: BTreeMap<QueueId, usize>,
    destroyed_queues: usize,
    shutdowns: Vec<Span>,
    /// From the first call to the last.
    extent: Option<Span>,
    lost: u64,
}

impl Log {
    fn add(&mut self, record: Record, catalogue: &Catalogue, kinds: &[Kind]) {
        match record {
            Record::Call(call) => {
                let fact = self.call(call, catalogue);
                self.facts.extend(fact.filter(|_| kinds.contains(&Kind::Call)));
            }
            Record::PacketSubmitted(packet) => {
                if let Some(fact) = self.packet(&packet, catalogue).filter(|fact| kinds.contains(&fact.kind))
                {
                    self.packets.insert((packet.queue, packet.index), fact);
                }
            }
            Record::PacketExecuted(packet) => {
                let fact = packet.index.and_then(|index| self.packets.remove(&(packet.queue, index)));
                self.facts.extend(fact.map(|fact| Fact { ran: Some(packet.span), ..fact }));
            }
            Record::CopySubmitted(copy) if copy.call.is_some() && kinds.contains(&Kind::Copy) => {
                let fact = self.copy(&copy, catalogue);
                self.copies.insert(copy.id, fact);
            }
            Record::CopyExecuted(copy) => {
                let fact = self.copies.remove(&copy.id);
                self.facts.extend(fact.map(|fact| Fact { ran: Some(copy.span), ..fact }));
            }
            Record::Loss(loss) => self.lost = self.lost.saturating_add(loss.records),
            _ => {}
        }
    }

    fn fact(&mut self, kind: Kind, name: &[u8], origin: Source, submitted: Nanos) -> Fact {
        let (process, name) = (self.process, self.texts.share(name));
        Fact {
            process,
            kind,
            name,
            origin,
            submitted,
            ran: None,
            is_required: true,
            may_be_hips_own: false,
            stands_for_parts: false,
            gpu: None,
            queue: None,
        }
    }

    fn gpu(&self, node: NodeId) -> Place {
        Place {
            scope: Scope { process: self.process, gpu: None, era: self.shutdowns.len() },
            id: node.0.into(),
        }
    }

    fn call(&mut self, call: Call, catalogue: &Catalogue) -> Option<Fact> {
        let name = catalogue.operation_name(call.operation);
        self.extent = Some(cover(self.extent.unwrap_or(call.outer), call.outer));
        self.destroyed_queues += usize::from(name == "hsa_queue_destroy" || name == "hsa_shut_down");
        if name == "hsa_shut_down" {
            self.shutdowns.push(call.outer);
        }
        // A tool is loaded inside `hsa_init`, and may be unloaded before `hsa_shut_down` returns.
        let is_borderline = name == "hsa_init" || name == "hsa_shut_down";
        let slack = if follows_host_clock(catalogue) { HOST_CLOCK_SLACK } else { 0 };
        let inner = call.inner.filter(|_| slack == 0 && !is_borderline);
        let origin = Source::Call { thread: call.thread, outer: widen(call.outer, slack), inner };
        (call.tools_loaded || is_borderline).then(|| Fact {
            ran: Some(call.inner.unwrap_or(call.outer)),
            is_required: !is_borderline,
            ..self.fact(Kind::Call, name.as_bytes(), origin, call.outer.start)
        })
    }

    fn packet(&mut self, packet: &PacketSubmitted, catalogue: &Catalogue) -> Option<Fact> {
        let (kind, name) = match packet.kind {
            PacketKind::Dispatch => (Kind::Kernel, packet.kernel.clone()),
            PacketKind::BarrierAnd | PacketKind::BarrierOr | PacketKind::BarrierValue => {
                (Kind::Barrier, packet.kind.to_string().into())
            }
            _ => return None,
        };
        let node = catalogue.queue(packet.queue).map(|queue| queue.node);
        let era = *self.queue_eras.entry(packet.queue).or_insert(self.destroyed_queues);
        let is_one_workgroup = packet.grid == packet.workgroup;
        let origin = Source::Packet { queue: packet.queue, index: packet.index, is_one_workgroup };
        Some(Fact {
            gpu: node.map(|node| self.gpu(node)),
            queue: Some(Place { scope: Scope { process: self.process, gpu: node, era }, id: packet.queue.0 }),
            ..self.fact(kind, name.as_bytes(), origin, packet.time)
        })
    }

    fn copy(&mut self, copy: &CopySubmitted, catalogue: &Catalogue) -> Fact {
        let is_gpu = |node| catalogue.agent(node).is_some_and(|agent| agent.kind == AgentKind::Gpu);
        // Tools differ on which GPU a copy between two belongs to.
        let (direction, node) = match (is_gpu(copy.source), is_gpu(copy.destination)) {
            (false, false) => (Direction::HostToHost, None),
            (false, true) => (Direction::HostToDevice, Some(copy.destination)),
            (true, false) => (Direction::DeviceToHost, Some(copy.source)),
            (true, true) => {
                (Direction::DeviceToDevice, Some(copy.source).filter(|&node| node == copy.destination))
            }
        };
        let origin = Source::Copy { bytes: copy.bytes };
        Fact {
            gpu: node.map(|node| self.gpu(node)),
            ..self.fact(Kind::Copy, direction.to_string().as_bytes(), origin, copy.time)
        }
    }

    fn finish(mut self) -> impl Iterator<Item = Fact> {
        short_sort::sort(&mut self.shutdowns);
        let in_flight = self.packets.into_values().chain(self.copies.into_values());
        self.facts.into_iter().chain(in_flight).map(move |mut fact| {
            let was_seen = |Span { end, .. }| {
                let before = &self.shutdowns[..self.shutdowns.partition_point(|call| call.start < end)];
                before.last().is_none_or(|call| call.end < end)
                    && self.extent.is_none_or(|calls| end <= calls.end)
            };
            fact.is_required &= fact.ran.is_some_and(was_seen);
            fact
        })
    }
}
