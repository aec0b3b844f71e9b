//! Keeps stream callbacks working on HIP 5.2, which never runs one while its tracing hook is in use.
//!
//! HIP holds a stream during a callback with a *gate*: a signal that starts at 2. The packet before the callback
//! takes it to 1, which runs HIP's handler, and the handler takes it to 0 afterwards. But with a tracer attached,
//! the handler first puts itself off until every signal of its batch is 0, the gate included. So the one load
//! with which it looks at its own gate is answered with 0.

use std::cell::Cell;
use std::ffi::c_void;

use super::library::Hip;
use super::stack;
use crate::OperationSet;
use crate::abi::Operation;
use crate::abi::sys::{hsa_amd_signal_handler, hsa_signal_condition_t, hsa_signal_t, hsa_status_t};
use crate::core::functions::BELOW_HOOKS;
use crate::core::recorder;
use crate::sources::hooks::hooks;

/// The HSA functions that must be hooked while a release is traced.
pub(crate) fn needed_for(hip: &Hip) -> OperationSet {
    let functions = [Operation::hsa_amd_signal_async_handler, Operation::hsa_signal_load_relaxed];
    functions.into_iter().filter(|_| hip.lends_structure()).collect()
}

hooks! {
    with recorder::CURRENT;

    fn hsa_signal_load_relaxed(signal: hsa_signal_t) -> i64 =
        |_recorder, forward| loaded(signal, forward());

    fn hsa_amd_signal_async_handler(
        signal: hsa_signal_t, condition: hsa_signal_condition_t, value: i64, handler: hsa_amd_signal_handler,
        argument: *mut c_void
    ) -> hsa_status_t = |_recorder, _| {
        // SAFETY: the handler and its argument are the caller's, or stand in for them.
        register((signal, condition, value), handler, argument, |handler, argument| unsafe {
            BELOW_HOOKS.hsa_amd_signal_async_handler(signal, condition, value, handler, argument)
        })
    };
}

const GATE_START: i64 = 2;

thread_local! {
    /// The gate of the handler that is running on this thread, until it has looked at it.
    static GATE: Cell<Option<hsa_signal_t>> = const { Cell::new(None) };
}

struct GatedHandler {
    gate: hsa_signal_t,
    handler: unsafe extern "C" fn(i64, *mut c_void) -> bool,
    argument: *mut c_void,
}

/// Registers a handler through `forward`, which takes the handler and the argument to use.
fn register(
    (signal, condition, value): (hsa_signal_t, hsa_signal_condition_t, i64),
    handler: hsa_amd_signal_handler,
    argument: *mut c_void,
    forward: impl FnOnce(hsa_amd_signal_handler, *mut c_void) -> hsa_status_t,
) -> hsa_status_t {
    let is_gate = condition == hsa_signal_condition_t::HSA_SIGNAL_CONDITION_LT
        && value == GATE_START
        && stack::is_in_call();
    // A handler that puts itself off for some other signal keeps its gate.
    let Some((gate, handler)) = is_gate.then_some(signal).or(GATE.get()).zip(handler) else {
        return forward(handler, argument);
    };
    let gated = Box::into_raw(Box::new(GatedHandler { gate, handler, argument }));
    let status = forward(Some(run), gated.cast());
    if status != hsa_status_t::HSA_STATUS_SUCCESS {
        // SAFETY: the runtime has not taken the box.
        drop(unsafe { Box::from_raw(gated) });
    }
    status
}

unsafe extern "C" fn run(value: i64, gated: *mut c_void) -> bool {
    let gated = gated.cast::<GatedHandler>();
    // SAFETY: it is the box from `register`, which lives until its handler asks not to be run again.
    unsafe {
        GATE.set(Some((*gated).gate));
        let again = ((*gated).handler)(value, (*gated).argument);
        GATE.set(None);
        if !again {
            drop(Box::from_raw(gated));
        }
        again
    }
}

/// What a load that found `value` answers.
fn loaded(signal: hsa_signal_t, value: i64) -> i64 {
    if value != GATE_START - 1 || GATE.get() != Some(signal) {
        return value;
    }
    GATE.set(None);
    0
}
