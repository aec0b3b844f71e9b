//! The model's view of the process's real memory.

use std::ops::Range;
use std::ptr::with_exposed_provenance_mut as pointer;
use std::sync::atomic::Ordering::{Release, SeqCst};

use hsalab_abi::aql::{Header, Packet};
use hsalab_abi::sys::{hsa_queue_t, hsa_signal_t};
use hsalab_formats::Span;
use hsalab_mock_model::host_memory::*;
use hsalab_mock_model::{SignalId, SignalValues};

use super::address_space::FixedAddresses;
use super::arena::addresses;
use super::queue_block::{self, QueueBlock};
use super::ring::PacketRing;
use super::signal_block::{self, SignalBlock, block};
use super::signal_page::SignalPage;
use super::{doorbell_stores, watched_pages};

/// The arenas of signals and queues, and every address of the process.
#[derive(Clone)]
pub(crate) struct ProcessMemory(());

impl ProcessMemory {
    /// # Safety
    /// Only a model may use it, under the runtime's lock. The model checks the ranges that it copies against the
    /// runtime's own memory. Any other address must be one that a copy's submitter has vouched for.
    pub(crate) unsafe fn new() -> Self {
        signal_block::destroy_all();
        Self(())
    }
}

impl HostMemory for ProcessMemory {
    fn address_space(&self) -> Box<dyn AddressSpace> {
        Box::<FixedAddresses>::default()
    }

    fn copy(&self, from: usize, to: usize, bytes: usize) {
        watched_pages::lift();
        // SAFETY: `new` was promised valid ranges.
        unsafe { std::ptr::copy(pointer::<u8>(from), pointer(to), bytes) };
    }

    fn swap(&self, first: usize, second: usize, bytes: usize) {
        watched_pages::lift();
        // SAFETY: `new` was promised valid ranges. They may overlap, so each byte is swapped alone.
        (0..bytes).for_each(|byte| unsafe { pointer::<u8>(first + byte).swap(pointer(second + byte)) });
    }
}

impl SignalValues for ProcessMemory {
    #[inline]
    fn value(&self, signal: SignalId) -> i64 {
        block(signal).load()
    }
}

impl SignalMemory for ProcessMemory {
    const CAPACITY: u32 = signal_block::CAPACITY;

    fn create_signal(&self, signal: SignalId, value: i64) {
        block(signal).create(value);
    }

    fn destroy_signal(&self, signal: SignalId) {
        block(signal).destroy();
    }

    #[inline]
    fn find_signal(&self, handle: hsa_signal_t) -> Result<SignalId, NotASignal> {
        signal_block::find(handle)
    }

    fn signal_handle(&self, signal: SignalId) -> hsa_signal_t {
        block(signal).handle()
    }

    #[inline]
    fn decrement(&self, signal: SignalId) {
        block(signal).value().fetch_sub(1, SeqCst);
    }

    fn stamp(&self, signal: SignalId, stamps: Stamps, times: Span) {
        block(signal).stamp(stamps, times);
    }

    fn make_doorbell(&self, signal: SignalId, queue: u64) {
        block(signal).make_doorbell(queue);
    }

    fn is_doorbell_raced(&self, doorbell: SignalId) -> bool {
        doorbell_stores::are_racing(block(doorbell).handle().handle)
    }

    fn signal_around(&self, address: usize) -> Option<(SignalId, Range<usize>)> {
        signal_block::containing(address).map(|signal| (signal, addresses(block(signal))))
    }

    fn writable_by_kernels(&self, signal: SignalId) -> [Range<usize>; 2] {
        block(signal).writable_by_kernels()
    }

    fn signals_per_page(&self) -> u32 {
        (hsalab_os::pages::size() / size_of::<SignalBlock>()) as u32
    }

    fn signal_page(&self, first: SignalId) -> Box<dyn Mapping> {
        Box::new(SignalPage::of(first))
    }
}

impl QueueMemory for ProcessMemory {
    type Ring = QueuePages;

    fn create_queue(&self, public: hsa_queue_t, compute_units: u32) -> Option<QueuePages> {
        let (block, packets) = (queue_block::vacant(public.id)?, PacketRing::new(public.size).ok()?);
        block.create(hsa_queue_t { base_address: packets.base_address(), ..public }, compute_units);
        Some(QueuePages { block, packets })
    }

    fn create_device_queue(&self, size: u32) -> Option<QueuePages> {
        let (block, packets) = (queue_block::last_vacant()?, PacketRing::new(size).ok()?);
        block.create(hsa_queue_t::default(), 0);
        Some(QueuePages { block, packets })
    }

    fn create_alias(&self, queue: &QueuePages, ordinal: u64) -> Option<u64> {
        let alias = queue_block::vacant_for_alias(ordinal)?;
        alias.create_alias(queue.block);
        Some(alias.handle() as u64)
    }

    fn destroy_alias(&self, handle: u64) {
        queue_block::at(handle).into_iter().for_each(QueueBlock::destroy);
    }

    fn find_queue(&self, handle: u64) -> Option<QueueRef> {
        queue_block::find(handle as _).map(|block| QueueRef { id: block.id(), handle: block.handle() as u64 })
    }

    fn queue_around(&self, address: usize) -> Option<Range<usize>> {
        queue_block::descriptor_around(address)
    }
}

/// A queue's descriptor and its ring.
pub(crate) struct QueuePages {
    block: &'static QueueBlock,
    pub(crate) packets: PacketRing,
}

impl Ring for QueuePages {
    #[inline]
    fn handle(&self) -> u64 {
        self.block.handle() as u64
    }

    #[inline]
    fn size(&self) -> u32 {
        self.packets.size()
    }

    #[inline]
    fn read_index(&self) -> u64 {
        self.block.read_index().load(SeqCst)
    }

    #[inline]
    fn set_read_index(&self, index: u64) {
        self.block.read_index().store(index, Release);
    }

    #[inline]
    fn write_index(&self) -> u64 {
        self.block.write_index().load(SeqCst)
    }

    fn add_write_index(&self, slots: u64) -> u64 {
        self.block.write_index().fetch_add(slots, Release)
    }

    #[inline]
    fn peek(&self, index: u64) -> Option<Packet> {
        self.packets.peek(index)
    }

    fn put(&self, index: u64, packet: Packet) {
        self.packets.put(index, packet);
    }

    #[inline]
    fn set_header(&self, index: u64, header: Header) {
        self.packets.set_header(index, header);
    }

    #[inline]
    fn is_profiled(&self) -> bool {
        self.block.is_profiled()
    }

    fn set_profiled(&self, profiled: bool) {
        self.block.set_profiled(profiled);
    }

    fn mirror(&self, queue: &Self) {
        self.block.mirror(queue.block, self.packets.base_address());
    }
}

impl Drop for QueuePages {
    fn drop(&mut self) {
        self.block.destroy();
    }
}
