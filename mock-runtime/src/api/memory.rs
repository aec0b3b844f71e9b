//! Allocating, locking, filling and copying memory.

use std::ffi::{c_int, c_void};
use std::ptr::with_exposed_provenance_mut as pointer;

use hsalab_abi::Release;
use hsalab_abi::sys::*;
use hsalab_mock_config::{Chaos, Misuse};
use hsalab_mock_model::Direction;
use hsalab_mock_model::copies::{Access, check_bounds};
use hsalab_mock_model::host_memory::HostAccess;
use hsalab_mock_model::platform::GRANULE;
use hsalab_mock_model::platform::Platform;
use hsalab_mock_model::platform::memory::{Block, BlockKind, FreeCallback};
use hsalab_mock_model::platform::topology::Pool;

use super::arguments::{INVALID_ARGUMENT, give, require, required};
use super::{Call, Result, Status, pool};
use crate::host::{inspector, watched_pages};
use crate::process::state::process;
use crate::runtime::callback::ProgramFunction;

const INVALID_ALLOCATION: Status = Status::HSA_STATUS_ERROR_INVALID_ALLOCATION;

pub(crate) unsafe fn allocate_in_pool(
    call: &Call,
    pool: hsa_amd_memory_pool_t,
    size: usize,
    flags: u32,
    out: *mut *mut c_void,
) -> Result {
    let Platform { release, topology, memory, .. } = &mut call.lock()?.platform;
    // Older releases refuse the flags that they do not know, and newer ones ignore them.
    require(size != 0 && (*release >= Release::V6_2 || flags <= u32::from(*release >= Release::V5_3)))?;
    let allocate = || {
        let block = memory.allocate(
            call,
            topology.pool(call, pool.handle)?,
            recorded_size(*release, size),
            BlockKind::Allocated,
        )?;
        block.requested = size;
        prepare_fresh(block);
        Ok(pointer(block.address))
    };
    // SAFETY: the caller has room for a pointer.
    unsafe { give(out, allocate) }
}

/// The sanitizer's own check of unwritten memory needs the zeros, and finds more.
fn prepare_fresh(block: &mut Block) {
    let machine = &process().machine;
    if machine.chaos == Chaos::On && !machine.sanitize.contains(Misuse::UnwrittenMemory) {
        block.scramble(machine.seed);
    }
}

/// Older releases forget the size that was asked for, and know only the granules.
fn recorded_size(release: Release, size: usize) -> usize {
    size.checked_next_multiple_of(GRANULE).filter(|_| release < Release::V5_5).unwrap_or(size)
}

/// Unlike a pool's, a region's memory is open to every GPU from the start.
pub(crate) unsafe fn allocate_in_region(
    call: &Call,
    region: hsa_region_t,
    size: usize,
    out: *mut *mut c_void,
) -> Result {
    require(size != 0)?;
    let platform = &mut call.lock()?.platform;
    let allocate = || {
        let (pool, gpus) = (pool::region(call, platform, region)?, gpus_among(call, platform, &[])?);
        let block = platform.memory.allocate(
            call,
            &pool,
            recorded_size(platform.release, size),
            BlockKind::Allocated,
        )?;
        block.requested = size;
        block.gpus.extend(gpus);
        prepare_fresh(block);
        Ok(pointer(block.address))
    };
    // SAFETY: the caller has room for a pointer.
    unsafe { give(out, allocate) }
}

pub(crate) unsafe fn free(call: &Call, memory: *mut c_void) -> Result {
    if memory.is_null() {
        return Ok(());
    }
    let block = call.lock()?.free_memory(call, memory.addr())?;
    for &FreeCallback { callback, address, data } in &block.free_callbacks {
        let Some(callback) = callback else { continue };
        // SAFETY: the program registered this callback, with these arguments, for this moment.
        unsafe { callback.call_back((pointer(address), pointer(data))) };
    }
    Ok(())
}

pub(crate) fn watch(
    call: &Call,
    memory: *mut c_void,
    callback: hsa_amd_deallocation_callback_t,
    data: *mut c_void,
) -> Result {
    let address = required(memory)?.expose_provenance().get();
    let entry = FreeCallback {
        callback: Some(callback.ok_or(INVALID_ARGUMENT)?),
        address,
        data: data.expose_provenance(),
    };
    call.lock()?
        .platform
        .memory
        .allocation_mut(address)
        .ok_or(INVALID_ALLOCATION)?
        .free_callbacks
        .push(entry);
    Ok(())
}

pub(crate) fn unwatch(call: &Call, memory: *mut c_void, callback: hsa_amd_deallocation_callback_t) -> Result {
    let callback = callback.ok_or(INVALID_ARGUMENT)?;
    let platform = &mut call.lock()?.platform;
    let free_callbacks =
        &mut platform.memory.allocation_mut(memory.addr()).ok_or(INVALID_ARGUMENT)?.free_callbacks;
    let is_match = |entry: &mut FreeCallback| {
        entry.address == memory.addr() && entry.callback.is_some_and(|it| std::ptr::fn_addr_eq(it, callback))
    };
    require(free_callbacks.extract_if(.., is_match).count() != 0)
}

/// The GPUs in a list of agents. An empty list stands for every agent.
pub(super) fn gpus_among(
    call: &Call,
    platform: &Platform,
    agents: &[hsa_agent_t],
) -> Result<Vec<hsa_agent_t>> {
    let agents: Vec<_> = match agents {
        [] => platform.agents().iter().collect(),
        _ => agents.iter().map(|&agent| platform.agent(call, agent)).collect::<Result<_>>()?,
    };
    Ok(agents.iter().filter(|agent| agent.is_gpu()).map(|gpu| gpu.handle).collect())
}

pub(crate) unsafe fn allow_access(
    call: &Call,
    count: u32,
    agents: *const hsa_agent_t,
    flags: *const u32,
    memory: *const c_void,
) -> Result {
    require(count != 0 && !agents.is_null() && flags.is_null() && !memory.is_null())?;
    // SAFETY: the caller lists that many agents.
    let agents = unsafe { std::slice::from_raw_parts(agents, count as usize) };
    let platform = &mut call.lock()?.platform;
    // ROCr leaves attached memory with the access that it was attached with.
    if platform.memory.block(memory.addr()).is_some_and(|block| matches!(block.kind, BlockKind::Attached(_)))
    {
        return gpus_among(call, platform, agents).map(drop);
    }
    if platform.release < Release::V6_2 && !platform.memory.starts_allocation(memory.addr()) {
        return Err(Status::HSA_STATUS_ERROR);
    }
    if platform.release >= Release::V6_3 && platform.memory.block(memory.addr()).is_some_and(Block::is_mapped)
    {
        let agents = agents.iter().map(|&agent| platform.agent(call, agent).copied());
        let agents = agents.collect::<Result<Vec<_>>>()?;
        platform.virtual_memory().allow_access(memory.addr(), &agents);
        return Ok(());
    }
    let gpus = gpus_among(call, platform, agents)?;
    platform.memory.allow_access(memory.addr(), gpus.into_iter())
}

pub(crate) unsafe fn lock(
    call: &Call,
    host: *mut c_void,
    size: usize,
    agents: *mut hsa_agent_t,
    count: c_int,
    out: *mut *mut c_void,
) -> Result {
    let pool = hsa_amd_memory_pool_t { handle: call.lock()?.platform.topology.system_pool().handle };
    // SAFETY: the contract is the same.
    unsafe { lock_to_pool(call, host, size, agents, count, pool, 0, out) }
}

#[allow(clippy::too_many_arguments, reason = "the signature is HSA's")]
pub(crate) unsafe fn lock_to_pool(
    call: &Call,
    host: *mut c_void,
    size: usize,
    agents: *mut hsa_agent_t,
    count: c_int,
    pool: hsa_amd_memory_pool_t,
    flags: u32,
    out: *mut *mut c_void,
) -> Result {
    let takes_flags = call.lock()?.platform.release >= Release::V7_2;
    require(size != 0 && !host.is_null() && (flags == 0 || takes_flags))?;
    // SAFETY: the caller has room for a pointer.
    unsafe { give(out, || Ok(std::ptr::null_mut())) }?;
    let agents = match (agents.is_null(), count) {
        (true, 0) => &[],
        // SAFETY: the caller lists that many agents.
        (false, 1..) => unsafe { std::slice::from_raw_parts(agents, count as usize) },
        _ => return Err(INVALID_ARGUMENT),
    };
    let platform = &mut call.lock()?.platform;
    let pool = Some(*platform.topology.pool(call, pool.handle)?).filter(Pool::is_system);
    let pool = pool.ok_or(Status::HSA_STATUS_ERROR_INVALID_MEMORY_POOL)?;
    let gpus = gpus_among(call, platform, agents)?;
    let reservation = platform.memory.reservations.holding(host.addr(), 1);
    if platform.release >= Release::V6_2 && reservation.is_some_and(|it| it.access == HostAccess::None) {
        return Err(Status::HSA_STATUS_ERROR);
    }
    let address = match platform.memory.allocation_mut(host.addr()) {
        // Older releases let a program lock what they allocated, and it keeps its one address.
        Some(block) if platform.release < Release::V6_2 => {
            block.gpus.extend(gpus);
            host
        }
        _ => pointer(platform.memory.lock(call, host.expose_provenance(), size, &pool, &gpus)?),
    };
    // SAFETY: the caller has room for a pointer.
    unsafe { give(out, || Ok(address)) }
}

pub(crate) fn unlock(call: &Call, host: *mut c_void) -> Result {
    call.lock()?.unlock_memory(call, host.addr());
    Ok(())
}

/// Registering and deregistering are hints, of which ROCr only checks the arguments.
pub(crate) fn register(_: &Call, memory: *mut c_void, size: usize) -> Result {
    require(size != 0 || memory.is_null())
}

pub(crate) fn deregister(_: &Call, _memory: *mut c_void, _size: usize) -> Result {
    Ok(())
}

pub(crate) fn assign_agent(
    call: &Call,
    memory: *mut c_void,
    agent: hsa_agent_t,
    access: hsa_access_permission_t,
) -> Result {
    use hsa_access_permission_t as Access;
    required(memory)?;
    require((Access::HSA_ACCESS_PERMISSION_RO.0..=Access::HSA_ACCESS_PERMISSION_RW.0).contains(&access.0))?;
    call.lock()?.platform.agent(call, agent).map(drop)
}

pub(crate) unsafe fn fill(call: &Call, memory: *mut c_void, word: u32, count: usize) -> Result {
    require(!memory.is_null() && memory.cast::<u32>().is_aligned())?;
    if count == 0 {
        return Ok(());
    }
    call.lock()?.use_own_queue_for(call, memory.addr())?;
    let mut runtime = call.lock()?;
    check_bounds(call, &runtime.platform, Access::write(memory.addr(), count.saturating_mul(4)));
    let block = runtime.platform.memory.block(memory.addr()).ok_or(INVALID_ALLOCATION)?;
    let (bytes, release) = (count.saturating_mul(4), runtime.platform.release);
    let start = match block.kind {
        // ROCr 6.4 and 7.0 refuse a mapping. Later ones measure its size from the address that they are given.
        BlockKind::Mapped { .. } if (Release::V6_4..Release::V7_2).contains(&release) => None,
        BlockKind::Mapped { .. } if release >= Release::V7_2 && bytes > block.size => None,
        BlockKind::Mapped { .. } => runtime.platform.memory.host_address(memory.addr(), bytes),
        _ => block.host_range(memory.addr(), bytes),
    };
    let start = start.ok_or(INVALID_ALLOCATION)?;
    // Where no GPU can do it, ROCr calls `memset`, which takes only the low byte.
    let by_host = match block.kind {
        BlockKind::Mapped { .. } => release < Release::V6_4,
        _ => block.gpus.is_empty() || (block.is_locked() && start == memory.addr()),
    };
    let word = if by_host { u32::from_ne_bytes([word as u8; 4]) } else { word };
    runtime.host_touches(start..start + bytes, Direction::Write, inspector::stack);
    watched_pages::lift();
    let start = pointer::<u32>(start);
    // SAFETY: the words are aligned and lie in the runtime's memory, which the lock keeps from being freed.
    unsafe { std::slice::from_raw_parts_mut(start, count) }.fill(word);
    Ok(())
}

pub(crate) unsafe fn copy(call: &Call, to: *mut c_void, from: *const c_void, size: usize) -> Result {
    require(!to.is_null() && !from.is_null())?;
    if size == 0 {
        return Ok(());
    }
    [to.addr(), from.addr()]
        .into_iter()
        .try_for_each(|address| call.lock()?.use_own_queue_for(call, address))?;
    let mut runtime = call.lock()?;
    check_bounds(call, &runtime.platform, Access::read(from.addr(), size));
    check_bounds(call, &runtime.platform, Access::write(to.addr(), size));
    let on_host = |memory: *const c_void| {
        runtime
            .platform
            .memory
            .host_address(memory.expose_provenance(), size)
            .map(pointer::<u8>)
            .ok_or(INVALID_ALLOCATION)
    };
    let (to, from) = (on_host(to)?, on_host(from)?);
    runtime.host_copies(from.addr(), to.addr(), size);
    watched_pages::lift();
    // SAFETY: each range lies in one block, which the lock keeps, or in the caller's own memory.
    unsafe { to.copy_from(from, size) };
    Ok(())
}
