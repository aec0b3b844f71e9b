//! Signal actions as the kernel has them, past this library's own interposed `sigaction`.

use std::ffi::{c_int, c_void};
use std::time::Duration;
use std::{mem, ptr};

use crate::loader::Next;
use crate::thread;

pub(crate) type Sigaction =
    unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;

static SIGACTION: Next = Next::new(c"sigaction");

/// Looks up the next `sigaction` now. Call it before a signal handler can use this module: a handler must not take the
/// dynamic loader's lock.
pub fn prepare() {
    SIGACTION.address();
}

/// Calls the `sigaction` that follows this library's.
///
/// # Safety
/// As for `sigaction`.
pub unsafe fn next_sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    // SAFETY: the C library has the function, with this type. The rest is the caller's promise.
    unsafe { mem::transmute::<*mut c_void, Sigaction>(SIGACTION.address())(signal, new, old) }
}

/// A signal's action, as [`next_sigaction`] gives it. If that fails, its handler is `SIG_ERR`.
pub fn action(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and it is writable.
    unsafe {
        let mut action = libc::sigaction { sa_sigaction: libc::SIG_ERR, ..mem::zeroed() };
        next_sigaction(signal, ptr::null(), &mut action);
        action
    }
}

/// The handler of a signal's [`action`].
pub fn handler(signal: c_int) -> libc::sighandler_t {
    action(signal).sa_sigaction
}

/// The signals that the calling thread blocks.
pub fn blocked() -> libc::sigset_t {
    // SAFETY: zeros are an empty set, and it is writable.
    unsafe {
        let mut blocked = mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &mut blocked);
        blocked
    }
}

/// Has the kernel send the calling thread a signal with this value after `delay`, which must be under a second. Gives
/// the timer's id. It uses raw system calls, because the C library's `timer_create` may allocate.
pub fn interrupt_after(delay: Duration, signal: c_int, value: *mut c_void) -> Option<c_int> {
    // SAFETY: zeros are valid for both structures, and every pointer that is followed is to a local.
    unsafe {
        let mut event: libc::sigevent = mem::zeroed();
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_signo = signal;
        event.sigev_value.sival_ptr = value;
        event.sigev_notify_thread_id = thread::id() as c_int;
        let mut setting: libc::itimerspec = mem::zeroed();
        setting.it_value.tv_nsec = delay.subsec_nanos().into();
        let mut timer: c_int = 0;
        (libc::syscall(libc::SYS_timer_create, libc::CLOCK_MONOTONIC, &raw mut event, &raw mut timer) == 0
            && libc::syscall(libc::SYS_timer_settime, timer, 0, &raw const setting, ptr::null::<c_void>())
                == 0)
            .then_some(timer)
    }
}
