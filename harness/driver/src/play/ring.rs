//! A producer's side of an AQL queue.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

use hsalab_abi::aql::{PACKET_SIZE, Packet};
use hsalab_abi::sys::*;

use super::agents::Agent;
use crate::failure::Failure;
use crate::report::{Fact, Observation};
use crate::report_writer;
use crate::runtime::{Runtime, call, checked};
use crate::scenario::{self, Producer, Queue, QueueId, QueueType};

pub(super) struct Ring {
    id: QueueId,
    producer: Producer,
    queue: *mut hsa_queue_t,
    /// A copy of the queue's fields, which never change.
    fields: hsa_queue_t,
}

// SAFETY: the queue is made for several producers, and each writes only the slots that it has reserved.
unsafe impl Sync for Ring {}

impl Ring {
    pub(super) fn create(
        runtime: &Runtime,
        id: QueueId,
        gpu: Agent,
        declared: &Queue,
    ) -> Result<Self, Failure> {
        let &Queue { slots, queue_type, producer, .. } = declared;
        let kind = match queue_type {
            QueueType::Multi => hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI.0,
            QueueType::Cooperative => hsa_queue_type_t::HSA_QUEUE_TYPE_COOPERATIVE.0,
        };
        let (any, mut queue) = (u32::MAX, null_mut());
        // SAFETY: the agent is live and the error callback is optional. Success gives a readable queue.
        unsafe {
            checked!(
                runtime,
                hsa_queue_create(gpu.handle, slots, kind, None, null_mut(), any, any, &mut queue)
            )?;
            Ok(Self { id, producer, queue, fields: queue.read() })
        }
    }

    pub(super) fn profile(&self, runtime: &Runtime) -> Result<(), Failure> {
        // SAFETY: the queue is live.
        unsafe { checked!(runtime, hsa_amd_profiling_set_profiler_enabled(self.queue, 1)) }
    }

    /// Publishes packets and rings the doorbell.
    ///
    /// # Safety
    /// The encoded packets must be valid, and there must be at least one and no more than the ring holds.
    pub(super) unsafe fn submit(
        &self,
        runtime: &Runtime,
        packets: &[scenario::Packet],
        encode: impl Fn(&scenario::Packet) -> Packet,
    ) -> Result<(), Failure> {
        let indices = self.reserve(runtime, packets.len() as u64)?;
        report_writer::note(|| Fact::Submitting {
            queue: self.id,
            id: self.fields.id,
            first: indices.start,
            packets: packets.into(),
        });
        let slots =
            packets.iter().enumerate().map(|(at, packet)| (indices.start + at as u64, encode(packet)));
        let doorbell = self.fields.doorbell_signal;
        // SAFETY: these slots are ours and free, and the doorbell lives as long as its queue.
        unsafe {
            if self.producer == Producer::Reverses {
                for (index, packet) in slots.rev() {
                    self.publish(index, packet);
                    call!(runtime, hsa_signal_store_screlease(doorbell, index as i64));
                }
            } else {
                slots.for_each(|(index, packet)| self.publish(index, packet));
                call!(runtime, hsa_signal_store_screlease(doorbell, indices.end as i64 - 1));
            }
        }
        Ok(())
    }

    fn reserve(&self, runtime: &Runtime, count: u64) -> Result<std::ops::Range<u64>, Failure> {
        let first = self.move_write_index(runtime, count)?;
        // SAFETY: the queue is live.
        unsafe {
            if self.producer == Producer::ReadsBack {
                let seen = call!(runtime, hsa_queue_load_write_index_scacquire(self.queue));
                report_writer::observe(Observation::WriteIndexLag(
                    self.id,
                    (first + count).saturating_sub(seen),
                ));
            }
            let size = u64::from(self.fields.size);
            while first + count > call!(runtime, hsa_queue_load_read_index_scacquire(self.queue)) + size {
                std::thread::yield_now();
            }
            Ok(first..first + count)
        }
    }

    /// Gives the index of the first of `count` slots.
    fn move_write_index(&self, runtime: &Runtime, count: u64) -> Result<u64, Failure> {
        // SAFETY: the queue is live, and validation has shown that one whose index is stored has one producer.
        unsafe {
            if !matches!(self.producer, Producer::Swaps | Producer::Stores) {
                return Ok(call!(runtime, hsa_queue_add_write_index_scacq_screl(self.queue, count)));
            }
            let mut first = call!(runtime, hsa_queue_load_write_index_relaxed(self.queue));
            if self.producer == Producer::Stores {
                call!(runtime, hsa_queue_store_write_index_screlease(self.queue, first + count));
                return Ok(first);
            }
            loop {
                let seen =
                    call!(runtime, hsa_queue_cas_write_index_scacq_screl(self.queue, first, first + count));
                if std::mem::replace(&mut first, seen) == seen {
                    return Ok(first);
                }
            }
        }
    }

    /// Writes a packet's first 32 bits last, because they hand the slot over.
    unsafe fn publish(&self, index: u64, packet: Packet) {
        let offset = (index % u64::from(self.fields.size)) as usize * PACKET_SIZE;
        // SAFETY: the slot lies in the ring, is aligned, and the caller has reserved it.
        unsafe {
            let slot = self.fields.base_address.byte_add(offset).cast::<u32>();
            slot.add(1).copy_from_nonoverlapping(packet.0.as_ptr().cast::<u32>().add(1), PACKET_SIZE / 4 - 1);
            AtomicU32::from_ptr(slot).store(packet.0[0] as u32, Ordering::Release);
        }
    }

    pub(super) fn destroy(self, runtime: &Runtime) -> Result<(), Failure> {
        // SAFETY: the queue is live, and a valid scenario has drained it.
        unsafe { checked!(runtime, hsa_queue_destroy(self.queue)) }
    }
}
