//! `pthread_cancel`, which unwinds its target at the next cancellation point.

use std::ffi::c_int;

const DISABLE: c_int = 1;

unsafe extern "C-unwind" {
    fn pthread_setcancelstate(state: c_int, previous: *mut c_int) -> c_int;
    fn pthread_testcancel();
}

/// Runs code that must not be left half done. Any read or write is a cancellation point.
#[inline]
pub fn put_off<T>(body: impl FnOnce() -> T) -> T {
    let mut state = 0;
    // SAFETY: `state` is writable.
    unsafe { pthread_setcancelstate(DISABLE, &mut state) };
    let result = body();
    // SAFETY: as above.
    unsafe { pthread_setcancelstate(state, &mut state) };
    result
}

/// Ends the calling thread if it has been cancelled. No caller may catch the unwinding.
#[inline]
pub fn point() {
    // SAFETY: the function has no preconditions.
    unsafe { pthread_testcancel() }
}
