//! A queue's ring of packets.

use std::sync::atomic::{AtomicU16, AtomicU64, Ordering};

use crate::abi::aql::{Header, Packet};
use crate::abi::sys::{hsa_queue_t, hsa_signal_t};

pub(super) struct Ring {
    slots: *mut Packet,
    /// A power of two.
    size: u32,
}

// SAFETY: a ring is shared by threads and devices, and a slot's header says who owns the slot.
unsafe impl Send for Ring {}
// SAFETY: as above.
unsafe impl Sync for Ring {}

impl Ring {
    /// # Safety
    /// The ring must not be used once the queue is destroyed.
    pub(super) unsafe fn of(queue: &hsa_queue_t) -> Self {
        Self { slots: queue.base_address.cast(), size: queue.size }
    }

    #[inline]
    pub(super) fn size(&self) -> u32 {
        self.size
    }

    #[inline]
    fn slot(&self, index: u64) -> *mut Packet {
        // SAFETY: the slot lies in the ring.
        unsafe { self.slots.add((index & u64::from(self.size - 1)) as usize) }
    }

    /// Whether the slot for an index holds a packet, which may be one from the lap before.
    #[inline]
    pub(super) fn is_published(&self, index: u64) -> bool {
        // SAFETY: the ring is live, and producers write a header atomically.
        Header(unsafe { AtomicU16::from_ptr(self.slot(index).cast()) }.load(Ordering::Acquire)).is_valid()
    }

    /// # Safety
    /// The packet must be published, and its device must not know of it while it is borrowed.
    #[inline]
    pub(super) unsafe fn get(&self, index: u64) -> &Packet {
        // SAFETY: nobody writes the slot.
        unsafe { &*self.slot(index) }
    }

    /// # Safety
    /// As for [`get`](Self::get), and the packet must not be borrowed.
    #[inline]
    pub(super) unsafe fn set_completion_signal(&self, index: u64, signal: hsa_signal_t) {
        // SAFETY: nobody else uses the slot.
        unsafe { (*self.slot(index)).set_completion_signal(signal) };
    }

    /// Writes a packet, its header last.
    ///
    /// # Safety
    /// The caller must have reserved the index, and its slot must be free.
    pub(super) unsafe fn publish(&self, index: u64, Packet([first, rest @ ..]): Packet) {
        let words = self.slot(index).cast::<u64>();
        // SAFETY: the slot is the caller's, and the device reads only its header until that is valid.
        unsafe {
            words.add(1).cast::<[u64; 7]>().write(rest);
            AtomicU64::from_ptr(words).store(first, Ordering::Release);
        }
    }
}
