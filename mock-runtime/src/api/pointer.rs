//! What the runtime knows about an address.

use std::ffi::c_void;
use std::ptr::with_exposed_provenance_mut as pointer;

use hsalab_abi::Release;
use hsalab_abi::sys::{hsa_amd_pointer_type_t as Type, *};
use hsalab_mock_model::host_memory::HostAccess;
use hsalab_mock_model::platform::Platform;
use hsalab_mock_model::platform::memory::{Attachment, Block, BlockKind};
use hsalab_mock_model::platform::reservations::Reservation;
use hsalab_mock_model::platform::topology::PoolKind;

use super::arguments::{INVALID_ARGUMENT, require};
use super::{Call, Result, Status, pool};
use crate::runtime::callback::ProgramFunction;

pub(crate) unsafe fn get_info(
    call: &Call,
    address: *const c_void,
    out: *mut hsa_amd_pointer_info_t,
    allocate: Option<unsafe extern "C" fn(usize) -> *mut c_void>,
    gpu_count: *mut u32,
    gpu_list: *mut *mut hsa_agent_t,
) -> Result {
    require(!address.is_null() && !out.is_null())?;
    // SAFETY: every version of the struct begins with its size.
    let size = unsafe { out.cast::<u32>().read() }.min(size_of::<hsa_amd_pointer_info_t>() as u32);
    require(size != 0)?;

    // SAFETY: all zeros is the answer for unknown memory. It covers the padding, which is copied too.
    let mut info = unsafe { std::mem::zeroed::<hsa_amd_pointer_info_t>() };
    info.size = size;
    let gpus = describe(&call.lock()?.platform, address.addr(), &mut info);
    // SAFETY: the caller's struct has at least `size` bytes.
    unsafe { out.cast::<u8>().copy_from_nonoverlapping((&raw const info).cast(), size as usize) };

    let (Some(gpus), Some(allocate), false) = (gpus, allocate, gpu_count.is_null() || gpu_list.is_null())
    else {
        return Ok(());
    };
    // SAFETY: the caller's allocator gives null or room for the list, and the caller has room for both results.
    unsafe {
        let list = allocate.call_back((size_of_val(gpus.as_slice()),)).cast::<hsa_agent_t>();
        gpu_list.write(list);
        if list.is_null() {
            return Err(Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES);
        }
        list.copy_from_nonoverlapping(gpus.as_ptr(), gpus.len());
        gpu_count.write(gpus.len() as u32);
    }
    Ok(())
}

/// Fills in what is known of an address, and gives the agents that have access to it.
fn describe(
    platform: &Platform,
    address: usize,
    info: &mut hsa_amd_pointer_info_t,
) -> Option<Vec<hsa_agent_t>> {
    match platform.memory.block(address) {
        Some(block) if !block.is_mapped() => {
            describe_block(block, info);
            Some(Vec::from_iter(block.gpus.iter().copied()))
        }
        Some(mapping) if platform.release >= Release::V7_2 => Some(describe_mapping(mapping, address, info)),
        _ => describe_reservation(platform, platform.memory.reservations.holding(address, 1)?, info),
    }
}

/// ROCr gives the address that it was asked about as the base.
fn describe_mapping(mapping: &Block, address: usize, info: &mut hsa_amd_pointer_info_t) -> Vec<hsa_agent_t> {
    info.type_ = Type::HSA_EXT_POINTER_TYPE_HSA_VMEM;
    (info.agentBaseAddress, info.hostBaseAddress) = (pointer(address), pointer(address));
    info.sizeInBytes = mapping.size;
    info.agentOwner = mapping.pool.owner.handle;
    info.registered = true;
    let allowed = mapping
        .permissions
        .iter()
        .filter(|(_, it)| **it != hsa_access_permission_t::HSA_ACCESS_PERMISSION_NONE);
    allowed.map(|(&agent, _)| agent).collect()
}

/// Before 7.2 the answer is the driver's, which knows nothing of mappings and calls every range the CPU's.
fn describe_reservation(
    platform: &Platform,
    reservation: &Reservation,
    info: &mut hsa_amd_pointer_info_t,
) -> Option<Vec<hsa_agent_t>> {
    let (start, is_registered) =
        (pointer(reservation.addresses.start), reservation.access == HostAccess::None);
    if platform.release >= Release::V7_2 {
        info.hostBaseAddress = start;
        info.registered = is_registered;
    } else if platform.release >= Release::V6_4 && is_registered {
        info.agentBaseAddress = start;
        info.agentOwner = platform.agents()[0].handle;
        info.global_flags = pool::global_flags(PoolKind::Fine);
    } else {
        return None;
    }
    info.type_ = Type::HSA_EXT_POINTER_TYPE_RESERVED_ADDR;
    info.sizeInBytes = reservation.addresses.len();
    Some(Vec::new())
}

fn describe_block(block: &Block, info: &mut hsa_amd_pointer_info_t) {
    info.type_ = match block.kind {
        BlockKind::Locked { .. } => Type::HSA_EXT_POINTER_TYPE_LOCKED,
        BlockKind::Attached(Attachment::Ipc) => Type::HSA_EXT_POINTER_TYPE_IPC,
        BlockKind::Attached(Attachment::Dmabuf) => Type::HSA_EXT_POINTER_TYPE_GRAPHICS,
        _ => Type::HSA_EXT_POINTER_TYPE_HSA,
    };
    info.agentBaseAddress = pointer(block.address);
    info.hostBaseAddress = pointer(block.host_address);
    info.sizeInBytes = block.size;
    info.userData = pointer(block.user_data);
    info.agentOwner = block.pool.owner.handle;
    // The driver calls locked memory fine-grained, and does not tell the two kinds of that apart.
    let is_fine = block.is_locked() || block.pool.kind == PoolKind::ExtendedFine;
    let kind = if is_fine { PoolKind::Fine } else { block.pool.kind };
    info.global_flags = pool::global_flags(kind);
    info.registered = true;
}

pub(crate) fn set_user_data(call: &Call, address: *const c_void, data: *mut c_void) -> Result {
    let platform = &mut call.lock()?.platform;
    let block = platform.memory.block_mut(address.addr()).ok_or(INVALID_ARGUMENT)?;
    if ![block.address, block.host_address].contains(&address.addr()) {
        // Inside an allocation, ROCr puts the data where it never looks for it.
        return require(!block.is_locked());
    }
    block.user_data = data.expose_provenance();
    Ok(())
}
