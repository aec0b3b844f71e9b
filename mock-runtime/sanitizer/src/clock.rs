//! Vector clocks over chains of work.
//!
//! In a chain, each piece of work happens before the next. Work joins the first chain that it can, so there are about as
//! many chains as there have been unordered pieces at once, whichever queues and engines those ran on.

/// The host's threads count as one chain.
pub(crate) const HOST: usize = 0;

/// A place in a chain, from 1.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Epoch {
    pub(crate) chain: usize,
    pub(crate) count: u64,
}

/// How much of each chain happens before something.
#[derive(Clone, Debug, Default)]
pub(crate) struct Clock(Vec<u64>);

impl Clock {
    #[inline]
    pub(crate) fn count(&self, chain: usize) -> u64 {
        self.0.get(chain).copied().unwrap_or(0)
    }

    #[inline]
    pub(crate) fn covers(&self, epoch: Epoch) -> bool {
        self.count(epoch.chain) >= epoch.count
    }

    pub(crate) fn covers_all(&self, other: &Self) -> bool {
        other.0.iter().enumerate().all(|(chain, &count)| self.count(chain) >= count)
    }

    pub(crate) fn join(&mut self, other: &Self) {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(own, &other)| *own = other.max(*own));
    }

    /// Moves on by one in a chain.
    pub(crate) fn tick(&mut self, chain: usize) -> Epoch {
        self.0.resize(self.0.len().max(chain + 1), 0);
        self.0[chain] += 1;
        Epoch { chain, count: self.0[chain] }
    }
}
