//! The host's clock.

use crate::sim::Nanos;

/// `CLOCK_BOOTTIME`, which ROCr's timestamps follow.
#[inline]
pub(crate) fn boot_time() -> Nanos {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &mut time) };
    Nanos(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}
