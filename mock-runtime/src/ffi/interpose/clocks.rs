//! Readings of the time.

use std::ffi::{c_int, c_long, c_void};
use std::time::Duration;

use libc::{CLOCK_REALTIME, timespec};

use super::{is_tools, scheduled, timeout};
use crate::host::c_library as real;
use crate::process::calling_thread::CallingThread;
use crate::process::host_clocks;
use crate::runtime::steps;
use crate::scheduler::limits::{FREE_READINGS, FREE_TOOL_READINGS, READING_TIME};

/// `None` if the host is to answer.
#[inline]
fn read(clock: c_int) -> Option<Duration> {
    if !steps::is_seeded() || CallingThread::current().is_exempt.get() {
        return None;
    }
    let time = host_clocks::read(clock)?;
    let Some(thread) = scheduled() else { return Some(time) };
    let free = if is_tools(thread) { FREE_TOOL_READINGS } else { FREE_READINGS };
    if !is_tools(thread) {
        host_clocks::add(READING_TIME);
    }
    if let excess @ 1.. = thread.note_reading().saturating_sub(free) {
        pass_time(excess);
    }
    host_clocks::read(clock)
}

/// Were this inlined, the exporting crate would compile the whole scheduler again.
#[inline(never)]
fn pass_time(excess_readings: u64) {
    steps::with_scheduler(|scheduler| scheduler.pass_time_for_reader(excess_readings));
}

#[inline]
pub unsafe fn clock_gettime(clock: c_int, time: *mut timespec) -> c_int {
    // SAFETY: the caller keeps the contract.
    unsafe {
        let Some(now) = read(clock) else { return real::clock_gettime(clock, time) };
        time.write(timeout::to_timespec(now));
    }
    0
}

#[inline]
pub unsafe fn gettimeofday(time: *mut c_void, zone: *mut c_void) -> c_int {
    // SAFETY: the caller keeps the contract.
    unsafe {
        let status = real::gettimeofday(time, zone);
        if let Some((time, now)) = time.cast::<libc::timeval>().as_mut().zip(read(CLOCK_REALTIME)) {
            *time = libc::timeval { tv_sec: now.as_secs() as _, tv_usec: now.subsec_micros().into() };
        }
        status
    }
}

#[inline]
pub unsafe fn time(seconds: *mut c_long) -> c_long {
    // SAFETY: the caller keeps the contract.
    unsafe {
        let Some(now) = read(CLOCK_REALTIME) else { return real::time(seconds) };
        seconds.as_mut().into_iter().for_each(|seconds| *seconds = now.as_secs() as c_long);
        now.as_secs() as c_long
    }
}

#[inline]
pub unsafe fn timespec_get(time: *mut timespec, base: c_int) -> c_int {
    const TIME_UTC: c_int = 1;
    // SAFETY: the caller keeps the contract.
    unsafe {
        let Some(now) = (base == TIME_UTC).then(|| read(CLOCK_REALTIME)).flatten() else {
            return real::timespec_get(time, base);
        };
        time.write(timeout::to_timespec(now));
    }
    base
}
