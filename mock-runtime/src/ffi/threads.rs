//! The two C library functions through which the runtime learns what threads are for.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering;

use hsalab_mock_model::CallerKind;
use hsalab_os::loader::Next;

use crate::process::calling_thread::{self, CallingThread, Scope};
use crate::runtime::lock::{self, STARTING_TOOL_THREADS};

/// Yields the processor. HIP waits for its handlers by yielding in a loop with no HSA call, so a second
/// yield in a row runs an event.
pub fn sched_yield() -> c_int {
    let closed = calling_thread::gate().close();
    // A yield may come from anywhere, even from an allocator that was called under the lock.
    if lock::is_initialised()
        && let Some(mut runtime) = lock::try_lock()
    {
        runtime.note_yield();
        let is_spinning = calling_thread::caller_kind() == CallerKind::Application
            && CallingThread::current().yielded.replace(true);
        if is_spinning {
            // The only error is a shutdown, after which there is nothing to run.
            let _ = hsalab_os::side_stack::with_room(|| runtime.relieve_yielding());
        }
    }
    drop(closed);
    // SAFETY: the system call takes no arguments.
    unsafe { libc::syscall(libc::SYS_sched_yield) as c_int }
}

/// A thread's body. `pthread_exit` and cancellation unwind through it.
pub type ThreadBody = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

type Create = unsafe extern "C" fn(*mut c_void, *const c_void, ThreadBody, *mut c_void) -> c_int;

/// Starts a thread. One that a tool starts is the tool's, and so are all its calls.
///
/// # Safety
/// As in POSIX.
pub unsafe fn pthread_create(
    thread: *mut c_void,
    attributes: *const c_void,
    body: ThreadBody,
    argument: *mut c_void,
) -> c_int {
    if calling_thread::caller_kind() == CallerKind::Application {
        // SAFETY: the caller keeps the contract.
        return unsafe { next_create()(thread, attributes, body, argument) };
    }
    let start = Box::into_raw(Box::new((body, argument)));
    STARTING_TOOL_THREADS.fetch_add(1, Ordering::SeqCst);
    // SAFETY: the caller keeps the contract, and the new thread takes the box.
    let error = unsafe { next_create()(thread, attributes, run_tool_thread, start.cast()) };
    if error != 0 {
        // SAFETY: there is no thread to take it.
        drop(unsafe { Box::from_raw(start) });
        STARTING_TOOL_THREADS.fetch_sub(1, Ordering::SeqCst);
    }
    error
}

unsafe extern "C-unwind" fn run_tool_thread(start: *mut c_void) -> *mut c_void {
    // SAFETY: this is the box that `pthread_create` made.
    let (body, argument) = *unsafe { Box::from_raw(start.cast::<(ThreadBody, *mut c_void)>()) };
    // The scope is never left, so that the thread's destructors are the tool's too.
    CallingThread::current().scope.update(|scope| Scope { kind: CallerKind::Tool, ..scope });
    lock::shared().tool_threads.insert(calling_thread::id());
    STARTING_TOOL_THREADS.fetch_sub(1, Ordering::SeqCst);
    // SAFETY: the thread's creator vouched for its body.
    let result = unsafe { body(argument) };
    lock::shared().tool_threads.remove(&calling_thread::id());
    result
}

fn next_create() -> Create {
    static NEXT: Next = Next::new(c"pthread_create");
    // SAFETY: this is the function's signature.
    unsafe { std::mem::transmute::<*mut c_void, Create>(NEXT.address()) }
}
