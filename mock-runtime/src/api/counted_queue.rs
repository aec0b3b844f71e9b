//! Counted queues: handles of their own on rings that the runtime shares out.

use std::ffi::c_void;

use hsalab_abi::sys::*;

use super::arguments::{output, required};
use super::queue::{pointer_to, require_priority};
use super::{Call, Result, Status};
use crate::runtime::callback::{Callback, QueueErrorFunction};

#[allow(clippy::too_many_arguments, reason = "the signature is HSA's")]
pub(crate) unsafe fn acquire(
    call: &Call,
    agent: hsa_agent_t,
    type_: hsa_queue_type_t,
    priority: hsa_amd_queue_priority_t,
    on_error: Option<QueueErrorFunction>,
    data: *mut c_void,
    _flags: u64,
    queue: *mut *mut hsa_queue_t,
) -> Result {
    // SAFETY: the caller gives a place for the queue.
    let queue = unsafe { output(queue) }?;
    require_priority(priority)?;
    if type_ != hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI {
        return Err(Status::HSA_STATUS_ERROR_INVALID_QUEUE_CREATION);
    }
    let mut runtime = call.lock()?;
    let agent = *runtime.platform.agent(call, agent)?;
    if !agent.is_gpu() {
        return Err(Status::HSA_STATUS_ERROR_INVALID_AGENT);
    }
    // SAFETY: the caller gives this callback with this data. As in ROCr, the first user's serve the queue for life.
    let on_error = on_error.map(|function| unsafe { Callback::new(function, data, call.kind()) }.into());
    runtime.shared_queues.settings.check(&runtime.process.truth)?;
    runtime.use_own_queue(call, agent)?;
    queue.write(pointer_to(runtime.acquire_counted_queue(call, agent, priority, on_error)?));
    Ok(())
}

pub(crate) fn release(call: &Call, queue: *const hsa_queue_t) -> Result {
    call.lock()?.shared_queues.release(call, required(queue)?.as_ptr() as u64)
}
