//! The release in which ROCr learnt each attribute, status and ISA. Older ones refuse it.

use hsalab_abi::Release::{self, *};
use hsalab_abi::sys::*;
use hsalab_isa::Target;

/// The version of the HSA specification, as major and minor. It is the same in every release.
pub(super) const VERSION: (u16, u16) = (1, 1);

pub(super) fn system_attribute(attribute: hsa_system_info_t) -> Release {
    use hsa_system_info_t as A;
    match attribute {
        A::HSA_AMD_SYSTEM_INFO_MWAITX_ENABLED | A::HSA_AMD_SYSTEM_INFO_DMABUF_SUPPORTED => V5_6,
        A::HSA_AMD_SYSTEM_INFO_VIRTUAL_MEM_API_SUPPORTED | A::HSA_AMD_SYSTEM_INFO_XNACK_ENABLED => V6_0,
        A::HSA_AMD_SYSTEM_INFO_EXT_VERSION_MAJOR | A::HSA_AMD_SYSTEM_INFO_EXT_VERSION_MINOR => V6_1,
        A::HSA_AMD_SYSTEM_INFO_FABRIC_HANDLES_SUPPORTED
        | A::HSA_AMD_SYSTEM_INFO_HOST_ALLOC_DMA_BUF_SUPPORTED => V10_0,
        _ => V5_2,
    }
}

pub(super) fn agent_attribute(attribute: hsa_amd_agent_info_t, device: hsa_device_type_t) -> Release {
    use hsa_amd_agent_info_t as A;
    match attribute {
        A::HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS if device == hsa_device_type_t::HSA_DEVICE_TYPE_CPU => {
            V5_3
        }
        A::HSA_AMD_AGENT_INFO_MEMORY_AVAIL | A::HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY => V5_3,
        A::HSA_AMD_AGENT_INFO_ASIC_FAMILY_ID => V5_4,
        A::HSA_AMD_AGENT_INFO_IOMMU_SUPPORT
        | A::HSA_AMD_AGENT_INFO_UCODE_VERSION
        | A::HSA_AMD_AGENT_INFO_SDMA_UCODE_VERSION => V5_5,
        A::HSA_AMD_AGENT_INFO_NUM_SDMA_ENG | A::HSA_AMD_AGENT_INFO_NUM_SDMA_XGMI_ENG => V5_6,
        A::HSA_AMD_AGENT_INFO_DRIVER_UID | A::HSA_AMD_AGENT_INFO_NUM_XCC => V5_7,
        A::HSA_AMD_AGENT_INFO_NEAREST_CPU => V6_0,
        A::HSA_AMD_AGENT_INFO_AQL_EXTENSIONS | A::HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES => V6_1,
        A::HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_MAX | A::HSA_AMD_AGENT_INFO_SCRATCH_LIMIT_CURRENT => V6_4,
        A::HSA_AMD_AGENT_INFO_CLOCK_COUNTERS => V7_0,
        _ if attribute.0 >= A::HSA_AMD_AGENT_INFO_PM4_EMULATION.0 => V10_0,
        _ if attribute.0 == HSA_EXT_AGENT_INFO_IMAGE_SUPPORT.0 => V10_0,
        _ => V5_2,
    }
}

pub(super) fn pool_attribute(attribute: hsa_amd_memory_pool_info_t) -> Release {
    match attribute {
        hsa_amd_memory_pool_info_t::HSA_AMD_MEMORY_POOL_INFO_LOCATION => V5_5,
        hsa_amd_memory_pool_info_t::HSA_AMD_MEMORY_POOL_INFO_RUNTIME_ALLOC_REC_GRANULE => V6_0,
        _ => V5_2,
    }
}

pub(super) fn queue_attribute(attribute: hsa_queue_info_attribute_t) -> Release {
    if attribute.0 > hsa_queue_info_attribute_t::HSA_AMD_QUEUE_INFO_DOORBELL_ID.0 { V10_0 } else { V5_2 }
}

pub(super) fn extension(extension: hsa_extension_t) -> Release {
    if extension == hsa_extension_t::HSA_EXTENSION_AMD_PC_SAMPLING { V6_2 } else { V5_2 }
}

/// Whether `hsa_status_string` has a text for a status of the headers. Some have never had one.
pub(super) fn describes(release: Release, status: hsa_status_t) -> bool {
    match status {
        hsa_status_t::HSA_STATUS_ERROR_OUT_OF_REGISTERS => release >= V5_6,
        hsa_status_t::HSA_STATUS_ERROR_INVALID_DISPATCH_PARAMETERS => release >= V10_0,
        hsa_status_t::HSA_STATUS_ERROR_XNACK_DISABLED
        | hsa_status_t::HSA_STATUS_ERROR_RESOURCE_NOT_READY
        | hsa_status_t::HSA_STATUS_ERROR_RESOURCE_BUSY
        | hsa_status_t::HSA_STATUS_ERROR_NOT_SUPPORTED => false,
        _ => true,
    }
}

pub(super) fn isa(target: Target) -> Release {
    match target.processor() {
        "gfx1036" | "gfx1100" | "gfx1102" | "gfx1103" => V5_3,
        "gfx1101" => V5_5,
        "gfx940" | "gfx941" | "gfx942" => V5_7,
        "gfx1150" | "gfx1151" => V6_1,
        "gfx1200" | "gfx1201" => V6_2,
        "gfx1152" => V6_3,
        "gfx950" | "gfx1153" => V6_4,
        name if name.ends_with("-generic") => V6_4,
        _ => V5_2,
    }
}

/// The largest grid that a release reports, along each axis.
pub(super) fn largest_grid(release: Release) -> [u32; 3] {
    if release >= V7_2 { [i32::MAX as u32, u16::MAX.into(), u16::MAX.into()] } else { [u32::MAX; 3] }
}
