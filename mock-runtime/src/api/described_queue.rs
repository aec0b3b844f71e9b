//! `hsa_amd_queue_create`, which makes a queue for each of several descriptors.

use std::ptr::null_mut;
use std::sync::Once;

use hsalab_abi::aql::PACKET_SIZE;
use hsalab_abi::sys::*;
use hsalab_mock_model::platform::Agent;
use hsalab_mock_model::queues::{QueueKind, QueueRequest};

use super::arguments::{INVALID_ARGUMENT, array, require};
use super::queue::{self, COOPERATIVE, require_priority};
use super::{Call, Result, Status};
use crate::message;
use crate::runtime::callback::Callback;

const CANNOT_CREATE: Status = Status::HSA_STATUS_ERROR_INVALID_QUEUE_CREATION;

const IN_DEVICE_MEMORY: u32 = hsa_amd_queue_create_flag_t::HSA_AMD_QUEUE_CREATE_DEVICE_MEM_RING_BUF.0
    | hsa_amd_queue_create_flag_t::HSA_AMD_QUEUE_CREATE_DEVICE_MEM_QUEUE_DESCRIPTOR.0;

/// Each descriptor succeeds or fails alone, and the answer is the first failure.
pub(crate) unsafe fn create(
    call: &Call,
    agent: hsa_agent_t,
    descriptors: *mut hsa_amd_queue_create_desc_t,
    count: u32,
) -> Result {
    require(!descriptors.is_null() && count > 0)?;
    let agent = *call.lock()?.platform.agent(call, agent)?;
    let mut outcome = Ok(());
    for index in 0..count as usize {
        // SAFETY: the caller gives this many descriptors, each with its mask and its callback's data.
        unsafe {
            let descriptor = descriptors.add(index);
            let queue = create_one(call, agent, &descriptor.read());
            (*descriptor).queue = queue.unwrap_or(null_mut());
            outcome = outcome.and(queue.map(drop));
        }
    }
    outcome
}

/// # Safety
/// The descriptor's mask must be null or as long as it says, and its callback must take its data.
unsafe fn create_one(
    call: &Call,
    agent: Agent,
    descriptor: &hsa_amd_queue_create_desc_t,
) -> Result<*mut hsa_queue_t> {
    use hsa_amd_queue_engine_t as Engine;
    require(u32::from(descriptor.version) == HSA_AMD_QUEUE_CREATE_DESC_VERSION)?;
    require(descriptor.queue_size_bytes.is_power_of_two() && descriptor.traffic_class == 0)?;
    require_priority(descriptor.priority)?;
    require(descriptor.reserved_header == [0; _] && descriptor.reserved == [0; _])?;
    // SAFETY: the engine's type says which member of the union the caller has filled, and vouches for its pointers.
    unsafe {
        match Engine(descriptor.engine_type.into()) {
            Engine::HSA_AMD_QUEUE_ENGINE_COMPUTE => {
                compute(call, agent, descriptor, &descriptor.engine.compute)
            }
            Engine::HSA_AMD_QUEUE_ENGINE_SDMA => Err(refuse_sdma(agent, &descriptor.engine.sdma)),
            Engine::HSA_AMD_QUEUE_ENGINE_AIE => Err(CANNOT_CREATE),
            _ => Err(INVALID_ARGUMENT),
        }
    }
}

/// # Safety
/// As for [`create_one`].
unsafe fn compute(
    call: &Call,
    agent: Agent,
    descriptor: &hsa_amd_queue_create_desc_t,
    parameters: &hsa_amd_compute_queue_params_t,
) -> Result<*mut hsa_queue_t> {
    let &hsa_amd_compute_queue_params_t { cu_mask, type_, private_segment_size, cu_mask_count, reserved } =
        parameters;
    let size = descriptor.queue_size_bytes / PACKET_SIZE as u32;
    require(reserved == [0; _] && size > 0 && type_ <= COOPERATIVE)?;
    // The host can reach all of a simulated GPU's memory, so it makes no difference where a ring lies.
    if u32::from(descriptor.flags) & IN_DEVICE_MEMORY != 0 && !agent.is_gpu() {
        return Err(CANNOT_CREATE);
    }
    require((cu_mask_count == 0) == cu_mask.is_null())?;
    // SAFETY: the caller gives a mask of this many bits.
    let mask = unsafe { array(cu_mask, queue::mask_words(cu_mask_count)?) }?;
    // SAFETY: the caller gives this callback with this data, for the life of the queue.
    let callback =
        |function| unsafe { Callback::new(function, descriptor.callback_data, call.kind()) }.into();
    let on_error = descriptor.callback.map(callback);
    let queue = call.within_queue_limit(|| {
        let mut runtime = call.lock()?;
        let request = QueueRequest { size, type_, kind: QueueKind::Plain, private_segment_size, on_error };
        let queue = queue::on_gpu(call, &mut runtime, agent, request)?;
        if !mask.is_empty() {
            runtime.queues.find_on_gpu(call, queue.handle)?.set_compute_units(mask);
        }
        runtime.announce_queue(queue, agent)?;
        Ok(queue)
    })?;
    Ok(queue::pointer_to(queue.handle))
}

/// A sound request gets the answer that ROCr gives on a driver that cannot choose an engine.
fn refuse_sdma(agent: Agent, parameters: &hsa_amd_sdma_queue_params_t) -> Status {
    static SAID: Once = Once::new();
    if parameters.reserved != [0; _] {
        return INVALID_ARGUMENT;
    }
    let Some(gpu) = agent.gpu() else { return Status::HSA_STATUS_ERROR_INVALID_AGENT };
    let engines = gpu.profile.sdma_engines + gpu.profile.xgmi_sdma_engines;
    if (engines..HSA_AMD_SDMA_ENGINE_ID_ANY).contains(&parameters.sdma_engine_id) {
        return INVALID_ARGUMENT;
    }
    SAID.call_once(|| {
        message::say(
            "hsa_amd_queue_create returns an error for an SDMA queue: the mock reads no SDMA packets",
        )
    });
    CANNOT_CREATE
}
