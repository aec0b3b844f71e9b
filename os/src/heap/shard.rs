//! One dlmalloc, behind a lock for which nobody waits.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use dlmalloc::Dlmalloc;

use super::try_lock::{Held, TryLock};
use crate::pages::{self, Area};

pub(super) struct Shard {
    heap: TryLock<Dlmalloc<Source>>,
    /// The blocks that were freed while the shard was busy. Each begins with the address of the next.
    deferred: AtomicPtr<u8>,
    /// The bytes allocated, less those freed under the lock. Only its holder writes this.
    balance: AtomicUsize,
    /// How many blocks have been allocated or resized, likewise.
    requests: AtomicUsize,
    /// The bytes that have ever been deferred.
    deferred_bytes: AtomicUsize,
}

impl Shard {
    pub(super) const fn new() -> Self {
        Self {
            heap: TryLock::new(Dlmalloc::new_with_allocator(Source)),
            deferred: AtomicPtr::new(ptr::null_mut()),
            balance: AtomicUsize::new(0),
            requests: AtomicUsize::new(0),
            deferred_bytes: AtomicUsize::new(0),
        }
    }

    pub(super) fn bytes_in_use(&self) -> usize {
        // In this order, every block that counts as deferred also counts as allocated.
        let deferred = self.deferred_bytes.load(Acquire);
        self.balance.load(Relaxed).wrapping_sub(deferred)
    }

    pub(super) fn requests(&self) -> usize {
        self.requests.load(Relaxed)
    }

    /// A block, or null if there is no memory. `None` if the shard is busy.
    #[inline]
    pub(super) fn try_allocate(&self, size: usize, align: usize) -> Option<*mut u8> {
        let mut heap = self.try_lock()?;
        // SAFETY: the alignment is a layout's, and so a power of two.
        let block = unsafe { heap.malloc(size.max(size_of::<*mut u8>()), align) };
        if !block.is_null() {
            self.count(size, 0);
        }
        Some(block)
    }

    /// The block at its new size, or null if there is no memory. `None` if the shard is busy.
    ///
    /// # Safety
    /// The block must be this shard's, with this size and alignment.
    pub(super) unsafe fn try_resize(
        &self,
        block: *mut u8,
        size: usize,
        align: usize,
        new_size: usize,
    ) -> Option<*mut u8> {
        let mut heap = self.try_lock()?;
        let [old, new] = [size, new_size].map(|size| size.max(size_of::<*mut u8>()));
        // SAFETY: the caller's promise.
        let block = unsafe { heap.realloc(block, old, align, new) };
        if !block.is_null() {
            self.count(new_size, size);
        }
        Some(block)
    }

    /// # Safety
    /// The block must be this shard's, with this size, and nothing may use it again.
    #[inline]
    pub(super) unsafe fn free(&self, block: *mut u8, size: usize) {
        if let Some(mut heap) = self.try_lock() {
            // SAFETY: the caller's promise.
            unsafe { heap.c_free(block) };
            return self.count(0, size);
        }
        self.deferred_bytes.fetch_add(size, Release);
        let _ = self.deferred.fetch_update(Release, Relaxed, |next| {
            // SAFETY: every block has the size and the alignment of a pointer, and this one is ours now.
            unsafe { block.cast::<*mut u8>().write(next) };
            Some(block)
        });
    }

    /// Takes the lock if it is free, and then frees the deferred blocks.
    #[inline(always)]
    pub(super) fn try_lock(&self) -> Option<Held<'_, Dlmalloc<Source>>> {
        let mut heap = self.heap.try_lock()?;
        if !self.deferred.load(Relaxed).is_null() {
            self.free_deferred(&mut heap);
        }
        Some(heap)
    }

    #[cold]
    fn free_deferred(&self, heap: &mut Dlmalloc<Source>) {
        let mut next = self.deferred.swap(ptr::null_mut(), Acquire);
        while !next.is_null() {
            let block = next;
            // SAFETY: the list holds this shard's blocks, and no other thread has it.
            unsafe {
                next = block.cast::<*mut u8>().read();
                heap.c_free(block);
            }
        }
    }

    /// Call it under the lock.
    #[inline]
    fn count(&self, allocated: usize, freed: usize) {
        self.requests.store(self.requests.load(Relaxed) + usize::from(allocated > 0), Relaxed);
        self.balance.store(self.balance.load(Relaxed).wrapping_add(allocated).wrapping_sub(freed), Relaxed);
    }
}

/// Gives dlmalloc pages, which it keeps for later blocks.
pub(super) struct Source;

// SAFETY: `alloc` gives new zeroed pages, and the other methods change nothing and say so.
unsafe impl dlmalloc::Allocator for Source {
    fn alloc(&self, size: usize) -> (*mut u8, usize, u32) {
        Area::Heap.map(size).map_or((ptr::null_mut(), 0, 0), |start| (start.as_ptr(), size, 0))
    }

    fn remap(&self, _: *mut u8, _: usize, _: usize, _: bool) -> *mut u8 {
        ptr::null_mut()
    }

    fn free_part(&self, _: *mut u8, _: usize, _: usize) -> bool {
        false
    }

    fn free(&self, _: *mut u8, _: usize) -> bool {
        false
    }

    fn can_release_part(&self, _: u32) -> bool {
        false
    }

    fn allocates_zeros(&self) -> bool {
        true
    }

    fn page_size(&self) -> usize {
        pages::size()
    }
}
