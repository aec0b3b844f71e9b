//! The hooks of the functions that make, end and profile queues.

use std::ffi::{c_int, c_void};
use std::slice;

use crate::abi::sys::*;
use crate::core::functions::BELOW_HOOKS;
use crate::sources::device::SUCCESS;
use crate::sources::device::devices::{self, Devices};
use crate::sources::device::queue::{self, Kind, Release};
use crate::sources::device::signals::Engine;
use crate::sources::hooks::hooks;

type ErrorCallback = Option<unsafe extern "C" fn(hsa_status_t, *mut hsa_queue_t, *mut c_void)>;

/// Traces the queue that a call has made, if it has succeeded.
///
/// # Safety
/// The runtime must write an AQL queue of `agent` to `queue` when it succeeds.
unsafe fn add(
    status: hsa_status_t,
    queue: *mut *mut hsa_queue_t,
    agent: hsa_agent_t,
    kind: Kind,
    devices: &'static Devices,
) -> hsa_status_t {
    if status == SUCCESS {
        // SAFETY: the caller's promise.
        unsafe { devices.queues.add(*queue, agent, kind, &devices.tracker) };
    }
    status
}

/// Traces the queues that `forward` makes from descriptors, each of which succeeds or fails alone.
///
/// # Safety
/// There must be `count` descriptors, for `forward` to fill in.
unsafe fn add_described(
    descriptors: *mut hsa_amd_queue_create_desc_t,
    count: u32,
    agent: hsa_agent_t,
    devices: &'static Devices,
    forward: impl FnOnce() -> hsa_status_t,
) -> hsa_status_t {
    // SAFETY: the caller's promise. Every version begins with its number, and another may have another size.
    let is_known = !descriptors.is_null()
        && count > 0
        && u32::from(unsafe { (*descriptors).version }) == HSA_AMD_QUEUE_CREATE_DESC_VERSION;
    if !is_known {
        return forward();
    }
    // SAFETY: the caller's promise. No slice is held during the call.
    let described = || unsafe { slice::from_raw_parts(descriptors, count as usize) };
    let before = Vec::from_iter(described().iter().map(|descriptor| descriptor.queue));
    let status = forward();
    for (descriptor, before) in described().iter().zip(before) {
        // A call that fails as a whole leaves whatever was there.
        if descriptor.queue.is_null() || (status != SUCCESS && descriptor.queue == before) {
            continue;
        }
        // SAFETY: the runtime has just made the queue, and only a compute queue holds AQL packets.
        unsafe {
            if u32::from(descriptor.engine_type) == hsa_amd_queue_engine_t::HSA_AMD_QUEUE_ENGINE_COMPUTE.0 {
                devices.queues.add(descriptor.queue, agent, Kind::Plain, &devices.tracker);
            } else {
                queue::note_untraceable(&*descriptor.queue, &devices.tracker);
            }
        }
    }
    status
}

hooks! {
    with devices::CURRENT;

    fn hsa_queue_create(
        agent: hsa_agent_t, size: u32, kind: u32, callback: ErrorCallback, data: *mut c_void,
        private_size: u32, group_size: u32, queue: *mut *mut hsa_queue_t
    // SAFETY: the runtime writes the queue when it succeeds.
    ) -> hsa_status_t = |devices, forward| unsafe { add(forward(), queue, agent, Kind::Plain, devices) };

    fn hsa_amd_queue_intercept_create(
        agent: hsa_agent_t, size: u32, kind: u32, callback: ErrorCallback, data: *mut c_void,
        private_size: u32, group_size: u32, queue: *mut *mut hsa_queue_t
    // SAFETY: the runtime writes the queue when it succeeds.
    ) -> hsa_status_t = |devices, forward| unsafe { add(forward(), queue, agent, Kind::Intercept, devices) };

    fn hsa_amd_counted_queue_acquire(
        agent: hsa_agent_t, kind: hsa_queue_type_t, priority: hsa_amd_queue_priority_t, callback: ErrorCallback,
        data: *mut c_void, flags: u64, queue: *mut *mut hsa_queue_t
    // SAFETY: the runtime writes the queue when it succeeds.
    ) -> hsa_status_t = |devices, forward| unsafe { add(forward(), queue, agent, Kind::Plain, devices) };

    fn hsa_amd_queue_create(agent: hsa_agent_t, descriptors: *mut hsa_amd_queue_create_desc_t, count: u32) -> hsa_status_t =
        // SAFETY: the caller gives this many descriptors.
        |devices, forward| unsafe { add_described(descriptors, count, agent, devices, forward) };

    fn hsa_queue_destroy(queue: *mut hsa_queue_t) -> hsa_status_t =
        |devices, forward| devices.queues.remove(queue, Release::Destroyed, &devices.tracker, forward);

    fn hsa_amd_counted_queue_release(queue: *mut hsa_queue_t) -> hsa_status_t =
        |devices, forward| devices.queues.remove(queue, Release::Pooled, &devices.tracker, forward);

    fn hsa_amd_profiling_set_profiler_enabled(queue: *mut hsa_queue_t, enable: c_int) -> hsa_status_t =
        // SAFETY: the queue is the caller's.
        |devices, _| unsafe {
            let enable = if devices.queues.find(queue as u64).is_some() { 1 } else { enable };
            BELOW_HOOKS.hsa_amd_profiling_set_profiler_enabled(queue, enable)
        };

    fn hsa_amd_profiling_get_dispatch_time(
        agent: hsa_agent_t, signal: hsa_signal_t, time: *mut hsa_amd_profiling_dispatch_time_t
    ) -> hsa_status_t = |devices, forward| {
        let status = forward();
        if status == SUCCESS
            && let Some((Engine::PacketProcessor(_), [start, end])) = devices.tracker.completions.times(signal, devices.tracker.recorder)
        {
            // SAFETY: the runtime has just written there.
            unsafe { time.write(hsa_amd_profiling_dispatch_time_t { start, end }) };
        }
        status
    };
}
