//! Handlers for `exit` and `fork`, and ending a process whose other threads may hold any lock.

use std::ffi::{c_int, c_void};
use std::ptr;

use crate::loader;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
    fn ftrylockfile(file: *mut libc::FILE) -> c_int;
    fn funlockfile(file: *mut libc::FILE);
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    fn __cxa_atexit(
        handler: extern "C" fn(*mut c_void),
        argument: *mut c_void,
        library: *mut c_void,
    ) -> c_int;
}

/// Has `exit` run `handler`, before those that were registered earlier.
pub fn at_exit(handler: extern "C" fn()) {
    // SAFETY: glibc runs and drops a library's handlers when it unloads the library.
    unsafe { libc::atexit(handler) };
}

/// As [`at_exit`], but the handler belongs to the process and not to this library. If a library's destructor registers
/// it, it runs after all other destructors. Returns whether it was registered.
///
/// # Safety
/// This library must stay loaded.
pub unsafe fn at_process_exit(handler: extern "C" fn(*mut c_void)) -> bool {
    // SAFETY: the handler stays mapped, by the caller's promise.
    unsafe { __cxa_atexit(handler, ptr::null_mut(), ptr::null_mut()) == 0 }
}

/// Turns an exit status of 0 into 1. It may be called from a library's destructor, and the other handlers still run.
pub fn fail_at_exit() {
    extern "C" fn fail(status: c_int, _: *mut c_void) {
        if status == 0 {
            // SAFETY: glibc lets a handler call `exit`, and goes on with the remaining ones.
            unsafe { libc::exit(1) }
        }
    }
    // SAFETY: the handler lies in a library that is never unloaded.
    unsafe { on_exit(fail, ptr::null_mut()) };
}

/// Has `fork` run `before`, and then `in_parent` and `in_child`.
pub fn around_fork(before: extern "C" fn(), in_parent: extern "C" fn(), in_child: extern "C" fn()) {
    // SAFETY: glibc drops a library's handlers when it unloads the library.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}

/// Has the child of a `fork` run `handler`.
pub fn in_forked_child(handler: extern "C" fn()) {
    // SAFETY: glibc drops a library's handlers when it unloads the library.
    unsafe { libc::pthread_atfork(None, None, Some(handler)) };
}

/// The `_exit` that the program would call, so that every preloaded library learns of the end.
#[derive(Debug)]
pub struct Exit(extern "C" fn(c_int) -> !);

impl Exit {
    /// Takes the dynamic loader's lock, so call it before any thread is stuck.
    pub fn find() -> Self {
        let address = loader::global_symbol(c"_exit");
        // SAFETY: the C library has the function, with this type.
        Self(unsafe { std::mem::transmute::<*mut c_void, extern "C" fn(c_int) -> !>(address) })
    }

    /// Ends the process.
    pub fn with(&self, status: c_int) -> ! {
        self.0(status)
    }
}

/// Whether Linux chooses this process's addresses at random. `hsalab` asks it not to for a program on the mock.
pub fn addresses_are_random() -> bool {
    const QUERY: libc::c_ulong = 0xffff_ffff;
    // SAFETY: the call takes and returns plain integers.
    let persona = unsafe { libc::personality(QUERY) };
    persona == -1 || persona & libc::ADDR_NO_RANDOMIZE == 0
}

/// Writes out what the program has printed, unless one of its threads holds the stream.
pub fn flush_stdout() {
    // SAFETY: the C library keeps the stream's object for the life of the process.
    unsafe {
        if ftrylockfile(stdout) == 0 {
            libc::fflush(stdout);
            funlockfile(stdout);
        }
    }
}
