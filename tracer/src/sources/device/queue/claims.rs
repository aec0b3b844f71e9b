//! Which doorbell store first saw each packet of a queue.
//!
//! When the device's ring is full, the runtime shows us a packet later, under another store or on its own thread.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;

use super::DOORBELL_STORES;
use crate::core::thread;
use crate::sources::device::submitter::Submitter;

/// A submitter and the indices of its packets.
type Claim = (Range<u64>, Submitter);

#[derive(Default)]
pub(super) struct Claims {
    /// In order, and all before the latest's packets. It stays empty while the runtime keeps up.
    earlier: VecDeque<Claim>,
    /// The latest store to the doorbell, which may have no packets.
    latest: Option<Claim>,
    end: u64,
}

impl Claims {
    /// The first packet that nobody has claimed.
    #[inline]
    pub(super) fn end(&self) -> u64 {
        self.end
    }

    /// Notes this thread's store to the doorbell. The runtime is done with the packets before `read_index`.
    #[inline]
    pub(super) fn add(&mut self, indices: Range<u64>, read_index: u64) {
        if self.latest.as_ref().is_some_and(|(indices, _)| indices.end > read_index) {
            self.shelve_latest();
        }
        if !indices.is_empty() {
            self.end = indices.end;
        }
        #[allow(clippy::unnecessary_lazy_evaluations, reason = "the value is large, and rarely needed")]
        let latest = self.latest.get_or_insert_with(|| (0..0, Submitter::BLANK));
        latest.0 = indices;
        latest.1.move_here(DOORBELL_STORES);
    }

    #[inline]
    pub(super) fn forget_before(&mut self, index: u64) {
        while self.earlier.pop_front_if(|(indices, _)| indices.end <= index).is_some() {}
    }

    /// The submitter of a packet, and the index of that submitter's first.
    #[inline]
    pub(super) fn of(&mut self, index: u64) -> (u64, &Submitter) {
        if !self.latest.as_ref().is_some_and(|(indices, _)| indices.contains(&index)) {
            return self.of_earlier_or_unclaimed(index);
        }
        let (indices, submitter) = self.latest.as_ref().expect("it holds the index");
        (indices.start, submitter)
    }

    #[inline(never)]
    fn of_earlier_or_unclaimed(&mut self, index: u64) -> (u64, &Submitter) {
        self.shelve_latest();
        let position = self.earlier.partition_point(|(indices, _)| indices.end <= index);
        // Published after the store in progress looked, or submitted by a device.
        if position == self.earlier.len() {
            self.end = index + 1;
            let here = Submitter::here(DOORBELL_STORES);
            let submitter = match &self.latest {
                // The runtime's own thread is carrying on with what that store began.
                Some((_, latest)) if !thread::with(|local| local.in_doorbell.get()) => here.under(latest),
                _ => here,
            };
            self.earlier.push_back((index..self.end, submitter));
        }
        let (indices, submitter) = &self.earlier[position];
        (indices.start, submitter)
    }

    /// Moves the latest store's packets, if it has any, to the earlier ones.
    #[inline(never)]
    fn shelve_latest(&mut self) {
        if let Some((indices, submitter)) = self.latest.as_mut().filter(|(indices, _)| !indices.is_empty()) {
            self.earlier.push_back((mem::take(indices), submitter.clone()));
        }
    }
}
