//! Registering callbacks that the runtime makes by itself.

use std::ffi::c_void;

use hsalab_abi::sys::*;

use super::caller::INVALID_ARGUMENT;
use super::{Call, Result, Status, signal};
use crate::os::signal_block::block;
use crate::runtime::handlers::Handler;
use crate::sim::{Condition, Dependency};

pub(crate) unsafe fn on_signal(
    call: &Call,
    signal: hsa_signal_t,
    condition: hsa_signal_condition_t,
    value: i64,
    handler: hsa_amd_signal_handler,
    argument: *mut c_void,
) -> Result {
    let handler = handler.ok_or(INVALID_ARGUMENT)?;
    let mut runtime = call.lock()?;
    let signal = signal::find(signal)?;
    if !block(signal).has_mailbox() {
        return Err(Status::HSA_STATUS_ERROR_INVALID_SIGNAL);
    }
    let argument = argument as usize;
    // SAFETY: the caller registered this handler with this argument.
    let callback = Box::new(move |value| unsafe { handler(value, argument as *mut c_void) });
    let trigger = Some(Dependency { signal, condition: Condition::new(condition.into(), value) });
    runtime.add_handler(Handler { callback, origin: call.origin(), trigger });
    Ok(())
}

pub(crate) unsafe fn soon(
    call: &Call,
    function: Option<unsafe extern "C" fn(*mut c_void)>,
    argument: *mut c_void,
) -> Result {
    let function = function.ok_or(INVALID_ARGUMENT)?;
    let argument = argument as usize;
    let callback = Box::new(move |_| {
        // SAFETY: the caller asked for this function to be called with this argument.
        unsafe { function(argument as *mut c_void) };
        false
    });
    call.lock()?.add_handler(Handler { callback, origin: call.origin(), trigger: None });
    Ok(())
}

/// The simulated machine has no memory faults or resets, so there is never an event to report.
pub(crate) fn on_system_event(_: &Call, _: hsa_amd_system_event_callback_t, _: *mut c_void) -> Result {
    Ok(())
}

/// The mock needs no queues of its own, so the notifier is never called. There can be only one.
pub(crate) fn on_runtime_queue(
    call: &Call,
    notifier: hsa_amd_runtime_queue_notifier,
    _: *mut c_void,
) -> Result {
    let mut runtime = call.lock()?;
    if runtime.queues.has_notifier {
        return Err(Status::HSA_STATUS_ERROR);
    }
    runtime.queues.has_notifier = notifier.is_some();
    Ok(())
}
