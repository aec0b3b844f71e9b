//! The call of an API above HSA that is causing a thread's device work.

use crate::{ActivityKind, CorrelationId, Stream};

/// The source that traces such calls sets it, and the source that traces device work reads it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cause {
    /// The innermost call in progress that is traced.
    pub(crate) call: Option<CorrelationId>,
    /// The stream that a call in progress has named.
    pub(crate) named: Option<Stream>,
    /// The named stream, or else the one that the call implies.
    pub(crate) implied: Option<Stream>,
}

impl Cause {
    pub(crate) const NONE: Self = Self { call: None, named: None, implied: None };

    #[inline]
    pub(crate) fn stream_of(&self, kind: ActivityKind) -> Option<Stream> {
        match kind {
            ActivityKind::KernelDispatch | ActivityKind::MemoryCopy => self.implied,
            // A call that names no stream may wait for any.
            _ => self.named,
        }
    }
}
