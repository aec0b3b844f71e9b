//! Reading a packet as the device does.
//!
//! ROCm 10 brought the extended dispatch packet. A simulated GPU runs it as the plain dispatch of the same grid, behind a
//! step that waits for its dependency. Under earlier releases it is an unknown vendor packet.

use hsalab_abi::Release;
use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::*;
use hsalab_formats::truth::{FenceScope, PacketKind};

use crate::events::Condition;

/// A packet's body. An extended dispatch stays extended only if its grid is too large to run.
#[inline]
pub(crate) fn decode(packet: &Packet, release: Release) -> Body {
    match packet.body() {
        Body::ExtendedDispatch(extended) => decode_extended(&extended, release),
        body => body,
    }
}

#[inline(never)]
fn decode_extended(extended: &hsa_amd_ext_kernel_dispatch_packet_t, release: Release) -> Body {
    if release >= Release::V10_0 {
        extended.to_plain().map_or(Body::ExtendedDispatch(*extended), Body::Dispatch)
    } else {
        Body::Vendor(extended.amd_format)
    }
}

/// The signal that a packet waits for, if it is an extended dispatch that has one.
#[inline]
pub(crate) fn dispatch_dependency(packet: &Packet, release: Release) -> Option<hsa_signal_t> {
    let Body::ExtendedDispatch(extended) = packet.body() else { return None };
    Some(extended.dep_signal).filter(|signal| signal.handle != 0 && release >= Release::V10_0)
}

/// The scope of the fence before a packet.
pub(crate) fn acquire_scope(packet: &Packet) -> FenceScope {
    fence_scope(packet, hsa_packet_header_t::HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE)
}

/// The scope of the fence after it.
pub(crate) fn release_scope(packet: &Packet) -> FenceScope {
    fence_scope(packet, hsa_packet_header_t::HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE)
}

fn fence_scope(packet: &Packet, field: hsa_packet_header_t) -> FenceScope {
    const SCOPES: [FenceScope; 4] =
        [FenceScope::None, FenceScope::Agent, FenceScope::System, FenceScope::Unknown];
    SCOPES[usize::from(packet.header().0 >> field.0 & 3)]
}

/// The signals that a packet waits for.
pub(crate) fn awaited(
    packet: &Packet,
    release: Release,
) -> impl Iterator<Item = (hsa_signal_t, Condition)> + use<> {
    let mut handles = [hsa_signal_t::default(); 5];
    let mut condition = Condition::ZERO;
    match packet.body() {
        Body::ExtendedDispatch(_) => handles[0] = dispatch_dependency(packet, release).unwrap_or_default(),
        Body::BarrierAnd(barrier) => handles = barrier.dep_signal,
        Body::BarrierOr(barrier) => handles = barrier.dep_signal,
        Body::BarrierValue(barrier) => {
            handles[0] = barrier.signal;
            let comparison = hsa_signal_condition_t(barrier.cond).into();
            condition = Condition { comparison, value: barrier.value, mask: barrier.mask };
        }
        _ => {}
    }
    handles.into_iter().filter(|handle| handle.handle != 0).map(move |handle| (handle, condition))
}

#[inline]
pub(crate) fn grid(dispatch: &hsa_kernel_dispatch_packet_t) -> [u32; 3] {
    [dispatch.grid_size_x, dispatch.grid_size_y, dispatch.grid_size_z]
}

pub(crate) fn workgroup(dispatch: &hsa_kernel_dispatch_packet_t) -> [u32; 3] {
    [dispatch.workgroup_size_x, dispatch.workgroup_size_y, dispatch.workgroup_size_z].map(u32::from)
}

pub(crate) fn kind(body: &Body) -> PacketKind {
    match body {
        Body::Dispatch(_) => PacketKind::Dispatch,
        Body::BarrierAnd(_) => PacketKind::BarrierAnd,
        Body::BarrierOr(_) => PacketKind::BarrierOr,
        Body::BarrierValue(_) => PacketKind::BarrierValue,
        _ => PacketKind::Other,
    }
}
