//! Tells clients of completed work by the time that the program has seen it complete, as AMD's library does.
//!
//! The tracer wakes no thread when work ends. So the calls by which a program learns of that wait for the delivery.

use std::sync::atomic::{AtomicBool, Ordering};

use hsalab_tracer::abi::Operation::*;
use hsalab_tracer::{Buffer, CallInfo, Callback, Operation, OperationSet, abi};

use super::{operations, work};

const LOADS: [abi::Operation; 2] = [hsa_signal_load_relaxed, hsa_signal_load_scacquire];

/// Each gives its signal's value.
const WAITS: [abi::Operation; 2] = [hsa_signal_wait_relaxed, hsa_signal_wait_scacquire];

const GROUP_WAITS: [abi::Operation; 4] = [
    hsa_signal_group_wait_any_relaxed,
    hsa_signal_group_wait_any_scacquire,
    hsa_amd_signal_wait_any,
    hsa_amd_signal_wait_all,
];

/// Each succeeds only once the work has completed.
const HIP: [&std::ffi::CStr; 6] = [
    c"hipDeviceSynchronize",
    c"hipCtxSynchronize",
    c"hipStreamSynchronize",
    c"hipEventSynchronize",
    c"hipStreamQuery",
    c"hipEventQuery",
];

/// HIP loads old signals at every launch, which must not wait.
static HAS_HIP: AtomicBool = AtomicBool::new(false);

pub(crate) fn note_hip() {
    HAS_HIP.store(true, Ordering::Relaxed);
}

/// The tracer's callback at those calls, with its buffer for work.
pub(crate) struct Waits(pub(crate) Buffer);

impl Waits {
    pub(crate) fn operations() -> OperationSet {
        let hsa = LOADS.into_iter().chain(WAITS).chain(GROUP_WAITS).map(Operation::from);
        let hip = operations::hip().filter(|known| HIP.contains(&known.function.name));
        hsa.chain(hip.map(|known| known.traced)).collect()
    }
}

impl Callback for Waits {
    fn exit(&self, call: &CallInfo<'_>, result: u64, _: u64) {
        if !work::is_any_untold() || call.is_abandoned() {
            return;
        }
        let is_in = |list: &[abi::Operation]| list.iter().any(|&it| call.operation == it.into());
        let has_fallen = result.cast_signed() < 1;
        let shows_completion = if is_in(&LOADS) {
            has_fallen && !HAS_HIP.load(Ordering::Relaxed)
        } else if is_in(&WAITS) {
            has_fallen
        } else {
            call.hip.is_none() || result == 0
        };
        if shows_completion {
            _ = self.0.flush();
        }
    }
}
