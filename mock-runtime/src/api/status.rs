//! The text of each status.

use std::ffi::{CStr, c_char};

use super::arguments::{INVALID_ARGUMENT, give, require};
use super::{Call, Result, Status, releases};
use crate::process::state::process;

pub(crate) unsafe fn string(_: &Call, status: Status, out: *mut *const c_char) -> Result {
    // This works before `hsa_init`, and must explain why that failed on bad settings.
    let release = process().machine.rocm;
    require(releases::describes(release, status))?;
    // SAFETY: the caller has room for a pointer.
    unsafe { give(out, || describe(status).map(CStr::as_ptr).ok_or(INVALID_ARGUMENT)) }
}

macro_rules! descriptions {
    ($($status:ident $text:literal)*) => {
        /// Programs print these, and some read the name before the colon.
        fn describe(status: Status) -> Option<&'static CStr> {
            let text = match status {
                $(Status::$status => concat!(stringify!($status), ": ", $text, "\0"),)*
                _ => return None,
            };
            CStr::from_bytes_with_nul(text.as_bytes()).ok()
        }
    };
}

descriptions! {
    HSA_STATUS_SUCCESS "The function has been executed successfully."
    HSA_STATUS_INFO_BREAK "A callback ended the iteration early."
    HSA_STATUS_ERROR "The call failed, for a reason that has no status of its own."
    HSA_STATUS_ERROR_INVALID_ARGUMENT "An argument is null or out of range."
    HSA_STATUS_ERROR_INVALID_QUEUE_CREATION "The agent cannot have such a queue."
    HSA_STATUS_ERROR_INVALID_ALLOCATION "No such allocation exists or can be made."
    HSA_STATUS_ERROR_INVALID_AGENT "The handle names no suitable agent."
    HSA_STATUS_ERROR_INVALID_REGION "The handle names no memory region."
    HSA_STATUS_ERROR_INVALID_SIGNAL "The handle names no live signal."
    HSA_STATUS_ERROR_INVALID_QUEUE "The pointer names no live queue."
    HSA_STATUS_ERROR_OUT_OF_RESOURCES "Memory or another resource has run out."
    HSA_STATUS_ERROR_INVALID_PACKET_FORMAT "A queue met a packet that it cannot read."
    HSA_STATUS_ERROR_RESOURCE_FREE "Something could not be released."
    HSA_STATUS_ERROR_NOT_INITIALIZED "The runtime is not running; call hsa_init first."
    HSA_STATUS_ERROR_REFCOUNT_OVERFLOW "An object has too many users."
    HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS "The arguments do not suit each other, as with code for another GPU."
    HSA_STATUS_ERROR_INVALID_INDEX "The index is out of range."
    HSA_STATUS_ERROR_INVALID_ISA "The handle names no instruction set."
    HSA_STATUS_ERROR_INVALID_ISA_NAME "No instruction set has this name."
    HSA_STATUS_ERROR_INVALID_CODE_OBJECT "This is not a usable code object."
    HSA_STATUS_ERROR_INVALID_EXECUTABLE "The handle names no live executable."
    HSA_STATUS_ERROR_FROZEN_EXECUTABLE "A frozen executable cannot change."
    HSA_STATUS_ERROR_INVALID_SYMBOL_NAME "No symbol has this name; a kernel's ends in .kd."
    HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED "The executable already has a symbol of this name."
    HSA_STATUS_ERROR_VARIABLE_UNDEFINED "The code uses a variable that nothing defines."
    HSA_STATUS_ERROR_EXCEPTION "A kernel raised an exception."
    HSA_STATUS_ERROR_INVALID_CODE_SYMBOL "The handle names no symbol of a code object."
    HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL "The handle names no symbol of a live executable."
    HSA_STATUS_ERROR_INVALID_FILE "The file cannot be read."
    HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER "The handle names no live code object reader."
    HSA_STATUS_ERROR_INVALID_CACHE "The handle names no cache."
    HSA_STATUS_ERROR_INVALID_WAVEFRONT "The handle names no wavefront."
    HSA_STATUS_ERROR_INVALID_SIGNAL_GROUP "The handle names no live signal group."
    HSA_STATUS_ERROR_INVALID_RUNTIME_STATE "The runtime cannot be configured at this point."
    HSA_STATUS_ERROR_FATAL "The runtime cannot recover from this failure."
    HSA_STATUS_ERROR_INVALID_MEMORY_POOL "The handle names no suitable memory pool."
    HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION "A kernel used an address beyond the GPU's range."
    HSA_STATUS_ERROR_ILLEGAL_INSTRUCTION "A kernel holds an instruction that the GPU cannot run."
    HSA_STATUS_ERROR_MEMORY_FAULT "An agent touched memory that it may not reach."
    HSA_STATUS_CU_MASK_REDUCED "The mask was set, without the compute units that the process may not use."
    HSA_STATUS_ERROR_OUT_OF_REGISTERS "A kernel needs more registers than the GPU has."
    HSA_STATUS_ERROR_INVALID_DISPATCH_PARAMETERS "A dispatch asks for more than the GPU can give."
    HSA_EXT_STATUS_ERROR_IMAGE_FORMAT_UNSUPPORTED "The agent has no images of this format."
    HSA_EXT_STATUS_ERROR_IMAGE_SIZE_UNSUPPORTED "The agent has no images of this size."
    HSA_EXT_STATUS_ERROR_IMAGE_PITCH_UNSUPPORTED "The agent has no images of this pitch."
    HSA_EXT_STATUS_ERROR_SAMPLER_DESCRIPTOR_UNSUPPORTED "The agent has no such sampler."
    HSA_EXT_STATUS_ERROR_INVALID_PROGRAM "The handle names no HSAIL program."
    HSA_EXT_STATUS_ERROR_INVALID_MODULE "This is not a usable HSAIL module."
    HSA_EXT_STATUS_ERROR_INCOMPATIBLE_MODULE "The module does not suit the program."
    HSA_EXT_STATUS_ERROR_MODULE_ALREADY_INCLUDED "The program has this module already."
    HSA_EXT_STATUS_ERROR_SYMBOL_MISMATCH "Two modules disagree about a symbol."
    HSA_EXT_STATUS_ERROR_FINALIZATION_FAILED "The program could not be finalized."
    HSA_EXT_STATUS_ERROR_DIRECTIVE_MISMATCH "A control directive disagrees with the kernel's own."
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_status_that_rocr_describes_and_no_other_has_a_text_that_begins_with_its_name() {
        for &(status, name) in
            Status::ALL.iter().filter(|(status, _)| releases::describes(hsalab_abi::Release::NEWEST, *status))
        {
            assert!(describe(status).unwrap().to_str().unwrap().starts_with(&format!("{name}: ")));
        }
        assert_eq!(describe(hsalab_abi::sys::hsa_status_t(0x101a)), None);
    }
}
