//! Noticing that a thread does nothing but poll.

use std::cell::Cell;

use hsalab_mock_model::CallerKind;

use super::limits::{SPIN_LOOP_LENGTH, SPIN_REPEATS, TOOL_SPIN_REPEATS};

/// A thread's polls and readings of the time since its last call of another kind.
pub(crate) struct SpinDetector {
    /// The calls that have begun since the last poll or reading. More than the present one means that another kind came
    /// between.
    calls_since: Cell<u64>,
    /// The handle and the value of the poll that later ones are compared with.
    anchor: Cell<Option<(u64, u64)>>,
    repeats: Cell<u32>,
    repeats_of_a_spin: u32,
    /// Polls of other things since the anchor was last seen.
    others: Cell<u32>,
    time_readings: Cell<u64>,
}

impl SpinDetector {
    pub(crate) const fn new(kind: CallerKind) -> Self {
        Self {
            calls_since: Cell::new(0),
            anchor: Cell::new(None),
            repeats: Cell::new(0),
            repeats_of_a_spin: if matches!(kind, CallerKind::Tool) {
                TOOL_SPIN_REPEATS
            } else {
                SPIN_REPEATS
            },
            others: Cell::new(0),
            time_readings: Cell::new(0),
        }
    }

    /// Counts a call, which starts the counts again unless it goes on to poll or to read the time.
    #[inline]
    pub(crate) fn begin_call(&self) {
        self.calls_since.update(|calls| calls + 1);
    }

    /// Counts a poll, and tells whether the thread spins. A look at each of many things is no spin.
    #[inline]
    pub(crate) fn poll(&self, handle: u64, value: u64) -> bool {
        self.extend();
        self.time_readings.set(0);
        match self.anchor.get() {
            Some(anchor) if anchor == (handle, value) => {
                self.repeats.update(|repeats| repeats.saturating_add(1));
                self.others.set(0);
                return self.repeats.get() >= self.repeats_of_a_spin;
            }
            Some((anchor, _)) if anchor != handle && self.others.get() < SPIN_LOOP_LENGTH => {
                self.others.update(|others| others + 1)
            }
            _ => {
                self.anchor.set(Some((handle, value)));
                self.repeats.set(0);
                self.others.set(0);
            }
        }
        false
    }

    /// Counts a reading of the time, and gives the number in a row.
    #[inline]
    pub(crate) fn read_time(&self) -> u64 {
        self.extend();
        self.time_readings.update(|readings| readings + 1);
        self.time_readings.get()
    }

    #[inline]
    fn extend(&self) {
        if self.calls_since.replace(0) > 1 {
            self.anchor.set(None);
            self.time_readings.set(0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spins(polls: impl IntoIterator<Item = (u64, u64)>) -> Vec<bool> {
        let detector = SpinDetector::new(CallerKind::Application);
        let polls = polls.into_iter().inspect(|_| detector.begin_call());
        polls.map(|(handle, value)| detector.poll(handle, value)).collect()
    }

    #[test]
    fn a_call_of_another_kind_starts_the_counts_again() {
        let detector = SpinDetector::new(CallerKind::Application);
        for _ in 0..2 {
            let calls = || (0..3).inspect(|_| detector.begin_call());
            assert_eq!(Vec::from_iter(calls().map(|_| detector.poll(1, 5))), [false, false, true]);
            assert_eq!(Vec::from_iter(calls().map(|_| detector.read_time())), [1, 2, 3]);
            detector.begin_call();
        }
    }

    #[test]
    fn the_third_unchanged_poll_is_a_spin_and_a_change_ends_it() {
        assert_eq!(spins([(1, 5), (1, 5), (1, 5), (1, 4)]), [false, false, true, false]);
    }

    #[test]
    fn a_loop_over_several_signals_spins() {
        assert_eq!(spins([(1, 5), (2, 5), (1, 5), (2, 5), (1, 5)]), [false, false, false, false, true]);
    }

    #[test]
    fn one_look_at_each_of_many_signals_is_no_spin() {
        assert!(!spins((0..1000).map(|handle| (handle, 1))).contains(&true));
    }

    #[test]
    fn a_spin_is_noticed_after_an_unrelated_poll() {
        assert_eq!(spins([(1, 0)].into_iter().chain([(2, 1); 70])).last(), Some(&true));
    }
}
