//! The delivery thread's end of the ring that carries one thread's calls to one buffer.

use crate::core::raw::RawCall;
use crate::core::ring;
use crate::{CorrelationId, ThreadId};

pub(crate) struct CallReader {
    pub(super) calls: ring::Reader<RawCall>,
    pub(super) buffer: usize,
    pub(super) thread: ThreadId,
    /// The last call that was delivered. Its thread may not have left it yet.
    pub(super) last: Option<CorrelationId>,
}
