//! Reads runs side by side.

use super::run::{self, Cursor, Run, Spill};
use crate::Error;

/// The entries of a [`ByteSorter`](super::ByteSorter), in order.
pub struct SortedBytes<const N: usize> {
    runs: Vec<Cursor<N>>,
    /// The runs that have an entry, as a binary heap with the least first. The keys stay in their runs.
    heap: Vec<usize>,
    spill: Spill,
}

impl<const N: usize> SortedBytes<N> {
    pub(super) fn new(runs: impl Iterator<Item = Run<N>>, spill: Spill) -> Result<Self, Error> {
        let mut sorted = Self { runs: runs.map(Run::read).collect(), heap: Vec::new(), spill };
        for (index, run) in sorted.runs.iter_mut().enumerate() {
            sorted.heap.extend(run.advance(&sorted.spill)?.then_some(index));
        }
        (0..sorted.heap.len()).rev().for_each(|place| sorted.sink(place));
        Ok(sorted)
    }

    /// The next entry's key.
    #[inline]
    pub fn key(&self) -> Option<&[u64; N]> {
        self.heap.first().map(|&run| &self.runs[run].rank.key)
    }

    /// Takes the next entry, of which there must be one, and gives what `load` makes of its payload.
    #[inline]
    pub fn take<T>(&mut self, load: impl FnOnce(&[u8]) -> Option<T>) -> Result<T, Error> {
        let value = load(self.runs[self.heap[0]].payload());
        self.advance()?;
        value.ok_or_else(run::changed)
    }

    fn advance(&mut self) -> Result<(), Error> {
        let advanced = self.runs[self.heap[0]].advance(&self.spill);
        if !matches!(advanced, Ok(true)) {
            self.heap.swap_remove(0);
        }
        self.sink(0);
        advanced.map(drop)
    }

    /// Moves a run down the heap to where it belongs.
    fn sink(&mut self, mut place: usize) {
        let is_before = |one: usize, other: usize| self.runs[one].is_before(&self.runs[other]);
        while let Some(&left) = self.heap.get(2 * place + 1) {
            let is_right = self.heap.get(2 * place + 2).is_some_and(|&right| is_before(right, left));
            let child = 2 * place + 1 + usize::from(is_right);
            if !is_before(self.heap[child], self.heap[place]) {
                break;
            }
            self.heap.swap(place, child);
            place = child;
        }
    }
}
