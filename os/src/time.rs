//! The host's clocks, and a sleep for signal handlers.

use std::ptr;
use std::time::Duration;

/// `CLOCK_BOOTTIME` in nanoseconds. ROCr's timestamps follow this clock.
#[inline]
pub fn boot_nanos() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// `CLOCK_MONOTONIC` by a raw system call. It goes on even where a preloaded library makes the C library's clocks virtual.
pub fn host_now() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::syscall(libc::SYS_clock_gettime, libc::CLOCK_MONOTONIC, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Sleeps by a raw system call, which a signal may cut short. It is no cancellation point.
pub fn pause(span: Duration) {
    let span = libc::timespec { tv_sec: span.as_secs() as libc::time_t, tv_nsec: span.subsec_nanos().into() };
    // SAFETY: the span is readable, and the remainder is not asked for.
    unsafe { libc::syscall(libc::SYS_nanosleep, &raw const span, ptr::null_mut::<libc::timespec>()) };
}
