//! A channel is anything that launches work in the order of submission: an AQL queue, or a copy engine.

use std::collections::VecDeque;

use slab::Slab;

use super::RunId;
use super::watch::{Dependency, Need, WatchId};
use crate::time::Nanos;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Channel {
    /// The AQL queue with this id.
    Queue(u64),
    /// One of a GPU's DMA engines.
    Engine { node: u32, index: u32 },
    /// The queue on which a GPU copies within its own memory.
    Blit { node: u32 },
    /// The thread that ROCr starts for one copy between CPUs, by the copy's id.
    Thread(u64),
    /// One prefetch, which waits for no other.
    Prefetch(u64),
}

impl Channel {
    /// A number that sorts as channels do.
    #[inline]
    pub(super) fn id(self) -> u64 {
        if let Self::Queue(id) = self { id } else { self.id_by_kind() }
    }

    #[inline(never)]
    fn id_by_kind(self) -> u64 {
        let (kind, number) = match self {
            Self::Queue(id) => (0, id),
            Self::Engine { node, index } => (1, u64::from(node) << 32 | u64::from(index)),
            Self::Blit { node } => (2, node.into()),
            Self::Thread(id) => (3, id),
            Self::Prefetch(id) => (3, 1 << 61 | id),
        };
        kind << 62 | number
    }
}

/// How work is ordered against its neighbours in a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Order {
    /// It launches only when all earlier work has ended. This is AQL's barrier bit.
    pub(crate) after_earlier: bool,
    /// No later work launches until it has ended. This is what makes a packet a barrier.
    pub(crate) before_later: bool,
}

impl Order {
    /// Overlaps with nothing.
    pub(crate) const ALONE: Self = Self { after_earlier: true, before_later: true };
    /// Waits for nothing and holds nothing up.
    #[cfg(test)]
    pub(crate) const FREE: Self = Self { after_earlier: false, before_later: false };
}

/// The delays of one piece of work. A tool's work has the default, which is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Timing {
    /// From submission until the device sees it.
    pub(crate) latency: Nanos,
    /// From the moment its channel lets it go until its launch.
    pub(crate) gap: Nanos,
    /// From its dependencies being met until its end.
    pub(crate) duration: Nanos,
}

/// A packet or a copy.
pub(crate) struct Work<J> {
    pub(crate) job: J,
    /// The read index to report once it has left its ring, which for a packet is its own index plus one.
    pub(crate) slot: u64,
    pub(crate) order: Order,
    pub(crate) dependencies: Vec<Dependency>,
    pub(crate) need: Need,
    pub(crate) timing: Timing,
}

impl<J> Work<J> {
    /// A step of a queue that takes no time and waits for no signal.
    pub(crate) fn instant(job: J, slot: u64, order: Order) -> Self {
        Self { job, slot, order, dependencies: Vec::new(), need: Need::All, timing: Timing::default() }
    }

    pub(crate) fn map<K>(self, wrap: impl FnOnce(J) -> K) -> Work<K> {
        let Self { job, slot, order, dependencies, need, timing } = self;
        Work { job: wrap(job), slot, order, dependencies, need, timing }
    }
}

/// Work from its submission to its end. It is large, so it stays in one place all that time.
pub(super) struct Task<J> {
    pub(super) channel: Channel,
    pub(super) work: Work<J>,
    pub(super) progress: Progress,
}

pub(super) enum Progress {
    /// `visible` is when the device sees it, and `next` is the key of the task behind it.
    Queued {
        visible: Nanos,
        next: Option<usize>,
    },
    Launched(Run),
}

pub(super) struct Run {
    pub(super) serial: u64,
    pub(super) launched: Nanos,
    /// Known once its signals have met their conditions.
    pub(super) started: Nanos,
    pub(super) watch: Option<WatchId>,
}

impl<J> Task<J> {
    pub(super) fn run(&self) -> Option<&Run> {
        match &self.progress {
            Progress::Launched(run) => Some(run),
            Progress::Queued { .. } => None,
        }
    }

    fn next(&self) -> Option<usize> {
        match self.progress {
            Progress::Queued { next, .. } => next,
            Progress::Launched(_) => None,
        }
    }
}

#[derive(Default)]
pub(super) struct ChannelState {
    /// The keys of the first and the last queued task. Those between are linked, so an idle channel holds no memory.
    queued: Option<(usize, usize)>,
    running: usize,
    /// The slots of launched work that are not free yet, oldest first.
    kept: VecDeque<(RunId, u64)>,
    /// A launch is scheduled.
    launching: bool,
    /// Running work keeps later work back.
    held: bool,
}

impl ChannelState {
    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.queued.is_none() && self.running == 0
    }

    pub(super) fn queued<'a, J>(&self, tasks: &'a Slab<Task<J>>) -> impl Iterator<Item = &'a Task<J>> {
        let first = self.queued.map(|(first, _)| &tasks[first]);
        std::iter::successors(first, |task| task.next().map(|key| &tasks[key]))
    }

    /// Puts a new task at the back.
    #[inline]
    pub(super) fn push<J>(&mut self, key: usize, tasks: &mut Slab<Task<J>>) {
        let Some((_, last)) = &mut self.queued else { return self.queued = Some((key, key)) };
        if let Progress::Queued { next, .. } = &mut tasks[std::mem::replace(last, key)].progress {
            *next = Some(key);
        }
    }

    /// The time of the next launch, if the first work has just become free to go.
    #[inline]
    pub(super) fn plan_launch<J>(&mut self, now: Nanos, tasks: &Slab<Task<J>>) -> Option<Nanos> {
        let (first, _) = self.queued.filter(|_| !self.launching && !self.held)?;
        let Task { work, progress: Progress::Queued { visible, .. }, .. } = &tasks[first] else {
            return None;
        };
        self.launching = !work.order.after_earlier || self.running == 0;
        self.launching.then(|| (now + work.timing.gap).max(*visible))
    }

    /// Lets the first task go, and gives its key.
    #[inline]
    pub(super) fn launch<J>(&mut self, tasks: &Slab<Task<J>>) -> Option<usize> {
        let (first, last) = self.queued?;
        let task = &tasks[first];
        self.queued = task.next().map(|next| (next, last));
        self.launching = false;
        self.running += 1;
        self.held = task.work.order.before_later;
        Some(first)
    }

    pub(super) fn keep_slot(&mut self, run: RunId, slot: u64) {
        self.kept.push_back((run, slot));
    }

    /// Lets go of the kept slots up to the first whose work still runs, and gives the last of them.
    pub(super) fn release_slots(&mut self, has_ended: impl Fn(RunId) -> bool) -> Option<u64> {
        std::iter::from_fn(|| self.kept.pop_front_if(|(run, _)| has_ended(*run))).map(|(_, slot)| slot).max()
    }

    #[inline]
    pub(super) fn finish(&mut self, order: Order) {
        self.running -= 1;
        self.held &= !order.before_later;
    }
}
