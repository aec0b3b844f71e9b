//! Puts entries into runs.
//!
//! A trace is mostly a few ordered streams, one for each thread or queue, that take turns. So an entry goes to the end
//! of a run that it can follow, if there is one, and only the others are ever sorted.
//!
//! The last key of a run only rises. So of two entries with one key the later is never in an earlier run, and the sort
//! is stable if the merge prefers earlier runs.

use super::entry::Entry;
use super::merge::Merge;
use super::run::{Run, Spill, compare};
use crate::Error;

/// How many runs are open to new entries.
const OPEN_RUNS: usize = 32;

/// What those hold in memory once the file is in use anyway.
const WHILE_SPILLING: usize = 1 << 20;

/// The runs of a sort that is still taking entries.
#[derive(Debug, Default)]
pub(super) struct Runs {
    /// The entry that [`push`](Self::push) adds.
    pub(super) next: Entry,
    key_words: usize,
    budget: usize,
    /// Their last keys fall from the first to the last.
    open: Vec<Run>,
    /// How many of their bytes are in memory.
    held: usize,
    /// The entries that follow none of those, and their words and bytes.
    strays: Vec<Stray>,
    words: Vec<u64>,
    bytes: Vec<u8>,
    closed: Vec<Run>,
    spill: Spill,
}

#[derive(Debug, Clone, Copy)]
struct Stray {
    /// The start of its key, which settles most comparisons.
    prefix: u128,
    /// Where its words and its bytes start and end.
    words: (u32, u32),
    bytes: (u32, u32),
}

impl Runs {
    pub(super) fn new(key_words: usize, budget: usize) -> Box<Self> {
        Box::new(Self { key_words, budget: budget.min(1 << 30), ..Self::default() })
    }

    pub(super) fn push(&mut self) -> Result<(), Error> {
        let (words, bytes) = (self.next.words(), self.next.bytes.as_slice());
        let key = &words[..self.key_words];
        // The run that it follows most closely, which leaves the others for the lesser keys.
        let (mut place, mut end) = (0, self.open.len());
        while place < end {
            let middle = (place + end) / 2;
            if compare(key, &self.open[middle].last).is_lt() { place = middle + 1 } else { end = middle }
        }
        if place < self.open.len() {
            self.held += self.open[place].push(words, bytes);
        } else {
            self.push_apart();
        }
        self.next.clear();
        let is_full = self.held + self.stray_bytes() >= self.budget;
        if is_full || (self.held >= WHILE_SPILLING && self.spill.is_used()) {
            self.make_room()
        } else {
            Ok(())
        }
    }

    /// Adds an entry that can follow no run.
    #[inline(never)]
    fn push_apart(&mut self) {
        let (words, bytes) = (self.next.words(), self.next.bytes.as_slice());
        if self.open.len() < OPEN_RUNS {
            self.held += self.open.push_mut(Run::default()).push(words, bytes);
            return;
        }
        let word = |place: usize| u128::from(if place < self.key_words { words[place] } else { 0 });
        let extent = |start: usize, length: usize| (start as u32, (start + length) as u32);
        self.strays.push(Stray {
            prefix: word(0) << 64 | word(1),
            words: extent(self.words.len(), words.len()),
            bytes: extent(self.bytes.len(), bytes.len()),
        });
        self.words.extend_from_slice(words);
        self.bytes.extend_from_slice(bytes);
    }

    pub(super) fn finish(mut self: Box<Self>) -> Result<Box<Merge>, Error> {
        let strays = self.sort_strays(usize::MAX)?;
        self.open.append(&mut self.closed);
        self.open.push(strays);
        Merge::new(self.key_words, self.open, self.spill)
    }

    fn stray_bytes(&self) -> usize {
        self.strays.len() * size_of::<Stray>() + self.words.len() * size_of::<u64>() + self.bytes.len()
    }

    #[cold]
    fn make_room(&mut self) -> Result<(), Error> {
        for run in &mut self.open {
            run.spill(&mut self.spill, 2 * run.bytes_in_memory().min(WHILE_SPILLING))?;
        }
        self.held = 0;
        if !self.strays.is_empty() && self.stray_bytes() >= self.budget - self.budget / 8 {
            let mut run = self.sort_strays(WHILE_SPILLING)?;
            run.spill(&mut self.spill, 0)?;
            self.closed.push(run);
        }
        Ok(())
    }

    /// Moves them to a run that keeps about `most` bytes in memory.
    fn sort_strays(&mut self, most: usize) -> Result<Run, Error> {
        let (mut run, known) = (Run::default(), self.key_words.min(2));
        let rest = |stray: &Stray| &self.words[stray.words.0 as usize..][known..self.key_words];
        self.strays.sort_unstable_by(|one, other| {
            let later = || compare(rest(one), rest(other)).then(one.words.0.cmp(&other.words.0));
            one.prefix.cmp(&other.prefix).then_with(later)
        });
        for &Stray { words, bytes, .. } in &self.strays {
            let extent = |(start, end): (u32, u32)| start as usize..end as usize;
            run.push(&self.words[extent(words)], &self.bytes[extent(bytes)]);
            if run.bytes_in_memory() >= most {
                run.spill(&mut self.spill, usize::MAX)?;
            }
        }
        self.strays.clear();
        self.words.clear();
        self.bytes.clear();
        Ok(run)
    }
}
