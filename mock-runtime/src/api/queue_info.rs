//! Attributes of queues.

use std::ffi::c_void;

use hsalab_abi::sys::{hsa_queue_info_attribute_t as A, *};

use super::arguments::require;
use super::attribute::{UNKNOWN, Value, answer};
use super::{Call, Result, releases};
use crate::host::signal_block::block;

/// The version of metadata packets that a GPU gives if it has none.
const NO_METADATA: u8 = 0xff;

pub(crate) unsafe fn get(call: &Call, queue: *const hsa_queue_t, attribute: A, value: *mut c_void) -> Result {
    let mut runtime = call.lock()?;
    let model = &mut *runtime;
    let queue = model.queues.find_on_gpu(call, queue as u64)?;
    let users = model.shared_queues.use_count(queue.reference());
    require(model.platform.release >= releases::queue_attribute(attribute))?;
    let fault = queue.memory_fault;
    let info: Value = match attribute {
        A::HSA_AMD_QUEUE_INFO_AGENT => queue.agent.handle.handle.into(),
        A::HSA_AMD_QUEUE_INFO_DOORBELL_ID => (block(queue.doorbell).value().as_ptr() as u64).into(),
        A::HSA_QUEUE_INFO_USE_COUNT if users != Some(0) => users.unwrap_or(u32::MAX).into(),
        A::HSA_QUEUE_INFO_HW_ID => (queue.id as u32).into(),
        A::HSA_AMD_QUEUE_INFO_PREFETCH_METADATA_DISPATCH_PKT_VERSION_MAJOR
        | A::HSA_AMD_QUEUE_INFO_PREFETCH_METADATA_DISPATCH_PKT_VERSION_MINOR
        | A::HSA_AMD_QUEUE_INFO_PREFETCH_METADATA_BARRIER_PKT_VERSION_MAJOR
        | A::HSA_AMD_QUEUE_INFO_PREFETCH_METADATA_BARRIER_PKT_VERSION_MINOR => NO_METADATA.into(),
        A::HSA_AMD_QUEUE_INFO_PREFETCH_METADATA_RING_BUFFER | A::HSA_AMD_QUEUE_INFO_PROPERTIES => {
            Value::zeros(8)
        }
        A::HSA_AMD_QUEUE_INFO_VM_FAULT_STATUS => fault.is_some().into(),
        A::HSA_AMD_QUEUE_INFO_VM_FAULT_ADDRESS => fault.map_or(0, |fault| fault.address).into(),
        A::HSA_AMD_QUEUE_INFO_VM_FAULT_REASON => fault.map_or(0, |fault| fault.reason.0).into(),
        A::HSA_AMD_QUEUE_INFO_ENGINE_TYPE => hsa_amd_queue_engine_t::HSA_AMD_QUEUE_ENGINE_COMPUTE.0.into(),
        // The rest are those of SDMA queues.
        _ => return Err(UNKNOWN),
    };
    // SAFETY: the caller's buffer has room for the attribute.
    unsafe { answer(value, || Ok(info)) }
}
