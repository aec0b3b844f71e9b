//! Condition variables, barriers and one-time initialisation.

use std::ffi::{c_int, c_void};

use hsalab_os::sanitizers::ThreadSanitizer;
use hsalab_os::{cancellation, long_jump};
use libc::timespec;

use super::locks::{MUTEX, acquire};
use super::timeout::{self, NONE, Timeout};
use super::{scheduled, step, waiters};
use crate::host::c_library as real;
use crate::process::calling_thread::CallingThread;
use crate::process::host_clocks;
use crate::scheduler::{Deadline, Primitive, Woken};

pub unsafe fn pthread_cond_wait(condition: *mut c_void, mutex: *mut c_void) -> c_int {
    // SAFETY: the caller keeps the contract.
    unsafe {
        let Some(thread) = scheduled() else { return real::pthread_cond_wait(condition, mutex) };
        wait(thread, condition, mutex, NONE)
    }
}

pub unsafe fn pthread_cond_timedwait(
    condition: *mut c_void,
    mutex: *mut c_void,
    time: *const timespec,
) -> c_int {
    // SAFETY: the caller keeps the contract.
    unsafe {
        let Some(thread) = scheduled() else { return real::pthread_cond_timedwait(condition, mutex, time) };
        wait(thread, condition, mutex, timeout::until(real::condition_attributes(condition).clock, time))
    }
}

pub unsafe fn pthread_cond_clockwait(
    condition: *mut c_void,
    mutex: *mut c_void,
    clock: c_int,
    time: *const timespec,
) -> c_int {
    // SAFETY: the caller keeps the contract.
    unsafe {
        let Some(thread) = scheduled() else {
            return real::pthread_cond_clockwait(condition, mutex, clock, time);
        };
        wait(thread, condition, mutex, timeout::until(clock, time))
    }
}

unsafe fn wait(
    thread: &CallingThread,
    condition: *mut c_void,
    mutex: *mut c_void,
    timeout: Timeout,
) -> c_int {
    let timeout = match timeout {
        Ok(timeout) => timeout,
        Err(error) => return error,
    };
    cancellation::point();
    // SAFETY: the caller gives a condition variable and a mutex.
    unsafe {
        // Another process's signal leaves no mark that the scheduler could find.
        let attributes = real::condition_attributes(condition);
        if attributes.is_shared {
            let Some(timeout) = timeout else { return real::pthread_cond_wait(condition, mutex) };
            let time = timeout::to_timespec(host_clocks::real(attributes.clock).saturating_add(timeout));
            return real::pthread_cond_timedwait(condition, mutex, &time);
        }
        let waited = waiters::wait(thread, condition, |scheduler| {
            let deadline = scheduler.deadline(timeout);
            match real::pthread_mutex_unlock(mutex) {
                0 => scheduler.notify_one(waiters::blocker(Primitive::Mutex, mutex)),
                error => return Err(error),
            };
            Ok(scheduler.block(waiters::blocker(Primitive::Condition, condition), deadline, None))
        });
        let woken = match waited {
            Ok(woken) => woken,
            Err(error) => return error,
        };
        match (acquire(thread, MUTEX, mutex, || NONE), woken) {
            (0, Woken::TimedOut) => libc::ETIMEDOUT,
            (0, Woken::Cancelled) => {
                cancellation::point();
                0
            }
            (status, _) => status,
        }
    }
}

pub unsafe fn pthread_barrier_wait(barrier: *mut c_void) -> c_int {
    // SAFETY: the caller keeps the contract.
    let Some((thread, count)) = scheduled().zip(unsafe { real::barrier_count(barrier) }) else {
        // SAFETY: as above.
        return unsafe { real::pthread_barrier_wait(barrier) };
    };
    step(thread);
    ThreadSanitizer::get().inspect(|it| it.release());
    let was_last = waiters::wait(thread, barrier, |scheduler| scheduler.pass_barrier(barrier.addr(), count));
    ThreadSanitizer::get().inspect(|it| it.acquire());
    step(thread);
    if was_last { libc::PTHREAD_BARRIER_SERIAL_THREAD } else { 0 }
}

#[inline]
pub unsafe fn pthread_once(control: *mut c_void, routine: unsafe extern "C-unwind" fn()) -> c_int {
    // SAFETY: the caller keeps the contract.
    unsafe {
        let (_, is_done) = real::once_state(control);
        if is_done { real::pthread_once(control, routine) } else { initialise(control, routine) }
    }
}

#[cold]
unsafe fn initialise(control: *mut c_void, routine: unsafe extern "C-unwind" fn()) -> c_int {
    // SAFETY: the caller gives a `pthread_once_t`.
    let is_running = || unsafe { real::once_state(control) }.0;
    if let Some(thread) = scheduled().filter(|_| is_running()) {
        waiters::wait(thread, control, |scheduler| {
            while is_running() {
                // SAFETY: as above.
                let word = unsafe { real::word(control, 0) };
                scheduler.block(waiters::blocker(Primitive::Once, control), Deadline::Never, Some(word | 1));
            }
        });
    }
    let wake = || _ = waiters::wake(Primitive::Once, control, usize::MAX);
    // SAFETY: the caller keeps the contract.
    let status = long_jump::watch_unwinding(wake, || unsafe { real::pthread_once(control, routine) });
    wake();
    status
}
