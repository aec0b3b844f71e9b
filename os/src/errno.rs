//! The calling thread's `errno`, which a program must find unchanged after an interposed call.

use std::ffi::c_int;

/// Runs `code`, and leaves `errno` as it was before.
#[inline]
pub fn preserve<T>(code: impl FnOnce() -> T) -> T {
    let saved = get();
    let result = code();
    set(saved);
    result
}

/// Sets `errno`, and gives the -1 with which a C function fails.
#[inline]
pub fn fail(error: c_int) -> c_int {
    set(error);
    -1
}

/// The last error's number.
#[inline]
pub fn get() -> c_int {
    // SAFETY: the location is this thread's own.
    unsafe { *libc::__errno_location() }
}

#[inline]
pub(crate) fn set(value: c_int) {
    // SAFETY: the location is this thread's own.
    unsafe { *libc::__errno_location() = value };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_call_inside_preserve_leaves_no_trace() {
        set(libc::EAGAIN);
        assert!(preserve(|| std::fs::read("/no/such/file")).is_err());
        assert_eq!(get(), libc::EAGAIN);
    }
}
