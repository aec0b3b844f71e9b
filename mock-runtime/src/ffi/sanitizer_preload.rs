//! A small library that is preloaded only with `--sanitize`, since no other program should find these functions in the mock.
//!
//! HIP's pools hide allocating and freeing from HSA, so it marks both in their stream with a fill of one byte. It marks a
//! wait for an event that is done too, which HIP drops. And a system call fails on a watched page, so it tells the mock
//! of the common ones beforehand.
//!
//! It is linked apart from the mock, and shares none of its state.
//!
//! # Safety
//! Each function has the contract of the one that it stands in for.

#![allow(missing_docs, clippy::missing_safety_doc, reason = "each function is HIP's or the C library's")]

use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use hsalab_os::loader::{self, Library, Next};

use super::sanitizer_hooks::Hooks;

type Stream = *mut c_void;

static HOOKS: OnceLock<Option<&'static Hooks>> = OnceLock::new();

/// Runs as the library is loaded, since a signal handler that calls `write` could not look anything up.
pub extern "C" fn prepare() {
    HOOKS.get_or_init(|| {
        // SAFETY: the mock exports a static of this type under this name, and is never unloaded.
        loader::optional_symbol(c"hsalab_sanitizer_hooks").map(|it| unsafe { it.cast().as_ref() })
    });
    NEXT.iter().for_each(|next| next.prepare());
    loader::forget_error();
}

fn hooks() -> Option<&'static Hooks> {
    *HOOKS.get()?
}

/// HIP may have been loaded for one module alone, as in Python, and is then not the next library.
fn hip(name: &CStr) -> *mut c_void {
    static LIBRARY: OnceLock<Option<std::ffi::CString>> = OnceLock::new();
    let is_hip = |path: &std::ffi::CString| {
        path.to_string_lossy().rsplit('/').next().is_some_and(|it| it.starts_with("libamdhip64"))
    };
    let path = LIBRARY.get_or_init(|| loader::loaded_names().into_iter().find(is_hip));
    let function = path.as_deref().and_then(|path| Library::loaded(path)?.symbol(name));
    function.unwrap_or_else(|| crate::message::stop(format_args!("no loaded library has {name:?}"))).as_ptr()
}

macro_rules! call_hip {
    ($name:tt($($argument:expr => $type:ty),*)) => {
        // SAFETY: HIP's function has this type, and the caller keeps its contract.
        unsafe { transmute::<*mut c_void, unsafe extern "C-unwind" fn($($type),*) -> c_int>(hip($name))($($argument),*) }
    };
}

/// Whether a stream runs its work, and does not capture it for a graph.
fn is_running(stream: Stream) -> bool {
    let mut capture = 0;
    call_hip!(c"hipStreamIsCapturing"(stream => Stream, &mut capture => &mut c_int)) == 0 && capture == 0
}

/// What a graph allocates is left alone.
fn mark(start: *mut c_void, bytes: usize, stream: Stream) {
    extern "C-unwind" fn fill(start: usize, stream: Stream) {
        call_hip!(c"hipMemsetAsync"(start => usize, 0 => c_int, 1 => usize, stream => Stream));
    }
    if let Some(hooks) = hooks().filter(|_| !start.is_null() && is_running(stream)) {
        (hooks.pool_event)(start.addr(), bytes, fill, stream);
    }
}

unsafe fn after_allocation(status: c_int, out: *mut *mut c_void, bytes: usize, stream: Stream) -> c_int {
    if status == 0 && bytes != 0 {
        // SAFETY: HIP has just written there.
        mark(unsafe { *out }, bytes, stream);
    }
    status
}

pub unsafe fn malloc_async(out: *mut *mut c_void, bytes: usize, stream: Stream) -> c_int {
    let status = call_hip!(c"hipMallocAsync"(out => *mut *mut c_void, bytes => usize, stream => Stream));
    // SAFETY: the caller has room for a pointer.
    unsafe { after_allocation(status, out, bytes, stream) }
}

pub unsafe fn malloc_from_pool_async(
    out: *mut *mut c_void,
    bytes: usize,
    pool: *mut c_void,
    stream: Stream,
) -> c_int {
    let status = call_hip!(c"hipMallocFromPoolAsync"(out => *mut *mut c_void, bytes => usize, pool => *mut c_void, stream => Stream));
    // SAFETY: the caller has room for a pointer.
    unsafe { after_allocation(status, out, bytes, stream) }
}

pub unsafe fn free_async(start: *mut c_void, stream: Stream) -> c_int {
    mark(start, 0, stream);
    call_hip!(c"hipFreeAsync"(start => *mut c_void, stream => Stream))
}

pub unsafe fn stream_wait_event(stream: Stream, event: *mut c_void, flags: u32) -> c_int {
    extern "C-unwind" fn write_word(_: usize, stream: Stream) {
        const PORTABLE: u32 = 1;
        static WORD: AtomicUsize = AtomicUsize::new(0);
        let mut word = WORD.load(Relaxed);
        if word == 0 {
            call_hip!(c"hipHostMalloc"(&mut word => &mut usize, 8 => usize, PORTABLE => u32));
            WORD.store(word, Relaxed);
        }
        if word != 0 && is_running(stream) {
            call_hip!(c"hipStreamWriteValue32"(stream => Stream, word => usize, 0 => u32, 0 => u32));
        }
    }
    hooks().iter().for_each(|hooks| (hooks.begin_wait)());
    let status = call_hip!(c"hipStreamWaitEvent"(stream => Stream, event => *mut c_void, flags => u32));
    hooks().iter().for_each(|hooks| (hooks.end_wait)(write_word, stream));
    status
}

/// Whether the program may have put one of its own functions into some graph.
static HAS_HOST_NODES: AtomicBool = AtomicBool::new(false);

/// `hipGraphAddHostNode` or `hipGraphAddNode`, which have arguments of the same sizes.
pub unsafe fn add_node(name: &CStr, [node, graph, after, count, parameters]: [usize; 5]) -> c_int {
    HAS_HOST_NODES.store(true, Relaxed);
    call_hip!(name(node => usize, graph => usize, after => usize, count => usize, parameters => usize))
}

pub unsafe fn launch_host_function(stream: Stream, function: usize, data: usize) -> c_int {
    let status = call_hip!(c"hipLaunchHostFunc"(stream => Stream, function => usize, data => usize));
    HAS_HOST_NODES.fetch_or(status == 0 && !is_running(stream), Relaxed);
    status
}

pub unsafe fn graph_launch(graph: usize, stream: Stream) -> c_int {
    let hooks = hooks().filter(|_| !HAS_HOST_NODES.load(Relaxed));
    hooks.iter().for_each(|hooks| (hooks.graph_launch)(true));
    let status = call_hip!(c"hipGraphLaunch"(graph => usize, stream => Stream));
    hooks.iter().for_each(|hooks| (hooks.graph_launch)(false));
    status
}

/// Calls a macro with each function that passes a buffer to the kernel: its hook, and the buffer's start and size. All their
/// arguments and results travel as words.
#[doc(hidden)]
#[macro_export]
macro_rules! __for_each_buffer_function {
    ($($callback:tt)*) => {
        $($callback)*! {
            read(file, start, bytes) => kernel_writes(start, bytes);
            pread(file, start, bytes, at) => kernel_writes(start, bytes);
            pread64(file, start, bytes, at) => kernel_writes(start, bytes);
            recv(socket, start, bytes, flags) => kernel_writes(start, bytes);
            recvfrom(socket, start, bytes, flags, peer, size) => kernel_writes(start, bytes);
            fread(start, size, count, file) => kernel_writes(start, size.saturating_mul(count));
            __read_chk(file, start, bytes, room) => kernel_writes(start, bytes);
            __fread_chk(start, room, size, count, file) => kernel_writes(start, size.saturating_mul(count));
            write(file, start, bytes) => kernel_reads(start, bytes);
            pwrite(file, start, bytes, at) => kernel_reads(start, bytes);
            pwrite64(file, start, bytes, at) => kernel_reads(start, bytes);
            send(socket, start, bytes, flags) => kernel_reads(start, bytes);
            sendto(socket, start, bytes, flags, peer, size) => kernel_reads(start, bytes);
            fwrite(start, size, count, file) => kernel_reads(start, size.saturating_mul(count));
            @vectored
            readv(file, list, count) => kernel_writes;
            preadv(file, list, count, at) => kernel_writes;
            writev(file, list, count) => kernel_reads;
            pwritev(file, list, count, at) => kernel_reads;
        }
    };
}

macro_rules! buffer_functions {
    (
        $($name:ident($($argument:ident),*) => $hook:ident($start:expr, $bytes:expr);)*
        @vectored $($vectored:ident($file:ident, $list:ident, $count:ident $(, $more:ident)*) => $list_hook:ident;)*
    ) => {
        #[allow(non_upper_case_globals, reason = "each is named for its function")]
        mod next {
            $(pub(super) static $name: super::Next = super::Next::named(concat!(stringify!($name), "\0"));)*
            $(pub(super) static $vectored: super::Next = super::Next::named(concat!(stringify!($vectored), "\0"));)*
        }

        static NEXT: &[&Next] = &[$(&next::$name,)* $(&next::$vectored,)* &SIGMASK, &PROCMASK];

        $(pub unsafe fn $name($($argument: usize),*) -> usize {
            hooks().into_iter().for_each(|hooks| (hooks.$hook)($start, $bytes));
            // SAFETY: the C library's function takes these words, and the caller keeps its contract.
            unsafe { transmute::<*mut c_void, unsafe extern "C-unwind" fn($($argument: usize),*) -> usize>(next::$name.address())($($argument),*) }
        })*

        $(pub unsafe fn $vectored($file: usize, $list: usize, $count: usize $(, $more: usize)*) -> usize {
            type Function = unsafe extern "C-unwind" fn(usize, usize, usize $(, $more: usize)*) -> usize;
            // SAFETY: the caller lists that many buffers, and keeps the rest of the contract.
            unsafe {
                for index in (0..$count as c_int).filter(|_| $list != 0) {
                    let buffer = std::ptr::with_exposed_provenance::<libc::iovec>($list).offset(index as isize).read();
                    hooks().into_iter().for_each(|hooks| (hooks.$list_hook)(buffer.iov_base.addr(), buffer.iov_len));
                }
                transmute::<*mut c_void, Function>(next::$vectored.address())($file, $list, $count $(, $more)*)
            }
        })*
    };
}

__for_each_buffer_function!(buffer_functions);

pub static SIGMASK: Next = Next::new(c"pthread_sigmask");
pub static PROCMASK: Next = Next::new(c"sigprocmask");

/// Linux kills a process whose thread faults while it blocks `SIGSEGV`, so that stays unblocked.
pub unsafe fn mask_signals(next: &Next, how: c_int, new: *const c_void, old: *mut c_void) -> c_int {
    type Function = unsafe extern "C" fn(c_int, Option<&libc::sigset_t>, *mut c_void) -> c_int;
    // SAFETY: the caller gives a set or null, and the C library's function has this type.
    unsafe {
        let mut set = new.cast::<libc::sigset_t>().as_ref().copied();
        set.iter_mut()
            .filter(|_| how != libc::SIG_UNBLOCK)
            .for_each(|set| _ = libc::sigdelset(set, libc::SIGSEGV));
        transmute::<*mut c_void, Function>(next.address())(how, set.as_ref(), old)
    }
}

/// Exports this module's functions from the cdylib that calls it.
#[doc(hidden)]
#[macro_export]
macro_rules! __export_sanitizer_preload {
    () => {
        $crate::__for_each_buffer_function!($crate::__export_sanitizer_preload);
    };
    (
        $($name:ident($($argument:ident),*) => $hook:ident $buffer:tt;)*
        @vectored $($vectored:ident($($word:ident),*) => $list_hook:ident;)*
    ) => {
        use ::std::ffi::{c_int, c_void};
        use $crate::__private::sanitizer_preload as ours;

        $crate::__export_sanitizer_preload! {
            @each
            $($name($($argument: usize),*) -> usize = ours::$name($($argument),*);)*
            $($vectored($($word: usize),*) -> usize = ours::$vectored($($word),*);)*
            hipMallocAsync(out: *mut *mut c_void, bytes: usize, stream: *mut c_void) -> c_int = ours::malloc_async(out, bytes, stream);
            hipMallocFromPoolAsync(out: *mut *mut c_void, bytes: usize, pool: *mut c_void, stream: *mut c_void) -> c_int =
                ours::malloc_from_pool_async(out, bytes, pool, stream);
            hipFreeAsync(start: *mut c_void, stream: *mut c_void) -> c_int = ours::free_async(start, stream);
            hipStreamWaitEvent(stream: *mut c_void, event: *mut c_void, flags: u32) -> c_int = ours::stream_wait_event(stream, event, flags);
            hipGraphLaunch(graph: usize, stream: *mut c_void) -> c_int = ours::graph_launch(graph, stream);
            hipLaunchHostFunc(stream: *mut c_void, function: usize, data: usize) -> c_int = ours::launch_host_function(stream, function, data);
            hipGraphAddHostNode(node: usize, graph: usize, after: usize, count: usize, parameters: usize) -> c_int =
                ours::add_node(c"hipGraphAddHostNode", [node, graph, after, count, parameters]);
            hipGraphAddNode(node: usize, graph: usize, after: usize, count: usize, parameters: usize) -> c_int =
                ours::add_node(c"hipGraphAddNode", [node, graph, after, count, parameters]);
            pthread_sigmask(how: c_int, new: *const c_void, old: *mut c_void) -> c_int = ours::mask_signals(&ours::SIGMASK, how, new, old);
            sigprocmask(how: c_int, new: *const c_void, old: *mut c_void) -> c_int = ours::mask_signals(&ours::PROCMASK, how, new, old);
        }

        #[used]
        #[unsafe(link_section = ".init_array")]
        static PREPARE: extern "C" fn() = ours::prepare;
    };
    (@each $($name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $result {
            // SAFETY: the caller keeps the function's contract.
            unsafe { $body }
        }
    )*};
}
