//! `<threads.h>`. glibc builds it on its own `pthread` functions, by calls that cannot be interposed.

use std::ffi::{c_int, c_void};
use std::ptr;

use libc::timespec;

use super::{conditions, locks, scheduled, sleeps, threads};
use crate::host::c_library::{self as real, ThreadBody};
use crate::runtime::steps::is_seeded;

/// The `thrd_` code for an error's number.
fn code(error: c_int) -> c_int {
    match error {
        0 => 0,
        libc::EBUSY => 1,
        libc::ENOMEM => 3,
        libc::ETIMEDOUT => 4,
        _ => 2,
    }
}

macro_rules! as_pthread {
    ($($name:ident($($argument:ident: $type:ty),*) = $function:path;)*) => {$(
        pub unsafe fn $name($($argument: $type),*) -> c_int {
            // SAFETY: the objects are the same, and the caller keeps the contract.
            unsafe { if is_seeded() { code($function($($argument),*)) } else { real::$name($($argument),*) } }
        }
    )*};
}

as_pthread! {
    mtx_lock(mutex: *mut c_void) = locks::pthread_mutex_lock;
    mtx_trylock(mutex: *mut c_void) = locks::pthread_mutex_trylock;
    mtx_timedlock(mutex: *mut c_void, time: *const timespec) = locks::pthread_mutex_timedlock;
    mtx_unlock(mutex: *mut c_void) = locks::pthread_mutex_unlock;
    cnd_wait(condition: *mut c_void, mutex: *mut c_void) = conditions::pthread_cond_wait;
    cnd_timedwait(condition: *mut c_void, mutex: *mut c_void, time: *const timespec) = conditions::pthread_cond_timedwait;
    cnd_signal(condition: *mut c_void) = locks::pthread_cond_signal;
    cnd_broadcast(condition: *mut c_void) = locks::pthread_cond_broadcast;
}

/// The body returns an `int` in the register of a pointer, and `thrd_join` takes only that much of it.
pub unsafe fn thrd_create(handle: *mut usize, body: ThreadBody, data: *mut c_void) -> c_int {
    // SAFETY: the caller keeps the contract.
    unsafe {
        match threads::is_scheduling() {
            true => code(threads::pthread_create(handle, ptr::null(), body, data)),
            false => real::thrd_create(handle, body, data),
        }
    }
}

pub unsafe fn thrd_join(handle: usize, result: *mut c_int) -> c_int {
    let mut whole = ptr::null_mut::<c_void>();
    // SAFETY: the caller keeps the contract.
    unsafe {
        if scheduled().is_none() {
            return real::thrd_join(handle, result);
        }
        let error = threads::pthread_join(handle, (&raw mut whole).cast());
        result.as_mut().filter(|_| error == 0).into_iter().for_each(|result| *result = whole.addr() as c_int);
        code(error)
    }
}

pub unsafe fn thrd_sleep(span: *const timespec, left: *mut timespec) -> c_int {
    // SAFETY: the caller keeps the contract.
    match unsafe { sleeps::sleep_on(libc::CLOCK_REALTIME, 0, span, left) } {
        // SAFETY: as above.
        None => unsafe { real::thrd_sleep(span, left) },
        Some(error) => -c_int::from(error != 0),
    }
}

pub unsafe fn thrd_yield() {
    // SAFETY: neither function has a precondition.
    unsafe { if is_seeded() { _ = threads::sched_yield() } else { real::thrd_yield() } }
}

pub unsafe fn call_once(control: *mut c_void, routine: unsafe extern "C-unwind" fn()) {
    // SAFETY: the objects are the same, and the caller keeps the contract.
    unsafe {
        if is_seeded() {
            _ = conditions::pthread_once(control, routine)
        } else {
            real::call_once(control, routine)
        }
    }
}
