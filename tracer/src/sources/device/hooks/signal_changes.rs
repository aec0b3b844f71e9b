//! The hooks of the functions that change or destroy a signal, which may be a doorbell or hold times that we need.

use std::ffi::c_void;

use crate::BlindSpot;
use crate::abi::Operation;
use crate::abi::sys::{hsa_signal_t, hsa_status_t};
use crate::core::functions::BELOW_HOOKS;
use crate::sources::device::completion::Change;
use crate::sources::device::devices::{self, Devices};
use crate::sources::device::queue::PACKET_KINDS;
use crate::sources::device::{signal_filter, signals, submitter};
use crate::sources::hooks::hooks;

#[inline(always)]
fn before_change(signal: hsa_signal_t, change: Change, devices: &'static Devices) {
    if signal_filter::may_hold(signal) {
        let tracker = &devices.tracker;
        tracker.completions.before_change(signal, change, &tracker.copy_profiling, tracker.recorder);
    }
}

/// Makes a store that may concern us. `forward` takes the value to store.
///
/// # Safety
/// The application must be storing to the signal.
#[inline(always)]
unsafe fn store(signal: hsa_signal_t, value: i64, forward: impl FnOnce(i64)) {
    let Some(devices) = devices::CURRENT.get() else { return forward(value) };
    // SAFETY: the caller's promise.
    unsafe {
        if let Some(queue) = devices.queues.find(signal.handle) {
            return queue.ring(value, &devices.tracker, forward);
        } else if signals::is_hardware_doorbell(signal) {
            devices.tracker.recorder.note_blind_spot(
                submitter::wanting_any(PACKET_KINDS),
                BlindSpot::UnknownDoorbell,
                1,
            );
        } else {
            before_change(signal, Change::Other, devices);
        }
    }
    forward(value);
}

macro_rules! signal_hooks {
    (store: $($store:ident),*; add: $($add:ident),*; subtract: $($subtract:ident),*; bitwise: $($bitwise:ident),*;
     exchange: $($exchange:ident),*; cas: $($cas:ident),*;) => {
        // These may unwind, as what they forward to may, so a store to any other signal is two checks and a jump.
        $(unsafe extern "C-unwind" fn $store(signal: hsa_signal_t, value: i64) {
            #[inline(never)]
            unsafe extern "C" fn look(signal: hsa_signal_t, value: i64) {
                // SAFETY: as below.
                unsafe { store(signal, value, |value| BELOW_HOOKS.$store(signal, value)) }
            }

            // SAFETY: the link is set, and the arguments are the caller's.
            unsafe {
                if signal_filter::may_hold(signal) || signals::is_hardware_doorbell(signal) {
                    look(signal, value)
                } else {
                    BELOW_HOOKS.$store(signal, value)
                }
            }
        })*

        pub(crate) fn hook(operation: Operation) -> Option<*mut c_void> {
            match operation {
                $(Operation::$store => Some($store as *mut c_void),)*
                _ => others::hook(operation),
            }
        }

        mod others {
            use super::*;

            hooks! {
                with devices::CURRENT;

                fn hsa_signal_destroy(signal: hsa_signal_t) -> hsa_status_t = |devices, forward| {
                    devices.tracker.completions.release(signal, devices.tracker.recorder);
                    forward()
                };

                $(fn $add(signal: hsa_signal_t, value: i64) = |devices, forward| {
                    before_change(signal, Change::By(value), devices);
                    forward()
                };)*

                $(fn $subtract(signal: hsa_signal_t, value: i64) = |devices, forward| {
                    before_change(signal, Change::By(value.saturating_neg()), devices);
                    forward()
                };)*

                $(fn $bitwise(signal: hsa_signal_t, value: i64) = |devices, forward| {
                    before_change(signal, Change::Other, devices);
                    forward()
                };)*

                $(fn $exchange(signal: hsa_signal_t, value: i64) -> i64 = |devices, forward| {
                    before_change(signal, Change::Other, devices);
                    forward()
                };)*

                $(fn $cas(signal: hsa_signal_t, expected: i64, value: i64) -> i64 = |devices, forward| {
                    before_change(signal, Change::Other, devices);
                    forward()
                };)*
            }
        }
    };
}

signal_hooks! {
    store: hsa_signal_store_relaxed, hsa_signal_store_screlease, hsa_signal_silent_store_relaxed,
        hsa_signal_silent_store_screlease;
    add: hsa_signal_add_relaxed, hsa_signal_add_scacquire, hsa_signal_add_screlease, hsa_signal_add_scacq_screl;
    subtract: hsa_signal_subtract_relaxed, hsa_signal_subtract_scacquire, hsa_signal_subtract_screlease,
        hsa_signal_subtract_scacq_screl;
    bitwise: hsa_signal_and_relaxed, hsa_signal_and_scacquire, hsa_signal_and_screlease, hsa_signal_and_scacq_screl,
        hsa_signal_or_relaxed, hsa_signal_or_scacquire, hsa_signal_or_screlease, hsa_signal_or_scacq_screl,
        hsa_signal_xor_relaxed, hsa_signal_xor_scacquire, hsa_signal_xor_screlease, hsa_signal_xor_scacq_screl;
    exchange: hsa_signal_exchange_relaxed, hsa_signal_exchange_scacquire, hsa_signal_exchange_screlease,
        hsa_signal_exchange_scacq_screl;
    cas: hsa_signal_cas_relaxed, hsa_signal_cas_scacquire, hsa_signal_cas_screlease, hsa_signal_cas_scacq_screl;
}
