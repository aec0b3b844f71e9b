//! A queue's ring of packets.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU16, Ordering};

use hsalab_abi::aql::{Header, PACKET_SIZE, Packet};
use hsalab_os::pages::Area;

pub(crate) struct PacketRing {
    start: NonNull<Packet>,
    size: u32,
}

/// Packets that follow each other in memory.
pub(crate) enum Contiguous {
    InRing(NonNull<Packet>),
    /// They cross the ring's end.
    Staged(Vec<Packet>),
}

impl Contiguous {
    pub(crate) fn as_ptr(&self) -> *const Packet {
        match self {
            Self::InRing(first) => first.as_ptr(),
            Self::Staged(packets) => packets.as_ptr(),
        }
    }
}

// SAFETY: the ring owns its mapping, which belongs to no thread.
unsafe impl Send for PacketRing {}

impl PacketRing {
    /// A ring of empty slots. Their number is a power of two.
    pub(crate) fn new(size: u32) -> std::io::Result<Self> {
        let ring = Self { start: Area::Rings.map(size as usize * PACKET_SIZE)?.cast(), size };
        (0..size.into()).for_each(|index| ring.header(index).store(Header::INVALID.0, Ordering::Relaxed));
        Ok(ring)
    }

    pub(crate) fn base_address(&self) -> *mut c_void {
        self.start.as_ptr().cast()
    }

    pub(crate) fn size(&self) -> u32 {
        self.size
    }

    /// The published packet with an index, which stays in its slot.
    #[inline]
    pub(crate) fn peek(&self, index: u64) -> Option<Packet> {
        let is_published = Header(self.header(index).load(Ordering::Acquire)).is_valid();
        // SAFETY: a valid header hands the whole slot over to the packet processor.
        is_published.then(|| unsafe { self.slot(index).read() })
    }

    /// Published packets from an index on, which stay in their slots.
    pub(crate) fn run(&self, first: u64, count: usize) -> Contiguous {
        if first % u64::from(self.size) + count as u64 <= self.size.into() {
            return Contiguous::InRing(self.slot(first));
        }
        // SAFETY: the slots lie in the mapping, and their producers have handed them over.
        Contiguous::Staged((first..).take(count).map(|index| unsafe { self.slot(index).read() }).collect())
    }

    /// Publishes a packet in a ring that only the runtime writes.
    pub(crate) fn put(&self, index: u64, packet: Packet) {
        // SAFETY: the slot lies in the mapping, and its header keeps readers away from the rest.
        unsafe { self.slot(index).write(packet.with_header(Header::INVALID)) };
        self.set_header(index, packet.header());
    }

    /// Changes the header in a slot that the read index has not passed.
    pub(crate) fn set_header(&self, index: u64, header: Header) {
        self.header(index).store(header.0, Ordering::Release);
    }

    fn slot(&self, index: u64) -> NonNull<Packet> {
        // SAFETY: the remainder lies within the mapping.
        unsafe { self.start.add((index & u64::from(self.size - 1)) as usize) }
    }

    fn header(&self, index: u64) -> &AtomicU16 {
        // SAFETY: a slot starts with its header, which HSA has producers write atomically.
        unsafe { self.slot(index).cast().as_ref() }
    }
}

impl Drop for PacketRing {
    fn drop(&mut self) {
        // SAFETY: this is the mapping that `new` made.
        unsafe { libc::munmap(self.base_address(), self.size as usize * PACKET_SIZE) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_published_packet_is_taken_once_also_past_the_end_of_the_ring() {
        let ring = PacketRing::new(4).unwrap();
        let take = |index| ring.peek(index).inspect(|_| ring.set_header(index, Header::INVALID));
        assert_eq!(take(5), None);
        // SAFETY: nothing else uses the ring.
        unsafe { ring.slot(1).write(Packet([2; 8])) };
        assert_eq!([take(5), take(5)], [Some(Packet([2; 8])), None]);
    }
}
