//! A queue's descriptor. Clients read and write it directly, so it is a real `amd_queue_t`.

use std::cell::UnsafeCell;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use hsalab_abi::sys::{amd_queue_properties_t, amd_queue_v2_t, hsa_queue_t, hsa_signal_t};

use super::arena::{Arena, addresses};

/// How many queues can exist at once.
const CAPACITY: u32 = 1 << 14;

// SAFETY: a block is made of integers, raw pointers and a flag.
static BLOCKS: Arena<QueueBlock, CAPACITY> = unsafe { Arena::new() };

const PROFILING: u32 = amd_queue_properties_t::AMD_QUEUE_PROPERTIES_ENABLE_PROFILING.0 as u32;

#[repr(C, align(64))]
pub(crate) struct QueueBlock {
    descriptor: UnsafeCell<amd_queue_v2_t>,
    id: AtomicU64,
    live: AtomicBool,
}

// SAFETY: the descriptor is written whole only while no queue owns it, and otherwise through atomics.
unsafe impl Sync for QueueBlock {}

/// The block of a live queue.
#[inline]
pub(crate) fn find(queue: *const hsa_queue_t) -> Option<&'static QueueBlock> {
    let index = BLOCKS.index_of(queue as u64)?;
    Some(&BLOCKS.blocks()[index as usize]).filter(|block| block.live.load(Acquire))
}

/// The live queue's descriptor in which an address lies.
pub(crate) fn descriptor_around(address: usize) -> Option<Range<usize>> {
    let block = find(BLOCKS.blocks()[BLOCKS.index_around(address)? as usize].handle())?;
    Some(addresses(&block.descriptor)).filter(|descriptor| descriptor.contains(&address))
}

/// A free block for the queue with this id. Addresses rise with ids, because HIP picks queues by address.
pub(crate) fn vacant(id: u64) -> Option<&'static QueueBlock> {
    let (before, after) = BLOCKS.blocks().split_at((id % u64::from(CAPACITY)) as usize);
    after.iter().chain(before).find(|block| !block.live.load(Acquire))
}

impl QueueBlock {
    /// Fills in a vacant block. The caller holds the runtime's lock from [`vacant`] until here.
    pub(crate) fn create(&self, public: hsa_queue_t, compute_units: u32) {
        let descriptor = amd_queue_v2_t {
            hsa_queue: public,
            group_segment_aperture_base_hi: 0x1_0000,
            private_segment_aperture_base_hi: 0x2_0000,
            max_cu_id: compute_units.saturating_sub(1),
            max_wave_id: 31,
            read_dispatch_id_field_base_byte_offset: offset_of!(amd_queue_v2_t, read_dispatch_id) as u32,
            queue_properties: amd_queue_properties_t::AMD_QUEUE_PROPERTIES_IS_PTR64.0 as u32,
            ..amd_queue_v2_t::default()
        };
        // SAFETY: nobody else uses a vacant block.
        unsafe { self.descriptor.get().write(descriptor) };
        self.id.store(public.id, Relaxed);
        self.live.store(true, Release);
    }

    /// Vacates the block, which may then read as zeros. The caller holds the runtime's lock.
    pub(crate) fn destroy(&self) {
        self.live.store(false, Release);
        // New queues move on through the arena, so the pages behind them would add up.
        if let Some(index) = BLOCKS.index_of(self.handle() as u64) {
            // SAFETY: blocks are filled in only under the lock, and a vacant one holds nothing of use.
            unsafe { BLOCKS.release(index, |block| !block.live.load(Acquire)) };
        }
    }

    pub(crate) fn handle(&self) -> *mut hsa_queue_t {
        self.descriptor.get().cast()
    }

    pub(crate) fn id(&self) -> u64 {
        self.id.load(Relaxed)
    }

    pub(crate) fn doorbell(&self) -> hsa_signal_t {
        // SAFETY: the field is written once, when the queue is created.
        unsafe { (*self.handle()).doorbell_signal }
    }

    pub(crate) fn write_index(&self) -> &AtomicU64 {
        // SAFETY: the field is aligned, and HSA has everyone access it atomically.
        unsafe { AtomicU64::from_ptr(&raw mut (*self.descriptor.get()).write_dispatch_id) }
    }

    pub(crate) fn read_index(&self) -> &AtomicU64 {
        // SAFETY: as for the write index.
        unsafe { AtomicU64::from_ptr(&raw mut (*self.descriptor.get()).read_dispatch_id) }
    }

    pub(crate) fn is_profiled(&self) -> bool {
        self.properties().load(Relaxed) & PROFILING != 0
    }

    pub(crate) fn set_profiled(&self, profiled: bool) {
        if profiled {
            self.properties().fetch_or(PROFILING, Relaxed);
        } else {
            self.properties().fetch_and(!PROFILING, Relaxed);
        }
    }

    fn properties(&self) -> &AtomicU32 {
        // SAFETY: the field is aligned, and the runtime accesses it only here.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.descriptor.get()).queue_properties) }
    }
}
