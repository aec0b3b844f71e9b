//! Which threads are recorded, given the program's pauses and the selected ranges that are open. A plain value.

use std::collections::{BTreeMap, BTreeSet};

use hsalab_formats::trace::Recording;

use crate::{RangeEdge, ThreadId, Threads};

/// A thread is recorded if it is not paused, and is in a selected range if any are selected.
#[derive(Clone, Debug, Default)]
pub(super) struct Switches {
    needs_range: bool,
    is_paused: bool,
    /// The threads that are paused while the process is not, or the other way round.
    contrary: BTreeSet<ThreadId>,
    /// How many selected ranges are started. They cover every thread.
    started: u64,
    /// How many each thread has pushed, if any.
    pushed: BTreeMap<ThreadId, u64>,
}

impl Switches {
    /// Nothing is recorded outside the selected ranges from now on.
    pub(super) fn need_range(&mut self) {
        self.needs_range = true;
    }

    pub(super) fn is_paused(&self, threads: Threads) -> bool {
        self.is_paused != matches!(threads, Threads::One(thread) if self.contrary.contains(&thread))
    }

    /// Pauses do not nest: for each thread, the last request holds.
    pub(super) fn set_paused(&mut self, threads: Threads, is_paused: bool) {
        match threads {
            Threads::All => (self.is_paused, self.contrary) = (is_paused, BTreeSet::new()),
            Threads::One(thread) if is_paused == self.is_paused => _ = self.contrary.remove(&thread),
            Threads::One(thread) => _ = self.contrary.insert(thread),
        }
    }

    /// Takes note of a selected range that covers these threads.
    pub(super) fn cross(&mut self, edge: RangeEdge, threads: Threads) {
        let open = match threads {
            Threads::All => &mut self.started,
            Threads::One(thread) => self.pushed.entry(thread).or_default(),
        };
        *open = if edge == RangeEdge::Begin { *open + 1 } else { open.saturating_sub(1) };
        if let (Threads::One(thread), 0) = (threads, *open) {
            self.pushed.remove(&thread);
        }
    }

    /// Whether a thread is recorded, or for [`Threads::All`] one that has no state of its own.
    pub(super) fn records(&self, threads: Threads) -> bool {
        let has_pushed = matches!(threads, Threads::One(thread) if self.pushed.contains_key(&thread));
        !self.is_paused(threads) && (!self.needs_range || self.started > 0 || has_pushed)
    }

    /// The state as a trace has it.
    pub(super) fn state(&self, threads: Threads) -> Recording {
        match self.records(threads) {
            records if threads != Threads::All && records == self.records(Threads::All) => {
                Recording::AsProcess
            }
            true => Recording::On,
            false => Recording::Off,
        }
    }

    fn known_threads(&self) -> impl Iterator<Item = Threads> {
        self.contrary.iter().chain(self.pushed.keys()).copied().map(Threads::One)
    }

    pub(super) fn treats_all_alike(&self) -> bool {
        self.known_threads().all(|thread| self.state(thread) == Recording::AsProcess)
    }

    /// Those whose state is not what it was, the process first.
    pub(super) fn changed_since(&self, before: &Self) -> Vec<Threads> {
        let mut changed = Vec::new();
        for threads in [Threads::All].into_iter().chain(before.known_threads()).chain(self.known_threads()) {
            if self.state(threads) != before.state(threads) && !changed.contains(&threads) {
                changed.push(threads);
            }
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: Threads = Threads::One(ThreadId(1));
    const SECOND: Threads = Threads::One(ThreadId(2));

    fn recorded(switches: &Switches) -> [bool; 2] {
        [FIRST, SECOND].map(|thread| switches.records(thread))
    }

    #[test]
    fn the_last_request_for_a_thread_holds() {
        let mut switches = Switches::default();
        for (threads, is_paused, expected) in [
            (FIRST, true, [false, true]),
            (FIRST, true, [false, true]),
            (FIRST, false, [true, true]),
            (Threads::All, true, [false, false]),
            (SECOND, false, [false, true]),
            (Threads::All, true, [false, false]),
            (FIRST, true, [false, false]),
            (Threads::All, false, [true, true]),
        ] {
            switches.set_paused(threads, is_paused);
            assert_eq!(recorded(&switches), expected);
        }
    }

    #[test]
    fn a_thread_needs_a_range_of_its_own_or_a_started_one_and_no_pause() {
        let mut switches = Switches::default();
        switches.need_range();
        for (edge, threads, expected) in [
            (RangeEdge::Begin, FIRST, [true, false]),
            (RangeEdge::Begin, FIRST, [true, false]),
            (RangeEdge::End, FIRST, [true, false]),
            (RangeEdge::Begin, Threads::All, [true, true]),
            (RangeEdge::End, FIRST, [true, true]),
            (RangeEdge::Begin, SECOND, [true, true]),
            (RangeEdge::End, Threads::All, [false, true]),
        ] {
            switches.cross(edge, threads);
            assert_eq!(recorded(&switches), expected);
        }
        let before = switches.clone();
        switches.set_paused(Threads::All, true);
        assert_eq!((recorded(&switches), switches.changed_since(&before)), ([false; 2], vec![SECOND]));
    }
}
