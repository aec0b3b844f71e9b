//! Traces an intercept queue that the program or another tool has made.
//!
//! Our handler is the first to be registered, and so the last to be called. It sees the completion signals that the
//! device will, whatever the other handlers have swapped.

use std::ffi::c_void;
use std::ops::Range;
use std::slice;
use std::sync::Mutex;

use super::claims::Claims;
use super::packets::Packets;
use crate::abi::aql::Packet;
use crate::abi::sys::*;
use crate::core::failure::contain;
use crate::core::functions::DIRECT;
use crate::sources::device::SUCCESS;
use crate::sources::device::locking::lock;
use crate::sources::device::ring::Ring;
use crate::sources::device::tracker::Tracker;

pub(super) struct Intercepted {
    /// The address of the program's `hsa_queue_t`.
    address: usize,
    tracker: &'static Tracker,
    ring: Ring,
    submission: Mutex<(Claims, Packets)>,
    /// Where a batch of packets is changed.
    rewritten: Mutex<Vec<Packet>>,
}

impl Intercepted {
    /// Registers a handler, unless the runtime refuses.
    ///
    /// # Safety
    /// `queue` must be a new intercept queue, and the result must be kept until it is destroyed.
    pub(super) unsafe fn register(
        queue: *mut hsa_queue_t,
        packets: Packets,
        tracker: &'static Tracker,
    ) -> Option<Box<Self>> {
        // SAFETY: the caller's promise.
        unsafe {
            let (ring, submission) = (Ring::of(&*queue), Mutex::new((Claims::default(), packets)));
            let this = Box::new(Self {
                address: queue as usize,
                tracker,
                ring,
                submission,
                rewritten: Mutex::default(),
            });
            let data = std::ptr::from_ref(&*this).cast_mut().cast();
            (DIRECT.hsa_amd_queue_intercept_register(queue, Some(intercept), data) == SUCCESS).then_some(this)
        }
    }

    /// The end of the published run with which `indices` begins.
    fn end_of_published(&self, mut indices: Range<u64>) -> u64 {
        indices.end = indices.end.min(indices.start + u64::from(self.ring.size())).max(indices.start);
        indices.clone().find(|&index| !self.ring.is_published(index)).unwrap_or(indices.end)
    }

    /// Credits the calling doorbell store with the packets that it is about to submit.
    pub(super) fn claim_published(&self) {
        // SAFETY: the application is ringing the queue's doorbell, so the queue is live.
        let read = unsafe { DIRECT.hsa_queue_load_read_index_scacquire(self.address as *const _) };
        let (claims, _) = &mut *lock(&self.submission);
        let first = claims.end().max(read);
        let end = self.end_of_published(first..read + u64::from(self.ring.size()));
        claims.add(first..end, read);
    }

    fn rewrite(&self, batch: &mut [Packet], first_index: u64) {
        let (claims, packets) = &mut *lock(&self.submission);
        claims.forget_before(first_index);
        // Another tool may have added packets. They must not take indices that the application has yet to use.
        let last = self.end_of_published(first_index + 1..first_index + batch.len() as u64) - 1;
        for (packet, index) in batch.iter_mut().zip((first_index..).map(|index| index.min(last))) {
            let (batch_start, submitter) = claims.of(index);
            let proxy = packets.follow(
                packet,
                index,
                index.saturating_sub(batch_start) as u32,
                submitter,
                self.tracker,
            );
            proxy.into_iter().for_each(|proxy| packet.set_completion_signal(proxy));
        }
    }
}

unsafe extern "C" fn intercept(
    packets: *const c_void,
    count: u64,
    first_index: u64,
    queue: *mut c_void,
    writer: hsa_amd_queue_intercept_packet_writer,
) {
    let Some(write) = writer else { return };
    // SAFETY: the runtime passes the data that was registered with this handler.
    let queue = unsafe { &*queue.cast::<Intercepted>() };
    if count == 0 || !queue.tracker.recorder.is_current() {
        // SAFETY: these are the runtime's own packets.
        return unsafe { write(packets, count) };
    }
    // SAFETY: the runtime passes `count` packets.
    let packets = unsafe { slice::from_raw_parts(packets.cast::<Packet>(), count as usize) };
    let mut batch = lock(&queue.rewritten);
    batch.clear();
    batch.extend_from_slice(packets);
    contain("the tracer panicked on a packet", || queue.rewrite(&mut batch, first_index));
    // SAFETY: there are `count` packets. ROCr 5.2 allows only one write for each call of a handler.
    unsafe { write(batch.as_ptr().cast(), count) };
}
