//! Attributes of the whole system.

use std::ffi::{CStr, c_void};

use hsalab_abi::Release;
use hsalab_abi::sys::*;

use super::arguments::give;
use super::attribute::{UNKNOWN, Value, answer};
use super::releases::VERSION;
use super::{Call, Result, extension, releases};

/// Timestamps are nanoseconds.
pub(super) const TIMESTAMP_HZ: u64 = 1_000_000_000;

const BUILD: &CStr =
    match CStr::from_bytes_with_nul(concat!("hsalab-", env!("CARGO_PKG_VERSION"), "\0").as_bytes()) {
        Ok(text) => text,
        Err(_) => panic!("a version holds no NUL"),
    };

pub(crate) unsafe fn get_info(call: &Call, attribute: hsa_system_info_t, value: *mut c_void) -> Result {
    // SAFETY: the caller's buffer has room for the attribute.
    unsafe {
        match attribute {
            // Tracers ask twice per call, so this path neither locks nor allocates.
            hsa_system_info_t::HSA_SYSTEM_INFO_TIMESTAMP => give(value.cast(), || Ok(call.timestamp())),
            _ => answer(value, || info(attribute, call.lock()?.platform.release)),
        }
    }
}

fn info(attribute: hsa_system_info_t, release: Release) -> Result<Value> {
    use hsa_system_info_t as A;
    Ok(match attribute {
        _ if release < releases::system_attribute(attribute) => return Err(UNKNOWN),
        A::HSA_SYSTEM_INFO_VERSION_MAJOR => VERSION.0.into(),
        A::HSA_SYSTEM_INFO_VERSION_MINOR => VERSION.1.into(),
        A::HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY => TIMESTAMP_HZ.into(),
        A::HSA_SYSTEM_INFO_SIGNAL_MAX_WAIT => u64::MAX.into(),
        A::HSA_SYSTEM_INFO_ENDIANNESS => hsa_endianness_t::HSA_ENDIANNESS_LITTLE.into(),
        A::HSA_SYSTEM_INFO_MACHINE_MODEL => hsa_machine_model_t::HSA_MACHINE_MODEL_LARGE.into(),
        A::HSA_SYSTEM_INFO_EXTENSIONS => extension::mask().into(),
        A::HSA_AMD_SYSTEM_INFO_BUILD_VERSION => BUILD.into(),
        A::HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED
        | A::HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED
        | A::HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED => true.into(),
        A::HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT
        | A::HSA_AMD_SYSTEM_INFO_MWAITX_ENABLED
        | A::HSA_AMD_SYSTEM_INFO_FABRIC_HANDLES_SUPPORTED
        | A::HSA_AMD_SYSTEM_INFO_HOST_ALLOC_DMA_BUF_SUPPORTED
        | A::HSA_AMD_SYSTEM_INFO_XNACK_ENABLED => false.into(),
        A::HSA_AMD_SYSTEM_INFO_EXT_VERSION_MAJOR => 1_u16.into(),
        A::HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR => amd_interface_minor(release).into(),
        _ => return Err(UNKNOWN),
    })
}

/// Clients test this version before they use a newer AMD function.
fn amd_interface_minor(release: Release) -> u16 {
    use Release::*;
    let raised = [(V10_0, 31), (V7_2, 15), (V7_0, 9), (V6_4, 7), (V6_2, 6), (V6_1, 4)];
    raised.into_iter().find(|&(since, _)| since <= release).map_or(0, |(_, minor)| minor)
}
