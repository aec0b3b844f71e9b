//! Pages for this library's own use, mapped where they move nothing of the program's.
//!
//! Linux puts a new mapping just below the last one. So each mapping of ours would shift the program's later ones: its
//! large blocks, its threads' stacks and their `malloc` arenas. Each library therefore claims a zone of addresses far
//! from those, and divides it into [`Area`]s. Where the address space has no room there, as under ThreadSanitizer, the
//! kernel chooses.
//!
//! Nothing here allocates or takes a lock.

use std::ffi::c_int;
use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Above the mock's GPU memory, and below AddressSanitizer's heap and the program itself.
const ZONES: Range<usize> = 0x4000_0000_0000..0x5000_0000_0000;
const ZONE_BYTES: usize = 1 << 40;
const AREAS: usize = 16;
const AREA_BYTES: usize = ZONE_BYTES / AREAS;

/// Values of [`ZONE`] whose zones hold no address that a program can use.
const UNCLAIMED: usize = 1 << 62;
const NO_ROOM: usize = 1 << 61;

/// The start of this library's zone.
static ZONE: AtomicUsize = AtomicUsize::new(UNCLAIMED);
/// How many bytes each area has handed out.
static USED: [AtomicUsize; AREAS] = [const { AtomicUsize::new(0) }; _];

/// A part of the zone. Its addresses rise, whatever happens in the others, and start again after 64 GiB.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// The small blocks of the [heap](crate::heap).
    Heap,
    /// Those that have a mapping each.
    LargeBlocks,
    /// The stacks of [this library's threads](crate::thread).
    Stacks,
    /// The stacks of those that run the program's callbacks, which see their addresses.
    CallbackStacks,
    /// The [side stacks](crate::side_stack) of the program's threads.
    SideStacks,
    /// The mock's signals.
    Signals,
    /// The mock's queues.
    Queues,
    /// Their packets.
    Rings,
    /// The mock's API tables.
    Tables,
    /// The tracer's journal.
    Journal,
}

impl Area {
    /// Maps zeroed pages, which cost nothing until they are touched.
    pub fn map(self, bytes: usize) -> io::Result<NonNull<u8>> {
        let flags = match self {
            // As with `malloc`, a request for more than the machine has must fail.
            Self::Heap | Self::LargeBlocks => 0,
            Self::Stacks | Self::CallbackStacks | Self::SideStacks => libc::MAP_NORESERVE | libc::MAP_STACK,
            _ => libc::MAP_NORESERVE,
        };
        map(self.next_address(bytes).unwrap_or(0), bytes, libc::PROT_READ | libc::PROT_WRITE, flags)
    }

    /// As [`map`](Self::map), with the first page as a guard.
    pub(crate) fn map_stack(self, bytes: usize) -> io::Result<NonNull<u8>> {
        let start = self.map(bytes)?;
        // SAFETY: the pages were mapped just now.
        unsafe {
            if libc::mprotect(start.as_ptr().cast(), size(), libc::PROT_NONE) == 0 {
                return Ok(start);
            }
            let error = io::Error::last_os_error();
            unmap(start, bytes);
            Err(error)
        }
    }

    /// Its addresses, if this library has found room for a zone.
    pub fn addresses(self) -> Option<Range<usize>> {
        let start = zone()? + self as usize * AREA_BYTES;
        Some(start..start + AREA_BYTES)
    }

    fn next_address(self, bytes: usize) -> Option<usize> {
        let bytes = bytes.checked_next_multiple_of(size()).filter(|&bytes| bytes <= AREA_BYTES)?;
        let place = |used| if used + bytes > AREA_BYTES { 0 } else { used };
        let used = USED[self as usize].fetch_update(Relaxed, Relaxed, |used| Some(place(used) + bytes));
        Some(self.addresses()?.start + place(used.ok()?))
    }
}

/// The size of a page.
pub fn size() -> usize {
    // SAFETY: the call has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Whether an address lies in this library's zone.
#[inline]
pub fn is_in_zone(address: usize) -> bool {
    address.wrapping_sub(ZONE.load(Relaxed)) < ZONE_BYTES
}

/// Whether all these pages are mapped.
pub(crate) fn is_mapped(start: NonNull<u8>, bytes: usize) -> bool {
    // SAFETY: the call changes nothing.
    unsafe { libc::syscall(libc::SYS_msync, start.as_ptr(), bytes, libc::MS_ASYNC) == 0 }
}

/// Gives pages back.
///
/// # Safety
/// The caller must have mapped them, and nothing may use them again.
pub unsafe fn unmap(start: NonNull<u8>, bytes: usize) {
    // The mock's own `munmap` may allocate, so the heap must not come by it.
    // SAFETY: the caller's promise.
    unsafe { libc::syscall(libc::SYS_munmap, start.as_ptr(), bytes) };
}

/// Maps at `hint` if that is free, and else where the kernel chooses.
fn map(hint: usize, bytes: usize, protection: c_int, flags: c_int) -> io::Result<NonNull<u8>> {
    let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: without `MAP_FIXED` no other mapping is replaced.
    let start = unsafe { libc::mmap(ptr::without_provenance_mut(hint), bytes, protection, flags, -1, 0) };
    NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED).ok_or_else(io::Error::last_os_error)
}

fn zone() -> Option<usize> {
    if ZONE.load(Relaxed) == UNCLAIMED {
        let claimed = ZONES.step_by(ZONE_BYTES).find(|&zone| claim(zone)).unwrap_or(NO_ROOM);
        // If two threads race, one zone stays empty.
        let _ = ZONE.compare_exchange(UNCLAIMED, claimed, Relaxed, Relaxed);
    }
    Some(ZONE.load(Relaxed)).filter(|&zone| zone != NO_ROOM)
}

/// A zone belongs to the library that has mapped its last page, which lies in no area.
fn claim(zone: usize) -> bool {
    let last_page = zone + ZONE_BYTES - size();
    let Ok(page) = map(last_page, size(), libc::PROT_NONE, 0) else { return false };
    let is_claimed = page.addr().get() == last_page;
    if !is_claimed {
        // SAFETY: it was mapped just now.
        unsafe { unmap(page, size()) };
    }
    is_claimed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_areas_addresses_rise_whatever_the_others_map_and_start_again_at_its_end() {
        let first = Area::Rings.map(1).unwrap().addr().get();
        Area::Tables.map(1 << 20).unwrap();
        assert_eq!(first, Area::Rings.addresses().unwrap().start);
        assert_eq!(Area::Rings.map(1).unwrap().addr().get(), first + size());
        assert_eq!(Area::Rings.next_address(AREA_BYTES - size()), Some(first));
        assert!(is_in_zone(first) && !is_in_zone((&raw const first).addr()) && !is_in_zone(0));
    }

    #[test]
    fn another_library_cannot_claim_the_same_zone() {
        assert!(!claim(zone().unwrap()));
    }
}
