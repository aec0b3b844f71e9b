//! Ending a process whose other threads may hold any lock.

use std::ffi::{c_int, c_void};

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn ftrylockfile(file: *mut libc::FILE) -> c_int;
    fn funlockfile(file: *mut libc::FILE);
}

/// The `_exit` that the program would call, so that every preloaded library learns of the end.
pub(crate) struct Exit(extern "C" fn(c_int) -> !);

impl Exit {
    /// Takes the dynamic loader's lock, so call it before any thread is stuck.
    pub(crate) fn find() -> Self {
        // SAFETY: the name is a C string, and the C library has the function, with this type.
        unsafe {
            let address = libc::dlsym(libc::RTLD_DEFAULT, c"_exit".as_ptr());
            Self(std::mem::transmute::<*mut c_void, extern "C" fn(c_int) -> !>(address))
        }
    }

    pub(crate) fn with(&self, status: c_int) -> ! {
        self.0(status)
    }
}

/// Writes out what the program has printed, unless one of its threads holds the stream.
pub(crate) fn flush_stdout() {
    // SAFETY: the C library keeps the stream's object for the life of the process.
    unsafe {
        if ftrylockfile(stdout) == 0 {
            libc::fflush(stdout);
            funlockfile(stdout);
        }
    }
}
