//! The checks that a GPU's packet processor makes before it runs a packet.

use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::hsa_kernel_dispatch_packet_t;

use super::PacketError;
use crate::Status;
use crate::faults::kernels::Failure;
use crate::platform::Agent;
use crate::platform::loader::Loader;
use crate::platform::profile::limits::{MAX_PRIVATE_SEGMENT, WORKGROUP_SIZE};

#[inline]
pub(crate) fn check(body: &Body, gpu: &Agent, loader: &Loader) -> Result<(), PacketError> {
    match body {
        Body::Dispatch(dispatch) => check_dispatch(dispatch, gpu, loader),
        Body::ExtendedDispatch(dispatch) => Err(PacketError::new(
            Failure::Refused(Status::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS),
            format_args!(
                "has a grid of {:?} work-items, and no side may exceed {}",
                dispatch.grid_size(),
                u32::MAX
            ),
        )),
        Body::BarrierAnd(_) | Body::BarrierOr(_) | Body::BarrierValue(_) | Body::Vendor(1..) => Ok(()),
        _ => Err(PacketError::new(
            Failure::Refused(Status::HSA_STATUS_ERROR_INVALID_PACKET_FORMAT),
            "has a type that a GPU does not process",
        )),
    }
}

/// Of several mistakes, the one that comes first here is the one that ROCr reports.
#[inline]
fn check_dispatch(
    dispatch: &hsa_kernel_dispatch_packet_t,
    gpu: &Agent,
    loader: &Loader,
) -> Result<(), PacketError> {
    let dimensions = usize::from(Packet::from(*dispatch).setup() & 0b11);
    let workgroup = [dispatch.workgroup_size_x, dispatch.workgroup_size_y, dispatch.workgroup_size_z];
    let work_items: u64 = workgroup[..dimensions].iter().copied().map(u64::from).product();
    let (lds, scratch) = (dispatch.group_segment_size, dispatch.private_segment_size);
    let (status, problem) = if dimensions == 0 {
        (Status::HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS, "has a grid of no dimensions".to_owned())
    } else if lds > gpu.lds_size() {
        let problem = format!("asks for {lds} bytes of LDS, and there are {}", gpu.lds_size());
        (Status::HSA_STATUS_ERROR_INVALID_ALLOCATION, problem)
    } else if loader.kernel(dispatch.kernel_object).is_none() {
        let problem = format!("dispatches {:#x}, which is no loaded kernel", dispatch.kernel_object);
        (Status::HSA_STATUS_ERROR_INVALID_CODE_OBJECT, problem)
    } else if !(1..=WORKGROUP_SIZE.into()).contains(&work_items) {
        let problem = format!("has workgroups of {work_items} work-items, not 1 to {WORKGROUP_SIZE}");
        (Status::HSA_STATUS_ERROR_INVALID_ARGUMENT, problem)
    } else if scratch > MAX_PRIVATE_SEGMENT {
        let problem = format!("asks for {scratch} bytes of scratch, more than {MAX_PRIVATE_SEGMENT}");
        (Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES, problem)
    } else {
        return Ok(());
    };
    Err(PacketError::new(Failure::Refused(status), problem))
}
