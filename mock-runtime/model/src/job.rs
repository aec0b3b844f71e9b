//! The kinds of work that the simulator carries.

use crate::copies::CopyJob;
use crate::events::SignalId;
use crate::misuse::in_flight::HoldId;
use crate::packet::{PacketError, PacketJob};
use crate::queues::scratch::Demand;
use crate::work_id::WorkId;

/// What is left to do when a piece of work ends. Packets are the most frequent, so nothing larger is held inline.
pub(crate) enum Job {
    Packet(PacketJob),
    Copy(Box<CopyJob>),
    Prefetch(PrefetchJob),
    /// Comes before an extended dispatch, and waits for its dependency.
    Dependency(WorkId),
    /// Comes before a dispatch that uses scratch memory.
    Scratch {
        queue: u64,
        demand: Demand,
    },
    /// Takes the place of a packet that stops its queue, or comes before a kernel that never ends.
    Error {
        queue: u64,
        index: u64,
        error: Box<PacketError>,
    },
    /// The barrier after which an intercept queue tries again to write to its device's ring.
    Retry {
        queue: u64,
    },
}

pub(crate) struct PrefetchJob {
    pub(crate) id: u64,
    pub(crate) completion: Option<SignalId>,
    pub(crate) hold: HoldId,
    pub(crate) is_tools: bool,
}
