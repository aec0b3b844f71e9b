//! Blocks whose addresses are handles.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::OnceLock;

use hsalab_os::pages::{self, Area};

use crate::message;

/// Where an object lies, for those who reach it by address.
pub(crate) fn addresses<T>(object: &T) -> Range<usize> {
    let start = std::ptr::from_ref(object).expose_provenance();
    start..start + size_of::<T>()
}

/// An array that is never unmapped. So a handle is checked by arithmetic alone, with no lock, and a stale
/// one still points at a block.
pub(super) struct Arena<T, const CAPACITY: u32> {
    area: Area,
    start: OnceLock<usize>,
    blocks: PhantomData<T>,
}

impl<T: Sync + 'static, const CAPACITY: u32> Arena<T, CAPACITY> {
    /// # Safety
    /// All zeros must be a valid `T`, and a page must be aligned enough for it.
    pub(super) const unsafe fn new(area: Area) -> Self {
        Self { area, start: OnceLock::new(), blocks: PhantomData }
    }

    #[inline]
    pub(super) fn blocks(&self) -> &'static [T] {
        let start = *self.start.get_or_init(|| {
            let bytes = CAPACITY as usize * size_of::<T>();
            let start = self.area.map(bytes).unwrap_or_else(|error| {
                message::stop(format_args!("cannot reserve {bytes} bytes of address space: {error}"))
            });
            start.as_ptr().expose_provenance()
        });
        // SAFETY: the mapping is this large and stays for ever, and `new`'s caller vouched for its zeros.
        unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(start), CAPACITY as usize) }
    }

    /// Gives the system back each page of a block that holds nothing but `unused` blocks. They read as zeros.
    ///
    /// # Safety
    /// No unused block may be written meanwhile, nor its contents be needed again.
    pub(super) unsafe fn release(&self, index: u32, unused: impl Fn(&T) -> bool) {
        let page = pages::size();
        let (blocks, size) = (self.blocks(), size_of::<T>());
        let start = index as usize * size;
        for offset in (start - start % page..start + size).step_by(page) {
            if blocks[offset / size..(offset + page).div_ceil(size).min(blocks.len())].iter().all(&unused) {
                // SAFETY: the page is the arena's, zeros are valid blocks, and the caller needs none of them.
                unsafe { libc::madvise(blocks.as_ptr().byte_add(offset) as _, page, libc::MADV_DONTNEED) };
            }
        }
    }

    /// The index of the block in which an address lies.
    pub(super) fn index_around(&self, address: usize) -> Option<u32> {
        let index = address.checked_sub(*self.start.get()?)? / size_of::<T>();
        u32::try_from(index).ok().filter(|&index| index < CAPACITY)
    }

    /// The index of the block that starts at an address.
    #[inline]
    pub(super) fn index_of(&self, address: u64) -> Option<u32> {
        let offset = address.checked_sub(*self.start.get()? as u64)?;
        let size = size_of::<T>() as u64;
        (offset.is_multiple_of(size) && offset / size < CAPACITY.into()).then_some((offset / size) as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_start_of_a_block_is_a_handle() {
        // SAFETY: zero is a `u64`.
        let arena = unsafe { Arena::<u64, 4>::new(Area::Tables) };
        assert_eq!(arena.index_of(0), None);
        let start = arena.blocks().as_ptr() as u64;
        let indices =
            [0, start - 8, start, start + 4, start + 24, start + 32, u64::MAX].map(|a| arena.index_of(a));
        assert_eq!(indices, [None, None, Some(0), None, Some(3), None, None]);
    }
}
