//! Noticing that the program unmaps shared virtual memory, of which it tells the runtime nothing.
//!
//! Its attributes must go with it, or the next mapping at those addresses would inherit them and be open to kernels.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hsalab_mock_model::platform::GRANULE;

use super::{lock, steps};
use crate::host::c_library;
use crate::process::calling_thread::CallingThread;

/// All pages that have ever had attributes lie between these. A process that has none pays one comparison.
static LOWEST: AtomicUsize = AtomicUsize::new(usize::MAX);
static HIGHEST: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn watch(pages: &Range<usize>) {
    LOWEST.fetch_min(pages.start, Relaxed);
    HIGHEST.fetch_max(pages.end, Relaxed);
}

/// Stands in for the C library's. It takes no step, so it changes no schedule.
///
/// # Safety
/// As in POSIX.
pub unsafe fn munmap(start: *mut c_void, size: usize) -> c_int {
    let address = start.addr();
    let is_watched = address < HIGHEST.load(Relaxed) && address.saturating_add(size) > LOWEST.load(Relaxed);
    // Behind a closed gate the runtime is unmapping its own pages, and may hold the lock.
    if is_watched && address.is_multiple_of(GRANULE) && !CallingThread::current().gate.is_closed() {
        // This comes first, so that a kernel on another thread cannot touch the pages once they are gone.
        steps::guarded(|| {
            lock::lock_unless_held().map(|mut it| it.platform.memory.svm.forget(address, size))
        });
    }
    // SAFETY: the caller keeps the contract.
    unsafe { c_library::munmap(start, size) }
}
