//! Copies from behind the application's pointers.
//!
//! The runtime refuses many a call before it looks at a pointer, so a program may pass a wild one and live.
//! The tracer therefore dereferences none: the kernel makes the copy, and fails where a load would fault.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use super::Value;

/// No page is smaller, so a copy within one such block succeeds or fails whole.
const BLOCK: usize = 4096;

/// A type of which every bit pattern is a value.
///
/// # Safety
/// That must be so.
pub(super) unsafe trait AnyBits: Copy {}

/// What `pointer` points to, or `None` if that cannot be read.
pub(super) fn peek<T: AnyBits>(pointer: *const T) -> Option<T> {
    let mut value = MaybeUninit::<T>::uninit();
    // SAFETY: the place has this size. A whole copy fills it, and any bits will do.
    unsafe { copy(pointer.addr(), value.as_mut_ptr().cast(), size_of::<T>()).then(|| value.assume_init()) }
}

/// Fills `bytes` from an address, and says whether that could be read.
pub fn fill(bytes: &mut [u8], from: usize) -> bool {
    // SAFETY: the slice has this length.
    unsafe { copy(from, bytes.as_mut_ptr(), bytes.len()) }
}

/// Some words, or `None` if they cannot be read.
pub(crate) fn words<const N: usize>(pointer: *const [u64; N]) -> Option<[u64; N]> {
    let mut words = [0; N];
    // SAFETY: the array has this size.
    unsafe { copy(pointer.addr(), words.as_mut_ptr().cast(), size_of_val(&words)) }.then_some(words)
}

/// A C string, or `None` if it cannot be read to its end or to the limit.
pub fn text(pointer: *const c_char) -> Option<Value> {
    let mut bytes = Vec::new();
    while bytes.len() <= Value::MAX_TEXT {
        let start = bytes.len();
        let from = pointer.addr().checked_add(start)?;
        let length = (BLOCK - from % BLOCK).min(Value::MAX_TEXT + 1 - start);
        bytes.resize(start + length, 0);
        // SAFETY: the vector has just grown by this length.
        unsafe { copy(from, bytes[start..].as_mut_ptr(), length) }.then_some(())?;
        if let Some(end) = bytes.iter().position(|&byte| byte == 0) {
            bytes.truncate(end);
            return Some(Value::Text(bytes));
        }
    }
    bytes.truncate(Value::MAX_TEXT);
    Some(Value::CutText(bytes))
}

/// # Safety
/// `to` must be writable for `length` bytes.
unsafe fn copy(from: usize, to: *mut u8, length: usize) -> bool {
    if from == 0 {
        return false;
    }
    let local = libc::iovec { iov_base: to.cast(), iov_len: length };
    let remote = libc::iovec { iov_base: std::ptr::without_provenance_mut(from), iov_len: length };
    // SAFETY: the kernel checks the source, and the caller vouches for the destination. The thread's id
    // serves where the process's does not, once the main thread has exited.
    unsafe {
        let errno = *libc::__errno_location();
        let thread = hsalab_os::thread::id() as libc::pid_t;
        let copied = libc::process_vm_readv(thread, &local, 1, &remote, 1, 0);
        *libc::__errno_location() = errno;
        copied == length as isize
    }
}
