//! Tells the sanitizer what the host does: its waits, its accesses to watched pages, and what it has HIP's streams do.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hsalab_formats::ThreadId;
use hsalab_mock_model::platform::GRANULE;
use hsalab_mock_model::{CallerKind, Direction, Sanitizing, SignalId, StreamEvent};
use hsalab_os::errno;
use libc::siginfo_t;

use super::call::Call;
use super::{lock, steps};
use crate::host::{inspector, watched_pages};
use crate::message;
use crate::process::calling_thread::{self, CallingThread};

static IS_ON: AtomicBool = AtomicBool::new(false);

pub(crate) fn start() {
    watched_pages::handle_with(on_fault);
    IS_ON.store(true, Relaxed);
}

/// Notes that a call has read a signal's value, or waited for it.
#[inline(always)]
pub(crate) fn sees(call: &Call, signal: SignalId) {
    #[cold]
    fn note(signal: SignalId) {
        lock::lock().into_iter().for_each(|mut it| {
            it.sanitizing.iter_mut().for_each(|it| it.thread_sees(calling_thread::id(), signal))
        });
    }
    if IS_ON.load(Relaxed) && call.kind() == CallerKind::Application {
        note(signal);
    }
}

/// Whether the thread is in the program's own code, and so holds none of the runtime's locks.
fn is_in_program() -> bool {
    let thread = CallingThread::current();
    !thread.gate.is_closed() && calling_thread::caller_kind() == CallerKind::Application
}

unsafe extern "C-unwind" fn on_fault(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the signal's details and the interrupted thread's context.
    let (address, is_fault, is_write) =
        unsafe { ((*info).si_addr().addr(), (*info).si_code > 0, is_write(context.cast())) };
    let is_in_program = is_in_program();
    errno::preserve(|| {
        let _closed = calling_thread::gate().close();
        match is_fault.then(|| watched_pages::admit(address, is_write)).flatten() {
            Some(direction) if is_in_program => {
                let stack = inspector::stack();
                steps::guarded(|| {
                    lock::lock().map(|mut it| it.host_touches(address..address + 1, direction, || stack))
                })
                .ok();
            }
            Some(_) => {}
            // The fault comes again, and is the program's to handle.
            None if is_fault => watched_pages::step_aside(),
            None => {
                watched_pages::step_aside();
                // SAFETY: the call takes no pointer.
                unsafe { libc::raise(signal) };
            }
        }
    });
}

/// It is false where the kernel does not say.
unsafe fn is_write(context: *const libc::ucontext_t) -> bool {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the caller passes a valid context.
    return unsafe { (*context).uc_mcontext.gregs[libc::REG_ERR as usize] } & 2 != 0;
    #[cfg(not(target_arch = "x86_64"))]
    return context.is_null();
}

/// Runs a call of the program's that reads or sets a signal's action.
pub(crate) fn around_action<T>(signal: c_int, call: impl FnOnce() -> T) -> T {
    if signal != libc::SIGSEGV || !IS_ON.load(Relaxed) {
        return call();
    }
    let _closed = calling_thread::gate().close();
    watched_pages::step_aside();
    let result = call();
    errno::preserve(watched_pages::close);
    result
}

/// The program is about to have the kernel access a buffer. That would fail on a watched page, and raise no signal.
pub(crate) fn before_system_call(start: usize, bytes: usize, direction: Direction) {
    if !watched_pages::is_any() || !is_in_program() {
        return;
    }
    let end = start.saturating_add(bytes).min(usize::MAX - GRANULE);
    steps::guarded(|| {
        for pages in watched_pages::unwatch(start - start % GRANULE..end.next_multiple_of(GRANULE)) {
            let touched = pages.start.max(start)..pages.end.min(end);
            lock::lock()
                .into_iter()
                .for_each(|mut it| it.host_touches(touched.clone(), direction, inspector::stack));
        }
    });
}

fn with_sanitizing<T>(action: impl FnOnce(&mut Sanitizing, ThreadId) -> T) -> Option<T> {
    steps::guarded(|| Some(action(lock::lock().ok()?.sanitizing.as_mut()?, calling_thread::id())))
}

/// Has `dispatch` put a kernel into a stream, which marks the point of an event there. Tells whether it did so on this thread.
fn try_to_mark(event: StreamEvent, dispatch: impl FnOnce()) -> Option<bool> {
    with_sanitizing(|it, thread| it.expect_mark(thread, event)).filter(|&is_wanted| is_wanted)?;
    dispatch();
    with_sanitizing(Sanitizing::end_mark)
}

/// Marks an event of a pool's.
pub(crate) fn mark_stream(event: StreamEvent, dispatch: impl FnOnce()) {
    static HAS_MISSED: AtomicBool = AtomicBool::new(false);
    if try_to_mark(event, dispatch) == Some(false) && !HAS_MISSED.swap(true, Relaxed) {
        message::say(
            "hipFreeAsync is not checked, since HIP submits on another thread; unset AMD_DIRECT_DISPATCH",
        );
    }
}

/// The thread is about to have a stream wait for an event.
pub(crate) fn begin_stream_wait() {
    with_sanitizing(Sanitizing::begin_for_stream);
}

pub(crate) fn end_stream_wait(dispatch: impl FnOnce()) {
    let is_carried = try_to_mark(StreamEvent::Wait, dispatch) == Some(true);
    with_sanitizing(|it, thread| it.end_for_stream(thread, is_carried));
}

pub(crate) fn note_graph_launch(is_beginning: bool) {
    with_sanitizing(|it, thread| it.note_graph_launch(thread, is_beginning));
}
