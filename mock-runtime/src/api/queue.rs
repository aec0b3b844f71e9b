//! Queues and their indices.

use std::ffi::c_void;
use std::sync::atomic::Ordering::SeqCst;

use hsalab_abi::Release;
use hsalab_abi::sys::*;
use hsalab_mock_model::host_memory::{QueueRef, Ring};
use hsalab_mock_model::platform::Agent;
use hsalab_mock_model::platform::profile::limits::{MAX_PRIVATE_SEGMENT, QUEUE_MAX_SIZE, QUEUE_MIN_SIZE};
use hsalab_mock_model::queues::{self, Interceptor, QueueKind, QueueRequest, ScratchEvent};

use super::arguments::{self, INVALID_ARGUMENT, array, output, required};
use super::{Call, Result, Status, pool, signal};
use crate::host::queue_block::{self, QueueBlock};
use crate::runtime::Locked;
use crate::runtime::callback::{Callback, QueueErrorFunction};
use crate::tools::scratch_hooks;

pub(super) const COOPERATIVE: u32 = hsa_queue_type_t::HSA_QUEUE_TYPE_COOPERATIVE.0;

/// A queue's handle, as the program knows it.
pub(super) fn pointer_to(handle: u64) -> *mut hsa_queue_t {
    std::ptr::with_exposed_provenance_mut(handle as usize)
}

/// Serves `hsa_queue_create` and `hsa_amd_queue_intercept_create`.
#[allow(clippy::too_many_arguments, reason = "the signature is HSA's")]
pub(crate) unsafe fn create(
    call: &Call,
    agent: hsa_agent_t,
    size: u32,
    type_: u32,
    on_error: Option<QueueErrorFunction>,
    data: *mut c_void,
    private_segment_size: u32,
    _group_segment_size: u32,
    queue: *mut *mut hsa_queue_t,
) -> Result {
    // SAFETY: the caller gives a place for the queue.
    let queue = unsafe { output(queue) }?;
    if !size.is_power_of_two() || type_ > COOPERATIVE {
        return Err(INVALID_ARGUMENT);
    }
    let mut runtime = call.lock()?;
    let agent = *runtime.platform.agent(call, agent)?;
    let kind = if call.operation == hsalab_abi::Operation::hsa_queue_create {
        QueueKind::Plain
    } else {
        QueueKind::Intercept
    };
    // SAFETY: the caller gives this callback with this data, for the life of the queue.
    let on_error = on_error.map(|function| unsafe { Callback::new(function, data, call.kind()) }.into());
    let request = QueueRequest { size, type_, kind, private_segment_size, on_error };
    queue.write(pointer_to(on_gpu(call, &mut runtime, agent, request)?.handle));
    Ok(())
}

/// Gives the queue that a GPU has for a request, if that is within its limits.
pub(super) fn on_gpu(
    call: &Call,
    runtime: &mut Locked,
    agent: Agent,
    request: QueueRequest,
) -> Result<QueueRef> {
    let QueueRequest { size, type_, kind, private_segment_size, .. } = request;
    if !agent.is_gpu() {
        return Err(Status::HSA_STATUS_ERROR);
    }
    if (type_, kind) == (COOPERATIVE, QueueKind::Plain) {
        return runtime.join_cooperative_queue(call, agent);
    }
    // ROCr accepts any size for a cooperative queue.
    let size = if type_ == COOPERATIVE { size.clamp(QUEUE_MIN_SIZE, QUEUE_MAX_SIZE) } else { size };
    if size < QUEUE_MIN_SIZE {
        return Err(INVALID_ARGUMENT);
    }
    if size > QUEUE_MAX_SIZE || (MAX_PRIVATE_SEGMENT + 1..u32::MAX).contains(&private_segment_size) {
        return Err(Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES);
    }
    // ROCr makes a queue for many producers whichever was asked for.
    let type_ = if type_ == COOPERATIVE { type_ } else { hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI.0 };
    runtime.use_own_queue(call, agent)?;
    runtime.create_queue(call, agent, QueueRequest { size, type_, ..request })
}

pub(crate) unsafe fn create_soft(
    call: &Call,
    region: hsa_region_t,
    size: u32,
    type_: u32,
    features: u32,
    doorbell_signal: hsa_signal_t,
    queue: *mut *mut hsa_queue_t,
) -> Result {
    // SAFETY: the caller gives a place for the queue.
    let queue = unsafe { output(queue) }?;
    if region.handle == 0
        || doorbell_signal.handle == 0
        || !size.is_power_of_two()
        || type_ >= COOPERATIVE
        || features == 0
    {
        return Err(INVALID_ARGUMENT);
    }
    let mut runtime = call.lock()?;
    let region = pool::region(call, &runtime.platform, region)?;
    signal::find(call, doorbell_signal)?;
    if region.max_allocation == 0 {
        return Err(if runtime.platform.release >= Release::V7_2 {
            Status::HSA_STATUS_ERROR_INVALID_ALLOCATION
        } else {
            Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES
        });
    }
    let public = hsa_queue_t { type_, features, doorbell_signal, size, ..Default::default() };
    queue.write(pointer_to(runtime.create_soft_queue(call, public)?));
    Ok(())
}

pub(crate) fn destroy(call: &Call, queue: *const hsa_queue_t) -> Result {
    call.lock()?.destroy_queue(call, required(queue)?.as_ptr() as u64)
}

pub(crate) fn inactivate(call: &Call, queue: *const hsa_queue_t) -> Result {
    call.lock()?.inactivate_queue(call, required(queue)?.as_ptr() as u64)
}

pub(crate) unsafe fn add_interceptor(
    call: &Call,
    queue: *const hsa_queue_t,
    handler: hsa_amd_queue_intercept_handler,
    data: *mut c_void,
) -> Result {
    let interceptor = Interceptor { handler: Some(handler.ok_or(INVALID_ARGUMENT)?), data: data as usize };
    let mut runtime = call.lock()?;
    let queue = runtime.queues.find_on_gpu(call, queue as u64)?;
    if queue.interception.is_none() {
        return Err(Status::HSA_STATUS_ERROR_INVALID_QUEUE);
    }
    queue.interceptors = queue.interceptors.iter().copied().chain([interceptor]).collect();
    Ok(())
}

/// Simulated queues do not compete, so a priority changes nothing.
pub(crate) fn set_priority(
    call: &Call,
    queue: *const hsa_queue_t,
    priority: hsa_amd_queue_priority_t,
) -> Result {
    let mut runtime = call.lock()?;
    require_uncounted(call, &mut runtime, required(queue)?.as_ptr())?;
    require_priority(priority)?;
    runtime.queues.find_on_gpu(call, queue as u64).map(drop)
}

pub(super) fn require_priority(priority: hsa_amd_queue_priority_t) -> Result {
    arguments::require(priority.0 <= hsa_amd_queue_priority_t::HSA_AMD_QUEUE_PRIORITY_HIGH.0)
}

/// No user of a counted queue may change it for the others.
fn require_uncounted(call: &Call, runtime: &mut Locked, queue: *const hsa_queue_t) -> Result {
    let queue =
        runtime.queues.find(call, queue as u64).map(|(id, ring)| QueueRef { id, handle: ring.handle() })?;
    runtime.shared_queues.use_count(queue).map_or(Ok(()), |_| Err(Status::HSA_STATUS_ERROR_INVALID_QUEUE))
}

pub(crate) fn set_scratch_limit(call: &Call, agent: hsa_agent_t, limit: usize) -> Result {
    let mut runtime = call.lock()?;
    let agent = *runtime.platform.agent(call, agent)?;
    if !agent.is_gpu() {
        return Err(Status::HSA_STATUS_ERROR_INVALID_AGENT);
    }
    let reclaimed = runtime.limit_scratch(agent, limit as u64)?;
    drop(runtime);
    reclaimed.into_iter().for_each(|queue| scratch_hooks::announce(ScratchEvent::Reclaim, queue));
    Ok(())
}

pub(super) fn mask_words(bits: u32) -> Result<u32> {
    if bits.is_multiple_of(32) { Ok(bits / 32) } else { Err(INVALID_ARGUMENT) }
}

pub(crate) unsafe fn set_compute_units(
    call: &Call,
    queue: *const hsa_queue_t,
    bits: u32,
    mask: *const u32,
) -> Result {
    let mut runtime = call.lock()?;
    require_uncounted(call, &mut runtime, queue)?;
    // SAFETY: the caller gives a mask of this many bits.
    let mask = unsafe { array(mask, mask_words(bits)?) }?;
    runtime.queues.find_on_gpu(call, queue as u64)?.set_compute_units(mask);
    Ok(())
}

pub(crate) unsafe fn get_compute_units(
    call: &Call,
    queue: *const hsa_queue_t,
    bits: u32,
    mask: *mut u32,
) -> Result {
    required(mask)?;
    let mut runtime = call.lock()?;
    runtime.queues.find(call, queue as u64)?;
    let words = mask_words(bits).ok().filter(|&words| words != 0).ok_or(INVALID_ARGUMENT)?;
    let queue = runtime.queues.find_on_gpu(call, queue as u64)?;
    for index in 0..words as usize {
        // SAFETY: the caller gives room for this many bits.
        unsafe { mask.add(index).write(queue.compute_units.get(index).copied().unwrap_or(0)) };
    }
    Ok(())
}

/// Looks a queue up for a function that has no way to refuse it.
#[inline]
fn require(call: &Call, queue: *const hsa_queue_t) -> &'static QueueBlock {
    queue_block::find(queue).unwrap_or_else(|| signal::stop_at(call.operation, queues::object(queue as u64)))
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn load_read_index(call: &Call, queue: *const hsa_queue_t) -> Result<u64> {
    let index = require(call, queue).read_index();
    Ok(call.poll(index.as_ptr() as u64, || index.load(SeqCst)))
}

pub(crate) fn store_read_index(call: &Call, queue: *const hsa_queue_t, value: u64) -> Result {
    require(call, queue).read_index().store(value, SeqCst);
    Ok(())
}

#[cfg_attr(not(debug_assertions), inline(always))]
pub(crate) fn load_write_index(call: &Call, queue: *const hsa_queue_t) -> Result<u64> {
    let index = require(call, queue).write_index();
    Ok(call.poll(index.as_ptr() as u64, || index.load(SeqCst)))
}

pub(crate) fn store_write_index(call: &Call, queue: *const hsa_queue_t, value: u64) -> Result {
    require(call, queue).write_index().store(value, SeqCst);
    Ok(())
}

#[inline]
pub(crate) fn add_write_index(call: &Call, queue: *const hsa_queue_t, value: u64) -> Result<u64> {
    Ok(require(call, queue).write_index().fetch_add(value, SeqCst))
}

pub(crate) fn swap_write_index(
    call: &Call,
    queue: *const hsa_queue_t,
    expected: u64,
    value: u64,
) -> Result<u64> {
    let index = require(call, queue).write_index();
    Ok(index.compare_exchange(expected, value, SeqCst, SeqCst).unwrap_or_else(|seen| seen))
}
