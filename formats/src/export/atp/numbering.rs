//! Keeps apart the threads, queues, agents and kernels that several processes know by one number.

use std::collections::{HashMap, HashSet};

/// Gives each thing its own number if that is still free, and otherwise one that is.
#[derive(Default)]
pub(super) struct Numbering {
    given: HashMap<(usize, u64), u64>,
    taken: HashSet<u64>,
    spare: u64,
}

impl Numbering {
    /// Above every thread id of Linux.
    const FIRST_SPARE: u64 = 1 << 22;

    /// The number in the file of what `owner` calls `own`.
    pub(super) fn number(&mut self, owner: usize, own: u64) -> u64 {
        *self.given.entry((owner, own)).or_insert_with(|| {
            let mut number = own;
            while !self.taken.insert(number) {
                number = Self::FIRST_SPARE + self.spare;
                self.spare += 1;
            }
            number
        })
    }
}
