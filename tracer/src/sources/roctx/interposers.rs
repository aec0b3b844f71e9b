//! The interposers that [`export_markers!`](crate::export_markers) exports, and those that its `dlsym` hands out.
//!
//! Each calls the real function first, and returns what that did.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

use hsalab_os::errno;

use super::events;
pub use super::loader::LINKED;
use super::loader::{self, Dlsym, Function, ROWS, Row};
use super::open_ranges::{OpenRanges, RangeKey, Warning};
use crate::abi::sys::hsa_agent_t;
use crate::core::failure::{contain, report};
use crate::core::thread::{self, ThreadState};
use crate::sources::hip;
use crate::types::arguments::peek;
use crate::{Marker, Named, OperationSet, Request, Threads};

/// All that an interposer needs of a [`Tool`](crate::Tool), which it may be called long before.
pub trait EarlyMarkers {
    /// See [`Tool::early_markers`](crate::Tool::early_markers).
    fn early_markers() -> OperationSet;

    /// Runs around each of the program's ROCTx calls, with the bits of its arguments. `call` makes it, and gives the bits
    /// of its result. It must be run once.
    #[inline(always)]
    fn around_call(_function: &'static CStr, _arguments: [u64; 2], call: &mut dyn FnMut() -> u64) -> u64 {
        call()
    }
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
    around::<T>(Function::Mark, [text as u64, 0], || unsafe {
        let real = |function| transmute::<*mut c_void, unsafe extern "C" fn(*const c_char)>(function)(text);
        forward(ROW, Function::Mark, real);
        observe::<T, _>(|ranges| events::mark(ranges, bytes(text)));
        0
    });
}

/// `roctxRangePushA`.
///
/// # Safety
/// `text` must be null or a C string.
pub unsafe extern "C" fn push<T: EarlyMarkers, const ROW: usize>(text: *const c_char) -> c_int {
    type Push = unsafe extern "C" fn(*const c_char) -> c_int;
    // SAFETY: the function has this type, and the rest is the caller's promise.
    around::<T>(Function::Push, [text as u64, 0], || unsafe {
        let level = forward(ROW, Function::Push, |function| transmute::<*mut c_void, Push>(function)(text));
        level.or(observe::<T, _>(|ranges| events::push(ranges, bytes(text)))).unwrap_or(-1) as u64
    }) as c_int
}

/// `roctxRangePop`.
pub extern "C" fn pop<T: EarlyMarkers, const ROW: usize>() -> c_int {
    // SAFETY: the function has this type.
    let real = |function| unsafe { transmute::<*mut c_void, extern "C" fn() -> c_int>(function)() };
    let call = || forward(ROW, Function::Pop, real).or(observe::<T, _>(events::pop)).unwrap_or(-1) as u64;
    around::<T>(Function::Pop, [0; 2], call) as c_int
}

/// `roctxRangeStartA`.
///
/// # Safety
/// `text` must be null or a C string.
pub unsafe extern "C" fn start<T: EarlyMarkers, const ROW: usize>(text: *const c_char) -> u64 {
    type Start = unsafe extern "C" fn(*const c_char) -> u64;
    static NEXT_WITHOUT_LIBRARY: AtomicU64 = AtomicU64::new(1);
    // SAFETY: the function has this type, and the rest is the caller's promise.
    around::<T>(Function::Start, [text as u64, 0], || unsafe {
        let id = forward(ROW, Function::Start, |function| transmute::<*mut c_void, Start>(function)(text));
        let id = id.unwrap_or_else(|| NEXT_WITHOUT_LIBRARY.fetch_add(1, Ordering::Relaxed));
        observe::<T, _>(|ranges| events::start(ranges, started(ROW, id), bytes(text)));
        id
    })
}

/// `roctxRangeStop`.
pub extern "C" fn stop<T: EarlyMarkers, const ROW: usize>(id: u64) {
    // SAFETY: the function has this type.
    let real = |function| unsafe { transmute::<*mut c_void, extern "C" fn(u64)>(function)(id) };
    around::<T>(Function::Stop, [id, 0], || {
        forward(ROW, Function::Stop, real);
        observe::<T, _>(|ranges| events::stop(ranges, started(ROW, id)));
        0
    });
}

/// `roctxProfilerPause`.
pub extern "C" fn pause<T: EarlyMarkers, const ROW: usize>(thread: u64) -> c_int {
    steer::<T>(ROW, Function::Pause, Request::Pause, thread)
}

/// `roctxProfilerResume`.
pub extern "C" fn resume<T: EarlyMarkers, const ROW: usize>(thread: u64) -> c_int {
    steer::<T>(ROW, Function::Resume, Request::Resume, thread)
}

#[inline(never)]
fn steer<T: EarlyMarkers>(
    row: usize,
    function: Function,
    request: fn(Threads) -> Request,
    thread: u64,
) -> c_int {
    // SAFETY: both functions have this type.
    let real = |function| unsafe { transmute::<*mut c_void, extern "C" fn(u64) -> c_int>(function)(thread) };
    around::<T>(function, [thread, 0], || {
        let status = forward(row, function, real);
        observe::<T, _>(|ranges| events::steer(ranges, request, thread));
        status.unwrap_or(0) as u64
    }) as c_int
}

/// `roctxGetThreadId`. The real function gives the kernel's id, which records have too.
///
/// # Safety
/// `id` must be null or writable.
pub unsafe extern "C" fn thread_id<T: EarlyMarkers, const ROW: usize>(id: *mut u64) -> c_int {
    type Get = unsafe extern "C" fn(*mut u64) -> c_int;
    // SAFETY: the function has this type, and the rest is the caller's promise.
    around::<T>(Function::ThreadId, [id as u64, 0], || unsafe {
        let status = forward(ROW, Function::ThreadId, |function| transmute::<*mut c_void, Get>(function)(id));
        status
            .or_else(|| id.as_mut().map(|id| *id = hsalab_os::thread::id().into()).map(|()| 0))
            .unwrap_or(-1) as u64
    }) as c_int
}

/// `roctxNameOsThread`.
///
/// # Safety
/// `text` must be null or a C string.
pub unsafe extern "C" fn name_thread<T: EarlyMarkers, const ROW: usize>(text: *const c_char) -> c_int {
    type Name = unsafe extern "C" fn(*const c_char) -> c_int;
    // SAFETY: the function has this type, and the rest is the caller's promise.
    around::<T>(Function::NameThread, [text as u64, 0], || unsafe {
        let status =
            forward(ROW, Function::NameThread, |function| transmute::<*mut c_void, Name>(function)(text));
        name::<T>(text, &|| Some(Named::Thread(thread::with(ThreadState::thread))));
        status.unwrap_or(0) as u64
    }) as c_int
}

/// `roctxNameHsaAgent`.
///
/// # Safety
/// `text` must be null or a C string.
pub unsafe extern "C" fn name_agent<T: EarlyMarkers, const ROW: usize>(
    text: *const c_char,
    agent: *const c_void,
) -> c_int {
    // SAFETY: the caller's promise. The real function never reads the agent, so a program may pass a wild pointer.
    around::<T>(Function::NameAgent, [text as u64, agent as u64], || unsafe {
        let status = forward_name(ROW, Function::NameAgent, text, agent);
        name::<T>(text, &|| peek::words(agent.cast()).map(|[handle]| Named::Agent(hsa_agent_t { handle })));
        status as u64
    }) as c_int
}

/// `roctxNameHipDevice`.
///
/// # Safety
/// `text` must be null or a C string.
pub unsafe extern "C" fn name_device<T: EarlyMarkers, const ROW: usize>(
    text: *const c_char,
    device: c_int,
) -> c_int {
    // SAFETY: the caller's promise.
    around::<T>(Function::NameDevice, [text as u64, device as u64], || unsafe {
        let status = forward_name(ROW, Function::NameDevice, text, device);
        name::<T>(text, &|| Some(Named::HipDevice(device)));
        status as u64
    }) as c_int
}

/// `roctxNameHipStream`.
///
/// # Safety
/// `text` must be null or a C string.
pub unsafe extern "C" fn name_stream<T: EarlyMarkers, const ROW: usize>(
    text: *const c_char,
    stream: *const c_void,
) -> c_int {
    // SAFETY: the caller's promise.
    around::<T>(Function::NameStream, [text as u64, stream as u64], || unsafe {
        let status = forward_name(ROW, Function::NameStream, text, stream);
        name::<T>(text, &|| {
            Some(Named::Stream(thread::as_tool(|| hip::streams::identify(stream.addr() as u64).id)))
        });
        status as u64
    }) as c_int
}

/// # Safety
/// The function must take a C string and an `S`, and `text` must be null or a C string.
unsafe fn forward_name<S>(row: usize, function: Function, text: *const c_char, subject: S) -> c_int {
    // SAFETY: the caller's promise.
    let real = |function| unsafe {
        transmute::<*mut c_void, unsafe extern "C" fn(*const c_char, S) -> c_int>(function)(text, subject)
    };
    forward(row, function, real).unwrap_or(0)
}

/// `named` fails only for an agent that cannot be read.
///
/// # Safety
/// `text` must be null or a C string.
#[inline(never)]
unsafe fn name<T: EarlyMarkers>(text: *const c_char, named: &dyn Fn() -> Option<Named>) {
    observe::<T, _>(|ranges| match named() {
        // SAFETY: the caller's promise.
        Some(named) => events::name(ranges, named, unsafe { bytes(text) }),
        None => ranges.note(Warning::BadAgent),
    });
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
        Function::Pause => pause::<T, ROW> as *mut c_void,
        Function::Resume => resume::<T, ROW> as *mut c_void,
        Function::ThreadId => thread_id::<T, ROW> as *mut c_void,
        Function::NameThread => name_thread::<T, ROW> as *mut c_void,
        Function::NameAgent => name_agent::<T, ROW> as *mut c_void,
        Function::NameDevice => name_device::<T, ROW> as *mut c_void,
        Function::NameStream => name_stream::<T, ROW> as *mut c_void,
    }
}

#[inline(always)]
fn around<T: EarlyMarkers>(function: Function, arguments: [u64; 2], mut call: impl FnMut() -> u64) -> u64 {
    if IS_FORWARDING.get() { call() } else { T::around_call(function.name(), arguments, &mut call) }
}

/// A loaded ROCTx library whose callers do not come through this library's interposers.
pub fn unwatched_library() -> Option<std::path::PathBuf> {
    loader::unwatched_library(Function::Mark)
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
