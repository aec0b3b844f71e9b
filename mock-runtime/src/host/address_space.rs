//! Pages from the host, at addresses that are the same in every run.
//!
//! Each block is a mapping of its own, so that the host faults on it once it is freed. But Linux allows a process only
//! 65,530 mappings with holes between them. So while very many blocks are live, further ones are parts of a slab, which
//! stays mapped until its last block is freed. The addresses are the same either way.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hsalab_mock_model::host_memory::{
    AddressRange, AddressSpace, Exported, HostAccess, IpcHandle, Mapping, Placement, SharedId,
};

use super::shared_file::SharedFile;
use super::shared_pages;

/// Far from where Linux puts programs, heaps, libraries and sanitizers' shadows.
const SPAN: Range<usize> = 0x2000_0000_0000..0x4000_0000_0000;
/// A multiple of every host's page size.
const STRIDE: usize = 64 << 10;
/// The driver aligns what is this large to this much. HIP's device `malloc` finds its slabs by that.
const HUGE_PAGE: usize = 2 << 20;
/// How many mappings there may be before blocks share slabs.
const MOST_MAPPINGS: usize = 8192;
/// The span has room for 8,192 of these.
const SLAB: usize = 4 << 30;
/// Makes pages fault without dividing their mapping. Linux has it from 6.13 on.
const MADV_GUARD_INSTALL: c_int = 102;

/// Hands out addresses in rising order, so freed memory is not reused until 32 TiB later.
#[derive(Debug, Default)]
pub(super) struct FixedAddresses {
    /// The offset of the next block.
    next: usize,
    /// Below this offset, nobody else was found to have mapped anything.
    exclusive: usize,
    /// The slab that has room at `next`, if there is one.
    slab: Option<Arc<Pages>>,
    /// Each mapping holds a clone, so this counts them.
    mappings: Arc<()>,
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
        let pages = match self.slab_for(offset, size) {
            Some(slab) => slab,
            None => self.map_pages(offset, size, access)?,
        };
        let block = Block { start: pages.start + (offset - pages.offset), size, access, pages, file: None };
        if access == HostAccess::None && block.is_in_slab() {
            block.guard();
        }
        self.pass(offset, size, block.start);
        Some(Box::new(block))
    }

    fn map_shareable(&mut self, size: usize) -> Option<Box<dyn Mapping>> {
        let range = self.reserve_anywhere(size, STRIDE, HostAccess::None)?;
        let shared = range.part(0, size)?;
        // SAFETY: nothing else has this range, and `shared` keeps it until it has removed the pages.
        let is_done = unsafe { shared_pages::lock().create(&shared.addresses) };
        is_done.then(|| Box::new(shared) as _)
    }

    fn reserve(&mut self, placement: Placement, access: HostAccess) -> Option<Box<dyn AddressRange>> {
        let Placement { size, alignment, address } = placement;
        let wanted = address.filter(|address| address.is_multiple_of(alignment));
        let wanted = wanted.and_then(|address| self.reserve_at(address, size, access));
        Some(Box::new(wanted.or_else(|| self.reserve_anywhere(size, alignment, access))?))
    }

    fn is_mapped(&self, pages: &Range<usize>) -> bool {
        // The host's pages may be larger than the model's.
        let start = pages.start - pages.start % hsalab_os::pages::size();
        // SAFETY: the call changes nothing.
        unsafe { libc::msync(pointer(start), pages.end - start, libc::MS_ASYNC) == 0 }
    }

    fn has_given(&self, address: usize) -> bool {
        (SPAN.start..SPAN.start + self.exclusive).contains(&address)
    }
}

impl FixedAddresses {
    /// Moves on past a block that was asked for at an offset, and came to start at an address.
    fn pass(&mut self, offset: usize, size: usize, start: usize) {
        if start == SPAN.start + offset && self.exclusive == self.next {
            self.exclusive = self.exclusive.max(offset + size);
        }
        self.next = offset + size;
    }

    /// A reservation is never part of a slab, so the slab gives up the addresses that it has not used.
    fn close_slab(&mut self) {
        self.slab.take().into_iter().for_each(|slab| slab.unmap_from(self.next));
    }

    fn reserve_at(&mut self, address: usize, size: usize, access: HostAccess) -> Option<Reserved> {
        self.close_slab();
        let pages = self.map_near(address, 0, size, access).filter(|pages| pages.start == address)?;
        let end = (address + size + 1).next_multiple_of(STRIDE);
        if SPAN.contains(&address) && (SPAN.start + self.next..SPAN.end).contains(&end) {
            self.pass(address - SPAN.start, end - address, address);
        }
        Some(Reserved { start: address, size, access, pages })
    }

    /// The gap behind the range stays unmapped, so that the program can reserve what follows.
    fn reserve_anywhere(&mut self, size: usize, alignment: usize, access: HostAccess) -> Option<Reserved> {
        let alignment = alignment.max(if size >= HUGE_PAGE { HUGE_PAGE } else { STRIDE });
        let with_gap = size.checked_add(1)?.checked_next_multiple_of(STRIDE)?;
        if with_gap > SPAN.len() || alignment > SPAN.len() {
            return None;
        }
        self.close_slab();
        let aligned = self.next.next_multiple_of(alignment);
        let offset = if with_gap > SPAN.len() - aligned { 0 } else { aligned };
        let pages =
            self.map_pages(offset, size, access).filter(|pages| pages.start.is_multiple_of(alignment));
        let pages = pages.or_else(|| self.map_pages(offset, size + alignment, access))?;
        let start = pages.start.next_multiple_of(alignment);
        self.pass(offset, with_gap, start);
        Some(Reserved { start, size, access, pages })
    }

    /// The slab of which a block is to be a part, if any.
    fn slab_for(&mut self, offset: usize, size: usize) -> Option<Arc<Pages>> {
        match self.slab.take() {
            Some(slab) if offset >= self.next && offset + size <= slab.offset + slab.size => {
                self.slab = Some(slab)
            }
            // The rest of its addresses are about to be asked for again.
            Some(slab) => slab.unmap_from(self.next),
            None => {}
        }
        let bytes = SLAB.min(SPAN.len() - offset);
        if self.slab.is_none() && size < bytes && Arc::strong_count(&self.mappings) > MOST_MAPPINGS {
            self.slab = self.map_pages(offset, bytes, HostAccess::ReadWrite);
        }
        self.slab.clone()
    }

    fn map_pages(&self, offset: usize, size: usize, access: HostAccess) -> Option<Arc<Pages>> {
        self.map_near(SPAN.start + offset, offset, size, access)
    }

    fn map_near(&self, address: usize, offset: usize, size: usize, access: HostAccess) -> Option<Arc<Pages>> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: without MAP_FIXED the address is only a hint, so no other mapping is replaced.
        let start = unsafe { libc::mmap(pointer(address), size, protection(access), flags, -1, 0) };
        (start != libc::MAP_FAILED).then(|| {
            let (start, mapped) = (start.expose_provenance(), size.into());
            Arc::new(Pages { start, offset, size, mapped, _counted: self.mappings.clone() })
        })
    }
}

fn protection(access: HostAccess) -> c_int {
    match access {
        HostAccess::ReadWrite => libc::PROT_READ | libc::PROT_WRITE,
        HostAccess::None => libc::PROT_NONE,
    }
}

fn pointer(address: usize) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address)
}

/// One mapping, which is unmapped on drop.
#[derive(Debug)]
struct Pages {
    start: usize,
    /// Where in the span it was asked for.
    offset: usize,
    size: usize,
    /// How much of that size has not been given back.
    mapped: AtomicUsize,
    _counted: Arc<()>,
}

impl Pages {
    /// Gives back the end of a slab. No block may lie past this offset in the span.
    fn unmap_from(&self, offset: usize) {
        let kept = offset - self.offset;
        let unused = self.mapped.swap(kept, Relaxed) - kept;
        if unused > 0 {
            // SAFETY: `self` owns these pages, and no block has any of them.
            unsafe { libc::munmap(pointer(self.start + kept), unused) };
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        self.unmap_from(self.offset);
    }
}

/// All of a mapping, or a part of a slab.
#[derive(Debug)]
struct Block {
    start: usize,
    size: usize,
    access: HostAccess,
    pages: Arc<Pages>,
    /// What its first pages show, if they are shared.
    file: Option<SharedFile>,
}

impl Block {
    fn show(&mut self, file: SharedFile) -> Option<()> {
        // SAFETY: `self` owns these pages, and the file has the contents that they are to have.
        let is_done = file.bytes() <= self.size
            && unsafe { file.map(&(self.start..self.start + file.bytes()), protection(self.access)) };
        is_done.then(|| self.file = Some(file))
    }

    fn is_in_slab(&self) -> bool {
        self.size < self.pages.size
    }

    /// Has the host fault on the block, where the kernel can do that. Only its start is covered, since guards take page
    /// tables.
    fn guard(&self) {
        // SAFETY: `self` owns these pages, and their contents are not needed.
        unsafe { libc::madvise(pointer(self.start), self.size.min(HUGE_PAGE), MADV_GUARD_INSTALL) };
    }
}

impl Mapping for Block {
    fn start(&self) -> usize {
        self.start
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        assert_eq!(self.access, HostAccess::ReadWrite);
        // SAFETY: the pages are mapped, writable and initialised for as long as `self` is borrowed.
        unsafe { std::slice::from_raw_parts_mut(pointer(self.start).cast(), self.size) }
    }

    fn export(&mut self, contents: Exported) -> Option<IpcHandle> {
        if self.file.is_none() && self.access == HostAccess::ReadWrite && contents.size() <= self.size {
            // SAFETY: the pages are mapped and readable.
            self.show(unsafe { SharedFile::copy_of(self.start, contents) }?)?;
        }
        Some(self.file.as_ref()?.export().handle)
    }

    fn import(&mut self, handle: IpcHandle) -> Option<()> {
        self.show(SharedFile::open(handle).ok()?)
    }

    fn shared_id(&self) -> Option<SharedId> {
        self.file.as_ref().map(SharedFile::id)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // The last user of a mapping unmaps it.
        if Arc::strong_count(&self.pages) > 1 {
            if let Some(file) = &self.file {
                let shown = self.start..self.start + file.bytes();
                // SAFETY: as below.
                unsafe { shared_pages::replace(&shown, protection(self.access), libc::MAP_PRIVATE) };
            }
            // SAFETY: `self` owns exactly these pages, and no borrow of them outlives it.
            unsafe { libc::madvise(pointer(self.start), self.size, libc::MADV_DONTNEED) };
            self.guard();
        }
    }
}

/// A reservation, which lies in a mapping of its own.
#[derive(Clone, Debug)]
struct Reserved {
    start: usize,
    size: usize,
    access: HostAccess,
    #[expect(dead_code, reason = "it keeps the addresses mapped")]
    pages: Arc<Pages>,
}

impl Reserved {
    fn part(&self, offset: usize, size: usize) -> Option<Shared> {
        let is_inside = offset.checked_add(size)? <= self.size;
        is_inside.then(|| Shared {
            addresses: self.start + offset..self.start + offset + size,
            range: self.clone(),
            file: None,
        })
    }
}

impl AddressRange for Reserved {
    fn start(&self) -> usize {
        self.start
    }

    fn attach(&self, offset: usize, size: usize, pages: &dyn Mapping) -> Option<Box<dyn Mapping>> {
        let shared = self.part(offset, size)?;
        // SAFETY: the addresses are this reservation's, of which no slice is ever made, and `shared` keeps it until it
        // has removed the pages.
        let is_done = unsafe { shared_pages::lock().alias(pages.start(), &shared.addresses) };
        is_done.then(|| Box::new(shared) as _)
    }
}

/// Shared pages in a part of a reservation.
#[derive(Debug)]
struct Shared {
    addresses: Range<usize>,
    range: Reserved,
    /// What is behind pages that were created here, once other processes can have them.
    file: Option<SharedFile>,
}

impl Shared {
    fn show(&mut self, file: SharedFile) -> Option<()> {
        shared_pages::lock().replace_with(self.start(), &file).then(|| self.file = Some(file))
    }
}

impl Mapping for Shared {
    fn start(&self) -> usize {
        self.addresses.start
    }

    /// Other addresses may show the same bytes, so none are lent.
    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut []
    }

    fn export(&mut self, contents: Exported) -> Option<IpcHandle> {
        if self.file.is_none() {
            let file = shared_pages::lock().copy_to_file(self.start(), contents)?;
            self.show(file)?;
        }
        Some(self.file.as_ref()?.export().handle)
    }

    fn import(&mut self, handle: IpcHandle) -> Option<()> {
        self.show(SharedFile::open(handle).ok()?)
    }

    fn shared_id(&self) -> Option<SharedId> {
        self.file.as_ref().map(SharedFile::id)
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: `self` keeps the reservation, and the program has given up these addresses' contents.
        unsafe { shared_pages::lock().remove(&self.addresses, protection(self.range.access)) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The other tests of this process map at the span's start.
    fn space_at(offset: usize) -> FixedAddresses {
        FixedAddresses { next: offset, exclusive: offset, ..FixedAddresses::default() }
    }

    fn is_mapped(address: usize) -> bool {
        // SAFETY: the call changes nothing.
        unsafe { libc::msync(pointer(address), 1, libc::MS_ASYNC) == 0 }
    }

    #[test]
    fn large_mappings_are_aligned_to_huge_pages() {
        let mut space = space_at(SPAN.len() / 2);
        for size in [2 << 20, 5 << 20] {
            let [small, large] = [1, size].map(|size| space.map(size, HostAccess::ReadWrite).unwrap());
            assert_eq!(large.start() % (2 << 20), 0);
            assert!(space.has_given(small.start()) && space.has_given(large.start() + size));
        }
    }

    #[test]
    fn blocks_in_slabs_have_the_addresses_of_separate_ones_and_go_with_their_slab() {
        let sizes = [1, 3 << 20, 1, 3 << 30, 2 << 30, 1, 5 << 30, 1, 1];
        let map_all = |other_mappings| {
            let mut space = space_at(SPAN.len() / 4);
            let _others = vec![space.mappings.clone(); other_mappings];
            let mut blocks = Vec::from(sizes.map(|size| space.map(size, HostAccess::ReadWrite).unwrap()));
            blocks.iter_mut().zip(sizes).for_each(|(block, size)| block.bytes_mut()[size - 1] += 1);
            let starts = Vec::from_iter(blocks.iter().map(|block| block.start()));
            assert!(starts.iter().all(|&start| space.has_given(start)));
            blocks.remove(0);
            let is_first_kept = is_mapped(starts[0]);
            drop((blocks, space));
            assert!(!starts.iter().any(|&start| is_mapped(start)));
            (starts, is_first_kept)
        };
        let (separate, in_slabs) = (map_all(0), map_all(MOST_MAPPINGS));
        assert_eq!((separate.0, separate.1, in_slabs.1), (in_slabs.0, false, true));
    }
}
