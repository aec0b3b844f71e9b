//! The interposers that [`export_markers!`](crate::export_markers) exports, and those that its `dlsym` hands out.
//!
//! Each calls the real function first, and returns what that did.

use std::cell::Cell;
use std::ffi::{c_char, c_int, c_void};
use std::mem::transmute;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

use hsalab_os::errno;

use super::events;
pub use super::loader::LINKED;
use super::loader::{self, Dlsym, Function, ROWS, Row};
use super::open_ranges::{OpenRanges, RangeKey};
use crate::core::failure::{contain, report};
use crate::{Marker, OperationSet};

/// All that an interposer needs of a [`Tool`](crate::Tool), which it may be called long before.
pub trait EarlyMarkers {
    /// See [`Tool::early_markers`](crate::Tool::early_markers).
    fn early_markers() -> OperationSet;
}

thread_local! {
    /// Whether the thread is in a real function. One library may be a shim over another.
    static IS_FORWARDING: Cell<bool> = const { Cell::new(false) };
}

/// `roctxMarkA`.
///
/// # Safety
/// `text` must be null or a C string.
pub unsafe extern "C" fn mark<T: EarlyMarkers, const ROW: usize>(text: *const c_char) {
    // SAFETY: the function has this type, and the rest is the caller's promise.
    unsafe {
        let real = |function| transmute::<*mut c_void, unsafe extern "C" fn(*const c_char)>(function)(text);
        forward(ROW, Function::Mark, real);
        observe::<T, _>(|ranges| events::mark(ranges, bytes(text)));
    }
}

/// `roctxRangePushA`.
///
/// # Safety
/// `text` must be null or a C string.
pub unsafe extern "C" fn push<T: EarlyMarkers, const ROW: usize>(text: *const c_char) -> c_int {
    type Push = unsafe extern "C" fn(*const c_char) -> c_int;
    // SAFETY: the function has this type, and the rest is the caller's promise.
    unsafe {
        let level = forward(ROW, Function::Push, |function| transmute::<*mut c_void, Push>(function)(text));
        level.or(observe::<T, _>(|ranges| events::push(ranges, bytes(text)))).unwrap_or(-1)
    }
}

/// `roctxRangePop`.
pub extern "C" fn pop<T: EarlyMarkers, const ROW: usize>() -> c_int {
    // SAFETY: the function has this type.
    let real = |function| unsafe { transmute::<*mut c_void, extern "C" fn() -> c_int>(function)() };
    forward(ROW, Function::Pop, real).or(observe::<T, _>(events::pop)).unwrap_or(-1)
}

/// `roctxRangeStartA`.
///
/// # Safety
/// `text` must be null or a C string.
pub unsafe extern "C" fn start<T: EarlyMarkers, const ROW: usize>(text: *const c_char) -> u64 {
    type Start = unsafe extern "C" fn(*const c_char) -> u64;
    static NEXT_WITHOUT_LIBRARY: AtomicU64 = AtomicU64::new(1);
    // SAFETY: the function has this type, and the rest is the caller's promise.
    unsafe {
        let id = forward(ROW, Function::Start, |function| transmute::<*mut c_void, Start>(function)(text));
        let id = id.unwrap_or_else(|| NEXT_WITHOUT_LIBRARY.fetch_add(1, Ordering::Relaxed));
        observe::<T, _>(|ranges| events::start(ranges, started(ROW, id), bytes(text)));
        id
    }
}

/// `roctxRangeStop`.
pub extern "C" fn stop<T: EarlyMarkers, const ROW: usize>(id: u64) {
    // SAFETY: the function has this type.
    let real = |function| unsafe { transmute::<*mut c_void, extern "C" fn(u64)>(function)(id) };
    forward(ROW, Function::Stop, real);
    observe::<T, _>(|ranges| events::stop(ranges, started(ROW, id)));
}

/// The function that is to answer a call of `dlsym`.
///
/// # Safety
/// `name` must be a C string.
pub unsafe fn choose_dlsym<T: EarlyMarkers>(handle: *mut c_void, name: *const c_char) -> Dlsym {
    // A search of the global scope finds the exported interposers anyway.
    let asks_a_library = handle != libc::RTLD_DEFAULT && handle != libc::RTLD_NEXT;
    // SAFETY: the caller's promise.
    if asks_a_library && unsafe { Function::named(name) }.is_some() {
        look_up::<T>
    } else {
        loader::next_dlsym()
    }
}

/// `dlsym`, giving an interposer in place of the function that it finds.
unsafe extern "C" fn look_up<T: EarlyMarkers>(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: these are the arguments of `dlsym`.
    let (address, function) = unsafe { (loader::next_dlsym()(handle, name), Function::named(name)) };
    let Some((function, library)) = function.zip(loader::foreign_library(address)) else { return address };
    let interposers: [_; ROWS] = [
        interposer::<T, LINKED>,
        interposer::<T, 1>,
        interposer::<T, 2>,
        interposer::<T, 3>,
        interposer::<T, 4>,
    ];
    let Some(row) = Row::claim(&library, function, address) else {
        static SAID: Once = Once::new();
        SAID.call_once(|| {
            report(format!("only the first {} ROCTx libraries that are opened are traced", ROWS - 1))
        });
        return address;
    };
    interposers[row](function)
}

fn interposer<T: EarlyMarkers, const ROW: usize>(function: Function) -> *mut c_void {
    match function {
        Function::Mark => mark::<T, ROW> as *mut c_void,
        Function::Push => push::<T, ROW> as *mut c_void,
        Function::Pop => pop::<T, ROW> as *mut c_void,
        Function::Start => start::<T, ROW> as *mut c_void,
        Function::Stop => stop::<T, ROW> as *mut c_void,
    }
}

/// Gives `call` the real function's address, if there is one.
fn forward<R>(row: usize, function: Function, call: impl FnOnce(*mut c_void) -> R) -> Option<R> {
    let address = Some(Row::get(row).function(function)).filter(|address| !address.is_null())?;
    let before = IS_FORWARDING.replace(true);
    let result = call(address);
    IS_FORWARDING.set(before);
    Some(result)
}

fn observe<T: EarlyMarkers, R>(event: impl FnOnce(&'static OpenRanges) -> R) -> Option<R> {
    let mut result = None;
    if !IS_FORWARDING.get() {
        errno::preserve(|| {
            result =
                contain("a marker was lost to a panic", || event(OpenRanges::open(T::early_markers).used()))
        });
    }
    result
}

fn started(row: usize, id: u64) -> RangeKey {
    RangeKey::Started { library: Row::get(row).library(), id }
}

/// The text, with one byte more than is kept if it has that.
///
/// # Safety
/// `text` must be null, or a C string that outlives the result.
unsafe fn bytes<'a>(text: *const c_char) -> &'a [u8] {
    if text.is_null() {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(text.cast(), libc::strnlen(text, Marker::MAX_TEXT + 1)) }
}
