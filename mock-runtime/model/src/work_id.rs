//! How messages and the ground truth refer to a packet or a copy.

use std::fmt;

/// A packet or a copy, as the ground truth numbers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WorkId {
    Packet {
        queue: u64,
        index: u64,
    },
    Copy(u64),
    /// The ground truth has none of these.
    Prefetch(u64),
}

impl fmt::Display for WorkId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Packet { queue, index } => write!(f, "packet {index} of queue {queue}"),
            Self::Copy(id) => write!(f, "copy {id}"),
            Self::Prefetch(id) => write!(f, "prefetch {id}"),
        }
    }
}
