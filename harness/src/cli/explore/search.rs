//! Which seeds are to be tried, and what they vary.

use std::fmt;

use hsalab::{Clock, Machine, Threads};

use super::shard::Shard;

pub(super) struct Search<'a> {
    /// It has the first seed.
    pub(super) machine: &'a Machine,
    /// The number of seeds in all shards together.
    pub(super) count: u32,
    pub(super) shard: Shard,
}

impl Search<'_> {
    pub(super) fn seeds(&self) -> impl ExactSizeIterator<Item = u64> {
        self.shard.of(self.count).map(|offset| self.seed(offset))
    }

    fn seed(&self, offset: u32) -> u64 {
        self.machine.seed.wrapping_add(offset.into())
    }

    /// The option that leaves the order of threads to the host, if one does.
    pub(super) fn unseeded_by(&self) -> Option<&'static str> {
        match (self.machine.clock, self.machine.threads) {
            (Clock::Host, _) => Some("--clock host"),
            (_, Threads::Parallel) => Some("--threads parallel"),
            _ => None,
        }
    }

    /// A line that says what `runs` of the seeds have covered.
    pub(super) fn account(&self, runs: usize) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            write!(f, "ran {runs} of {} seeds (", self.seeds().len())?;
            if self.shard != Shard::default() {
                write!(f, "shard {} of ", self.shard)?;
            }
            write!(f, "{} to {}), varying durations ", self.seed(0), self.seed(self.count - 1))?;
            match (self.unseeded_by(), self.machine.threads) {
                (Some(option), _) => write!(f, "but not the order of threads ({option})"),
                (None, Threads::Fine) => f.write_str("and the order of any threads, inside tools too (PCT)"),
                (None, _) => f.write_str("and the order of any threads (PCT)"),
            }
        })
    }
}
