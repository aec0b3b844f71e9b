//! The memory that a ring's two ends share.

use std::cell::UnsafeCell;
use std::mem::MaybeUninit;
pub(super) use std::sync::atomic::{AtomicBool, AtomicUsize};

/// Places for values, addressed by positions that wrap around. The length is a power of two.
pub(super) struct Slots<T>(Box<[UnsafeCell<MaybeUninit<T>>]>);

impl<T: Copy> Slots<T> {
    /// Makes enough slots that `capacity` positions in a row never share one.
    pub(super) fn new(capacity: usize) -> Self {
        // SAFETY: a cell of `MaybeUninit` needs no initialisation, so pages stay untouched until they are used.
        Self(unsafe { Box::new_uninit_slice(capacity.next_power_of_two()).assume_init() })
    }

    /// # Safety
    /// No other thread may be using the slot.
    #[inline(always)]
    pub(super) unsafe fn write(&self, position: usize, value: T) {
        // SAFETY: the caller's promise.
        unsafe { self.slot(position).write(MaybeUninit::new(value)) }
    }

    /// # Safety
    /// The slot must have been written, and no other thread may be writing it.
    #[inline(always)]
    pub(super) unsafe fn read(&self, position: usize) -> T {
        // SAFETY: the caller's promise.
        unsafe { self.slot(position).read().assume_init() }
    }

    #[inline(always)]
    fn slot(&self, position: usize) -> *mut MaybeUninit<T> {
        // SAFETY: the length is a power of two, so the masked position is below it.
        unsafe { self.0.get_unchecked(position & (self.0.len() - 1)) }.get()
    }
}
