//! Shared libraries.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicPtr, Ordering};

use crate::message;

/// An open library. Dropping it closes it.
#[derive(PartialEq, Eq)]
pub(crate) struct Library(NonNull<c_void>);

// SAFETY: the dynamic loader's handles belong to no thread.
unsafe impl Send for Library {}

impl Library {
    /// Loads a library, or gives the dynamic loader's reason.
    ///
    /// # Safety
    /// It runs the library's constructors.
    pub(crate) unsafe fn load(name: &CStr) -> Result<Self, String> {
        // SAFETY: the name is a C string, and the caller accepts the constructors.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) };
        NonNull::new(handle).map(Self).ok_or_else(|| {
            // SAFETY: after a failed `dlopen`, `dlerror` gives a C string.
            unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into_owned()
        })
    }

    /// Opens a library that is loaded already.
    pub(crate) fn loaded(name: &CStr) -> Option<Self> {
        // SAFETY: the name is a C string, and with `RTLD_NOLOAD` no code runs.
        NonNull::new(unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }).map(Self)
    }

    pub(crate) fn symbol(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is open and the name is a C string.
        NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }
}

impl Drop for Library {
    fn drop(&mut self) {
        // SAFETY: the handle is open.
        unsafe { libc::dlclose(self.0.as_ptr()) };
    }
}

/// The names of the loaded libraries, in load order.
pub(crate) fn loaded_names() -> Vec<CString> {
    unsafe extern "C" fn note(info: *mut libc::dl_phdr_info, _: usize, names: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid entry with a C string, and `names` is the vector below.
        unsafe { (*names.cast::<Vec<CString>>()).push(CStr::from_ptr((*info).dlpi_name).to_owned()) };
        0
    }
    let mut names: Vec<CString> = Vec::new();
    // SAFETY: `note` has the callback's signature, and `names` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut names).cast()) };
    // The program itself has no name.
    names.retain(|name| !name.is_empty());
    names
}

/// The name of the library that defines a symbol. A look-up also finds those of a library's dependencies.
pub(crate) fn owner(symbol: NonNull<c_void>) -> Option<CString> {
    let mut info = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: on success `dladdr` fills in `info`, with a C string for the name.
    unsafe {
        (libc::dladdr(symbol.as_ptr(), info.as_mut_ptr()) != 0)
            .then(|| CStr::from_ptr(info.assume_init().dli_fname).to_owned())
    }
}

/// The C library function that an interposed one stands in for. It takes no lock, since a signal handler or
/// an allocator may be the caller.
pub(crate) fn next(name: &CStr, cache: &AtomicPtr<c_void>) -> *mut c_void {
    let address = NonNull::new(cache.load(Ordering::Relaxed))
        // SAFETY: the name is a C string.
        .or_else(|| NonNull::new(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) }))
        // There is no next one if the C library comes first in the search order.
        .or_else(|| Library::loaded(c"libc.so.6")?.symbol(name))
        .unwrap_or_else(|| message::stop(format_args!("the C library has no {}", name.to_string_lossy())));
    cache.store(address.as_ptr(), Ordering::Relaxed);
    address.as_ptr()
}
