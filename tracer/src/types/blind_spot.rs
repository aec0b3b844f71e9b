//! Ways in which work reaches a device that the tracer cannot follow.

use std::fmt;

use crate::{ActivityKind, abi};

/// Something that the tracer has noticed and cannot follow, so that device work may have no record.
///
/// `Display` says what it was. [`Batch::blind_spots`](crate::Batch::blind_spots) gives each with how often it was met.
///
/// ```
/// use hsalab_tracer::Batch;
///
/// fn warn(batch: &Batch<'_>) {
///     batch.blind_spots.iter().for_each(|(spot, times)| eprintln!("not traced, {times} times: {spot}"));
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BlindSpot {
    /// A packet of a kind that the tracer cannot read. It went to its device untouched.
    #[non_exhaustive]
    UnknownPacket {
        /// `hsa_queue_t::id`.
        queue: u64,
        /// The type in its header.
        packet_type: u8,
        /// Its format, if it is a vendor packet.
        vendor_format: Option<u8>,
    },
    /// An operation of a batch copy that the tracer cannot read.
    UnknownCopy,
    /// A fill or a copy that HIP made with a kernel whose arguments the tracer cannot read. It is recorded only as a
    /// dispatch.
    #[non_exhaustive]
    UnknownTransfer {
        /// The kernel's name.
        kernel: &'static str,
    },
    /// A store to the doorbell of a queue that the tracer never saw being made. It may submit any number of packets.
    UnknownDoorbell,
    /// A packet that reached its device without the API: the program wrote the queue's write index or its hardware
    /// doorbell itself.
    #[non_exhaustive]
    Bypassed {
        /// `hsa_queue_t::id`.
        queue: u64,
    },
    /// A new queue whose work cannot be timed, such as a copy engine's ring.
    #[non_exhaustive]
    UntraceableQueue {
        /// `hsa_queue_t::id`.
        queue: u64,
    },
    /// A kind of work that cannot be traced at all on this runtime.
    #[non_exhaustive]
    MissingFunction {
        /// The kind.
        kind: ActivityKind,
        /// What the runtime lacks.
        function: abi::Operation,
    },
    /// AMD's rocprofiler-sdk makes the program's queues. It replaces completion signals, so kernels get the times of a
    /// barrier that it adds, and copies get none.
    AnotherProfiler,
}

impl fmt::Display for BlindSpot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::UnknownPacket { queue, vendor_format: Some(format), .. } => {
                write!(f, "a vendor packet of format {format} on queue {queue}")
            }
            Self::UnknownPacket { queue, packet_type, .. } => {
                write!(f, "a packet of type {packet_type} on queue {queue}")
            }
            Self::UnknownCopy => f.write_str("an unknown operation in a batch copy"),
            Self::UnknownTransfer { kernel } => {
                write!(f, "a copy or fill by the kernel {kernel}, whose arguments it does not know")
            }
            Self::UnknownDoorbell => {
                f.write_str("a store to the doorbell of a queue that it never saw being made")
            }
            Self::Bypassed { queue } => {
                write!(f, "a packet that was submitted to queue {queue} without the API")
            }
            Self::UntraceableQueue { queue } => {
                write!(f, "queue {queue}, which is not a GPU's queue of packets")
            }
            Self::MissingFunction { kind, function } => {
                write!(f, "any {kind}, because the runtime lacks {function}")
            }
            Self::AnotherProfiler => {
                f.write_str("the times of work, because AMD's rocprofiler-sdk replaces its signals")
            }
        }
    }
}
