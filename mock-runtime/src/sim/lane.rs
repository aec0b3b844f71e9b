//! Lanes launch work in the order of its submission. A queue is one, and so is a copy engine.

use std::collections::VecDeque;

use super::{Dependency, Nanos, Need, RunId, Timing};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lane {
    /// The AQL queue with this id.
    Queue(u64),
    /// One of a GPU's DMA engines.
    Engine { node: u32, index: u32 },
    /// The queue on which a GPU copies within its own memory.
    Blit { node: u32 },
    /// The thread that ROCr starts for one copy between CPUs, by the copy's id.
    Thread(u64),
}

/// How work is ordered against its neighbours in a lane.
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
    pub(crate) const FREE: Self = Self { after_earlier: false, before_later: false };
}

/// A packet or a copy.
pub(crate) struct Work<J> {
    pub(crate) job: J,
    /// Its position in a ring, reported back once that is free.
    pub(crate) slot: u64,
    pub(crate) order: Order,
    pub(crate) dependencies: Vec<Dependency>,
    pub(crate) need: Need,
    pub(crate) timing: Timing,
}

pub(super) struct LaneState<J> {
    /// Each with the time at which the device sees it.
    waiting: VecDeque<(Nanos, Work<J>)>,
    running: usize,
    /// The slots of launched work that are not free yet, oldest first.
    kept: VecDeque<(RunId, u64)>,
    /// A launch is on the agenda.
    launching: bool,
    /// Running work keeps later work back.
    held: bool,
}

impl<J> Default for LaneState<J> {
    fn default() -> Self {
        Self { waiting: VecDeque::new(), running: 0, kept: VecDeque::new(), launching: false, held: false }
    }
}

impl<J> LaneState<J> {
    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.running == 0
    }

    pub(super) fn queued(&self) -> impl Iterator<Item = &Work<J>> {
        self.waiting.iter().map(|(_, work)| work)
    }

    pub(super) fn push(&mut self, now: Nanos, work: Work<J>) {
        self.waiting.push_back((now + work.timing.latency, work));
    }

    /// The time of the next launch, if the first work has just become free to go.
    pub(super) fn plan_launch(&mut self, now: Nanos) -> Option<Nanos> {
        let (visible, work) = self.waiting.front()?;
        if self.launching || self.held || (work.order.after_earlier && self.running > 0) {
            return None;
        }
        self.launching = true;
        Some((now + work.timing.gap).max(*visible))
    }

    pub(super) fn launch(&mut self) -> Option<Work<J>> {
        let (_, work) = self.waiting.pop_front()?;
        self.launching = false;
        self.running += 1;
        self.held = work.order.before_later;
        Some(work)
    }

    pub(super) fn keep_slot(&mut self, run: RunId, slot: u64) {
        self.kept.push_back((run, slot));
    }

    /// Lets go of the kept slots up to the first whose work still runs, and gives the last of them.
    pub(super) fn release_slots(&mut self, has_ended: impl Fn(RunId) -> bool) -> Option<u64> {
        std::iter::from_fn(|| self.kept.pop_front_if(|(run, _)| has_ended(*run))).map(|(_, slot)| slot).max()
    }

    pub(super) fn finish(&mut self, order: Order) {
        self.running -= 1;
        self.held &= !order.before_later;
    }
}
