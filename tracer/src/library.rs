//! Questions for the dynamic loader about libraries that are already loaded.

use std::ffi::{CStr, OsStr, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::{self, NonNull};

/// A loaded library. It is only kept during `OnLoad`, when the runtime and its tools cannot be closed.
pub(crate) struct Library(libc::Dl_info);

impl Library {
    pub(crate) fn holding(address: *const c_void) -> Option<Self> {
        let mut info = MaybeUninit::uninit();
        // SAFETY: `dladdr` takes any address, and fills `info` when it succeeds.
        let info = unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init()) }?;
        (!info.dli_fname.is_null()).then_some(Self(info))
    }

    /// Every loaded library.
    pub(crate) fn all() -> Vec<Self> {
        unsafe extern "C" fn add(info: *mut libc::dl_phdr_info, _: usize, headers: *mut c_void) -> c_int {
            // SAFETY: the loader passes a library's description, and the pointer given below.
            unsafe { (*headers.cast::<Vec<*const c_void>>()).push((*info).dlpi_phdr.cast()) };
            0
        }

        let mut headers = Vec::<*const c_void>::new();
        // SAFETY: the vector outlives the iteration.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut headers).cast()) };
        headers.into_iter().filter_map(Self::holding).collect()
    }

    pub(crate) fn base(&self) -> *mut c_void {
        self.0.dli_fbase
    }

    pub(crate) fn path(&self) -> PathBuf {
        // SAFETY: the name is the loader's own C string.
        OsStr::from_bytes(unsafe { CStr::from_ptr(self.0.dli_fname) }.to_bytes()).into()
    }

    /// The address of an export, or null.
    pub(crate) fn symbol(&self, name: &CStr) -> *mut c_void {
        let Some(handle) = self.open(0) else { return ptr::null_mut() };
        // SAFETY: the handle is open. Closing it also clears the error of a failed look-up.
        unsafe {
            let symbol = libc::dlsym(handle.as_ptr(), name.as_ptr());
            libc::dlclose(handle.as_ptr());
            symbol
        }
    }

    /// Does what `-z nodelete` does, for a library that was linked without it.
    pub(crate) fn keep_loaded(&self) {
        self.open(libc::RTLD_NODELETE);
    }

    /// A handle that keeps the library loaded until it is closed.
    pub(crate) fn open(&self, flags: c_int) -> Option<NonNull<c_void>> {
        // SAFETY: the name is the loader's own, and nothing new is loaded.
        NonNull::new(unsafe { libc::dlopen(self.0.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD | flags) })
    }
}
