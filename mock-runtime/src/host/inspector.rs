//! The sanitizer's view of the real process.

use std::ffi::{c_int, c_void};
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::ptr;
use std::sync::OnceLock;

use hsalab_mock_model::platform::GRANULE;
use hsalab_mock_model::{Announcement, HostFrame, Inspector};
use hsalab_os::attach_log::{self, Found};
use hsalab_os::loader;
use hsalab_source_lines::Place;

use super::watched_pages;

/// The most calls that are looked at. HIP's own take about ten.
const DEEPEST: usize = 24;

/// The libraries between a program and the runtime, and those below `main`, by how their names begin.
const NOT_THE_PROGRAMS: [&str; 7] =
    ["libhsa-runtime64", "libhsalab_", "libamdhip64", "libomptarget", "libc.so", "libstdc++", "ld-linux"];

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void)
    -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, is_exact: &mut c_int) -> usize;
}

pub(crate) struct ProcessInspector(());

impl ProcessInspector {
    pub(crate) fn new() -> Self {
        // A huge page would make its untouched parts look touched.
        // SAFETY: the call takes no pointer.
        unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, 1, 0, 0, 0) };
        Self(())
    }
}

/// The calls that the calling thread is in, innermost first, outside this library.
pub(crate) fn stack() -> Vec<usize> {
    extern "C" fn visit(context: *mut c_void, stack: *mut c_void) -> c_int {
        static OWN_CODE: OnceLock<Range<usize>> = OnceLock::new();
        let own =
            OWN_CODE.get_or_init(|| loader::segment_holding(visit as *const () as usize).unwrap_or_default());
        let mut is_exact = 0;
        // SAFETY: the unwinder has passed the context, and the vector below.
        let (address, stack) =
            unsafe { (_Unwind_GetIPInfo(context, &mut is_exact), &mut *stack.cast::<Vec<usize>>()) };
        // A return address may be the first of the next line.
        stack.extend(address.checked_sub(usize::from(is_exact == 0)).filter(|it| !own.contains(it)));
        c_int::from(stack.len() == DEEPEST)
    }
    let mut stack = Vec::with_capacity(DEEPEST);
    // SAFETY: the callback takes this vector.
    unsafe { _Unwind_Backtrace(visit, (&raw mut stack).cast()) };
    stack
}

/// A library can have gigabytes, of which a look-up reads little.
fn look_up(file: &File, offset: u64) -> Option<Place> {
    let size = usize::try_from(file.metadata().ok()?.len()).ok()?;
    // SAFETY: the mapping is new and private, and is read only until it is unmapped.
    unsafe {
        let start =
            libc::mmap(ptr::null_mut(), size, libc::PROT_READ, libc::MAP_PRIVATE, file.as_raw_fd(), 0);
        let place = (start != libc::MAP_FAILED)
            .then(|| Place::find(std::slice::from_raw_parts(start.cast(), size), offset))?;
        super::c_library::munmap(start, size);
        Some(place)
    }
}

impl Inspector for ProcessInspector {
    fn stack(&self) -> Vec<usize> {
        stack()
    }

    fn frame(&self, address: usize) -> Option<HostFrame> {
        let (path, offset) = loader::file_holding(address)?;
        let module = path.file_name()?.to_string_lossy().into_owned();
        let is_programs = !NOT_THE_PROGRAMS.iter().any(|name| module.starts_with(name));
        let place = || File::open(&path).ok().and_then(|file| look_up(&file, offset)).unwrap_or_default();
        is_programs.then(|| HostFrame { place: place(), module, offset })
    }

    fn is_untouched(&self, page: usize) -> bool {
        let mut is_resident = 1;
        // SAFETY: one page takes one byte.
        unsafe { libc::mincore(ptr::without_provenance_mut(page), GRANULE, &mut is_resident) };
        is_resident & 1 == 0
    }

    fn read(&self, address: usize, into: &mut [u8]) {
        if watched_pages::is_closed_among(address..address + into.len()) {
            watched_pages::lift();
        }
        // SAFETY: the model asks only for memory that the runtime manages, under the lock that keeps it.
        unsafe {
            ptr::copy_nonoverlapping(ptr::with_exposed_provenance(address), into.as_mut_ptr(), into.len())
        };
    }

    fn watch(&self, pages: Range<usize>) {
        watched_pages::watch(pages);
    }

    fn unwatch(&self, pages: Range<usize>) {
        watched_pages::unwatch(pages);
    }

    fn announce(&self, Announcement { check, fails, line, message }: Announcement) {
        let line = line.map(|(file, number)| (file.to_owned(), number));
        attach_log::announce_finding(&Found { check: check.into(), fails, line, message: message.into() });
    }
}
