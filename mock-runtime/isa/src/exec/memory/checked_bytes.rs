//! Reading and writing bytes whose bounds have been checked.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::exec::access::Access;

/// The bytes of one lane's access. The host's threads may use them at the same time, so no reference is ever made.
pub(crate) struct CheckedBytes<'a> {
    start: *mut u8,
    bytes: u32,
    access: Access,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> CheckedBytes<'a> {
    /// # Safety
    /// The `bytes` at `start` can be read throughout `'a`, and written too unless `access` is a read.
    #[inline(always)]
    pub(super) unsafe fn new(start: *mut u8, bytes: u32, access: Access) -> Self {
        Self { start, bytes, access, borrow: PhantomData }
    }

    /// A part of LDS or of scratch memory.
    #[inline(always)]
    pub(crate) fn within(memory: &'a mut [u8], offset: u32, bytes: u32) -> Option<Self> {
        let start = memory.get_mut(offset as usize..)?.get_mut(..bytes as usize)?.as_mut_ptr();
        Some(Self { start, bytes, access: Access::Write, borrow: PhantomData })
    }

    #[inline(always)]
    pub(crate) fn word(&self, index: u32) -> u32 {
        u32::from_le_bytes(self.read(index * 4))
    }

    #[inline(always)]
    pub(crate) fn read<const N: usize>(&self, offset: u32) -> [u8; N] {
        assert!(offset as usize + N <= self.bytes as usize);
        // SAFETY: the bytes lie in the checked range, which can always be read.
        unsafe { self.start.add(offset as usize).cast::<[u8; N]>().read() }
    }

    #[inline(always)]
    pub(crate) fn write<const N: usize>(&self, offset: u32, value: [u8; N]) {
        assert!(offset as usize + N <= self.bytes as usize && self.access != Access::Read);
        // SAFETY: the bytes lie in the checked range, which is writable.
        unsafe { self.start.add(offset as usize).cast::<[u8; N]>().write(value) }
    }

    /// The first `WORDS`, and then zeros.
    #[inline(always)]
    pub(crate) fn words<const WORDS: usize>(&self) -> [u32; 4] {
        assert!(WORDS <= 4 && 4 * WORDS <= self.bytes as usize);
        let mut words = [0; 4];
        // SAFETY: the bytes lie in the checked range, which can always be read, and fit in the array.
        unsafe { self.start.copy_to_nonoverlapping(words.as_mut_ptr().cast(), 4 * WORDS) };
        words
    }

    /// Writes the first `WORDS`.
    #[inline(always)]
    pub(crate) fn write_words<const WORDS: usize>(&self, words: [u32; 4]) {
        assert!(WORDS <= 4 && 4 * WORDS <= self.bytes as usize && self.access != Access::Read);
        // SAFETY: the bytes lie in the array, and in the checked range, which is writable.
        unsafe { self.start.copy_from_nonoverlapping(words.as_ptr().cast(), 4 * WORDS) };
    }

    /// Adds to an aligned word atomically, and returns its old value.
    #[inline(always)]
    pub(crate) fn add_to_word(&self, value: u32) -> u32 {
        assert!(self.bytes == 4 && self.access != Access::Read && self.start.addr().is_multiple_of(4));
        // SAFETY: the bytes are writable, and have the integer's size and alignment.
        unsafe { AtomicU32::from_ptr(self.start.cast()) }.fetch_add(value, SeqCst)
    }

    /// Changes 4 or 8 bytes atomically. Returns the old value, or `None` if they are misaligned.
    #[inline(always)]
    pub(crate) fn update(&self, mut change: impl FnMut(u64) -> u64) -> Option<u64> {
        assert!(matches!(self.bytes, 4 | 8) && self.access != Access::Read);
        if !self.start.addr().is_multiple_of(self.bytes as usize) {
            return None;
        }
        // SAFETY: the bytes are writable, and have the integer's size and alignment.
        unsafe {
            if self.bytes == 8 {
                AtomicU64::from_ptr(self.start.cast())
                    .fetch_update(SeqCst, SeqCst, |old| Some(change(old)))
                    .ok()
            } else {
                let change = |old: u32| Some(change(old.into()) as u32);
                AtomicU32::from_ptr(self.start.cast())
                    .fetch_update(SeqCst, SeqCst, change)
                    .ok()
                    .map(u64::from)
            }
        }
    }
}
