//! Reading the time, and choosing how.
//!
//! Where the runtime's clock is the host's boot clock and the cycle counter is stable, the hot path reads the
//! counter, and a timeline converts it. Otherwise the hot path asks the runtime.

mod host;
mod timeline;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

pub(crate) use host::counter;
pub(crate) use timeline::{Lease, SharedTimeline, Timeline};

use crate::Timestamp;
use crate::abi::sys::{hsa_status_t, hsa_system_info_t};
use crate::core::functions::DIRECT;

const NANOS_PER_SECOND: u64 = 1_000_000_000;

static READS_COUNTER: AtomicBool = AtomicBool::new(false);

/// The runtime's ticks in a second, or 0 while no runtime is attached.
static FREQUENCY: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static LAST_ANSWER: Cell<u64> = const { Cell::new(0) };
}

/// The time in the runtime's clock. While the runtime is shut down, the last time that it gave this thread.
pub fn now() -> Timestamp {
    Timestamp(if reads_counter() { host::boot_time() } else { ask_runtime() })
}

/// The host's boot clock, which needs no runtime.
pub(crate) fn host_time() -> Timestamp {
    Timestamp(host::boot_time())
}

/// A raw reading, which the [`Timeline`] from [`choose`] turns into a time.
#[inline(always)]
pub(crate) fn read() -> u64 {
    if reads_counter() { counter() } else { ask_runtime() }
}

/// Whether a raw reading is the [`counter`]. Once true, it stays so for the session.
#[inline(always)]
pub(crate) fn reads_counter() -> bool {
    READS_COUNTER.load(Ordering::Relaxed)
}

pub(crate) fn attach() {
    let frequency = system_value(hsa_system_info_t::HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY);
    FREQUENCY.store(frequency.unwrap_or(NANOS_PER_SECOND), Ordering::Release);
}

/// Takes the last reading, which ends the `hsa_shut_down` in progress.
pub(crate) fn detach() {
    ask_runtime();
    FREQUENCY.store(0, Ordering::Release);
}

/// Settles how this process reads the time.
pub(crate) fn choose() -> Timeline {
    let tracks_host = || {
        let (before, answer) = (host::boot_time(), ask_runtime());
        (before..=host::boot_time()).contains(&answer)
    };
    let reads_counter = tracks_host() && tracks_host() && host::counter_is_stable();
    READS_COUNTER.store(reads_counter, Ordering::Relaxed);
    if reads_counter { Timeline::calibrated(Box::new(host::Counter)) } else { Timeline::identity() }
}

/// Converts the ticks that the runtime's clock and its profiling calls give.
#[inline]
pub(crate) fn from_runtime_ticks(ticks: u64) -> Timestamp {
    Timestamp(match FREQUENCY.load(Ordering::Relaxed) {
        0 | NANOS_PER_SECOND => ticks,
        frequency => (u128::from(ticks) * u128::from(NANOS_PER_SECOND) / u128::from(frequency)) as u64,
    })
}

#[cold]
#[inline(never)]
fn ask_runtime() -> u64 {
    if FREQUENCY.load(Ordering::Acquire) != 0
        && let Some(ticks) = system_value(hsa_system_info_t::HSA_SYSTEM_INFO_TIMESTAMP)
    {
        LAST_ANSWER.set(from_runtime_ticks(ticks).0);
    }
    LAST_ANSWER.get()
}

fn system_value(attribute: hsa_system_info_t) -> Option<u64> {
    let mut value = 0u64;
    // SAFETY: a runtime is attached, and both attributes used here are 64 bits wide.
    let status = unsafe { DIRECT.hsa_system_get_info(attribute, (&raw mut value).cast()) };
    (status == hsa_status_t::HSA_STATUS_SUCCESS).then_some(value)
}
