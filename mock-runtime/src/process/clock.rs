//! The time, for threads that do not hold the runtime's lock.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use hsalab_mock_config::Clock;
use hsalab_mock_model::Nanos;

/// A copy of the model's clock. It goes on across a shutdown.
static NOW: AtomicU64 = AtomicU64::new(Nanos::START.0);

static FOLLOWS_HOST: AtomicBool = AtomicBool::new(false);

/// Chooses the process's clock, as its settings are read.
pub(crate) fn choose(clock: Clock) {
    FOLLOWS_HOST.store(clock == Clock::Host, Ordering::Relaxed);
}

/// Whether events are paced to the host's clock.
#[inline]
pub(crate) fn follows_host() -> bool {
    FOLLOWS_HOST.load(Ordering::Relaxed)
}

/// The true time. It must be [shown](hsalab_mock_model::Truth::shown) before it leaves the mock.
#[inline]
pub(crate) fn now() -> Nanos {
    if follows_host() { boot_time() } else { Nanos(NOW.load(Ordering::Acquire)) }
}

#[inline]
pub(crate) fn publish(time: Nanos) {
    NOW.store(time.0, Ordering::Release);
}

/// `CLOCK_BOOTTIME`, which ROCr's timestamps follow.
#[inline]
pub(crate) fn boot_time() -> Nanos {
    Nanos(hsalab_os::time::boot_nanos())
}
