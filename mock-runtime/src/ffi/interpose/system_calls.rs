//! `syscall`, through which libstdc++, libomp and Rust's standard library use futexes.

use std::ffi::{c_int, c_long, c_void};
use std::ptr::with_exposed_provenance_mut as pointer;

use hsalab_os::{cancellation, errno};
use libc::*;

use super::timeout::{self, Timeout};
use super::{scheduled, sleeps, threads, waiters};
use crate::host::c_library as real;
use crate::process::calling_thread::CallingThread;
use crate::runtime::steps;
use crate::scheduler::{Primitive, Woken};

#[inline]
pub unsafe fn own_syscall(number: c_long, arguments: [usize; 6]) -> c_long {
    // SAFETY: the caller keeps the contract.
    unsafe { real::syscall(number, arguments) }
}

#[inline]
pub unsafe fn programs_syscall(number: c_long, arguments: [usize; 6]) -> c_long {
    let [a, b, c, d, ..] = arguments;
    // Unlike the C library's functions, a raw system call is no cancellation point.
    // SAFETY: the caller keeps the contract.
    let sleep = |clock, flags, time, left| unsafe {
        scheduled().and_then(|_| {
            cancellation::put_off(|| sleeps::sleep_on(clock, flags, pointer(time), pointer(left)))
        })
    };
    #[allow(non_upper_case_globals, reason = "the names are the C library's")]
    // SAFETY: as above.
    let error = unsafe {
        match number {
            SYS_futex => return futex(arguments),
            SYS_sched_yield => Some(threads::sched_yield()),
            SYS_nanosleep => sleep(CLOCK_MONOTONIC, 0, a, b),
            SYS_clock_nanosleep => sleep(a as c_int, b as c_int, c, d),
            _ => None,
        }
    };
    match error {
        // SAFETY: as above.
        None => unsafe { real::syscall(number, arguments) },
        Some(0) => 0,
        Some(error) => errno::fail(error).into(),
    }
}

/// A waiter's bits are ignored, and no waiter is moved to another futex. More are woken instead, as the kernel too may do.
unsafe fn futex(arguments: [usize; 6]) -> c_long {
    let [word, operation, value, time, other, bits] = arguments;
    let (word, operation, value) = (pointer::<c_void>(word), operation as c_int, value as u32);
    let clock = if operation & FUTEX_CLOCK_REALTIME == 0 { CLOCK_MONOTONIC } else { CLOCK_REALTIME };
    let command = operation & !(FUTEX_PRIVATE_FLAG | FUTEX_CLOCK_REALTIME);
    // SAFETY: the caller keeps the contract.
    unsafe {
        match (command, scheduled().filter(|_| !word.is_null() && word.cast::<u32>().is_aligned())) {
            (FUTEX_WAIT, Some(thread)) => return wait(thread, word, value, timeout::after(pointer(time))),
            (FUTEX_WAIT_BITSET, Some(thread)) => {
                return wait(thread, word, value, timeout::until(clock, pointer(time)));
            }
            _ => {}
        }
    }
    // SAFETY: as above.
    let woken_by_kernel = unsafe { real::syscall(SYS_futex, arguments) };
    let wake = |word, most| waiters::wake(Primitive::Futex, word, most);
    let woken = match command {
        _ if woken_by_kernel < 0 => return woken_by_kernel,
        FUTEX_WAKE => wake(word, value as usize),
        FUTEX_WAKE_BITSET if bits as c_int == FUTEX_BITSET_MATCH_ANY => wake(word, value as usize),
        FUTEX_WAKE_BITSET | FUTEX_REQUEUE | FUTEX_CMP_REQUEUE => wake(word, usize::MAX),
        FUTEX_WAKE_OP => wake(word, usize::MAX) + wake(pointer(other), usize::MAX),
        _ => 0,
    };
    // It is no step, since a tracer wakes its thread in the program's own scope, as from HIP's calls.
    scheduled().filter(|thread| woken > 0 && thread.counts_steps()).into_iter().for_each(steps::after_waking);
    woken_by_kernel + woken as c_long
}

unsafe fn wait(thread: &CallingThread, word: *mut c_void, value: u32, timeout: Timeout) -> c_long {
    let waited = timeout.and_then(|timeout| {
        waiters::wait(thread, word, |scheduler| {
            let deadline = scheduler.deadline(timeout);
            // SAFETY: the caller gives a word.
            if unsafe { real::word(word, 0) } != value {
                return Err(EAGAIN);
            }
            match scheduler.block(waiters::blocker(Primitive::Futex, word), deadline, Some(value)) {
                Woken::Notified | Woken::Cancelled => Ok(()),
                Woken::TimedOut => Err(ETIMEDOUT),
                Woken::Interrupted => Err(EINTR),
            }
        })
    });
    waited.map_or_else(|error| errno::fail(error).into(), |()| 0)
}
