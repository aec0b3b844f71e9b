//! The C library's clocks as a scheduled program sees them. They move with the virtual clock, so that the deadlines that
//! a program computes from them replay.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use hsalab_mock_model::Nanos;
use libc::*;

use super::clock;
use crate::host::c_library;

const CLOCKS: [c_int; 5] = [CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME, CLOCK_TAI];

/// The virtual time at the start, and what each of the [`CLOCKS`] showed then.
static START: OnceLock<(u64, [Duration; CLOCKS.len()])> = OnceLock::new();

/// In nanoseconds, how much further these clocks have moved than the virtual one.
static LEAD: AtomicU64 = AtomicU64::new(0);

/// How far a shared boot clock is ahead of the virtual one. Were they equal, a tool could take the runtime's clock for the
/// kernel's, and read the cycle counter in its place.
const BOOT_CLOCK_LEAD: Duration = Duration::from_nanos(1);

static IS_BOOT_CLOCK_SHARED: AtomicBool = AtomicBool::new(false);

/// Has each clock go on from its next whole millisecond, so that a program's rounding is the same in every run.
pub(crate) fn start() {
    START.get_or_init(|| (clock::now().0, CLOCKS.map(next_millisecond)));
}

fn next_millisecond(clock: c_int) -> Duration {
    Duration::from_millis(real(clock).as_nanos().div_ceil(1_000_000) as u64)
}

/// Has `CLOCK_BOOTTIME` show the virtual clock itself, as it shows ROCr's. Gives the time at which that must start, or the
/// program would see time go back.
pub(crate) fn share_boot_clock() -> Nanos {
    IS_BOOT_CLOCK_SHARED.store(true, Ordering::Relaxed);
    Nanos::saturating(next_millisecond(CLOCK_BOOTTIME).as_nanos())
}

#[inline]
pub(crate) fn is_boot_clock_shared() -> bool {
    IS_BOOT_CLOCK_SHARED.load(Ordering::Relaxed)
}

#[inline]
pub(crate) fn add(span: Duration) {
    LEAD.fetch_add(span.as_nanos() as u64, Ordering::Relaxed);
}

/// `None` for a clock that stays the host's, such as one of processor time.
#[inline]
pub(crate) fn read(clock: c_int) -> Option<Duration> {
    let clock = match clock {
        CLOCK_REALTIME_COARSE => CLOCK_REALTIME,
        CLOCK_MONOTONIC_COARSE => CLOCK_MONOTONIC,
        CLOCK_BOOTTIME if is_boot_clock_shared() => {
            return Some(Duration::from_nanos(clock::now().0) + BOOT_CLOCK_LEAD);
        }
        clock => clock,
    };
    let (start, times) = START.get()?;
    let passed = (clock::now().0 - start).saturating_add(LEAD.load(Ordering::Relaxed));
    Some(times[CLOCKS.iter().position(|&it| it == clock)?] + Duration::from_nanos(passed))
}

/// What the kernel's clock shows.
pub(crate) fn real(clock: c_int) -> Duration {
    let mut time = timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { c_library::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
