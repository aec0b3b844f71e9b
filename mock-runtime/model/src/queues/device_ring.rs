//! The ring that the device reads behind an intercept queue, and what ROCr does when that is full.
//!
//! What the last intercept handler writes goes into this ring, which is as large as the program's. A write that does
//! not fit waits in an overflow list, and a retry barrier goes into the ring in its place. When the barrier
//! completes, the handler thread rings the queue's doorbell again.

use std::collections::VecDeque;
use std::ops::Range;

use hsalab_abi::Release;
use hsalab_abi::aql::{Header, Packet};
use hsalab_abi::sys::hsa_packet_type_t;

use crate::host_memory::Ring;
use crate::packet::DevicePacket;

/// What the last intercept handler writes.
pub enum Output {
    Packet(DevicePacket),
    /// It is not for the device, and asks for a call when the packets before it are in the ring.
    Marker(Packet),
}

pub struct DeviceRing<R> {
    /// A marker is shown its queue, which has the id of the program's and no doorbell.
    pub(crate) ring: R,
    pub(crate) overflow: VecDeque<Output>,
    /// The index of the last retry barrier.
    retry_index: u64,
    /// How many retry barriers have yet to ring the doorbell.
    retries: u32,
    /// No barrier will bring a retry, so the mock makes one when the ring is empty.
    retries_when_empty: bool,
}

/// Whether packets go to the ring as their handler writes them, or from the overflow list at a later doorbell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attempt {
    First,
    Retry,
}

/// The ring, as ROCr sees it before a write.
#[derive(Clone, Copy)]
struct Room {
    size: u64,
    free: u64,
    has_retry_barrier: bool,
}

impl Room {
    /// How many packets of a write go into the ring now.
    fn admits(self, packets: u64, attempt: Attempt, release: Release) -> u64 {
        let for_barrier = u64::from(!self.has_retry_barrier);
        let usable = self.free.saturating_sub(for_barrier);
        // Before 6.0 a slot always stays free.
        let fits = if release < Release::V6_0 { packets < self.free } else { packets <= usable };
        // Before 6.0, ROCr would never take a write as large as the ring.
        let is_split =
            packets >= self.size || (release >= Release::V7_2 && attempt == Attempt::Retry && usable > 1);
        if is_split { usable.min(packets) } else { packets * u64::from(fits) }
    }
}

/// What becomes of the overflow list at one attempt.
pub(crate) struct Admission {
    /// The slots that have been reserved for its first packets.
    pub(crate) slots: Range<u64>,
    /// The index of the retry barrier that has been put in the ring for the rest.
    pub(crate) retry_barrier: Option<u64>,
    /// The size of a write that needed a retry barrier before the ring had gone round once.
    pub(crate) too_early: Option<u64>,
    /// Whether packets are left for which ROCr would make no retry.
    pub(crate) is_stranded: bool,
}

impl<R: Ring> DeviceRing<R> {
    pub(super) fn new(ring: R) -> Self {
        Self { ring, overflow: VecDeque::new(), retry_index: 0, retries: 0, retries_when_empty: false }
    }

    pub fn has_overflow(&self) -> bool {
        !self.overflow.is_empty()
    }

    /// The packets that wait for room.
    pub(crate) fn waiting(&self) -> impl Iterator<Item = &DevicePacket> {
        self.overflow.iter().filter_map(|output| match output {
            Output::Packet(arrival) => Some(arrival),
            Output::Marker(_) => None,
        })
    }

    /// Moves the read index, and tells whether the doorbell must now be rung again.
    pub(super) fn free_slots_before(&mut self, index: u64) -> bool {
        let read = self.ring.read_index();
        (read..index).for_each(|slot| self.ring.set_header(slot, Header::INVALID));
        self.ring.set_read_index(read.max(index));
        index == self.ring.write_index() && std::mem::take(&mut self.retries_when_empty)
    }

    /// Notes that a retry barrier has completed, and that the doorbell is about to ring for it.
    pub fn begin_retry(&mut self) {
        self.retries -= 1;
    }

    fn room(&self, release: Release) -> Room {
        let size = u64::from(self.ring.size());
        let (read, write) = (self.ring.read_index(), self.ring.write_index());
        // Up to 7.2 ROCr goes by the read index, which may lag behind a barrier that has completed.
        let has_retry_barrier =
            if release > Release::V7_2 { self.retries > 0 } else { self.retry_index > read };
        Room { size, free: size.saturating_sub(write.wrapping_sub(read)), has_retry_barrier }
    }

    /// Reserves slots for as much of the overflow list as ROCr would write, and sees to a retry for the rest.
    pub(crate) fn admit(&mut self, attempt: Attempt, release: Release) -> Admission {
        let (packets, room) = (self.waiting().count() as u64, self.room(release));
        let admitted = room.admits(packets, attempt, release);
        let (mut retry_barrier, mut too_early, mut is_stranded) = (None, None, false);
        if admitted < packets {
            let is_first_lap = self.ring.write_index() + 1 < room.size;
            too_early = (!room.has_retry_barrier && is_first_lap && packets < room.size).then_some(packets);
            if !room.has_retry_barrier && room.free > 0 {
                retry_barrier = Some(self.put_retry_barrier());
            } else {
                is_stranded = self.retries == 0 && !std::mem::replace(&mut self.retries_when_empty, true);
            }
        }
        let first = self.ring.add_write_index(admitted);
        Admission { slots: first..first + admitted, retry_barrier, too_early, is_stranded }
    }

    fn put_retry_barrier(&mut self) -> u64 {
        let header = Header::new(hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_AND).with_barrier();
        (self.retry_index, self.retries) = (self.ring.add_write_index(1), self.retries + 1);
        self.ring.put(self.retry_index, Packet::default().with_header(header));
        self.retry_index
    }
}

#[cfg(test)]
mod tests {
    use Attempt::{First, Retry};
    use Release::{V5_2, V6_0, V7_0, V7_2};

    use super::*;

    fn room(free: u64, has_retry_barrier: bool) -> Room {
        Room { size: 64, free, has_retry_barrier }
    }

    #[test]
    fn a_write_goes_in_whole_or_not_at_all_and_leaves_a_slot_for_a_retry_barrier() {
        for &release in Release::ALL {
            assert_eq!([9, 10].map(|packets| room(10, false).admits(packets, First, release)), [9, 0]);
        }
    }

    #[test]
    fn from_6_0_a_write_may_take_the_last_slot_if_a_retry_barrier_is_pending() {
        assert_eq!([V5_2, V6_0].map(|release| room(10, true).admits(10, Retry, release)), [0, 10]);
    }

    #[test]
    fn a_write_as_large_as_the_ring_is_split_and_from_7_2_so_is_any_that_is_retried() {
        assert_eq!(room(64, false).admits(64, First, V6_0), 63);
        assert_eq!([V7_0, V7_2].map(|release| room(10, false).admits(20, Retry, release)), [0, 9]);
        assert_eq!(room(2, false).admits(20, Retry, V7_2), 0);
    }
}
