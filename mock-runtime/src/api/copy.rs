//! Async copies, and the engines that carry them out.

#![allow(clippy::too_many_arguments, reason = "the signatures are HSA's")]

use std::ffi::c_void;

use hsalab_abi::Release;
use hsalab_abi::sys::*;
use hsalab_mock_model::SignalId;
use hsalab_mock_model::copies::{
    AsyncCopy, CopyEngine, CopyMode, CopyRequest, CopySignals, Part, Side, Transfer,
};
use hsalab_mock_model::platform::Agent;
use hsalab_mock_model::platform::profile::Interconnect;

use super::arguments::{INVALID_ARGUMENT, array, output, require};
use super::{Call, Result, Status, signal};
use crate::runtime::Locked;

pub(crate) unsafe fn linear(
    call: &Call,
    destination: *mut c_void,
    destination_agent: hsa_agent_t,
    source: *const c_void,
    source_agent: hsa_agent_t,
    size: usize,
    dependency_count: u32,
    dependencies: *const hsa_signal_t,
    completion: hsa_signal_t,
) -> Result {
    require_list(dependency_count, dependencies)?;
    let runtime = call.lock()?;
    let transfer = row(call, &runtime, (source, source_agent), (destination, destination_agent), size)?;
    let choose_engine = |Transfer { source, destination, .. }: &Transfer| {
        Ok(match copying_gpu(source.agent, destination.agent) {
            Err(_) => CopyEngine::Host,
            Ok(gpu) if source.agent.node == destination.agent.node => CopyEngine::Kernel(gpu),
            Ok(gpu) => CopyEngine::Dma(gpu, usual_engine(gpu, source.agent, destination.agent)),
        })
    };
    // SAFETY: the caller gives this many signals, and keeps the memory until the copy completes.
    unsafe {
        submit(
            call,
            runtime,
            transfer,
            signals(call, dependency_count, dependencies, completion)?,
            choose_engine,
        )
    }
}

pub(crate) unsafe fn on_engine(
    call: &Call,
    destination: *mut c_void,
    destination_agent: hsa_agent_t,
    source: *const c_void,
    source_agent: hsa_agent_t,
    size: usize,
    dependency_count: u32,
    dependencies: *const hsa_signal_t,
    completion: hsa_signal_t,
    engine: hsa_amd_sdma_engine_id_t,
    force_engine: bool,
) -> Result {
    require_list(dependency_count, dependencies)?;
    let runtime = call.lock()?;
    let transfer = row(call, &runtime, (source, source_agent), (destination, destination_agent), size)?;
    let choose_engine = |Transfer { source, destination, .. }: &Transfer| {
        if !engine.0.is_power_of_two() {
            return Err(INVALID_ARGUMENT);
        }
        let gpu = copying_gpu(source.agent, destination.agent)?;
        if engines(gpu, source.agent, destination.agent) & engine.0 == 0 {
            return Err(INVALID_ARGUMENT);
        }
        let by_kernel = source.agent.node == destination.agent.node && !force_engine;
        Ok(if by_kernel { CopyEngine::Kernel(gpu) } else { CopyEngine::Dma(gpu, engine.0.ilog2()) })
    };
    // SAFETY: the caller gives this many signals, and keeps the memory until the copy completes.
    unsafe {
        submit(
            call,
            runtime,
            transfer,
            signals(call, dependency_count, dependencies, completion)?,
            choose_engine,
        )
    }
}

pub(crate) unsafe fn rectangle(
    call: &Call,
    destination: *const hsa_pitched_ptr_t,
    destination_offset: *const hsa_dim3_t,
    source: *const hsa_pitched_ptr_t,
    source_offset: *const hsa_dim3_t,
    range: *const hsa_dim3_t,
    agent: hsa_agent_t,
    direction: hsa_amd_copy_direction_t,
    dependency_count: u32,
    dependencies: *const hsa_signal_t,
    completion: hsa_signal_t,
) -> Result {
    // SAFETY: each pointer is null or points to its structure.
    let inputs = unsafe {
        (
            destination.as_ref(),
            destination_offset.as_ref(),
            source.as_ref(),
            source_offset.as_ref(),
            range.as_ref(),
        )
    };
    let (Some(to), Some(to_offset), Some(from), Some(from_offset), Some(range)) = inputs else {
        return Err(INVALID_ARGUMENT);
    };
    require_list(dependency_count, dependencies)?;
    if direction == hsa_amd_copy_direction_t::hsaHostToHost {
        return Err(INVALID_ARGUMENT);
    }
    let mut runtime = call.lock()?;
    let gpu = *runtime.platform.agent(call, agent)?;
    let host = *runtime
        .platform
        .agent(call, gpu.gpu().ok_or(Status::HSA_STATUS_ERROR_INVALID_AGENT)?.nearest_cpu)?;
    let (from_agent, to_agent, engine) = match direction {
        hsa_amd_copy_direction_t::hsaHostToDevice => (host, gpu, 0),
        hsa_amd_copy_direction_t::hsaDeviceToHost => (gpu, host, 1),
        _ => (gpu, gpu, 1),
    };
    let transfer = Transfer {
        source: corner(from_agent, from, from_offset),
        destination: corner(to_agent, to, to_offset),
        shape: [range.x, range.y, range.z].map(|size| size as usize),
    };
    let choose_engine = |_: &Transfer| {
        let is_valid = fits(from, from_offset, range) && fits(to, to_offset, range);
        is_valid.then_some(CopyEngine::Dma(gpu, engine)).ok_or(INVALID_ARGUMENT)
    };
    // SAFETY: the caller gives this many signals.
    let signals = unsafe { signals(call, dependency_count, dependencies, completion) }?;
    // ROCr notes the agent for profiling before it checks the rectangle.
    if runtime.copies.profiled && !transfer.shape.contains(&0) {
        runtime.signals[signals.completion].has_copy_agent = true;
    }
    // SAFETY: the caller keeps the memory until the copy completes.
    unsafe { submit(call, runtime, transfer, signals, choose_engine) }
}

/// Engines queue their work, so every one that can serve a pair of agents is reported as free.
pub(crate) unsafe fn engine_status(
    call: &Call,
    destination: hsa_agent_t,
    source: hsa_agent_t,
    mask: *mut u32,
) -> Result {
    let runtime = call.lock()?;
    let (destination, source) =
        (*runtime.platform.agent(call, destination)?, *runtime.platform.agent(call, source)?);
    if destination.node == source.node && runtime.platform.release < Release::V7_2 {
        return Err(Status::HSA_STATUS_ERROR_INVALID_AGENT);
    }
    let engines = engines(copying_gpu(source, destination)?, source, destination);
    // SAFETY: the caller gives a place for the mask.
    unsafe { output(mask) }?.write(engines);
    Ok(())
}

/// The simulated driver recommends no engine over another, which ROCr reports as an empty mask.
pub(crate) unsafe fn preferred_engine(
    call: &Call,
    destination: hsa_agent_t,
    source: hsa_agent_t,
    mask: *mut u32,
) -> Result {
    // SAFETY: the caller gives a place for the mask.
    unsafe { engine_status(call, destination, source, mask).map(|()| mask.write(0)) }
}

pub(super) fn row(
    call: &Call,
    runtime: &Locked,
    source: (*const c_void, hsa_agent_t),
    destination: (*const c_void, hsa_agent_t),
    size: usize,
) -> Result<Transfer> {
    if source.0.is_null() || destination.0.is_null() {
        return Err(INVALID_ARGUMENT);
    }
    let side = |(address, agent)| -> Result<Side> {
        Ok(Side { agent: *runtime.platform.agent(call, agent)?, address: address as usize, strides: [0; 2] })
    };
    Ok(Transfer { destination: side(destination)?, source: side(source)?, shape: [size, 1, 1] })
}

fn corner(agent: Agent, area: &hsa_pitched_ptr_t, offset: &hsa_dim3_t) -> Side {
    let steps = [(offset.x, 1), (offset.y, area.pitch), (offset.z, area.slice)];
    let step = |address: usize, (count, stride): (u32, usize)| {
        address.saturating_add(stride.saturating_mul(count as usize))
    };
    Side {
        agent,
        address: steps.into_iter().fold(area.base as usize, step),
        strides: [area.pitch, area.slice],
    }
}

/// Whether a DMA engine can address a rectangle: aligned to four bytes, and not wrapping round an edge.
fn fits(area: &hsa_pitched_ptr_t, offset: &hsa_dim3_t, range: &hsa_dim3_t) -> bool {
    [area.base as usize, area.pitch, area.slice].iter().all(|value| value.is_multiple_of(4))
        && offset.x as usize + range.x as usize <= area.pitch
        && match area.slice {
            0 => range.z == 1,
            slice => offset.y as usize + range.y as usize <= slice / area.pitch,
        }
}

/// ROCr checks this before it looks at the agents.
pub(super) fn require_list(count: u32, dependencies: *const hsa_signal_t) -> Result {
    require((count == 0) == dependencies.is_null())
}

/// # Safety
/// `dependencies` must be null or hold `count` signals.
unsafe fn signals(
    call: &Call,
    count: u32,
    dependencies: *const hsa_signal_t,
    completion: hsa_signal_t,
) -> Result<CopySignals> {
    // SAFETY: the caller vouches for the length.
    let after = unsafe { self::dependencies(call, count, dependencies) }?;
    Ok(CopySignals { after, completion: signal::find(call, completion)? })
}

/// # Safety
/// `list` must be null or hold `count` signals.
pub(super) unsafe fn dependencies(
    call: &Call,
    count: u32,
    list: *const hsa_signal_t,
) -> Result<Vec<SignalId>> {
    // SAFETY: the caller vouches for the length.
    unsafe { array(list, count) }?.iter().map(|&handle| signal::find(call, handle)).collect()
}

/// Schedules a copy. As in ROCr, an empty one succeeds unchecked and never changes its signal.
///
/// # Safety
/// The memory must stay valid until the copy completes.
unsafe fn submit(
    call: &Call,
    mut runtime: Locked,
    transfer: Transfer,
    signals: CopySignals,
    choose_engine: impl FnOnce(&Transfer) -> Result<CopyEngine>,
) -> Result {
    if transfer.shape.contains(&0) {
        return Ok(());
    }
    let engine = choose_engine(&transfer)?;
    let request = request(call, transfer);
    let copy = AsyncCopy { parts: &[Part { transfer, request }], mode: CopyMode::Copy, engine, signals };
    // SAFETY: the caller vouches for the memory.
    unsafe { start(call, &mut runtime, &copy) };
    Ok(())
}

/// Gives the model a copy that has passed its checks, and logs it if the program has asked for that.
///
/// # Safety
/// Memory on either side that the runtime does not manage must stay valid until the copy completes.
pub(super) unsafe fn start(call: &Call, runtime: &mut Locked, copy: &AsyncCopy) {
    runtime.submit_copy(call, copy);
    runtime.perform_effects();
    let (topic, means, node) = match copy.engine {
        CopyEngine::Kernel(gpu) => {
            (hsa_amd_log_flag_t::HSA_AMD_LOG_FLAG_BLIT_KERNEL_PKTS, "a kernel", gpu.node)
        }
        CopyEngine::Dma(gpu, _) => (hsa_amd_log_flag_t::HSA_AMD_LOG_FLAG_SDMA, "a DMA engine", gpu.node),
        CopyEngine::Host => return,
    };
    for Part { transfer, .. } in copy.parts {
        let (bytes, from, to) = (transfer.bytes(), transfer.source.address, transfer.destination.address);
        let entry = format_args!("{means} of node {node} copies {bytes} bytes from {from:#x} to {to:#x}");
        runtime.host.runtime().log.write(topic, entry);
    }
}

/// What the application asked for, if the call is its own. A tool may have forwarded something else.
fn request<'a>(call: &'a Call, mut transfer: Transfer) -> Option<CopyRequest<'a>> {
    let argument = |name| call.original_argument(name);
    // Only a linear copy has a size. A rectangle is taken as it was forwarded.
    if let Some(size) = argument("size") {
        (transfer.source.address, transfer.shape[0]) = (argument("src")? as usize, size as usize);
    }
    let completion = hsa_signal_t { handle: argument("completion_signal")? };
    Some(CopyRequest { call: call.reference()?, transfer, after: original_dependencies(call)?, completion })
}

/// The signals that the application asked a copy to wait for, if the call is its own.
pub(super) fn original_dependencies<'a>(call: &'a Call) -> Option<&'a [hsa_signal_t]> {
    let list = std::ptr::with_exposed_provenance(call.original_argument("dep_signals")? as usize);
    // SAFETY: the application gave this many signals, and its call has not returned.
    Some(unsafe { array(list, call.original_argument("num_dep_signals")? as u32) }.unwrap_or_default())
}

/// The GPU that does a copy: the source if it is one. CPUs have no engines.
pub(super) fn copying_gpu(source: Agent, destination: Agent) -> Result<Agent> {
    [source, destination].into_iter().find(Agent::is_gpu).ok_or(Status::HSA_STATUS_ERROR)
}

/// The mask of a GPU's engines that can copy between two agents. Those for the host link come first.
fn engines(gpu: Agent, source: Agent, destination: Agent) -> u32 {
    let Some(profile) = gpu.gpu().map(|gpu| gpu.profile) else { return 0 };
    let first = |count: u32| (1 << count) - 1;
    let all = first(profile.sdma_engines + profile.xgmi_sdma_engines);
    let leaves_gpu = source.is_gpu() && source.node != destination.node;
    if leaves_gpu && destination.is_gpu() && profile.interconnect == Interconnect::Xgmi {
        all & !first(profile.sdma_engines)
    } else if leaves_gpu && gpu.name() == "gfx90a" {
        // ROCr keeps this chip's first engine for copies from the host.
        all & !1
    } else {
        all
    }
}

/// The engine that ROCr picks by itself: the first for copies to a GPU, and another for those from it.
pub(super) fn usual_engine(gpu: Agent, source: Agent, destination: Agent) -> u32 {
    if source.is_gpu() { (engines(gpu, source, destination) & !1).trailing_zeros() } else { 0 }
}
