//! The host's clock.

use crate::sim::Nanos;

/// `CLOCK_BOOTTIME`, which ROCr's timestamps follow.
#[inline]
pub(crate) fn boot_time() -> Nanos {
    Nanos(hsalab_os::time::boot_nanos())
}
