//! A mark or a range that a program has named.

use std::sync::Arc;

use crate::{CorrelationId, MarkerKind, ThreadId, Times};

/// A mark, or a range that has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Marker {
    /// The marker's id. That of a [thread range](MarkerKind::ThreadRange) is the parent of what it holds.
    pub id: CorrelationId,
    /// The thread range or traced call in which it began.
    pub parent: Option<CorrelationId>,
    /// The context's [external id](crate::Context::push_external) when it began, or 0.
    pub external: u64,
    /// The thread that began it.
    pub thread: ThreadId,
    /// How it was made.
    pub kind: MarkerKind,
    /// The program's words, in any encoding, up to [`MAX_TEXT`](Self::MAX_TEXT) bytes. Empty for a null pointer.
    pub text: Arc<[u8]>,
    /// A mark starts and ends at once.
    pub times: Times,
    /// Whether this is a range that the program never ended. It then ends with the process.
    pub left_open: bool,
}

impl Marker {
    /// How many bytes of a text are kept.
    pub const MAX_TEXT: usize = 16 << 10;
}
