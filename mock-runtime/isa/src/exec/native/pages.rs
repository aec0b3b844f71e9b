//! Memory for translated code. It is never writable and executable at once.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

/// The size of a page on x86-64, the only host that gets here.
const PAGE: usize = 4096;
const CHUNK: usize = 256 << 10;
/// Code starts on a cache line.
const ALIGNMENT: usize = 64;

/// The system does not let this process make code, or has no room for another mapping. Earlier code may no longer run.
pub(super) struct Refused;

/// Its pages come from the heap, so that they move none of the addresses that the program gets from `mmap`.
#[derive(Default)]
pub(super) struct CodePages {
    chunks: Vec<(NonNull<u8>, Layout)>,
    /// How much of the last chunk is taken.
    used: usize,
}

// SAFETY: it owns what it points to.
unsafe impl Send for CodePages {}

impl CodePages {
    pub(super) fn is_full(&self) -> bool {
        self.chunks.len() >= (64 << 20) / CHUNK
    }

    /// Copies bytes to where they can be executed, with the one at `start` aligned, and gives that one's address.
    pub(super) fn add(&mut self, bytes: &[u8], start: usize) -> Result<NonNull<u8>, Refused> {
        let needed = bytes.len() + ALIGNMENT;
        if self.chunks.last().is_none_or(|(_, layout)| self.used + needed > layout.size()) {
            let layout =
                Layout::from_size_align(needed.next_multiple_of(CHUNK), PAGE).map_err(|_| Refused)?;
            // SAFETY: the size is not zero.
            self.chunks.push((NonNull::new(unsafe { alloc::alloc(layout) }).ok_or(Refused)?, layout));
            self.used = 0;
        }
        let chunk = self.chunks[self.chunks.len() - 1].0;
        let first = (self.used + start).next_multiple_of(ALIGNMENT) - start;
        self.used = first + bytes.len();
        // SAFETY: the bytes lie in the chunk, which is whole pages. None of its code runs while `self` is borrowed.
        unsafe {
            let (pages, size) = (chunk.add(first - first % PAGE), first % PAGE + bytes.len());
            protect(pages, size, libc::PROT_WRITE)?;
            chunk.add(first).copy_from_nonoverlapping(NonNull::from(bytes).cast(), bytes.len());
            protect(pages, size, libc::PROT_EXEC)?;
            Ok(chunk.add(first + start))
        }
    }
}

impl Drop for CodePages {
    fn drop(&mut self) {
        for &(chunk, layout) in &self.chunks {
            // SAFETY: `add` allocated it so. The heap gets it back only if it can write to it.
            unsafe {
                if protect(chunk, layout.size(), libc::PROT_WRITE).is_ok() {
                    alloc::dealloc(chunk.as_ptr(), layout);
                }
            }
        }
    }
}

/// Allows reading, and one more use. The thread may be the program's, so it keeps its `errno`.
///
/// # Safety
/// Nobody may need the pages for another use.
unsafe fn protect(pages: NonNull<u8>, size: usize, allowed: libc::c_int) -> Result<(), Refused> {
    // SAFETY: every thread has an `errno`, and the caller vouches for the pages.
    unsafe {
        let errno = *libc::__errno_location();
        let result = libc::mprotect(pages.as_ptr().cast(), size, libc::PROT_READ | allowed);
        *libc::__errno_location() = errno;
        if result == 0 { Ok(()) } else { Err(Refused) }
    }
}
