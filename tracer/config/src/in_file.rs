//! What the trace file calls each kind. Only this crate can match the kinds with no wildcard.

use hsalab_formats::{OperationId, trace};

use crate::{ActivityKind, MarkerKind, Operation};

/// A file has one range of ids for the functions of all domains.
const FIRST_HIP_ID: u32 = 1 << 16;

impl Operation {
    /// The id with which the file defines a function.
    #[doc(hidden)]
    #[inline(always)]
    pub fn id_in_file(self) -> OperationId {
        let first = if matches!(self, Self::Hip(_)) { FIRST_HIP_ID } else { 0 };
        OperationId(first + u32::from(self.id()))
    }

    /// `None` for a function, which the file defines by name.
    #[doc(hidden)]
    pub fn in_file(self) -> Option<trace::Activity> {
        match self {
            Self::Hsa(_) | Self::Hip(_) => None,
            Self::Activity(kind) => Some(kind.in_file()),
            Self::Marker(_) => Some(trace::Activity::Marker),
        }
    }
}

impl ActivityKind {
    #[doc(hidden)]
    pub fn in_file(self) -> trace::Activity {
        match self {
            Self::KernelDispatch => trace::Activity::Dispatch,
            Self::MemoryCopy => trace::Activity::Copy,
            Self::Barrier => trace::Activity::Barrier,
            Self::MemoryAllocation => trace::Activity::Allocation,
            Self::CodeObject => trace::Activity::CodeObject,
        }
    }
}

impl MarkerKind {
    #[doc(hidden)]
    pub fn in_file(self) -> trace::MarkerKind {
        match self {
            Self::Mark => trace::MarkerKind::Mark,
            Self::ThreadRange => trace::MarkerKind::ThreadRange,
            Self::ProcessRange => trace::MarkerKind::ProcessRange,
        }
    }
}
