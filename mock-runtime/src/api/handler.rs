//! Asking the runtime to speak by itself: through callbacks, and in its log.

use std::ffi::c_void;

use hsalab_abi::Release;
use hsalab_abi::sys::*;
use hsalab_mock_model::{Condition, Dependency, Handler};
use hsalab_os::sanitizers::ThreadSanitizer;

use super::arguments::{INVALID_ARGUMENT, required};
use super::{Call, Result, Status, signal};
use crate::host::program_log::ProgramLog;
use crate::host::signal_block::block;
use crate::process::calling_thread;
use crate::runtime::callback::{Callback, ProgramFunction};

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
    let signal = signal::find(call, signal)?;
    let is_polled = runtime.signals[signal].is_attached && runtime.platform.release >= Release::V7_0;
    if !block(signal).has_mailbox() && !is_polled {
        return Err(Status::HSA_STATUS_ERROR_INVALID_SIGNAL);
    }
    let argument = argument as usize;
    let callback = Box::new(move |value| {
        follow_stores();
        // SAFETY: the caller registered this handler with this argument.
        unsafe { handler.call_back((value, argument as *mut c_void)) }
    });
    let trigger = Some(Dependency { signal, condition: Condition::new(condition.into(), value) });
    runtime.sanitizing.iter_mut().for_each(|it| it.note_handler(calling_thread::id(), signal));
    runtime.register_handler(Handler { callback, owner: call.kind(), trigger });
    Ok(())
}

pub(crate) unsafe fn soon(
    call: &Call,
    function: Option<unsafe extern "C" fn(*mut c_void)>,
    argument: *mut c_void,
) -> Result {
    let function = function.ok_or(INVALID_ARGUMENT)?;
    let argument = argument as usize;
    let callback = move || {
        follow_stores();
        // SAFETY: the caller asked for this function to be called with this argument.
        unsafe { function.call_back((argument as *mut c_void,)) }
    };
    call.lock()?.register_handler(Handler::once(call.kind(), callback));
    Ok(())
}

/// Tells ThreadSanitizer that a handler comes after its registration, and after the store that set it off.
fn follow_stores() {
    ThreadSanitizer::get().inspect(|sanitizer| sanitizer.acquire());
}

/// ROCr accepts a null handler, and would crash at the first event.
pub(crate) unsafe fn on_system_event(
    call: &Call,
    handler: hsa_amd_system_event_callback_t,
    data: *mut c_void,
) -> Result {
    // SAFETY: the caller registers this handler with this data.
    let handler = handler.map(|handler| unsafe { Callback::new(handler, data, call.kind()) });
    call.lock()?.host.runtime_mut().system_event_handlers.extend(handler);
    Ok(())
}

/// There can be only one notifier.
pub(crate) unsafe fn on_runtime_queue(
    call: &Call,
    notifier: hsa_amd_runtime_queue_notifier,
    data: *mut c_void,
) -> Result {
    let mut runtime = call.lock()?;
    if runtime.host.runtime_mut().queue_notifier.is_some() {
        return Err(Status::HSA_STATUS_ERROR);
    }
    // SAFETY: the caller registers this notifier with this data.
    runtime.host.runtime_mut().queue_notifier =
        notifier.map(|notifier| unsafe { Callback::new(notifier, data, call.kind()) });
    Ok(())
}

pub(crate) unsafe fn enable_logging(call: &Call, flags: *mut u8, stream: *mut c_void) -> Result {
    let flags = required(flags)?.cast::<[u8; 8]>();
    // SAFETY: the caller gives eight bytes of flags, and a stream that stays open or none.
    call.lock()?.host.runtime_mut().log =
        unsafe { ProgramLog::new(u64::from_le_bytes(flags.read()), stream) };
    Ok(())
}
