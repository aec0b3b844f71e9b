//! The steps of a doorbell on an intercept queue, as each release takes them.
//!
//! The program's ring is not the device's. A doorbell offers its packets to the intercept handlers, and moves the read
//! index past them at once. It stops early only when the [device's ring](crate::queues::device_ring) is full, so a
//! program can get two rings ahead of the device. Handlers and markers are the tool's code, so the model's owner calls
//! them between these steps.

use std::fmt::Display;
use std::ops::Range;
use std::sync::Arc;

use hsalab_abi::Release;
use hsalab_abi::aql::Packet;
use hsalab_mock_config::Misuse;

use super::PacketProcessor;
use crate::events::{Order, Work};
use crate::host_memory::{HostMemory, Ring};
use crate::job::Job;
use crate::misuse::Caller;
use crate::packet::Submission;
use crate::queues::Interceptor;
use crate::queues::device_ring::{Attempt, DeviceRing, Output};

/// How many packets ROCr 7.2 has room for when it copies a run that crosses the ring's end.
const STAGING_BUFFER: usize = 256;

/// The packets that the intercept handlers get in one call.
pub struct HandlerCall {
    pub queue: u64,
    pub interceptors: Arc<[Interceptor]>,
    /// One for each packet, and at least one.
    pub submissions: Vec<Submission>,
    /// The first packet's index in the ring.
    pub index: u64,
}

/// A marker packet whose callback is due, because the packets before it are in the device's ring.
pub struct Marker {
    pub packet: Packet,
    /// The handle of the device's queue.
    pub device_queue: u64,
    /// The index that the next packet gets there.
    pub next_index: u64,
}

impl<M: HostMemory> PacketProcessor<'_, M> {
    /// Takes the published packets, to be offered to the handlers.
    pub fn fetch_for_handlers(&mut self, caller: &Caller) {
        let submissions = self.fetch(caller.site).into_iter().map(|packet| packet.submission);
        if let Some(interception) = &mut self.queue.interception {
            interception.rung.extend(submissions);
        }
    }

    /// How many packets the handlers are to be offered now. They get none while earlier ones wait for room.
    pub fn packets_to_offer(&self) -> Option<usize> {
        let interception = self.queue.interception.as_ref().filter(|it| !it.device.has_overflow())?;
        Some(interception.rung.len())
    }

    /// What the handlers get in their next call, of the `left` packets that the doorbell has yet to offer.
    pub fn next_handler_call(&mut self, caller: &Caller, left: usize) -> Option<HandlerCall> {
        let (id, oldest, size) = (self.queue.id, self.queue.oldest_in_ring(), self.queue.ring.size());
        let usual = if self.release() >= Release::V7_2 { left } else { 1 };
        if usual > STAGING_BUFFER && oldest % u64::from(size) + usual as u64 > size.into() {
            let what = format_args!(
                "{usual} packets from packet {oldest} on cross the end of intercept queue {id}'s ring of {size} slots; \
                 ROCr copies them into a staging buffer of {STAGING_BUFFER}, and corrupts its heap"
            );
            self.report_defect(caller, Misuse::StagingBufferOverrun, what);
        }
        let interception = self.queue.interception.as_mut()?;
        let first = interception.rung.front()?;
        let mut count = usual;
        if first.is_applications() {
            let waiting = first.index..first.index + left as u64;
            count = self.process.faults.packets_per_call(id, waiting, usual, first.by.reference());
        }
        interception.is_rebatched |= count != usual;
        let interceptors = self.queue.interceptors.clone();
        if !interceptors.is_empty() {
            self.process.tool_usage.count_batch(count);
        }
        let submissions = interception.rung.drain(..count).collect();
        Some(HandlerCall { queue: id, interceptors, submissions, index: oldest })
    }

    /// Takes one write of the last intercept handler, and tells whether it may go on to the device's ring now.
    pub fn take_write(&mut self, caller: &Caller, write: Vec<Output>) -> bool {
        let (queue, packets) =
            (self.queue.id, write.iter().filter(|it| matches!(it, Output::Packet(_))).count());
        let Some(device) = self.device() else { return false };
        let (size, had_overflow) = (device.ring.size(), device.has_overflow());
        device.overflow.extend(write);
        if packets >= size as usize {
            let what = format_args!(
                "an intercept handler writes {packets} packets at once to queue {queue}, which has {size} slots; \
                 ROCr waits for ever for that much room"
            );
            self.report_defect(caller, Misuse::OversizedWrite, what);
        }
        if had_overflow && packets > 0 {
            let what = format_args!(
                "an intercept handler writes to queue {queue} while an earlier write waits for room in the device's \
                 ring; ROCr aborts if it was built with assertions, and may otherwise reorder the packets"
            );
            self.report_defect(caller, Misuse::FullRingAbort, what);
            self.report_defect(caller, Misuse::FullRingSecondWrite, what);
        }
        !had_overflow
    }

    /// Reserves the slots of the device's ring for as many of the written packets as ROCr would, if there are any.
    pub fn reserve_device_slots(&mut self, caller: &Caller, attempt: Attempt) -> Option<Range<u64>> {
        let (queue, release) = (self.queue.id, self.release());
        let admission = self.device().filter(|device| device.has_overflow())?.admit(attempt, release);
        if let Some(packets) = admission.too_early {
            let what = format_args!(
                "a write of {packets} packets does not fit in the device's ring behind intercept queue {queue}, which \
                 has yet to go round once; ROCr waits for a read index below 0, and hangs"
            );
            self.report_defect(caller, Misuse::FullRingHang, what);
        }
        if let Some(index) = admission.retry_barrier {
            self.queue.arrivals += 1;
            self.events.submit(self.channel(), Work::instant(Job::Retry { queue }, index + 1, Order::ALONE));
        }
        if admission.is_stranded {
            let what = format_args!(
                "the device's ring behind intercept queue {queue} is full, and its read index lags behind a retry \
                 barrier that has completed; ROCr makes no other retry, so the program hangs unless it rings again"
            );
            self.report_defect(caller, Misuse::StrandedOverflow, what);
        }
        Some(admission.slots)
    }

    /// Launches written packets in the reserved `slots`, up to the next marker. Call it again after the marker's callback.
    pub fn fill_device_slots(&mut self, slots: &mut Range<u64>) -> Option<Marker> {
        loop {
            let device = self.device()?;
            match device.overflow.pop_front_if(|it| !slots.is_empty() || matches!(it, Output::Marker(_)))? {
                Output::Packet(packet) => {
                    device.ring.put(slots.start, packet.packet);
                    self.launch(&packet);
                    slots.start += 1;
                }
                Output::Marker(packet) => {
                    return Some(Marker {
                        packet,
                        device_queue: device.ring.handle(),
                        next_index: slots.start,
                    });
                }
            }
        }
    }

    fn device(&mut self) -> Option<&mut DeviceRing<M::Ring>> {
        self.queue.interception.as_mut().map(|interception| &mut interception.device)
    }

    /// Reports a defect of ROCr's ring, unless a fault has made the handlers' calls unlike the release's.
    fn report_defect(&self, caller: &Caller, defect: Misuse, what: impl Display) {
        if self.queue.interception.as_ref().is_some_and(|interception| !interception.is_rebatched) {
            caller.report_defect(defect, what);
        }
    }
}
