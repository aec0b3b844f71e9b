//! Asking the runtime to speak by itself: through callbacks, and in its log.

use std::ffi::c_void;

use hsalab_abi::sys::*;

use super::caller::{INVALID_ARGUMENT, required};
use super::{Call, Result, Status, signal};
use crate::boundary::callback::{Callback, ProgramFunction};
use crate::os::log::Log;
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
    let callback = Box::new(move |value| unsafe { handler.call_back((value, argument as *mut c_void)) });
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
    // SAFETY: the caller asked for this function to be called with this argument.
    let callback = move || unsafe { function.call_back((argument as *mut c_void,)) };
    call.lock()?.add_handler(Handler::once(call.origin(), callback));
    Ok(())
}

/// ROCr accepts a null handler, and would crash at the first event.
pub(crate) unsafe fn on_system_event(
    call: &Call,
    handler: hsa_amd_system_event_callback_t,
    data: *mut c_void,
) -> Result {
    // SAFETY: the caller registers this handler with this data.
    let handler = handler.map(|handler| unsafe { Callback::new(handler, data, call.origin()) });
    call.lock()?.system_event_handlers.extend(handler);
    Ok(())
}

/// There can be only one notifier.
pub(crate) unsafe fn on_runtime_queue(
    call: &Call,
    notifier: hsa_amd_runtime_queue_notifier,
    data: *mut c_void,
) -> Result {
    let mut runtime = call.lock()?;
    if runtime.queues.notifier.is_some() {
        return Err(Status::HSA_STATUS_ERROR);
    }
    // SAFETY: the caller registers this notifier with this data.
    runtime.queues.notifier =
        notifier.map(|notifier| unsafe { Callback::new(notifier, data, call.origin()) });
    Ok(())
}

pub(crate) unsafe fn enable_logging(call: &Call, flags: *mut u8, stream: *mut c_void) -> Result {
    let flags = required(flags)?.cast::<[u8; 8]>();
    // SAFETY: the caller gives eight bytes of flags, and a stream that stays open or none.
    call.lock()?.log = unsafe { Log::new(u64::from_le_bytes(flags.read()), stream) };
    Ok(())
}
