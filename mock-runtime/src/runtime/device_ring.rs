//! The ring that the device reads behind an intercept queue, and what ROCr does when that is full.
//!
//! What the last intercept handler writes goes into this ring, which is as large as the program's. A write that does
//! not fit waits in an overflow list, and a retry barrier goes into the ring in its place. When the barrier
//! completes, the handler thread rings the queue's doorbell again.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::{Relaxed, Release as Publish};

use hsalab_abi::Release;
use hsalab_abi::aql::{Header, Packet};
use hsalab_abi::sys::{amd_aql_intercept_marker_t, hsa_packet_type_t, hsa_queue_t};

use super::packets::{Arrival, instant};
use super::{Cause, Job, Locked, Runtime};
use crate::Misuse;
use crate::api::{Result, Status};
use crate::boundary::caller::{self, Origin};
use crate::misuse::{Site, defects};
use crate::os::queue_block::{self, QueueBlock};
use crate::os::ring::Ring;
use crate::sim::{Lane, Order};

/// What the last intercept handler writes.
pub(super) enum Output {
    Packet(Arrival),
    /// It is not for the device, and asks for a call when the packets before it are in the ring.
    Marker(Packet),
}

pub(super) struct DeviceRing {
    /// What a marker is shown. It has the id of the program's queue, and no doorbell.
    block: &'static QueueBlock,
    ring: Ring,
    overflow: VecDeque<Output>,
    /// The index of the last retry barrier.
    retry_index: u64,
    /// How many retry barriers have yet to ring the doorbell.
    retries: u32,
    /// No barrier will bring a retry, so the mock makes one when the ring is empty.
    retries_when_empty: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attempt {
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

impl DeviceRing {
    /// An empty ring. The caller holds the runtime's lock.
    pub(super) fn new(size: u32) -> Result<Self> {
        let room = queue_block::last_vacant().zip(Ring::new(size).ok());
        let (block, ring) = room.ok_or(Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
        block.create(hsa_queue_t::default(), 0);
        let overflow = VecDeque::new();
        Ok(Self { block, ring, overflow, retry_index: 0, retries: 0, retries_when_empty: false })
    }

    /// Gives it the id, type and size of the program's new queue.
    pub(super) fn of(self, queue: &QueueBlock) -> Self {
        self.block.mirror(queue, self.ring.base_address());
        self
    }

    pub(super) fn has_overflow(&self) -> bool {
        !self.overflow.is_empty()
    }

    /// The packets that wait for room.
    pub(super) fn waiting(&self) -> impl Iterator<Item = &Arrival> {
        self.overflow.iter().filter_map(|output| match output {
            Output::Packet(arrival) => Some(arrival),
            Output::Marker(_) => None,
        })
    }

    /// Moves the read index, and tells whether the doorbell must now be rung again.
    pub(super) fn free_slots_before(&mut self, index: u64) -> bool {
        let read = self.block.read_index().load(Relaxed);
        (read..index).for_each(|slot| self.ring.set_header(slot, Header::INVALID));
        self.block.read_index().store(read.max(index), Publish);
        index == self.block.write_index().load(Relaxed) && std::mem::take(&mut self.retries_when_empty)
    }

    /// Notes that a retry barrier has completed, and that the doorbell is about to ring for it.
    pub(super) fn begin_retry(&mut self) {
        self.retries -= 1;
    }

    fn room(&self, release: Release) -> Room {
        let size = u64::from(self.ring.size());
        let [read, write] = [self.block.read_index(), self.block.write_index()].map(|it| it.load(Relaxed));
        // Up to 7.2 ROCr goes by the read index, which may lag behind a barrier that has completed.
        let has_retry_barrier =
            if release > Release::V7_2 { self.retries > 0 } else { self.retry_index > read };
        Room { size, free: size.saturating_sub(write.wrapping_sub(read)), has_retry_barrier }
    }

    /// Gives the index of the first of some slots.
    fn reserve(&self, slots: u64) -> u64 {
        self.block.write_index().fetch_add(slots, Publish)
    }
}

impl Drop for DeviceRing {
    fn drop(&mut self) {
        self.block.destroy();
    }
}

impl Runtime {
    /// The ring behind an intercept queue, while that takes packets.
    pub(super) fn device_ring(&mut self, queue: u64) -> Option<&mut DeviceRing> {
        self.interception(queue).map(|interception| &mut interception.device)
    }

    /// Reports a ring's defect, unless a fault has made the handlers' calls unlike the release's.
    pub(super) fn report_ring_defect(&mut self, queue: u64, defect: Misuse, what: impl std::fmt::Display) {
        if self.interception(queue).is_some_and(|interception| !interception.is_rebatched) {
            defects::report(defect, Site::current(), what);
        }
    }

    /// Reports a write that needs a retry barrier before the ring's last slot has been reached.
    fn check_first_lap(&mut self, queue: u64, room: Room, packets: u64) {
        let Some(index) = self.device_ring(queue).map(|device| device.block.write_index().load(Relaxed))
        else {
            return;
        };
        if !room.has_retry_barrier && index + 1 < room.size && packets < room.size {
            let what = format_args!(
                "a write of {packets} packets does not fit in the device's ring behind intercept queue {queue}, which \
                 has yet to go round once; ROCr waits for a read index below 0, and hangs"
            );
            self.report_ring_defect(queue, Misuse::FullRingHang, what);
        }
    }

    /// Sees to it that the doorbell rings again for what stays in the overflow list.
    fn arrange_retry(&mut self, queue: u64, room: Room) {
        let Some(device) = self.device_ring(queue) else { return };
        if !room.has_retry_barrier && room.free > 0 {
            let index = device.reserve(1);
            let header = Header::new(hsa_packet_type_t::HSA_PACKET_TYPE_BARRIER_AND).with_barrier();
            device.ring.put(index, Packet::default().with_header(header));
            (device.retry_index, device.retries) = (index, device.retries + 1);
            self.queues.active(queue).into_iter().for_each(|processor| processor.written += 1);
            self.sim.submit(Lane::Queue(queue), instant(Job::Retry { queue }, index + 1, Order::ALONE));
        } else if device.retries == 0 && !std::mem::replace(&mut device.retries_when_empty, true) {
            let what = format_args!(
                "the device's ring behind intercept queue {queue} is full, and its read index lags behind a retry \
                 barrier that has completed; ROCr makes no other retry, so the program hangs unless it rings again"
            );
            self.report_ring_defect(queue, Misuse::StrandedOverflow, what);
        }
    }
}

impl Locked {
    /// Takes one write of the last intercept handler.
    pub(super) fn write_to_device(&mut self, queue: u64, write: Vec<Output>) -> Result {
        let packets = write.iter().filter(|output| matches!(output, Output::Packet(_))).count();
        let Some(device) = self.device_ring(queue) else { return Ok(()) };
        let (size, had_overflow) = (device.ring.size(), device.has_overflow());
        device.overflow.extend(write);
        if packets >= size as usize {
            let what = format_args!(
                "an intercept handler writes {packets} packets at once to queue {queue}, which has {size} slots; \
                 ROCr waits for ever for that much room"
            );
            self.report_ring_defect(queue, Misuse::OversizedWrite, what);
        }
        if !had_overflow {
            return self.submit_overflow(queue, Attempt::First);
        }
        if packets > 0 {
            let what = format_args!(
                "an intercept handler writes to queue {queue} while an earlier write waits for room in the device's \
                 ring; ROCr aborts if it was built with assertions, and may otherwise reorder the packets"
            );
            self.report_ring_defect(queue, Misuse::FullRingAbort, what);
            self.report_ring_defect(queue, Misuse::FullRingSecondWrite, what);
        }
        Ok(())
    }

    /// Gives the device as much of the overflow list as ROCr would.
    pub(super) fn submit_overflow(&mut self, queue: u64, attempt: Attempt) -> Result {
        let release = self.machine.rocm;
        let Some(device) = self.device_ring(queue).filter(|device| device.has_overflow()) else {
            return Ok(());
        };
        let (packets, room) = (device.waiting().count() as u64, device.room(release));
        let admitted = room.admits(packets, attempt, release);
        if admitted < packets {
            self.check_first_lap(queue, room, packets);
            self.arrange_retry(queue, room);
        }
        let Some(mut index) = self.device_ring(queue).map(|device| device.reserve(admitted)) else {
            return Ok(());
        };
        let end = index + admitted;
        while let Some(device) = self.device_ring(queue)
            && let Some(output) =
                device.overflow.pop_front_if(|it| index < end || matches!(it, Output::Marker(_)))
        {
            match output {
                Output::Packet(arrival) => {
                    device.ring.put(index, arrival.packet);
                    self.launch(&arrival);
                    index += 1;
                }
                Output::Marker(marker) => {
                    let block = device.block;
                    self.unlocked(|| reach_marker(&marker, block, index))?;
                }
            }
        }
        self.wake(Cause::Application);
        Ok(())
    }
}

fn reach_marker(packet: &Packet, device_queue: &QueueBlock, next_index: u64) {
    let marker = std::ptr::from_ref(packet).cast::<amd_aql_intercept_marker_t>();
    // SAFETY: a packet of this format is a marker, whose callback its writer vouches for.
    caller::act_as(Origin::Tool, || unsafe {
        if let Some(callback) = (*marker).callback {
            callback(marker, device_queue.handle(), next_index);
        }
    });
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
