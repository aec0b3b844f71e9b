//! Noticing that a thread does nothing but poll.

/// How often a poll must find its earlier value again before the thread counts as spinning.
const REPEATS: u32 = 2;

/// The most things that one loop is taken to poll in turn.
const LOOP_LENGTH: u32 = 64;

/// A thread's polls and readings of the time since its last call of another kind.
#[derive(Clone, Copy)]
pub(super) struct Streak {
    /// The handle and the value of the poll that later ones are held against.
    anchor: Option<(u64, u64)>,
    repeats: u32,
    /// Polls of other things since the anchor was last seen.
    others: u32,
    time_readings: u64,
}

impl Streak {
    pub(super) const NONE: Self = Self { anchor: None, repeats: 0, others: 0, time_readings: 0 };

    /// Counts a poll, and tells whether the thread spins. A look at each of many things is no spin.
    #[inline]
    pub(super) fn poll(&mut self, handle: u64, value: u64) -> bool {
        self.time_readings = 0;
        match self.anchor {
            Some(anchor) if anchor == (handle, value) => {
                (self.repeats, self.others) = (self.repeats.saturating_add(1), 0);
                return self.repeats >= REPEATS;
            }
            Some((anchor, _)) if anchor != handle && self.others < LOOP_LENGTH => self.others += 1,
            _ => *self = Self { anchor: Some((handle, value)), ..Self::NONE },
        }
        false
    }

    /// Counts a reading of the time, and gives the number in a row.
    #[inline]
    pub(super) fn read_time(&mut self) -> u64 {
        self.time_readings += 1;
        self.time_readings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spins(polls: impl IntoIterator<Item = (u64, u64)>) -> Vec<bool> {
        let mut streak = Streak::NONE;
        polls.into_iter().map(|(handle, value)| streak.poll(handle, value)).collect()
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
