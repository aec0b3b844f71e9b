//! The host's clock, and a sleep that no preloaded library sees.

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

/// Sleeps by a raw system call, which a signal may cut short. An interposed `nanosleep` might do what a signal handler
/// must not, or take the sleep for the program's own.
pub fn pause(span: Duration) {
    let span = libc::timespec { tv_sec: span.as_secs() as libc::time_t, tv_nsec: span.subsec_nanos().into() };
    // SAFETY: the span is readable, and the remainder is not asked for.
    unsafe { libc::syscall(libc::SYS_nanosleep, &raw const span, ptr::null_mut::<libc::timespec>()) };
}
