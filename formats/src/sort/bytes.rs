//! Puts entries into runs.
//!
//! A trace is mostly a few ordered streams, one for each thread or queue, that take turns. So an entry goes to the end
//! of a run that it can follow, if there is one, and only the others are ever sorted.

use super::merge::SortedBytes;
use super::run::{Rank, Run, Spill};
use crate::Error;

/// How many runs are open to new entries.
const OPEN_RUNS: usize = 32;

/// What those hold in memory once the file is in use anyway.
const WHILE_SPILLING: usize = 1 << 20;

/// A [`Sorter`](super::Sorter) whose payloads are bytes, so that its code is the same for any type.
#[derive(Debug)]
pub struct ByteSorter<const N: usize> {
    budget: usize,
    count: u64,
    /// Their last keys fall from the first to the last.
    open: Vec<Run<N>>,
    /// How many of their bytes are in memory.
    held: usize,
    /// The entries that follow none of those, each with the start and end of its payload in `payloads`.
    strays: Vec<(Rank<N>, u32, u32)>,
    payloads: Vec<u8>,
    closed: Vec<Run<N>>,
    spill: Spill,
}

impl<const N: usize> ByteSorter<N> {
    /// A sorter that holds about `bytes` in memory, up to 1 GiB.
    pub fn with_budget(bytes: usize) -> Self {
        let (count, open, held, strays, payloads, closed, spill) = Default::default();
        Self { budget: bytes.min(1 << 30), count, open, held, strays, payloads, closed, spill }
    }

    /// Adds an entry, whose payload `store` appends.
    pub fn push(&mut self, key: [u64; N], store: &dyn Fn(&mut Vec<u8>)) -> Result<(), Error> {
        let rank = Rank { key, serial: self.count };
        self.count += 1;
        // The run that it follows most closely, which leaves the others for the lesser keys.
        let place = self.open.partition_point(|run| key.iter().lt(&run.last.key));
        if place == self.open.len() && place < OPEN_RUNS {
            self.open.push(Run::new());
        }
        if let Some(run) = self.open.get_mut(place) {
            self.held += run.push(rank, store);
        } else {
            let start = self.payloads.len() as u32;
            store(&mut self.payloads);
            self.strays.push((rank, start, self.payloads.len() as u32));
        }
        let is_full = self.held + self.stray_bytes() >= self.budget;
        if is_full || (self.held >= WHILE_SPILLING && self.spill.is_used()) {
            self.make_room()
        } else {
            Ok(())
        }
    }

    /// The entries in order.
    pub fn finish(mut self) -> Result<SortedBytes<N>, Error> {
        let strays = self.sort_strays(usize::MAX)?;
        SortedBytes::new(self.open.into_iter().chain(self.closed).chain([strays]), self.spill)
    }

    fn stray_bytes(&self) -> usize {
        size_of_val(self.strays.as_slice()) + self.payloads.len()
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
    fn sort_strays(&mut self, most: usize) -> Result<Run<N>, Error> {
        let mut run = Run::new();
        self.strays.sort_unstable_by_key(|&(rank, ..)| rank);
        for (rank, start, end) in self.strays.drain(..) {
            run.push(rank, |out| out.extend_from_slice(&self.payloads[start as usize..end as usize]));
            if run.bytes_in_memory() >= most {
                run.spill(&mut self.spill, usize::MAX)?;
            }
        }
        self.payloads.clear();
        Ok(run)
    }
}
