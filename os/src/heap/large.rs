//! Blocks that have pages of their own.

use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::pages::{self, Area};

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static REQUESTS: AtomicUsize = AtomicUsize::new(0);

pub(super) fn requests() -> usize {
    REQUESTS.load(Relaxed)
}

pub(super) fn bytes_in_use() -> usize {
    IN_USE.load(Relaxed)
}

/// A zeroed block, or null.
#[cold]
pub(super) fn allocate(size: usize, align: usize) -> *mut u8 {
    let slack = align.saturating_sub(pages::size());
    let Ok(start) = Area::LargeBlocks.map(size.saturating_add(slack)) else { return ptr::null_mut() };
    let before = start.align_offset(align);
    REQUESTS.fetch_add(1, Relaxed);
    IN_USE.fetch_add(size, Relaxed);
    // SAFETY: the block and the slack on either side of it lie in the new mapping.
    unsafe {
        let block = start.add(before);
        let end = block.add(size.next_multiple_of(pages::size()));
        for (unused, bytes) in [(start, before), (end, slack - before)] {
            if bytes > 0 {
                pages::unmap(unused, bytes);
            }
        }
        block.as_ptr()
    }
}

/// # Safety
/// [`allocate`] must have given the block for this size, and nothing may use it again.
#[cold]
pub(super) unsafe fn free(block: *mut u8, size: usize) {
    IN_USE.fetch_sub(size, Relaxed);
    // SAFETY: the caller's promise.
    unsafe { pages::unmap(NonNull::new_unchecked(block), size) };
}
