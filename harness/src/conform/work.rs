//! Pairs the work that the program submitted with the work that the devices ran.

use std::collections::BTreeMap;
use std::fmt;

use hsalab_formats::truth::{
    CallRef, CopyExecuted, CopyId, CopySubmitted, Digest, FenceScope, PacketExecuted, PacketKind,
    PacketSubmitted,
};
use hsalab_formats::{Handle, Name, QueueId, Span};

/// One of the program's packets or copies.
pub(super) struct Work {
    pub(super) job: Job,
    pub(super) stream: Stream,
    pub(super) call: Option<CallRef>,
    /// Unknown for a copy that no tool passed on.
    pub(super) digest: Option<Digest>,
    pub(super) completion: Option<Handle>,
    pub(super) dependencies: Vec<Handle>,
    pub(super) runs: Vec<Run>,
}

pub(super) enum Job {
    Packet(Packet),
    /// Counted from 1.
    Copy(usize),
}

pub(super) struct Packet {
    pub(super) queue: QueueId,
    pub(super) index: u64,
    pub(super) kind: PacketKind,
    pub(super) barrier_bit: bool,
    pub(super) fences: Fences,
    pub(super) kernel: Name,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Fences {
    pub(super) acquire: FenceScope,
    pub(super) release: FenceScope,
}

/// Where work runs. Queues are numbered anew, because their ids come again after a re-init.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stream {
    Queue(usize),
    Copies,
}

#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) span: Span,
    pub(super) digest: Digest,
    /// A packet's place among all that reached its queue's device.
    pub(super) arrival: u64,
    /// As the packet reached the device.
    pub(super) barrier_bit: bool,
    /// Its own, or the wider ones of the tools' barriers next to it.
    pub(super) fences: Fences,
    class: Class,
    stream: Stream,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Dispatch,
    Barrier,
    Copy,
}

impl From<PacketKind> for Class {
    fn from(kind: PacketKind) -> Self {
        if kind == PacketKind::Dispatch { Self::Dispatch } else { Self::Barrier }
    }
}

impl Work {
    pub(super) fn packet(&self) -> Option<&Packet> {
        match &self.job {
            Job::Packet(packet) => Some(packet),
            Job::Copy(_) => None,
        }
    }

    pub(super) fn class(&self) -> Class {
        self.packet().map_or(Class::Copy, |packet| packet.kind.into())
    }

    pub(super) fn span(&self) -> Option<Span> {
        self.runs.first().map(|run| run.span)
    }
}

impl fmt::Display for Work {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.job {
            Job::Copy(number) => write!(f, "copy {number}"),
            Job::Packet(Packet { queue, index, kind: PacketKind::Dispatch, kernel, .. }) => {
                write!(f, "packet {index} of queue {queue} (kernel {kernel})")
            }
            Job::Packet(Packet { queue, index, kind, .. }) => {
                write!(f, "packet {index} of queue {queue} ({kind})")
            }
        }
    }
}

#[derive(Default)]
pub(super) struct WorkTracker {
    work: Vec<Work>,
    queues_created: usize,
    streams: BTreeMap<QueueId, Stream>,
    packets: BTreeMap<(Stream, u64), usize>,
    copies: BTreeMap<CopyId, usize>,
    copy_calls: BTreeMap<CallRef, usize>,
    /// What ran, and was not known to stand for any of the program's work.
    strays: Vec<Run>,
}

impl WorkTracker {
    pub(super) fn queue_created(&mut self, queue: QueueId) {
        self.queues_created += 1;
        self.streams.insert(queue, Stream::Queue(self.queues_created));
    }

    fn stream(&self, queue: QueueId) -> Stream {
        self.streams.get(&queue).copied().unwrap_or(Stream::Queue(0))
    }

    pub(super) fn packet_submitted(&mut self, packet: PacketSubmitted) {
        let PacketSubmitted {
            queue, index, kind, barrier_bit, kernel, call, completion, dependencies, ..
        } = packet;
        let stream = self.stream(queue);
        self.packets.insert((stream, index), self.work.len());
        let fences = Fences { acquire: packet.acquire, release: packet.release };
        let job = Job::Packet(Packet { queue, index, kind, barrier_bit, fences, kernel });
        self.work.push(Work {
            job,
            stream,
            call,
            digest: Some(packet.digest),
            completion,
            dependencies,
            runs: Vec::new(),
        });
    }

    pub(super) fn packet_executed(&mut self, packet: PacketExecuted) {
        let PacketExecuted { span, digest, arrival, barrier_bit, .. } = packet;
        let stream = self.stream(packet.queue);
        let owner = packet.index.and_then(|index| self.packets.get(&(stream, index)).copied());
        let fences = Fences { acquire: packet.acquire, release: packet.release };
        self.credit(
            owner,
            Run { span, digest, arrival, barrier_bit, fences, class: packet.kind.into(), stream },
        );
    }

    /// The program was told that its copy is under way, whether or not a tool passed it on.
    pub(super) fn copy_accepted(&mut self, call: CallRef) {
        if !self.copy_calls.contains_key(&call) {
            self.copy_calls.insert(call, self.work.len());
            self.work.push(Work {
                job: Job::Copy(self.copy_calls.len()),
                stream: Stream::Copies,
                call: Some(call),
                digest: None,
                completion: None,
                dependencies: Vec::new(),
                runs: Vec::new(),
            });
        }
    }

    pub(super) fn copy_submitted(&mut self, copy: CopySubmitted) {
        let Some(call) = copy.call else { return };
        self.copy_accepted(call);
        let position = self.copy_calls[&call];
        self.copies.insert(copy.id, position);
        let work = &mut self.work[position];
        (work.digest, work.completion) = (Some(copy.digest), copy.completion);
        work.dependencies = copy.requested_dependencies;
    }

    pub(super) fn copy_executed(&mut self, copy: CopyExecuted) {
        let run = Run {
            span: copy.span,
            digest: copy.digest,
            arrival: 0,
            barrier_bit: false,
            fences: Fences::default(),
            class: Class::Copy,
            stream: Stream::Copies,
        };
        self.credit(self.copies.get(&copy.id).copied(), run);
    }

    fn credit(&mut self, owner: Option<usize>, run: Run) {
        owner.map_or(&mut self.strays, |owner| &mut self.work[owner].runs).push(run);
    }

    /// Tells the tools' own work from the program's that they held back, altered or repeated.
    pub(super) fn settle(mut self) -> Vec<Work> {
        self.adopt(|work, at, stray| Some(stray.digest) == work[at].digest && stray.class != Class::Barrier);
        self.adopt(takes_the_place_of);
        self.adopt(|work, at, stray| {
            Some(stray.digest) == work[at].digest && !work[at].dependencies.is_empty()
        });
        // A tool's own barrier may well equal one of the program's.
        for stray in self.strays.iter().filter(|stray| stray.class != Class::Barrier) {
            if let Some(twin) = self.work.iter_mut().find(|work| work.digest == Some(stray.digest)) {
                twin.runs.push(*stray);
            }
        }
        self.widen_fences();
        self.work
    }

    /// A tool may move a fence to a barrier of its own: an acquire to one ahead, a release to one that waits behind.
    fn widen_fences(&mut self) {
        let barriers = self.strays.iter().filter(|stray| stray.class == Class::Barrier);
        let barriers = BTreeMap::from_iter(barriers.map(|stray| ((stray.stream, stray.arrival), stray)));
        for run in self.work.iter_mut().flat_map(|work| &mut work.runs) {
            let barrier = |arrival| barriers.get(&(run.stream, arrival));
            let ahead = (0..run.arrival).rev().map_while(barrier);
            let behind = (run.arrival + 1..).map_while(barrier);
            // A barrier that equals a tool's next to it may have been taken for that.
            let twins = ahead.clone().chain(behind.clone()).filter(|other| other.digest == run.digest);
            let acquires = ahead.chain(twins.clone()).map(|other| other.fences.acquire);
            let releases =
                behind.skip_while(|it| !it.barrier_bit).chain(twins).map(|other| other.fences.release);
            run.fences = Fences {
                acquire: acquires.fold(run.fences.acquire, Ord::max),
                release: releases.fold(run.fences.release, Ord::max),
            };
        }
    }

    /// Gives each piece of work that has not run the first stray that fits it.
    fn adopt(&mut self, fits: impl Fn(&[Work], usize, &Run) -> bool) {
        for at in 0..self.work.len() {
            if self.work[at].runs.is_empty()
                && let Some(found) = self.strays.iter().position(|stray| fits(&self.work, at, stray))
            {
                self.work[at].runs.push(self.strays.remove(found));
            }
        }
    }
}

/// Whether the stray is of the same class as the work at `at`, and ran where that should have.
fn takes_the_place_of(work: &[Work], at: usize, stray: &Run) -> bool {
    let arrival =
        |other: &Work| other.runs.first().filter(|_| other.stream == stray.stream).map(|run| run.arrival);
    let is_between = || {
        work[..at].iter().rev().find_map(arrival).is_none_or(|before| before < stray.arrival)
            && work[at + 1..].iter().find_map(arrival).is_none_or(|after| stray.arrival < after)
    };
    (stray.stream, stray.class) == (work[at].stream, work[at].class())
        && if stray.class == Class::Copy { work[at].digest.is_none() } else { is_between() }
}
