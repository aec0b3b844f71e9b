//! A heap for this library alone, so that what it allocates moves no address in the program's.
//!
//! HIP walks its streams in the order of their addresses, so a block of ours among them would change a seed's schedule.
//!
//! The heap never waits. It has several shards, each a dlmalloc behind a lock, and a thread takes the first that is
//! free. So it works in a signal handler that has interrupted it, while another thread is stopped inside it, and in a
//! forked child, where a shard that was locked at the fork merely stays so.

mod large;
mod shard;
mod try_lock;

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::CStr;
use std::ptr;

use shard::Shard;

/// The name under which [`private_heap!`](crate::private_heap) exports [`bytes_in_use`].
pub const GAUGE: &CStr = c"hsalab_heap_bytes_v1";

/// A block of this size gets pages of its own, which go back to the system when it is freed.
const LARGE: usize = 1 << 20;

static SHARDS: [Shard; 16] = [const { Shard::new() }; _];

/// The allocator. A small block is followed by one byte, the index of its shard.
#[derive(Debug)]
pub struct PrivateHeap;

/// Stands for the shard of a small block that got pages of its own, because every shard was busy.
const NO_SHARD: u8 = u8::MAX;

/// The bytes that have been allocated and not freed. It takes no lock.
pub fn bytes_in_use() -> usize {
    SHARDS.iter().map(Shard::bytes_in_use).sum::<usize>() + large::bytes_in_use()
}

/// How often a block has been allocated or resized.
pub fn requests() -> usize {
    SHARDS.iter().map(Shard::requests).sum::<usize>() + large::requests()
}

/// # Safety
/// `block` must be null, or have room for `size` bytes and one more.
unsafe fn mark(block: *mut u8, size: usize, shard: u8) -> *mut u8 {
    if !block.is_null() {
        // SAFETY: the caller's promise.
        unsafe { block.add(size).write(shard) };
    }
    block
}

/// # Safety
/// `block` must be a live block of this size.
unsafe fn shard_of(block: *mut u8, size: usize) -> Option<u8> {
    // SAFETY: a small block has been marked.
    (size < LARGE).then(|| unsafe { block.add(size).read() }).filter(|&shard| shard != NO_SHARD)
}

// SAFETY: each block comes from dlmalloc or has pages of its own, and goes back to where it came from.
unsafe impl GlobalAlloc for PrivateHeap {
    // The benchmarks count the calls of this and of `realloc`.
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (size, align) = (layout.size(), layout.align());
        if size >= LARGE {
            return large::allocate(size + 1, align);
        }
        let (block, shard) = (SHARDS.iter().zip(0..))
            .find_map(|(shard, index)| Some((shard.try_allocate(size + 1, align)?, index)))
            .unwrap_or_else(|| (large::allocate(size + 1, align), NO_SHARD));
        // SAFETY: the byte was asked for.
        unsafe { mark(block, size, shard) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise, and the block is this large. New pages are zero already.
        unsafe {
            let block = self.alloc(layout);
            if !block.is_null() && layout.size() < LARGE {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller passes a live block with its layout.
        unsafe {
            match shard_of(block, layout.size()) {
                Some(shard) => SHARDS[usize::from(shard)].free(block, layout.size() + 1),
                None => large::free(block, layout.size() + 1),
            }
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let (size, align) = (layout.size(), layout.align());
        // SAFETY: the caller passes a live block with its layout, and a size that makes a valid one.
        unsafe {
            if new_size < LARGE
                && let Some(shard) = shard_of(block, size)
                && let Some(resized) =
                    SHARDS[usize::from(shard)].try_resize(block, size + 1, align, new_size + 1)
            {
                return mark(resized, new_size, shard);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, align));
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, size.min(new_size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

/// Makes [`PrivateHeap`] the global allocator of the cdylib that calls it, which must never be unloaded. It exports
/// [`bytes_in_use`] for the mock's census, and [`requests`] for the tests of paths that must not allocate. The library
/// also [gets along with sanitizers](crate::sanitizers).
#[macro_export]
macro_rules! private_heap {
    () => {
        const _: () = {
            #[global_allocator]
            static HEAP: $crate::heap::PrivateHeap = $crate::heap::PrivateHeap;

            #[used]
            #[unsafe(link_section = ".init_array")]
            static ADAPT: extern "C" fn() = $crate::sanitizers::adapt;

            #[unsafe(no_mangle)]
            extern "C" fn hsalab_heap_bytes_v1() -> usize {
                $crate::heap::bytes_in_use()
            }

            #[unsafe(no_mangle)]
            extern "C" fn hsalab_heap_requests_v1() -> usize {
                $crate::heap::requests()
            }
        };
    };
}

#[cfg(test)]
mod tests;
