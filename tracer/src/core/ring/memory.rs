//! The memory that a ring's two ends share.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;
use std::sync::Arc;
pub(super) use std::sync::atomic::{AtomicBool, AtomicUsize};

use crate::core::prefetch;

/// How many bytes ahead of the writer its cache lines are fetched. The reader's core had them last.
const LOOKAHEAD: usize = 512;

/// A handle to places for values, addressed by positions that wrap around.
#[derive(Clone)]
pub(super) struct Slots<T> {
    slots: Arc<[UnsafeCell<MaybeUninit<T>>]>,
    /// Where they start, which spares a write the sum.
    first: *mut T,
    /// One less than their number, which is a power of two.
    mask: usize,
}

impl<T: Copy> Slots<T> {
    /// Makes enough slots that `capacity` positions in a row never share one.
    pub(super) fn new(capacity: usize) -> Self {
        let count = capacity.next_power_of_two();
        // SAFETY: a cell of `MaybeUninit` needs no initialisation, so pages stay untouched until they are used.
        let slots: Arc<[UnsafeCell<_>]> = unsafe { Arc::new_uninit_slice(count).assume_init() };
        Self { first: slots.as_ptr().cast_mut().cast(), slots, mask: count - 1 }
    }

    /// # Safety
    /// No other thread may be using the slot.
    #[inline(always)]
    pub(super) unsafe fn write(&self, position: usize, value: T) {
        let index = position & self.mask;
        prefetch::ahead_for_writing::<LOOKAHEAD>(self.first.cast(), index * size_of::<T>());
        // SAFETY: the caller's promise, and the index is below the length.
        unsafe { self.first.add(index).write(value) }
    }

    /// Shows `visit` the values at some positions, of which there are no more than slots.
    ///
    /// # Safety
    /// The slots must have been written, and no other thread may be writing them.
    pub(super) unsafe fn read(&self, positions: Range<usize>, mut visit: impl FnMut(&[T])) {
        let (wrapped, straight) = self.slots.split_at(positions.start & self.mask);
        let count = positions.len().min(straight.len());
        for slots in [&straight[..count], &wrapped[..positions.len() - count]] {
            // SAFETY: the caller's promise, and a slot is laid out as its value.
            visit(unsafe { slice::from_raw_parts(slots.as_ptr().cast(), slots.len()) });
        }
    }
}
