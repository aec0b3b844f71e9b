//! Getting along with a sanitizer that the program was built with.
//!
//! ThreadSanitizer sees this library's calls of `memcpy` and `write`, but not its locks, and would report each as a race.
//! So those calls go straight to the C library. A suppression would not do: it would also hide the program's own locks
//! and races wherever an interposed function is on the stack.
//!
//! LeakSanitizer looks for pointers only in memory that it knows, so it is told of the private heap.

use std::ffi::{CStr, c_void};
use std::mem::transmute;
use std::ptr::NonNull;
use std::sync::OnceLock;

use crate::loader::{self, Library, optional_symbol};
use crate::pages::Area;

/// The functions whose memory or descriptors ThreadSanitizer would watch. It must go on seeing threads and mappings.
const HIDDEN_CALLS: [&CStr; 21] = [
    c"bcmp",
    c"memcmp",
    c"memcpy",
    c"memmove",
    c"memset",
    c"strlen",
    c"strnlen",
    c"close",
    c"fstat64",
    c"getcwd",
    c"getrandom",
    c"open64",
    c"poll",
    c"pread64",
    c"pwrite64",
    c"read",
    c"readlink",
    c"realpath",
    c"stat64",
    c"write",
    c"writev",
];

type Annotation = unsafe extern "C" fn(*const c_void);

static THREAD_SANITIZER: OnceLock<ThreadSanitizer> = OnceLock::new();

/// The program's ThreadSanitizer.
#[derive(Debug)]
pub struct ThreadSanitizer {
    acquire: Annotation,
    release: Annotation,
}

impl ThreadSanitizer {
    /// `None` if the program has none, or [`adapt`] has not run.
    #[inline]
    pub fn get() -> Option<&'static Self> {
        THREAD_SANITIZER.get()
    }

    /// Says that all that the calling thread has done happens before any later [`acquire`](Self::acquire).
    pub fn release(&self) {
        // SAFETY: the address only names what is synchronised on.
        unsafe { (self.release)((&raw const *self).cast()) };
    }

    /// Says that every earlier [`release`](Self::release) happens before what the calling thread does next.
    pub fn acquire(&self) {
        // SAFETY: as above.
        unsafe { (self.acquire)((&raw const *self).cast()) };
    }
}

/// The constructor of a library with a [private heap](crate::private_heap).
pub extern "C" fn adapt() {
    if let Some((acquire, release)) =
        optional_symbol(c"__tsan_acquire").zip(optional_symbol(c"__tsan_release"))
    {
        // SAFETY: both functions have this type.
        let annotation = |address| unsafe { transmute::<NonNull<c_void>, Annotation>(address) };
        THREAD_SANITIZER
            .get_or_init(|| ThreadSanitizer { acquire: annotation(acquire), release: annotation(release) });
        hide_calls();
    }
    if let Some(register) = optional_symbol(c"__lsan_register_root_region") {
        for area in [Area::Heap, Area::LargeBlocks].into_iter().filter_map(Area::addresses) {
            // SAFETY: the function has this type, and reads only the part of a region that is mapped.
            unsafe {
                transmute::<NonNull<c_void>, unsafe extern "C" fn(usize, usize)>(register)(
                    area.start,
                    area.len(),
                )
            };
        }
    }
}

fn hide_calls() {
    let Some(c_library) = Library::loaded(c"libc.so.6") else { return };
    let functions = HIDDEN_CALLS.into_iter().filter_map(|name| Some((name, c_library.symbol(name)?)));
    // SAFETY: each is the function of its name, and no other thread is in this library before its constructor ends.
    unsafe { loader::rebind_own_imports(&Vec::from_iter(functions)) };
    loader::forget_error();
}
