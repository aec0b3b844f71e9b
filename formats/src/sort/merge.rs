//! Reads runs side by side.

use super::entry::Stored;
use super::run::{Cursor, Run, Spill, compare};
use crate::Error;

/// The entries of several runs, in order.
pub(super) struct Merge {
    key_words: usize,
    runs: Vec<Cursor>,
    /// The runs that have an entry, as a binary heap with the least first. The keys stay in their runs.
    heap: Vec<usize>,
    spill: Spill,
}

impl Merge {
    pub(super) fn new(key_words: usize, runs: Vec<Run>, spill: Spill) -> Result<Box<Self>, Error> {
        let mut merge = Box::new(Self { key_words, runs: Vec::new(), heap: Vec::new(), spill });
        for run in runs {
            let mut run = run.read();
            if run.advance(&merge.spill)? {
                merge.heap.push(merge.runs.len());
                merge.runs.push(run);
            }
        }
        (0..merge.heap.len()).rev().for_each(|place| merge.sink(place));
        Ok(merge)
    }

    /// The next entry's words, and stale ones after them.
    #[inline]
    pub(super) fn words(&self) -> Option<&[u64]> {
        Some(self.runs[*self.heap.first()?].words())
    }

    /// The payload of the next entry, of which there must be one.
    #[inline]
    pub(super) fn payload(&self) -> Stored<'_> {
        let run = &self.runs[self.heap[0]];
        Stored { words: &run.words()[self.key_words..], bytes: run.bytes() }
    }

    pub(super) fn advance(&mut self) -> Result<(), Error> {
        let advanced = self.runs[self.heap[0]].advance(&self.spill);
        if !matches!(advanced, Ok(true)) {
            self.heap.swap_remove(0);
        }
        if self.heap.len() > 1 {
            self.sink(0);
        }
        advanced.map(drop)
    }

    /// Moves a run down the heap to where it belongs.
    fn sink(&mut self, mut place: usize) {
        let (runs, heap) = (self.runs.as_slice(), self.heap.as_mut_slice());
        let is_before = |one: usize, other: usize| {
            compare(&runs[one].words()[..self.key_words], runs[other].words()).then(one.cmp(&other)).is_lt()
        };
        while 2 * place + 1 < heap.len() {
            let left = 2 * place + 1;
            let child = left + usize::from(left + 1 < heap.len() && is_before(heap[left + 1], heap[left]));
            if !is_before(heap[child], heap[place]) {
                break;
            }
            heap.swap(place, child);
            place = child;
        }
    }
}
