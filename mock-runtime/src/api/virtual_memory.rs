//! Virtual memory management: address ranges, memory handles, and the mappings that join them.

use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut as pointer;

use hsalab_abi::Release;
use hsalab_abi::sys::{hsa_amd_vmem_alloc_handle_t as Handle, *};
use hsalab_mock_model::host_memory::{HostAccess, Placement};
use hsalab_mock_model::platform::GRANULE;

use super::arguments::{INVALID_ARGUMENT, give, require, required};
use super::{Call, Result, Status};

pub(crate) unsafe fn reserve(
    call: &Call,
    out: *mut *mut c_void,
    size: usize,
    address: u64,
    flags: u64,
) -> Result {
    // SAFETY: the contract is the same.
    unsafe { reserve_aligned(call, out, size, address, 0, flags) }
}

pub(crate) unsafe fn reserve_aligned(
    call: &Call,
    out: *mut *mut c_void,
    size: usize,
    address: u64,
    alignment: u64,
    flags: u64,
) -> Result {
    require(size != 0)?;
    let platform = &mut call.lock()?.platform;
    let no_register = u64::from(hsa_amd_vmem_address_reserve_flag_t::HSA_AMD_VMEM_ADDRESS_NO_REGISTER.0);
    let is_host_memory = platform.release >= Release::V7_0 && flags & no_register != 0;
    let access = if is_host_memory { HostAccess::ReadWrite } else { HostAccess::None };
    // Only the driver refuses an alignment of less than a page.
    let is_default = alignment == 0 || (is_host_memory && alignment < GRANULE as u64);
    let placement = Placement {
        size,
        alignment: if is_default { GRANULE } else { alignment as usize },
        address: (address != 0).then_some(address as usize),
    };
    // SAFETY: the caller has room for a pointer.
    unsafe { give(out, || platform.virtual_memory().reserve(call, placement, access).map(pointer)) }
}

pub(crate) fn free_addresses(call: &Call, start: *mut c_void, size: usize) -> Result {
    require(!start.is_null() && size != 0)?;
    call.lock()?.platform.virtual_memory().free_addresses(call, start.addr(), size)
}

pub(crate) unsafe fn create_handle(
    call: &Call,
    pool: hsa_amd_memory_pool_t,
    size: usize,
    memory_type: hsa_amd_memory_type_t,
    _flags: u64,
    out: *mut Handle,
) -> Result {
    use hsa_amd_memory_type_t as Type;
    require(size != 0 && matches!(memory_type, Type::MEMORY_TYPE_NONE | Type::MEMORY_TYPE_PINNED))?;
    let platform = &mut call.lock()?.platform;
    let pool = *platform.topology.pool(call, pool.handle).map_err(|_| INVALID_ARGUMENT)?;
    let create = || platform.virtual_memory().create_handle(call, &pool, size, memory_type);
    // SAFETY: the caller has room for a handle, which is one number.
    unsafe { give(out.cast::<u64>(), create) }
}

pub(crate) fn release_handle(call: &Call, handle: Handle) -> Result {
    call.lock()?.release_memory_handle(call, handle.handle)
}

pub(crate) unsafe fn retain_handle(call: &Call, out: *mut Handle, address: *mut c_void) -> Result {
    required(address)?;
    let platform = &mut call.lock()?.platform;
    // SAFETY: the caller has room for a handle, which is one number.
    unsafe { give(out.cast::<u64>(), || platform.virtual_memory().retain_handle(address.addr())) }
}

pub(crate) unsafe fn get_properties(
    call: &Call,
    handle: Handle,
    pool: *mut hsa_amd_memory_pool_t,
    memory_type: *mut hsa_amd_memory_type_t,
) -> Result {
    require(!pool.is_null() && !memory_type.is_null())?;
    let platform = &mut call.lock()?.platform;
    let virtual_memory = platform.virtual_memory();
    let physical = virtual_memory.physical_memory(call, handle.handle)?;
    // SAFETY: the caller has room for both.
    unsafe {
        give(pool, || Ok(hsa_amd_memory_pool_t { handle: physical.pool.handle }))?;
        give(memory_type, || Ok(physical.memory_type))
    }
}

/// ROCr ignores the offset into the handle's memory, and HIP relies on that: it passes the offset into the reservation.
pub(crate) fn map(
    call: &Call,
    address: *mut c_void,
    size: usize,
    _offset: usize,
    handle: Handle,
    _flags: u64,
) -> Result {
    require(!address.is_null() && size != 0)?;
    call.lock()?.platform.virtual_memory().map(call, address.addr(), size, handle.handle)
}

pub(crate) fn unmap(call: &Call, address: *mut c_void, size: usize) -> Result {
    require(!address.is_null() && size != 0)?;
    call.lock()?.unmap_memory(call, address.addr(), size)
}

pub(crate) unsafe fn set_access(
    call: &Call,
    address: *mut c_void,
    size: usize,
    list: *const hsa_amd_memory_access_desc_t,
    count: usize,
) -> Result {
    let platform = &mut call.lock()?.platform;
    require(!address.is_null() && !list.is_null() && count != 0)?;
    require(size != 0 || platform.release < Release::V6_3)?;
    // SAFETY: the caller lists that many agents.
    let list = unsafe { std::slice::from_raw_parts(list, count) };
    let grants = list.iter().map(|it| Ok((*platform.agent(call, it.agent_handle)?, it.permissions)));
    let grants = grants.collect::<Result<Vec<_>>>()?;
    platform.virtual_memory().set_access(address.addr(), size, &grants)
}

pub(crate) unsafe fn get_access(
    call: &Call,
    address: *mut c_void,
    out: *mut hsa_access_permission_t,
    agent: hsa_agent_t,
) -> Result {
    const NONE: hsa_access_permission_t = hsa_access_permission_t::HSA_ACCESS_PERMISSION_NONE;
    required(address)?;
    // SAFETY: the caller has room for a permission.
    unsafe { give(out, || Ok(NONE)) }?;
    let platform = &mut call.lock()?.platform;
    let permission =
        platform.virtual_memory().mapping_up_to(address.addr())?.permissions.get(&agent).copied();
    if !platform.agent(call, agent)?.is_gpu() {
        return Err(Status::HSA_STATUS_ERROR_INVALID_AGENT);
    }
    let permission = permission.or((platform.release >= Release::V6_1).then_some(NONE));
    // SAFETY: the caller has room for a permission.
    unsafe { give(out, || permission.ok_or(Status::HSA_STATUS_ERROR_INVALID_ALLOCATION)) }
}
