//! What the activity service asks of the runtime's signals.

use std::ptr;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};

use super::SUCCESS;
use crate::Timestamp;
use crate::abi::Operation;
use crate::abi::sys::*;
use crate::core::clock;
use crate::core::functions::{BELOW_HOOKS, DIRECT};

/// The functions that this module calls, besides the profiling call of each [`Engine`].
pub(super) const FUNCTIONS: &[Operation] = &[
    Operation::hsa_amd_signal_create,
    Operation::hsa_signal_destroy,
    Operation::hsa_signal_store_relaxed,
    Operation::hsa_amd_profiling_get_async_copy_time,
];

/// What does a piece of work, and so which profiling call gives its times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Engine {
    PacketProcessor(hsa_agent_t),
    /// `profiled` says whether the application had asked for copies' times, and so may read them.
    Copier {
        profiled: bool,
        submitted: Timestamp,
        is_within_host: bool,
    },
}

/// A start and an end as the profiling calls give them.
pub(super) type Ticks = [u64; 2];

#[cfg_attr(test, mockall::automock)]
pub(super) trait Signals {
    /// Makes a signal that raises no interrupt. An interrupt costs time, and a process has only 4096 of them.
    fn create(&self, value: i64) -> Option<hsa_signal_t>;
    fn destroy(&self, signal: hsa_signal_t);
    fn store(&self, signal: hsa_signal_t, value: i64);
    fn value(&self, signal: hsa_signal_t) -> i64;
    /// The start and end that a packet processor last wrote into the signal, in its own clock.
    fn stamps(&self, signal: hsa_signal_t) -> [u64; 2];
    fn set_stamps(&self, signal: hsa_signal_t, stamps: [u64; 2]);
    fn ticks(&self, signal: hsa_signal_t, engine: Engine) -> Option<Ticks>;
    fn now(&self) -> Timestamp;
}

/// The attached runtime, which has all of [`FUNCTIONS`]. Handles must be those of live signals.
pub(super) struct RuntimeSignals;

/// A signal's handle is the address of the memory that devices work on.
#[inline(always)]
fn memory(signal: hsa_signal_t) -> *mut amd_signal_t {
    ptr::with_exposed_provenance_mut(signal.handle as usize)
}

/// # Safety
/// The signal must be live for `'a`.
#[inline(always)]
unsafe fn stamp_words<'a>(signal: hsa_signal_t) -> [&'a AtomicU64; 2] {
    let memory = memory(signal);
    // SAFETY: the caller's promise. A device writes each aligned word at once.
    unsafe { [&raw mut (*memory).start_ts, &raw mut (*memory).end_ts].map(|word| AtomicU64::from_ptr(word)) }
}

// Stores and destructions go to `BELOW_HOOKS`, and so do the profiling calls. To another library of this crate that lies
// there, our proxies are a program's signals, and it must hear of them before they change.
impl Signals for RuntimeSignals {
    fn create(&self, value: i64) -> Option<hsa_signal_t> {
        let attributes = hsa_amd_signal_attribute_t::HSA_AMD_SIGNAL_AMD_GPU_ONLY.0.into();
        let mut signal = hsa_signal_t::default();
        // SAFETY: there are no consumers, and `signal` is writable.
        let status = unsafe { DIRECT.hsa_amd_signal_create(value, 0, ptr::null(), attributes, &mut signal) };
        (status == SUCCESS).then_some(signal)
    }

    fn destroy(&self, signal: hsa_signal_t) {
        // SAFETY: the signal is live, and the function is hooked while work is traced.
        unsafe { BELOW_HOOKS.hsa_signal_destroy(signal) };
    }

    #[inline]
    fn store(&self, signal: hsa_signal_t, value: i64) {
        // SAFETY: the signal is live, and the function is hooked while work is traced.
        unsafe { BELOW_HOOKS.hsa_signal_store_relaxed(signal, value) }
    }

    #[inline]
    fn value(&self, signal: hsa_signal_t) -> i64 {
        // SAFETY: the signal is live, and everyone changes its value atomically.
        unsafe { AtomicI64::from_ptr(&raw mut (*memory(signal)).__bindgen_anon_1.value) }
            .load(Ordering::Acquire)
    }

    #[inline]
    fn stamps(&self, signal: hsa_signal_t) -> [u64; 2] {
        // SAFETY: the signal is live.
        unsafe { stamp_words(signal) }.map(|word| word.load(Ordering::Acquire))
    }

    #[inline]
    fn set_stamps(&self, signal: hsa_signal_t, stamps: [u64; 2]) {
        // SAFETY: the signal is live.
        let words = unsafe { stamp_words(signal) };
        words.into_iter().zip(stamps).for_each(|(word, stamp)| word.store(stamp, Ordering::Relaxed));
    }

    #[inline]
    fn ticks(&self, signal: hsa_signal_t, engine: Engine) -> Option<Ticks> {
        match engine {
            Engine::PacketProcessor(agent) => {
                let mut time = hsa_amd_profiling_dispatch_time_t::default();
                // SAFETY: the function is hooked while packets are traced, and `time` is writable.
                let status =
                    unsafe { BELOW_HOOKS.hsa_amd_profiling_get_dispatch_time(agent, signal, &mut time) };
                (status == SUCCESS).then_some([time.start, time.end])
            }
            Engine::Copier { .. } => {
                let mut time = hsa_amd_profiling_async_copy_time_t::default();
                // SAFETY: the function is hooked while copies are traced, and `time` is writable.
                let status = unsafe { BELOW_HOOKS.hsa_amd_profiling_get_async_copy_time(signal, &mut time) };
                (status == SUCCESS).then_some([time.start, time.end])
            }
        }
    }

    fn now(&self) -> Timestamp {
        clock::now()
    }
}

/// Whether the runtime takes a handle for a signal. If not, the device or the runtime is left to complain of it.
pub(super) fn is_live(signal: hsa_signal_t) -> bool {
    let mut time = hsa_amd_profiling_async_copy_time_t::default();
    // SAFETY: `time` is writable, and the call checks the handle just as a copy would.
    let mut ask = || unsafe { DIRECT.hsa_amd_profiling_get_async_copy_time(signal, &mut time) };
    signal.handle != 0 && matches!(ask(), SUCCESS | hsa_status_t::HSA_STATUS_ERROR)
}

/// Whether a signal is the doorbell of a queue that a device reads.
///
/// # Safety
/// The application must be storing to the signal. A handle that cannot be a signal's is left to the runtime.
#[inline(always)]
pub(super) unsafe fn is_hardware_doorbell(signal: hsa_signal_t) -> bool {
    const ALIGNMENT: u64 = 64;
    const FIRST_PAGE: u64 = 4096;
    // SAFETY: the caller's promise. Both kinds of doorbell are negative, and no other kind is.
    signal.handle >= FIRST_PAGE
        && signal.handle.is_multiple_of(ALIGNMENT)
        && unsafe { (*memory(signal)).kind } < 0
}
