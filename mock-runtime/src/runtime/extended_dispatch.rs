//! The extended dispatch packet of ROCm 10. A simulated GPU runs it as the plain dispatch of the same grid, behind a
//! step that waits for its dependency.

use hsalab_abi::Release;
use hsalab_abi::aql::{Body, Packet};
use hsalab_abi::sys::{hsa_amd_ext_kernel_dispatch_packet_t, hsa_signal_t};

use super::deadlock::WorkId;
use super::faults::PacketFault;
use super::packets::{instant, signal};
use super::{Job, Runtime};
use crate::boundary::process;
use crate::sim::{Condition, Dependency, Lane, Order, Timing, Work};

pub(super) trait Decode {
    /// The packet as the device reads it. An extended dispatch is a plain one, or before ROCm 10 an unknown vendor
    /// packet. It stays extended only if its grid is too large to run.
    fn decode(&self) -> Body;
}

impl Decode for Packet {
    #[inline]
    fn decode(&self) -> Body {
        match self.body() {
            Body::ExtendedDispatch(extended) => decode_extended(&extended),
            body => body,
        }
    }
}

#[inline(never)]
fn decode_extended(extended: &hsa_amd_ext_kernel_dispatch_packet_t) -> Body {
    if is_known() {
        extended.to_plain().map_or(Body::ExtendedDispatch(*extended), Body::Dispatch)
    } else {
        Body::Vendor(extended.amd_format)
    }
}

fn is_known() -> bool {
    process::machine().is_ok_and(|machine| machine.rocm >= Release::V10_0)
}

/// The signal that a packet waits for, if it is an extended dispatch that has one.
#[inline]
pub(super) fn dependency(packet: &Packet) -> Option<hsa_signal_t> {
    let Body::ExtendedDispatch(extended) = packet.body() else { return None };
    Some(extended.dep_signal).filter(|signal| signal.handle != 0 && is_known())
}

impl Runtime {
    /// Makes a lane wait for a signal before `dispatch`, which is to be submitted next. As on hardware, that holds
    /// later packets back too, and is no part of the kernel's time.
    #[cold]
    pub(super) fn await_dependency(
        &mut self,
        lane: Lane,
        id: WorkId,
        handle: hsa_signal_t,
        dispatch: &Work<Job>,
    ) -> Result<(), PacketFault> {
        let dependencies = vec![Dependency { signal: signal(handle)?, condition: Condition::ZERO }];
        let timing = Timing { latency: dispatch.timing.latency, ..Timing::default() };
        let order = Order { before_later: true, ..dispatch.order };
        // The packet keeps its slot until the kernel is launched.
        let step = instant(Job::Dependency(id), dispatch.slot.saturating_sub(1), order);
        self.sim.submit(lane, Work { dependencies, timing, ..step });
        Ok(())
    }
}
