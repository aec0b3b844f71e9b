//! The mock's side of the library in [`sanitizer_preload`](super::sanitizer_preload), and of `sigaction`.

use std::ffi::{c_int, c_void};

use hsalab_mock_model::{Direction, StreamEvent};
use hsalab_os::signal_gate;

use crate::runtime::sanitize;

/// What the preloaded library calls. The mock exports one as `hsalab_sanitizer_hooks`.
#[repr(C)]
pub struct Hooks {
    /// The kernel is about to read a buffer, or to write to it.
    pub(super) kernel_reads: extern "C" fn(start: usize, bytes: usize),
    pub(super) kernel_writes: extern "C" fn(start: usize, bytes: usize),
    /// A pool has handed out so many bytes, or with 0 is to take some back. The function puts a kernel into the stream.
    pub(super) pool_event: extern "C-unwind" fn(start: usize, bytes: usize, Dispatch, stream: *mut c_void),
    /// They go round `hipStreamWaitEvent`.
    pub(super) begin_wait: extern "C" fn(),
    pub(super) end_wait: extern "C-unwind" fn(Dispatch, stream: *mut c_void),
    /// It goes round `hipGraphLaunch`, unless the graph may call the program.
    pub(super) graph_launch: extern "C" fn(is_beginning: bool),
}

pub(super) type Dispatch = extern "C-unwind" fn(start: usize, stream: *mut c_void);

impl Hooks {
    /// The mock's.
    pub const OURS: Self = {
        extern "C" fn kernel_reads(start: usize, bytes: usize) {
            sanitize::before_system_call(start, bytes, Direction::Read);
        }
        extern "C" fn kernel_writes(start: usize, bytes: usize) {
            sanitize::before_system_call(start, bytes, Direction::Write);
        }
        extern "C-unwind" fn pool_event(start: usize, bytes: usize, dispatch: Dispatch, stream: *mut c_void) {
            let (address, bytes) = (start as u64, bytes as u64);
            let event = if bytes == 0 {
                StreamEvent::Free { address }
            } else {
                StreamEvent::Allocate { address, bytes }
            };
            sanitize::mark_stream(event, || dispatch(start, stream));
        }
        extern "C" fn begin_wait() {
            sanitize::begin_stream_wait();
        }
        extern "C-unwind" fn end_wait(dispatch: Dispatch, stream: *mut c_void) {
            sanitize::end_stream_wait(|| dispatch(0, stream));
        }
        extern "C" fn graph_launch(is_beginning: bool) {
            sanitize::note_graph_launch(is_beginning);
        }
        Self { kernel_reads, kernel_writes, pool_event, begin_wait, end_wait, graph_launch }
    };
}

/// The program's `sigaction`, which never shows it the sanitizer's handler.
///
/// # Safety
/// As for the C library's.
pub unsafe fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    // SAFETY: the contract is the same.
    sanitize::around_action(signal, || unsafe { signal_gate::sigaction(signal, new, old) })
}

/// The program's `signal`, likewise.
///
/// # Safety
/// As for the C library's.
pub unsafe fn signal(signal: c_int, handler: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: the contract is the same.
    sanitize::around_action(signal, || unsafe { signal_gate::signal(signal, handler) })
}
