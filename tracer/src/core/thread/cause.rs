//! The call of an API above HSA that is causing a thread's device work.

use crate::types::stream::IdentifiedStream;
use crate::{ActivityKind, CorrelationId};

/// The source that traces such calls sets it, and the source that traces device work reads it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cause {
    /// The innermost call in progress that is traced.
    pub(crate) call: Option<CorrelationId>,
    /// The stream that a call in progress has named, or else the one that it implies.
    pub(crate) stream: Option<IdentifiedStream>,
    /// Whether the stream was named.
    pub(crate) is_named: bool,
}

impl Cause {
    pub(crate) const NONE: Self = Self { call: None, stream: None, is_named: false };

    /// Whether the thread is in such a call.
    #[inline]
    pub(crate) fn is_some(&self) -> bool {
        self.call.is_some() || self.stream.is_some()
    }

    #[inline]
    pub(crate) fn stream_of(&self, kind: ActivityKind) -> Option<IdentifiedStream> {
        match kind {
            ActivityKind::KernelDispatch | ActivityKind::MemoryCopy => self.stream,
            // A call that names no stream may wait for any.
            _ => self.stream.filter(|_| self.is_named),
        }
    }
}
