//! Sleeps, which pass in virtual time.

use std::ffi::{c_int, c_uint, c_void};
use std::time::Duration;

use hsalab_os::{cancellation, errno};
use libc::{EAGAIN, ECONNREFUSED, EEXIST, EINTR, ENOENT, timespec};

use super::{scheduled, timeout};
use crate::host::c_library as real;
use crate::process::calling_thread::CallingThread;
use crate::runtime::steps;
use crate::scheduler::{Deadline, Woken};

/// The error is the time that was left when a signal's handler ran.
fn pass(thread: &CallingThread, span: Duration) -> Result<(), Duration> {
    // A loop of sleeps that has just failed to find a file, or any input, waits for something that takes the host's time.
    let has_looked =
        thread.has_polled_files.take() || [ENOENT, EAGAIN, EEXIST, ECONNREFUSED].contains(&errno::get());
    let waits_for_outside =
        thread.calls_at_sleep.replace(thread.calls.get()) == thread.calls.get() && has_looked;
    thread.end_loops();
    let deadline = steps::with_scheduler(|scheduler| scheduler.deadline(Some(span)));
    loop {
        cancellation::point();
        let slept = steps::with_scheduler(|scheduler| {
            if waits_for_outside {
                scheduler.keep_host_pace_until(deadline);
            }
            match (scheduler.sleep(deadline), deadline) {
                (Woken::Cancelled, _) => None,
                (Woken::TimedOut, _) => Some(Ok(())),
                (_, Deadline::Virtual(end)) => Some(Err((end - scheduler.now()).into())),
                _ => Some(Err(span)),
            }
        });
        if let Some(slept) = slept {
            return slept;
        }
    }
}

/// Notes that a scheduled thread has found no input.
fn note_nothing_ready(ready: c_int) -> c_int {
    scheduled().filter(|_| ready == 0).inspect(|thread| thread.has_polled_files.set(true));
    ready
}

pub unsafe fn sleep(seconds: c_uint) -> c_uint {
    // SAFETY: the function has no preconditions.
    let Some(thread) = scheduled() else { return unsafe { real::sleep(seconds) } };
    pass(thread, Duration::from_secs(seconds.into())).map_or_else(|left| left.as_secs() as c_uint, |()| 0)
}

pub unsafe fn usleep(micros: c_uint) -> c_int {
    // SAFETY: the function has no preconditions.
    let Some(thread) = scheduled() else { return unsafe { real::usleep(micros) } };
    pass(thread, Duration::from_micros(micros.into())).map_or_else(|_| errno::fail(EINTR), |()| 0)
}

pub unsafe fn nanosleep(span: *const timespec, left: *mut timespec) -> c_int {
    // SAFETY: the caller keeps the contract.
    match unsafe { sleep_on(libc::CLOCK_MONOTONIC, 0, span, left) } {
        // SAFETY: as above.
        None => unsafe { real::nanosleep(span, left) },
        Some(0) => 0,
        Some(error) => errno::fail(error),
    }
}

pub unsafe fn clock_nanosleep(
    clock: c_int,
    flags: c_int,
    time: *const timespec,
    left: *mut timespec,
) -> c_int {
    // SAFETY: the caller keeps the contract.
    unsafe {
        sleep_on(clock, flags, time, left).unwrap_or_else(|| real::clock_nanosleep(clock, flags, time, left))
    }
}

/// Gives 0 or an error's number, or `None` for a sleep that is left to the kernel, which may refuse it.
pub(super) unsafe fn sleep_on(
    clock: c_int,
    flags: c_int,
    time: *const timespec,
    left: *mut timespec,
) -> Option<c_int> {
    let (thread, is_absolute) = (scheduled()?, flags & libc::TIMER_ABSTIME != 0);
    // SAFETY: the caller gives a time or null, and a place for the rest or null.
    unsafe {
        let (span, until) = (timeout::after(time).ok()??, timeout::until(clock, time).ok()??);
        let Err(rest) = pass(thread, if is_absolute { until } else { span }) else { return Some(0) };
        left.as_mut()
            .filter(|_| !is_absolute)
            .into_iter()
            .for_each(|left| *left = timeout::to_timespec(rest));
    }
    Some(EINTR)
}

/// With no file, this is a sleep.
#[inline]
pub unsafe fn poll(files: *mut c_void, count: usize, millis: c_int) -> c_int {
    match scheduled().filter(|_| count == 0 && millis > 0) {
        Some(thread) => {
            pass(thread, Duration::from_millis(millis as u64)).map_or_else(|_| errno::fail(EINTR), |()| 0)
        }
        // SAFETY: the caller keeps the contract.
        None => note_nothing_ready(unsafe { real::poll(files, count, millis) }),
    }
}

/// So is this.
#[inline]
pub unsafe fn select(
    count: c_int,
    read: *mut c_void,
    write: *mut c_void,
    other: *mut c_void,
    span: *mut c_void,
) -> c_int {
    // SAFETY: the caller gives a span or null.
    let given = unsafe { span.cast::<libc::timeval>().as_mut() }
        .filter(|it| count == 0 && it.tv_sec >= 0 && it.tv_usec >= 0);
    let Some((thread, span)) = scheduled().zip(given) else {
        // SAFETY: the caller keeps the contract.
        return note_nothing_ready(unsafe { real::select(count, read, write, other, span) });
    };
    let slept = pass(
        thread,
        Duration::from_secs(span.tv_sec as u64).saturating_add(Duration::from_micros(span.tv_usec as u64)),
    );
    let left = slept.err().unwrap_or_default();
    *span = libc::timeval { tv_sec: left.as_secs() as _, tv_usec: left.subsec_micros().into() };
    slept.map_or_else(|_| errno::fail(EINTR), |()| 0)
}
