//! Signals, waits and asynchronous handlers.

use std::ffi::c_void;
use std::ptr::null;
use std::sync::atomic::{AtomicUsize, Ordering};

use hsalab_abi::sys::*;

use crate::failure::Failure;
use crate::report::{Actor, Fact, Observation};
use crate::report_writer;
use crate::runtime::{Runtime, call, checked};
use crate::scenario::SignalId;

const BELOW: hsa_signal_condition_t = hsa_signal_condition_t::HSA_SIGNAL_CONDITION_LT;

/// Handlers that have been registered and have not returned.
static LIVE_HANDLERS: AtomicUsize = AtomicUsize::new(0);

/// A live signal. Copies of it must not be used after `destroy`.
#[derive(Clone, Copy)]
pub(super) struct Signal {
    runtime: &'static Runtime,
    pub(super) handle: hsa_signal_t,
}

impl Signal {
    pub(super) fn create(runtime: &'static Runtime, value: u32) -> Result<Self, Failure> {
        let mut handle = hsa_signal_t::default();
        // SAFETY: with no consumers named, any agent may wait for it.
        unsafe { checked!(runtime, hsa_signal_create(value.into(), 0, null(), &mut handle)) }?;
        Ok(Self { runtime, handle })
    }

    #[inline]
    pub(super) fn load(self) -> Result<i64, Failure> {
        // SAFETY: the signal is live.
        Ok(unsafe { call!(self.runtime, hsa_signal_load_relaxed(self.handle)) })
    }

    pub(super) fn store(self, value: u32) -> Result<(), Failure> {
        // SAFETY: the signal is live.
        unsafe { call!(self.runtime, hsa_signal_store_screlease(self.handle, value.into())) };
        Ok(())
    }

    pub(super) fn count_down(self) -> Result<(), Failure> {
        // SAFETY: the signal is live.
        unsafe { call!(self.runtime, hsa_signal_subtract_screlease(self.handle, 1)) };
        Ok(())
    }

    /// Gives the value that ended the wait. A runtime may wake a waiter early, so this can take many calls.
    pub(super) fn wait_until(self, wanted: u32) -> Result<i64, Failure> {
        let (bound, blocked) = (i64::from(wanted) + 1, hsa_wait_state_t::HSA_WAIT_STATE_BLOCKED);
        loop {
            // SAFETY: the signal is live.
            let value = unsafe {
                call!(self.runtime, hsa_signal_wait_scacquire(self.handle, BELOW, bound, u64::MAX, blocked))
            };
            if value < bound {
                return Ok(value);
            }
        }
    }

    /// Has the runtime count `done` down from its handler thread, once this signal is 0.
    pub(super) fn forward(self, id: SignalId, done: Self) -> Result<(), Failure> {
        let data = Box::into_raw(Box::new((id, done))).cast();
        LIVE_HANDLERS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the signal is live, and the handler expects this data.
        unsafe {
            checked!(self.runtime, hsa_amd_signal_async_handler(self.handle, BELOW, 1, Some(handler), data))
        }
    }

    pub(super) fn destroy(self) -> Result<(), Failure> {
        // SAFETY: the signal is live, and a valid scenario has no work left that uses it.
        unsafe { checked!(self.runtime, hsa_signal_destroy(self.handle)) }
    }
}

unsafe extern "C" fn handler(value: hsa_signal_value_t, data: *mut c_void) -> bool {
    // SAFETY: `Signal::forward` made this box, and returning false means that there is no second call.
    let (id, done) = *unsafe { Box::from_raw(data.cast::<(SignalId, Signal)>()) };
    let outcome = Failure::catching(|| {
        report_writer::acting_as(Actor::Handler(id), || {
            report_writer::observe(Observation::Value(id, value));
            done.count_down()
        })
    });
    if let Err(failure) = outcome {
        report_writer::note(|| Fact::Failed(failure.to_string()));
    }
    LIVE_HANDLERS.fetch_sub(1, Ordering::Release);
    false
}

/// A handler that has woken the main thread may still be inside the call that did so, using its signal.
pub(super) fn await_handlers() {
    while LIVE_HANDLERS.load(Ordering::Acquire) != 0 {
        std::thread::yield_now();
    }
}
