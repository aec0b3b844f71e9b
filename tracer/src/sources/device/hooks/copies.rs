//! The hooks of the functions that submit and time copies.

use std::ffi::c_void;

use crate::abi::sys::*;
use crate::core::functions::BELOW_HOOKS;
use crate::sources::device::copy::Request;
use crate::sources::device::devices;
use crate::sources::device::signals::Engine;
use crate::sources::device::{SUCCESS, copy};
use crate::sources::hooks::hooks;

/// # Safety
/// `signals` must be null, which the runtime refuses unless `count` is 0, or have that many.
unsafe fn dependencies<'a>(count: u32, signals: *const hsa_signal_t) -> &'a [hsa_signal_t] {
    // SAFETY: the caller's promise.
    if signals.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(signals, count as usize) } }
}

hooks! {
    with devices::CURRENT;

    fn hsa_amd_profiling_async_copy_enable(enable: bool) -> hsa_status_t = |devices, _| {
        // SAFETY: the link is set.
        unsafe { BELOW_HOOKS.hsa_amd_profiling_async_copy_enable(devices.tracker.copy_profiling.set_by_application(enable)) }
    };

    fn hsa_amd_profiling_get_async_copy_time(
        signal: hsa_signal_t, time: *mut hsa_amd_profiling_async_copy_time_t
    ) -> hsa_status_t = |devices, forward| {
        // The runtime answers with a plain error for a good signal that no timed copy has used.
        let status = forward();
        if !matches!(status, SUCCESS | hsa_status_t::HSA_STATUS_ERROR) {
            return status;
        }
        match devices.tracker.completions.times(signal, devices.tracker.recorder) {
            Some((Engine::Copier { profiled: true, .. }, [start, end])) => {
                // SAFETY: the runtime has checked the pointer.
                unsafe { time.write(hsa_amd_profiling_async_copy_time_t { start, end }) };
                SUCCESS
            }
            // Only we had asked for the copy's times.
            Some((Engine::Copier { .. }, _)) => hsa_status_t::HSA_STATUS_ERROR,
            _ => status,
        }
    };

    fn hsa_amd_memory_async_copy(
        to: *mut c_void, to_agent: hsa_agent_t, from: *const c_void, from_agent: hsa_agent_t, size: usize,
        count: u32, after: *const hsa_signal_t, done: hsa_signal_t
    ) -> hsa_status_t = |devices, _| {
        let copy = Request::linear(&devices.tracker.agents, (from, from_agent), (to, to_agent), size);
        // SAFETY: the caller gives this many signals.
        let dependencies = unsafe { dependencies(count, after) };
        // SAFETY: only the signal differs from the caller's arguments.
        copy::submit(copy, dependencies, done, &devices.tracker, |done| unsafe {
            BELOW_HOOKS.hsa_amd_memory_async_copy(to, to_agent, from, from_agent, size, count, after, done)
        })
    };

    fn hsa_amd_memory_async_copy_on_engine(
        to: *mut c_void, to_agent: hsa_agent_t, from: *const c_void, from_agent: hsa_agent_t, size: usize,
        count: u32, after: *const hsa_signal_t, done: hsa_signal_t, engine: hsa_amd_sdma_engine_id_t, force: bool
    ) -> hsa_status_t = |devices, _| {
        let copy = Request::linear(&devices.tracker.agents, (from, from_agent), (to, to_agent), size);
        let copy = copy.map(|copy| copy.on_engine(engine.0));
        // SAFETY: the caller gives this many signals.
        let dependencies = unsafe { dependencies(count, after) };
        // SAFETY: only the signal differs from the caller's arguments.
        copy::submit(copy, dependencies, done, &devices.tracker, |done| unsafe {
            BELOW_HOOKS.hsa_amd_memory_async_copy_on_engine(
                to, to_agent, from, from_agent, size, count, after, done, engine, force,
            )
        })
    };

    fn hsa_amd_memory_async_copy_rect(
        to: *const hsa_pitched_ptr_t, to_offset: *const hsa_dim3_t, from: *const hsa_pitched_ptr_t,
        from_offset: *const hsa_dim3_t, range: *const hsa_dim3_t, agent: hsa_agent_t,
        direction: hsa_amd_copy_direction_t, count: u32, after: *const hsa_signal_t, done: hsa_signal_t
    ) -> hsa_status_t = |devices, _| {
        // SAFETY: each is null, which the runtime refuses, or readable.
        let shape = unsafe { range.as_ref().zip(from.as_ref().zip(to.as_ref())) };
        let copy = shape.and_then(|(range, (from, to))| {
            Request::rectangular(&devices.tracker.agents, agent, direction, range, [from, to])
        });
        // SAFETY: the caller gives this many signals.
        let dependencies = unsafe { dependencies(count, after) };
        // SAFETY: only the signal differs from the caller's arguments.
        copy::submit(copy, dependencies, done, &devices.tracker, |done| unsafe {
            BELOW_HOOKS.hsa_amd_memory_async_copy_rect(
                to, to_offset, from, from_offset, range, agent, direction, count, after, done,
            )
        })
    };

    fn hsa_amd_memory_async_batch_copy(
        operations: *const hsa_amd_memory_copy_op_t, operation_count: u32, count: u32, after: *const hsa_signal_t
    ) -> hsa_status_t = |devices, forward| {
        if operations.is_null() {
            return forward();
        }
        // SAFETY: the caller gives this many operations, and only their signals differ from the caller's.
        unsafe {
            copy::submit_batch(std::slice::from_raw_parts(operations, operation_count as usize), &devices.tracker, |operations| {
                BELOW_HOOKS.hsa_amd_memory_async_batch_copy(operations.as_ptr(), operation_count, count, after)
            })
        }
    };
}
