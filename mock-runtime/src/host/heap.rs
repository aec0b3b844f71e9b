//! How much heap the process uses: the C library's, which the program and its tools share, and the private ones.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::OnceLock;

type Mallinfo2 = unsafe extern "C" fn() -> libc::mallinfo2;
type Gauge = extern "C" fn() -> usize;

static MALLINFO2: OnceLock<Option<Mallinfo2>> = OnceLock::new();
/// The gauges of the tools that have a private heap. Only copies of the file tracer do.
static TOOLS: [OnceLock<Gauge>; 8] = [const { OnceLock::new() }; _];

/// Prepares for [`bytes_in_use`]. It takes the dynamic loader's lock, so call it without the runtime's.
pub(crate) fn find_gauge() {
    let address = hsalab_os::loader::global_symbol(c"mallinfo2");
    // SAFETY: the function has this type, and null is `None`.
    let function = unsafe { std::mem::transmute::<*mut c_void, Option<Mallinfo2>>(address) };
    MALLINFO2.get_or_init(|| function);
}

/// Counts a tool's private heap from now on, and only once.
///
/// # Safety
/// `gauge` must be the tool's [`hsalab_os::heap::GAUGE`].
pub(crate) unsafe fn add_gauge(gauge: NonNull<c_void>) {
    // SAFETY: the export has this type, and its library is never unloaded.
    let gauge = unsafe { std::mem::transmute::<NonNull<c_void>, Gauge>(gauge) };
    TOOLS.iter().find(|place| std::ptr::fn_addr_eq(*place.get_or_init(|| gauge), gauge));
}

/// The bytes that have been handed out and not given back. glibc tells from 2.33 on.
pub(crate) fn bytes_in_use() -> Option<u64> {
    // SAFETY: the function has no preconditions.
    let info = unsafe { (*MALLINFO2.get()?)?() };
    let of_tools: usize = TOOLS.iter().filter_map(OnceLock::get).map(|gauge| gauge()).sum();
    // Large blocks have mappings of their own, and are counted apart.
    Some((info.uordblks + info.hblkhd + hsalab_os::heap::bytes_in_use() + of_tools) as u64)
}
