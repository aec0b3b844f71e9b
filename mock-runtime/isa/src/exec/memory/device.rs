//! How the interpreter asks its owner for memory.

use std::mem::offset_of;

use crate::exec::access::Access;

/// The GPU's page tables.
pub trait Device {
    /// The memory around an address, if a kernel may access it in this way.
    fn region(&mut self, address: u64, access: Access) -> Option<Region>;
}

/// A range of a GPU's addresses, and the host's memory behind it.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub(super) start: u64,
    pub(super) size: u64,
    pub(super) host: *mut u8,
}

impl Region {
    pub(crate) const OFFSET_OF_START: usize = offset_of!(Self, start);
    pub(crate) const OFFSET_OF_SIZE: usize = offset_of!(Self, size);
    pub(crate) const OFFSET_OF_HOST: usize = offset_of!(Self, host);
    pub(super) const EMPTY: Self = Self { start: 0, size: 0, host: std::ptr::null_mut() };

    /// The `size` bytes at `host`, which a kernel sees at `start`.
    ///
    /// # Safety
    /// They must allow the access that was asked for, until the call of [`Dispatch`](crate::Dispatch) that
    /// asked returns.
    pub unsafe fn new(start: u64, size: u64, host: *mut u8) -> Self {
        Self { start, size, host }
    }

    #[inline(always)]
    pub(super) fn holds(&self, address: u64, bytes: u32) -> bool {
        let offset = address.wrapping_sub(self.start);
        offset < self.size && u64::from(bytes) <= self.size - offset
    }
}
