//! Pages that show at several addresses, for virtual memory management.
//!
//! They are an anonymous shared mapping, which `mremap` duplicates. That takes no descriptor, so a program that closes
//! every one loses nothing. They are shared only in name, so they are listed here: the scheduler must not take them for
//! another process's, and a forked child must not write to its parent's. Once they are exported, a [`SharedFile`] is behind
//! them, and neither holds.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut as pointer;
use std::sync::{Mutex, MutexGuard, PoisonError};

use hsalab_mock_model::host_memory::Exported;

use super::shared_file::SharedFile;

pub(super) const READ_WRITE: c_int = libc::PROT_READ | libc::PROT_WRITE;

/// Each shared mapping, by its address.
#[derive(Debug)]
pub(crate) struct SharedPages(BTreeMap<usize, View>);

#[derive(Clone, Copy, Debug)]
struct View {
    size: usize,
    protection: c_int,
    /// Where its pages were created.
    original: usize,
    has_file: bool,
}

/// No other lock is taken while this one is held.
pub(crate) fn lock() -> MutexGuard<'static, SharedPages> {
    static PAGES: Mutex<SharedPages> = Mutex::new(SharedPages(BTreeMap::new()));
    PAGES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SharedPages {
    /// Whether pages that no other process has start at an address.
    pub(super) fn starts_at(&self, address: usize) -> bool {
        self.0.get(&address).is_some_and(|view| !view.has_file)
    }

    /// Puts new, zeroed pages at these addresses. Only their aliases can be read and written.
    ///
    /// # Safety
    /// The caller owns the addresses until it has [removed](Self::remove) the pages, and does not need their contents.
    pub(super) unsafe fn create(&mut self, at: &Range<usize>) -> bool {
        self.0.insert(
            at.start,
            View { size: at.len(), protection: libc::PROT_NONE, original: at.start, has_file: false },
        );
        // SAFETY: the caller owns the addresses.
        unsafe { replace(at, libc::PROT_NONE, libc::MAP_SHARED) }
    }

    /// Shows the pages that were [created](Self::create) at `original` at these addresses too.
    ///
    /// # Safety
    /// As for [`create`](Self::create).
    pub(super) unsafe fn alias(&mut self, original: usize, at: &Range<usize>) -> bool {
        let (start, size) = (pointer::<libc::c_void>(at.start), at.len());
        let Some(&whole) = self.0.get(&original).filter(|whole| whole.size >= size) else { return false };
        self.0.insert(at.start, View { size, protection: READ_WRITE, ..whole });
        // SAFETY: with an old size of 0 the original stays as it is, and the caller owns the new addresses.
        unsafe {
            libc::mremap(pointer(original), 0, size, libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED, start)
                == start
                && libc::mprotect(start, size, READ_WRITE) == 0
        }
    }

    /// Makes a file with the contents of the pages that were [created](Self::create) at `original`.
    pub(super) fn copy_to_file(&self, original: usize, contents: Exported) -> Option<SharedFile> {
        let size = self.0.get(&original).filter(|view| view.size >= contents.size())?.size;
        // SAFETY: the listed addresses are the mock's, and they are readable while they are copied.
        unsafe {
            let is_readable = libc::mprotect(pointer(original), size, libc::PROT_READ) == 0;
            let file = is_readable.then(|| SharedFile::copy_of(original, contents));
            libc::mprotect(pointer(original), size, libc::PROT_NONE);
            file?
        }
    }

    /// Shows a file in place of the pages that were [created](Self::create) at `original`, and of all their aliases.
    pub(super) fn replace_with(&mut self, original: usize, file: &SharedFile) -> bool {
        self.0.iter_mut().filter(|(_, view)| view.original == original).all(|(&start, view)| {
            view.has_file = true;
            // SAFETY: the listed addresses are the mock's, and no reference into them outlasts a call.
            view.size <= file.bytes() && unsafe { file.map(&(start..start + view.size), view.protection) }
        })
    }

    /// Puts private, zeroed pages back at these addresses.
    ///
    /// # Safety
    /// As for [`create`](Self::create).
    pub(super) unsafe fn remove(&mut self, at: &Range<usize>, protection: c_int) {
        // SAFETY: the caller owns the addresses.
        if unsafe { replace(at, protection, libc::MAP_PRIVATE) } {
            self.0.remove(&at.start);
        }
    }

    /// Gives a forked child zeroed pages in place of its parent's.
    pub(crate) fn leave_to_parent(&mut self) {
        for (&start, &View { size, protection, .. }) in self.0.iter().filter(|(_, view)| !view.has_file) {
            // SAFETY: the listed addresses are the mock's, and no reference into them outlasts a call.
            unsafe { replace(&(start..start + size), protection, libc::MAP_SHARED) };
        }
    }
}

/// # Safety
/// The caller owns the addresses, and does not need their contents.
pub(super) unsafe fn replace(at: &Range<usize>, protection: c_int, sharing: c_int) -> bool {
    let flags = sharing | libc::MAP_FIXED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the caller owns what this replaces.
    unsafe { libc::mmap(pointer(at.start), at.len(), protection, flags, -1, 0) != libc::MAP_FAILED }
}
