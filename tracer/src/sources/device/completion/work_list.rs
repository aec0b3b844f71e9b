//! Names the lists in which work in flight is kept.

/// Work that is recorded in order, where it finishes in order: one queue's packets, or all copies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::sources::device) struct WorkListId(u64);

impl WorkListId {
    /// No runtime counts this many queues.
    pub(in crate::sources::device) const COPIES: Self = Self(u64::MAX);

    pub(in crate::sources::device) const fn queue(id: u64) -> Self {
        Self(id)
    }
}
