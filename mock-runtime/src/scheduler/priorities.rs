//! The seeded choices: each thread's rank, and the steps at which the running thread is demoted.
//!
//! This is PCT (Burckhardt and others, "A randomized scheduler with probabilistic guarantees of finding bugs", 2010): random
//! priorities, which change at a few random steps. PCT must know a run's length to place those. Here the seed picks a scale
//! instead, and demotions come at random gaps of that scale for as long as the run lasts.

use hsalab_mock_model::mix;

use super::limits::{DEMOTIONS_PER_GROWTH, LARGEST_SCALE, LONGEST_GAP};

/// A thread's place in the queue for the baton. The least comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Tool,
    Handlers,
    /// The application's thread that an urgent one has interrupted.
    Interrupted,
    Drawn(u64),
    /// Behind every thread, and those that were demoted earlier.
    Last(u64),
}

impl Rank {
    pub(super) fn is_urgent(self) -> bool {
        self < Self::Interrupted
    }
}

pub(super) struct Priorities {
    seed: u64,
    draws: u64,
    /// The demotions that had another thread to prefer.
    demotions: u64,
}

impl Priorities {
    pub(super) const fn new() -> Self {
        Self { seed: 0, draws: 0, demotions: 0 }
    }

    pub(super) fn seed(&mut self, seed: u64) {
        self.seed = mix(seed);
    }

    fn draw(&mut self) -> u64 {
        self.draws += 1;
        mix(self.seed ^ mix(self.draws))
    }

    /// The rank of a new thread.
    pub(super) fn rank(&mut self) -> Rank {
        Rank::Drawn(self.draw())
    }

    /// The rank of a thread that is demoted. Half go last, so that none starves. The others get a new place, so that the
    /// threads do not settle into one order.
    pub(super) fn demotion(&mut self) -> Rank {
        self.demotions += 1;
        if self.draw().is_multiple_of(2) { Rank::Last(self.demotions) } else { self.rank() }
    }

    /// The steps until the next demotion.
    pub(super) fn gap(&mut self) -> u32 {
        let scale = 2 << (self.seed % LARGEST_SCALE);
        let bound = (scale + self.demotions / DEMOTIONS_PER_GROWTH).min(LONGEST_GAP.into());
        1 + (self.draw() % bound) as u32
    }
}
