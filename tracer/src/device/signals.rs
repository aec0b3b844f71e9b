//! What the activity service asks of the runtime's signals.

use std::ptr;

use super::SUCCESS;
use crate::abi::Operation;
use crate::abi::sys::*;
use crate::table::{BELOW, DIRECT};

/// The functions that this module calls, besides the profiling call of each [`Engine`].
pub(super) const FUNCTIONS: &[Operation] = &[
    Operation::hsa_amd_signal_create,
    Operation::hsa_amd_signal_wait_any,
    Operation::hsa_signal_destroy,
    Operation::hsa_signal_load_scacquire,
    Operation::hsa_signal_store_screlease,
    Operation::hsa_signal_subtract_screlease,
];

/// What does a piece of work, and so which profiling call gives its times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Engine {
    PacketProcessor(hsa_agent_t),
    /// `profiled` says whether the application had asked for copies' times, and so may read them.
    Copier {
        profiled: bool,
    },
}

/// How a signal's fall is noticed. An interrupt costs time, and a process has only 4096 signals with one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Notice {
    Interrupt,
    Polling,
    /// An interrupt, on a signal that only host-to-host copies use. ROCr 5.2 does not time those, and would
    /// answer with what it remembers of a device's copy on the same signal.
    HostInterrupt,
}

/// A start and an end as the profiling calls give them.
pub(super) type Ticks = [u64; 2];

#[cfg_attr(test, mockall::automock)]
pub(super) trait Signals {
    /// Makes a signal with the value 1.
    fn create(&self, notice: Notice) -> Option<hsa_signal_t>;
    fn destroy(&self, signal: hsa_signal_t);
    fn store(&self, signal: hsa_signal_t, value: i64);
    fn has_fallen(&self, signal: hsa_signal_t) -> bool;
    fn ticks(&self, proxy: hsa_signal_t, engine: Engine) -> Option<Ticks>;
    /// Does to the application's signal what the device did to the proxy.
    fn forward(&self, proxy: hsa_signal_t, application: hsa_signal_t);
}

/// The attached runtime, which has all of [`FUNCTIONS`]. Handles must be those of live signals.
pub(super) struct RuntimeSignals;

impl Signals for RuntimeSignals {
    fn create(&self, notice: Notice) -> Option<hsa_signal_t> {
        let attributes = match notice {
            Notice::Interrupt | Notice::HostInterrupt => 0,
            Notice::Polling => hsa_amd_signal_attribute_t::HSA_AMD_SIGNAL_AMD_GPU_ONLY.0.into(),
        };
        let mut signal = hsa_signal_t::default();
        // SAFETY: there are no consumers, and `signal` is writable.
        let status = unsafe { DIRECT.hsa_amd_signal_create(1, 0, ptr::null(), attributes, &mut signal) };
        (status == SUCCESS).then_some(signal)
    }

    fn destroy(&self, signal: hsa_signal_t) {
        // SAFETY: the signal is live.
        unsafe { DIRECT.hsa_signal_destroy(signal) };
    }

    #[inline]
    fn store(&self, signal: hsa_signal_t, value: i64) {
        // SAFETY: the signal is live.
        unsafe { DIRECT.hsa_signal_store_screlease(signal, value) }
    }

    #[inline]
    fn has_fallen(&self, signal: hsa_signal_t) -> bool {
        // SAFETY: the signal is live.
        unsafe { DIRECT.hsa_signal_load_scacquire(signal) < 1 }
    }

    #[inline]
    fn ticks(&self, proxy: hsa_signal_t, engine: Engine) -> Option<Ticks> {
        // Not asked directly: a library below may have put a proxy of its own in place of ours.
        match engine {
            Engine::PacketProcessor(agent) => {
                let mut time = hsa_amd_profiling_dispatch_time_t::default();
                // SAFETY: the function is hooked while packets are traced, and `time` is writable.
                let status = unsafe { BELOW.hsa_amd_profiling_get_dispatch_time(agent, proxy, &mut time) };
                (status == SUCCESS).then_some([time.start, time.end])
            }
            Engine::Copier { .. } => {
                let mut time = hsa_amd_profiling_async_copy_time_t::default();
                // SAFETY: the function is hooked while copies are traced, and `time` is writable.
                let status = unsafe { BELOW.hsa_amd_profiling_get_async_copy_time(proxy, &mut time) };
                (status == SUCCESS).then_some([time.start, time.end])
            }
        }
    }

    fn forward(&self, proxy: hsa_signal_t, application: hsa_signal_t) {
        let (from, to) = (proxy.handle as *const amd_signal_t, application.handle as *mut amd_signal_t);
        // SAFETY: a live signal's handle is the address of its `amd_signal_t`, whose times a device would have
        // written here. Some programs read them there.
        unsafe {
            (&raw mut (*to).start_ts).write_volatile((*from).start_ts);
            (&raw mut (*to).end_ts).write_volatile((*from).end_ts);
            DIRECT.hsa_signal_subtract_screlease(application, 1);
        }
    }
}

/// Waits for any of some signals to fall below 1, reusing its argument arrays.
#[derive(Default)]
pub(super) struct Waiter {
    pub(super) signals: Vec<hsa_signal_t>,
    conditions: Vec<hsa_signal_condition_t>,
    values: Vec<hsa_signal_value_t>,
}

impl Waiter {
    pub(super) fn wait(&mut self) {
        let count = self.signals.len();
        self.conditions.resize(count, hsa_signal_condition_t::HSA_SIGNAL_CONDITION_LT);
        self.values.resize(count, 1);
        let mut value = 0;
        // SAFETY: the arrays have `count` elements, and the signals are live. There is no timeout, on which
        // ROCr 7.2 crashes.
        unsafe {
            DIRECT.hsa_amd_signal_wait_any(
                count as u32,
                self.signals.as_mut_ptr(),
                self.conditions.as_mut_ptr(),
                self.values.as_mut_ptr(),
                u64::MAX,
                hsa_wait_state_t::HSA_WAIT_STATE_BLOCKED,
                &mut value,
            )
        };
    }
}
