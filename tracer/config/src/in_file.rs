//! What the trace file calls each kind. Only this crate can match the kinds with no wildcard.

use hsalab_formats::trace;

use crate::{ActivityKind, MarkerKind, Operation};

impl Operation {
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
