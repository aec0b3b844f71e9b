//! AQL packets: how the device reads and checks them, and what is kept of one on its way through a queue.

pub(crate) mod digest;
pub(crate) mod fields;
mod matcher;
pub(crate) mod validate;

use std::fmt::Display;

use hsalab_abi::aql::Packet;
use hsalab_abi::sys::hsa_signal_t;
use hsalab_formats::truth::CallRef;
pub use matcher::Matcher;

use crate::call_site::CallSite;
use crate::costs::CostKey;
use crate::events::SignalId;
use crate::faults::InjectionId;
use crate::faults::kernels::Failure;
use crate::misuse::in_flight::HoldId;
use crate::work_id::WorkId;

/// A packet as its producer wrote it, before any tool changed it.
#[derive(Clone, Copy)]
pub struct Submission {
    /// Its index in the program's ring.
    pub(crate) index: u64,
    pub(crate) packet: Packet,
    /// Only the application's packets have one. A tool's take no time.
    pub(crate) cost_key: Option<CostKey>,
    /// The call that rang for it.
    pub(crate) by: CallSite,
}

impl Submission {
    #[inline]
    pub(crate) fn new(index: u64, packet: Packet, by: CallSite) -> Self {
        Self { index, packet, cost_key: None, by }
    }

    pub(crate) fn is_applications(&self) -> bool {
        self.cost_key.is_some()
    }
}

/// A packet as it reaches the device, after tools have had their say.
pub struct DevicePacket {
    /// The submitted packet that it stands for, or beside which a tool has added it.
    pub(crate) submission: Submission,
    pub(crate) packet: Packet,
    /// A tool has added it, so it takes no time.
    pub(crate) is_added: bool,
}

/// A packet that the device has accepted, until it completes.
pub(crate) struct PacketJob {
    pub(crate) queue: u64,
    pub(crate) packet: Packet,
    /// The completion signal of the application's packet that it stands for, which a tool may have swapped.
    pub(crate) submitted_with: hsa_signal_t,
    /// The index of the submitted packet that it stands for, or was added beside.
    pub(crate) index: u64,
    /// Whether it stands for one of the application's packets.
    pub(crate) is_applications: bool,
    /// How many packets reached the device before it.
    pub(crate) arrival: u64,
    pub(crate) completion: Option<SignalId>,
    pub(crate) hold: HoldId,
    /// The fault that falsifies its times.
    pub(crate) timestamp_fault: Option<InjectionId>,
}

impl PacketJob {
    #[inline]
    pub(crate) fn id(&self) -> WorkId {
        WorkId::Packet { queue: self.queue, index: self.index }
    }
}

/// Why a queue cannot go past a packet.
pub(crate) struct PacketError {
    pub(crate) failure: Failure,
    /// Ends the sentence "packet 3 of queue 1 ...".
    pub(crate) problem: String,
    /// The configured fault behind it, and the call that submitted the packet.
    pub(crate) injected: Option<(InjectionId, Option<CallRef>)>,
}

impl PacketError {
    pub(crate) fn new(failure: Failure, problem: impl Display) -> Self {
        Self { failure, problem: problem.to_string(), injected: None }
    }
}
