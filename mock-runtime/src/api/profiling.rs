//! The times of dispatches and copies. Devices count the system clock's own nanoseconds.

use std::ffi::c_int;

use hsalab_abi::Release;
use hsalab_abi::sys::*;
use hsalab_mock_model::Nanos;
use hsalab_mock_model::host_memory::{Ring, Stamps};

use super::arguments::output;
use super::{Call, Result, Status, signal};
use crate::host::signal_block::block;

pub(crate) fn enable_for_queue(call: &Call, queue: *const hsa_queue_t, enable: c_int) -> Result {
    call.lock()?.queues.find(call, queue as u64)?.1.set_profiled(enable != 0);
    Ok(())
}

pub(crate) fn enable_for_copies(call: &Call, enable: bool) -> Result {
    call.lock()?.copies.profiled = enable;
    Ok(())
}

fn require_gpu(call: &Call, agent: hsa_agent_t) -> Result {
    call.lock()?
        .platform
        .agent(call, agent)?
        .is_gpu()
        .then_some(())
        .ok_or(Status::HSA_STATUS_ERROR_INVALID_AGENT)
}

/// Converts a device's time. ROCr turns one that was never stamped into a time long past, not into zero.
fn system_time(tick: u64) -> u64 {
    tick.max(1)
}

/// Converts the times of a piece of work. ROCm 10 gives two zeros if either was never stamped.
fn system_times(release: Release, (start, end): (Nanos, Nanos)) -> (u64, u64) {
    let is_unstamped = start.0 == 0 || end.0 == 0;
    if is_unstamped && release >= Release::V10_0 {
        (0, 0)
    } else {
        (system_time(start.0), system_time(end.0))
    }
}

pub(crate) unsafe fn dispatch_time(
    call: &Call,
    agent: hsa_agent_t,
    signal: hsa_signal_t,
    time: *mut hsa_amd_profiling_dispatch_time_t,
) -> Result {
    // SAFETY: the caller gives a place for the times.
    let time = unsafe { output(time) }?;
    require_gpu(call, agent)?;
    let runtime = call.lock()?;
    let signal = signal::find(call, signal)?;
    let times = block(signal).times(Stamps::Public);
    let (start, end) = if runtime.signals[signal].has_zero_times {
        (times.0.0, times.1.0)
    } else {
        system_times(runtime.platform.release, times)
    };
    time.write(hsa_amd_profiling_dispatch_time_t { start, end });
    Ok(())
}

pub(crate) unsafe fn copy_time(
    call: &Call,
    signal: hsa_signal_t,
    time: *mut hsa_amd_profiling_async_copy_time_t,
) -> Result {
    // SAFETY: the caller gives a place for the times.
    let time = unsafe { output(time) }?;
    let runtime = call.lock()?;
    let signal = signal::find(call, signal)?;
    if !runtime.signals[signal].has_copy_agent {
        return Err(Status::HSA_STATUS_ERROR);
    }
    // An engine's times hide those in the `amd_signal_t`.
    let engine = block(signal).times(Stamps::Engine);
    let times = if engine.1.0 == 0 { block(signal).times(Stamps::Public) } else { engine };
    let (start, end) = system_times(runtime.platform.release, times);
    time.write(hsa_amd_profiling_async_copy_time_t { start, end });
    Ok(())
}

pub(crate) unsafe fn convert_tick(call: &Call, agent: hsa_agent_t, tick: u64, time: *mut u64) -> Result {
    // SAFETY: the caller gives a place for the time.
    let time = unsafe { output(time) }?;
    require_gpu(call, agent)?;
    time.write(system_time(tick));
    Ok(())
}
