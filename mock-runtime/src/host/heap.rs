//! The C library's heap, which the program, its tools and the runtime share.

use std::ffi::c_void;
use std::sync::OnceLock;

type Mallinfo2 = unsafe extern "C" fn() -> libc::mallinfo2;

static MALLINFO2: OnceLock<Option<Mallinfo2>> = OnceLock::new();

/// Prepares for [`bytes_in_use`]. It takes the dynamic loader's lock, so call it without the runtime's.
pub(crate) fn find_gauge() {
    let address = hsalab_os::loader::global_symbol(c"mallinfo2");
    // SAFETY: the function has this type, and null is `None`.
    let function = unsafe { std::mem::transmute::<*mut c_void, Option<Mallinfo2>>(address) };
    MALLINFO2.get_or_init(|| function);
}

/// The bytes that `malloc` has handed out and not got back. glibc tells from 2.33 on.
pub(crate) fn bytes_in_use() -> Option<u64> {
    // SAFETY: the function has no preconditions.
    let info = unsafe { (*MALLINFO2.get()?)?() };
    // Large blocks have mappings of their own, and are counted apart.
    Some((info.uordblks + info.hblkhd) as u64)
}
