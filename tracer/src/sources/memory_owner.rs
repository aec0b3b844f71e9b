//! Asks the runtime whose memory an address is.
//!
//! The agents that a copy names only choose its engine. HIP 7 names the current GPU for both ends of a copy from a peer.

use std::ffi::c_void;
use std::ptr;

use crate::Endpoint;
use crate::abi::Operation;
use crate::abi::sys::{hsa_amd_pointer_info_t, hsa_amd_pointer_type_t as Type, hsa_status_t};
use crate::core::functions::DIRECT;

/// `None` if the runtime does not know the memory, or its owner is hidden from this process.
pub(super) fn of(address: *const c_void) -> Option<Endpoint> {
    let size = size_of::<hsa_amd_pointer_info_t>() as u32;
    let mut info = hsa_amd_pointer_info_t { size, ..Default::default() };
    let has_answered = DIRECT.has(Operation::hsa_amd_pointer_info)
        // SAFETY: the runtime has the function, and writes no more than `size` bytes.
        && unsafe { DIRECT.hsa_amd_pointer_info(address, &mut info, None, ptr::null_mut(), ptr::null_mut()) }
            == hsa_status_t::HSA_STATUS_SUCCESS;
    match info.type_ {
        _ if !has_answered => None,
        Type::HSA_EXT_POINTER_TYPE_UNKNOWN => None,
        // Before ROCr 7.2 this is also the answer for what is mapped there, with the CPU as its owner.
        Type::HSA_EXT_POINTER_TYPE_RESERVED_ADDR => None,
        // The driver counts locked memory as that of the GPU that maps it.
        Type::HSA_EXT_POINTER_TYPE_LOCKED => Some(Endpoint::Host),
        _ => (info.agentOwner.handle != 0).then_some(Endpoint::Agent(info.agentOwner)),
    }
}
