//! Starting, joining and cancelling threads, and yielding to them.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_mock_config::Machine;
use hsalab_mock_model::CallerKind;
use hsalab_os::{cancellation, loader, side_stack};
use libc::timespec;

use super::timeout::{self, NONE, Timeout};
use super::{is_tools, scheduled, step};
use crate::host::c_library::{self as real, ThreadBody};
use crate::process::calling_thread::{CallingThread, Scope};
use crate::process::state::process_if_used;
use crate::runtime::{self, steps};
use crate::scheduler::{Loop, Role, Slot, Woken};

/// Lets the other threads go first. A second yield in a row is a poll: HIP waits for its handlers in that way.
pub unsafe fn sched_yield() -> c_int {
    let Some(thread) = scheduled() else {
        // SAFETY: the function has no preconditions.
        return unsafe { real::sched_yield() };
    };
    if thread.note_yield() > 1 {
        let round = if thread.has_read_time.take() { Loop::Unclear } else { Loop::Yield };
        steps::with_scheduler(|scheduler| scheduler.poll(round));
    } else if thread.counts_steps() {
        steps::with_scheduler(|scheduler| scheduler.demote());
    }
    // SAFETY: as above.
    if thread.is_free.get() { unsafe { real::sched_yield() } } else { 0 }
}

struct Start {
    body: ThreadBody,
    data: *mut c_void,
    slot: Slot,
    role: Role,
    /// Any thread that blocks may have to run a kernel.
    may_have_small_stack: bool,
}

/// Starts a thread. One that a tool starts is the tool's, and so are all its calls.
pub unsafe fn pthread_create(
    handle: *mut usize,
    attributes: *const c_void,
    body: ThreadBody,
    data: *mut c_void,
) -> c_int {
    let creator = CallingThread::current();
    if creator.is_exempt.get() || !is_scheduling() {
        // SAFETY: the caller keeps the contract.
        return unsafe { real::pthread_create(handle, attributes, body, data) };
    }
    let role = if is_tools(creator) { Role::Tool } else { Role::Application };
    let slot = steps::with_scheduler(|scheduler| scheduler.expect_thread(role));
    let may_have_small_stack = !attributes.is_null() && role == Role::Application;
    let start = Box::into_raw(Box::new(Start { body, data, slot, role, may_have_small_stack }));
    // The baton must not pass to the thread before that exists, as it could at a lock of the program's `malloc`.
    creator.is_creating.set(true);
    // SAFETY: the caller keeps the contract, and the new thread takes the box.
    let error = unsafe { real::pthread_create(handle, attributes, run_thread, start.cast()) };
    creator.is_creating.set(false);
    if error != 0 {
        // SAFETY: there is no thread to take it.
        drop(unsafe { Box::from_raw(start) });
        steps::with_scheduler(|scheduler| scheduler.remove(slot));
        return error;
    }
    // SAFETY: the C library has written the handle.
    steps::with_scheduler(|scheduler| scheduler.note_start(slot, unsafe { *handle }));
    scheduled().filter(|_| role == Role::Application).into_iter().for_each(step);
    0
}

/// Starts the scheduler in a program that is linked with the runtime, since its threads may race for the first call. The
/// mock is also preloaded into shells, compilers and the like, and leaves those alone.
pub(super) fn is_scheduling() -> bool {
    static IS_STARTED: AtomicBool = AtomicBool::new(false);
    if process_if_used().is_some() || IS_STARTED.load(Ordering::Relaxed) {
        return true;
    }
    if !loader::is_needed(c"libhsa-runtime64.so.1") {
        return false;
    }
    if !IS_STARTED.swap(true, Ordering::Relaxed) {
        // `hsa_init` will refuse a bad setting.
        runtime::start_scheduler(&Machine::from_env().unwrap_or_default());
    }
    true
}

unsafe extern "C-unwind" fn run_thread(start: *mut c_void) -> *mut c_void {
    // SAFETY: this is the box that `pthread_create` made.
    let Start { body, data, slot, role, may_have_small_stack } = unsafe { start.cast::<Start>().read() };
    if role == Role::Tool {
        // The scope is never left, so that the thread's destructors are the tool's too.
        CallingThread::current().scope.update(|scope| Scope { kind: CallerKind::Tool, ..scope });
        CallingThread::current().is_tools_own.set(true);
    }
    steps::with_scheduler(|scheduler| scheduler.enter(slot));
    if may_have_small_stack {
        side_stack::learn();
    }
    // SAFETY: as above. The thread's creator vouched for its body.
    unsafe {
        drop(Box::from_raw(start.cast::<Start>()));
        body(data)
    }
}

pub unsafe fn pthread_join(handle: usize, result: *mut c_void) -> c_int {
    // SAFETY: the caller keeps the contract.
    unsafe {
        let Some(thread) = scheduled() else { return real::pthread_join(handle, result) };
        join(thread, handle, result, NONE)
    }
}

pub unsafe fn pthread_timedjoin_np(handle: usize, result: *mut c_void, time: *const timespec) -> c_int {
    // SAFETY: the caller keeps the contract.
    unsafe {
        let Some(thread) = scheduled() else { return real::pthread_timedjoin_np(handle, result, time) };
        join(thread, handle, result, timeout::until(libc::CLOCK_REALTIME, time))
    }
}

pub unsafe fn pthread_clockjoin_np(
    handle: usize,
    result: *mut c_void,
    clock: c_int,
    time: *const timespec,
) -> c_int {
    // SAFETY: the caller keeps the contract.
    unsafe {
        let Some(thread) = scheduled() else {
            return real::pthread_clockjoin_np(handle, result, clock, time);
        };
        join(thread, handle, result, timeout::until(clock, time))
    }
}

unsafe fn join(thread: &CallingThread, handle: usize, result: *mut c_void, timeout: Timeout) -> c_int {
    let timeout = match timeout {
        Ok(timeout) => timeout,
        Err(error) => return error,
    };
    thread.end_loops();
    let deadline = steps::with_scheduler(|scheduler| scheduler.deadline(timeout));
    loop {
        cancellation::point();
        match (steps::with_scheduler(|scheduler| scheduler.join(handle, deadline)), timeout) {
            (Some(Woken::Interrupted | Woken::Cancelled), _) => {}
            (Some(Woken::TimedOut), _) => return libc::ETIMEDOUT,
            // It has ended, or the scheduler has never seen it.
            (None, Some(timeout)) => {
                let time = crate::process::host_clocks::real(libc::CLOCK_REALTIME).saturating_add(timeout);
                // SAFETY: the caller keeps the contract.
                return unsafe { real::pthread_timedjoin_np(handle, result, &timeout::to_timespec(time)) };
            }
            // SAFETY: as above.
            _ => return unsafe { real::pthread_join(handle, result) },
        }
    }
}

pub unsafe fn pthread_cancel(handle: usize) -> c_int {
    // SAFETY: the caller keeps the contract.
    let status = unsafe { real::pthread_cancel(handle) };
    if let Some(thread) = scheduled().filter(|_| status == 0) {
        steps::with_scheduler(|scheduler| scheduler.interrupt(handle));
        step(thread);
    }
    status
}
