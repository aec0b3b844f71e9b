//! A producer's side of an AQL queue.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

use hsalab_abi::aql::{PACKET_SIZE, Packet};
use hsalab_abi::sys::*;

use super::agents::Agent;
use crate::failure::Failure;
use crate::journal;
use crate::report::Fact;
use crate::runtime::{Runtime, call, checked};
use crate::scenario::{self, QueueId};

pub(super) struct Ring {
    id: QueueId,
    queue: *mut hsa_queue_t,
    /// A copy of the queue's fields, which never change.
    fields: hsa_queue_t,
}

// SAFETY: the queue is made for several producers, and each writes only the slots that it has reserved.
unsafe impl Sync for Ring {}

impl Ring {
    pub(super) fn create(runtime: &Runtime, id: QueueId, gpu: Agent, slots: u32) -> Result<Self, Failure> {
        let (kind, any, mut queue) = (hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI.0, u32::MAX, null_mut());
        // SAFETY: the agent is live and the error callback is optional. Success gives a readable queue.
        unsafe {
            checked!(
                runtime,
                hsa_queue_create(gpu.handle, slots, kind, None, null_mut(), any, any, &mut queue)
            )?;
            Ok(Self { id, queue, fields: queue.read() })
        }
    }

    pub(super) fn profile(&self, runtime: &Runtime) -> Result<(), Failure> {
        // SAFETY: the queue is live.
        unsafe { checked!(runtime, hsa_amd_profiling_set_profiler_enabled(self.queue, 1)) }
    }

    /// Publishes packets and rings the doorbell once.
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
        journal::note(|| Fact::Submitting {
            queue: self.id,
            id: self.fields.id,
            first: indices.start,
            packets: packets.into(),
        });
        // SAFETY: these slots are ours and free, and the doorbell lives as long as its queue.
        unsafe {
            indices.clone().zip(packets).for_each(|(index, packet)| self.publish(index, encode(packet)));
            call!(runtime, hsa_signal_store_screlease(self.fields.doorbell_signal, indices.end as i64 - 1));
        }
        Ok(())
    }

    fn reserve(&self, runtime: &Runtime, count: u64) -> Result<std::ops::Range<u64>, Failure> {
        // SAFETY: the queue is live.
        unsafe {
            let first = call!(runtime, hsa_queue_add_write_index_scacq_screl(self.queue, count));
            let size = u64::from(self.fields.size);
            while first + count > call!(runtime, hsa_queue_load_read_index_scacquire(self.queue)) + size {
                std::thread::yield_now();
            }
            Ok(first..first + count)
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
