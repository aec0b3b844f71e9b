//! A queue's descriptor. Clients read and write it directly, so it is a real `amd_queue_t`.

use std::cell::UnsafeCell;
use std::ffi::c_void;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

use hsalab_abi::sys::{amd_queue_properties_t, amd_queue_v2_t, hsa_queue_t, hsa_signal_t};
use hsalab_os::pages::Area;

use super::arena::{Arena, addresses};

/// How many queues can exist at once.
const CAPACITY: u32 = 1 << 14;

// SAFETY: a block is made of integers, raw pointers and a flag.
static BLOCKS: Arena<QueueBlock, CAPACITY> = unsafe { Arena::new(Area::Queues) };

const PROFILING: u32 = amd_queue_properties_t::AMD_QUEUE_PROPERTIES_ENABLE_PROFILING.0 as u32;

#[repr(C, align(64))]
pub(crate) struct QueueBlock {
    descriptor: UnsafeCell<amd_queue_v2_t>,
    id: AtomicU64,
    live: AtomicBool,
    /// If this is only a further handle on a queue, that queue's block. Otherwise null.
    alias_of: AtomicPtr<Self>,
}

// SAFETY: the descriptor is written whole only while no queue owns it, and otherwise through atomics.
unsafe impl Sync for QueueBlock {}

/// The block that starts at an address, whatever it holds.
#[inline]
pub(crate) fn at(address: u64) -> Option<&'static QueueBlock> {
    BLOCKS.index_of(address).map(|index| &BLOCKS.blocks()[index as usize])
}

/// The block of a live queue, given its own handle or an alias.
#[inline]
pub(crate) fn find(queue: *const hsa_queue_t) -> Option<&'static QueueBlock> {
    let block = at(queue as u64).filter(|block| block.live.load(Acquire))?;
    // SAFETY: it is null or points into the arena, which is never unmapped.
    Some(unsafe { block.alias_of.load(Relaxed).as_ref() }.unwrap_or(block))
}

/// A free block for the alias with this ordinal, far from those that the next queues will take.
pub(crate) fn vacant_for_alias(ordinal: u64) -> Option<&'static QueueBlock> {
    vacant(u64::from(CAPACITY / 2) + ordinal)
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

/// A free block for a queue that the program never sees, out of the way of those that it does.
pub(crate) fn last_vacant() -> Option<&'static QueueBlock> {
    BLOCKS.blocks().iter().rfind(|block| !block.live.load(Acquire))
}

impl QueueBlock {
    /// Fills in a vacant block. The caller holds the runtime's lock from [`vacant`] until here.
    pub(crate) fn create(&self, public: hsa_queue_t, compute_units: u32) {
        // SAFETY: nobody else uses a vacant block.
        unsafe { self.descriptor.get().write(descriptor(public, compute_units.saturating_sub(1))) };
        self.alias_of.store(std::ptr::null_mut(), Relaxed);
        self.id.store(public.id, Relaxed);
        self.live.store(true, Release);
    }

    /// Fills in a block that nobody has been shown as a copy of a new queue's, with another ring and no doorbell.
    pub(crate) fn mirror(&self, queue: &Self, base_address: *mut c_void) {
        // SAFETY: nobody else uses either block yet.
        unsafe {
            let mut descriptor = queue.descriptor.get().read();
            descriptor.hsa_queue.base_address = base_address;
            descriptor.hsa_queue.doorbell_signal = hsa_signal_t::default();
            self.descriptor.get().write(descriptor);
        }
        self.id.store(queue.id(), Relaxed);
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

    /// Makes a vacant block a further handle on a queue. As in ROCr, its descriptor is a copy that nothing updates.
    pub(crate) fn create_alias(&self, queue: &'static Self) {
        // SAFETY: nobody else uses a vacant block, and only the queue's indices and properties ever change.
        unsafe {
            let (copy, public) = (self.descriptor.get(), queue.handle().read());
            copy.write(descriptor(public, (*queue.descriptor.get()).max_cu_id));
            (*copy).write_dispatch_id = queue.write_index().load(Relaxed);
            (*copy).read_dispatch_id = queue.read_index().load(Relaxed);
            (*copy).queue_properties = queue.properties().load(Relaxed);
        }
        self.alias_of.store(std::ptr::from_ref(queue).cast_mut(), Relaxed);
        self.live.store(true, Release);
    }

    pub(crate) fn handle(&self) -> *mut hsa_queue_t {
        self.descriptor.get().cast()
    }

    pub(crate) fn id(&self) -> u64 {
        self.id.load(Relaxed)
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

fn descriptor(public: hsa_queue_t, max_cu_id: u32) -> amd_queue_v2_t {
    amd_queue_v2_t {
        hsa_queue: public,
        group_segment_aperture_base_hi: 0x1_0000,
        private_segment_aperture_base_hi: 0x2_0000,
        max_cu_id,
        max_wave_id: 31,
        read_dispatch_id_field_base_byte_offset: offset_of!(amd_queue_v2_t, read_dispatch_id) as u32,
        queue_properties: amd_queue_properties_t::AMD_QUEUE_PROPERTIES_IS_PTR64.0 as u32,
        ..amd_queue_v2_t::default()
    }
}
