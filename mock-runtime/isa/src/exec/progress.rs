//! How far a dispatch or a workgroup has come.

/// How far a dispatch has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// Every workgroup has ended.
    Done,
    /// There is more to do at once.
    Busy,
    /// Every wavefront polls or sleeps. It may be waiting for others, so let them act first.
    Waiting,
    /// As [`Waiting`](Self::Waiting), and nothing will change until someone else writes to memory.
    Stuck,
}

impl Progress {
    /// The progress of two things together, neither of which is done.
    #[inline(always)]
    pub(super) fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Stuck, Self::Stuck) => Self::Stuck,
            (Self::Stuck | Self::Waiting, Self::Stuck | Self::Waiting) => Self::Waiting,
            _ => Self::Busy,
        }
    }
}
