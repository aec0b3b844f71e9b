//! Pages from the host, at addresses that are the same in every run.

use std::ops::Range;

use hsalab_mock_model::host_memory::{AddressSpace, HostAccess, Mapping};

/// Far from where Linux puts programs, heaps, libraries and sanitizers' shadows.
const SPAN: Range<usize> = 0x2000_0000_0000..0x4000_0000_0000;
/// A multiple of every host's page size.
const STRIDE: usize = 64 << 10;
/// The driver aligns what is this large to this much. HIP's device `malloc` finds its slabs by that.
const HUGE_PAGE: usize = 2 << 20;

/// Hands out addresses in rising order, so freed memory is not reused until 32 TiB later.
#[derive(Debug, Default)]
pub(super) struct FixedAddresses {
    /// The offset of the next mapping.
    next: usize,
    /// Below this offset, nobody else was found to have mapped anything.
    exclusive: usize,
}

impl AddressSpace for FixedAddresses {
    /// Maps zeroed pages, which cost nothing until they are touched. A gap follows them, so that an
    /// overrun does not land in the next mapping.
    fn map(&mut self, size: usize, access: HostAccess) -> Option<Box<dyn Mapping>> {
        let alignment = if size >= HUGE_PAGE { HUGE_PAGE } else { STRIDE };
        let size =
            size.checked_add(1)?.checked_next_multiple_of(STRIDE).filter(|&size| size <= SPAN.len())?;
        let aligned = self.next.next_multiple_of(alignment);
        let offset = if size > SPAN.len() - aligned { 0 } else { aligned };
        let wanted = SPAN.start + offset;
        let protection = match access {
            HostAccess::ReadWrite => libc::PROT_READ | libc::PROT_WRITE,
            HostAccess::None => libc::PROT_NONE,
        };
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: without MAP_FIXED the address is only a hint, so no other mapping is replaced.
        let start =
            unsafe { libc::mmap(std::ptr::without_provenance_mut(wanted), size, protection, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return None;
        }
        let start = start.expose_provenance();
        if start == wanted && self.exclusive == self.next {
            self.exclusive = self.exclusive.max(offset + size);
        }
        self.next = offset + size;
        Some(Box::new(Pages { start, size, access }))
    }

    fn has_given(&self, address: usize) -> bool {
        (SPAN.start..SPAN.start + self.exclusive).contains(&address)
    }
}

/// Pages that are unmapped on drop.
#[derive(Debug)]
struct Pages {
    start: usize,
    size: usize,
    access: HostAccess,
}

impl Mapping for Pages {
    fn start(&self) -> usize {
        self.start
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        assert_eq!(self.access, HostAccess::ReadWrite);
        // SAFETY: the pages are mapped, writable and initialised for as long as `self` is borrowed.
        unsafe {
            std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(self.start), self.size)
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: `self` owns exactly these pages, and no borrow of them outlives it.
        unsafe { libc::munmap(std::ptr::with_exposed_provenance_mut(self.start), self.size) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_mappings_are_aligned_to_huge_pages() {
        // The other tests of this process map at the span's start.
        let mut space = FixedAddresses { next: SPAN.len() / 2, exclusive: SPAN.len() / 2 };
        for size in [2 << 20, 5 << 20] {
            let [small, large] = [1, size].map(|size| space.map(size, HostAccess::ReadWrite).unwrap());
            assert_eq!(large.start() % (2 << 20), 0);
            assert!(space.has_given(small.start()) && space.has_given(large.start() + size));
        }
    }
}
