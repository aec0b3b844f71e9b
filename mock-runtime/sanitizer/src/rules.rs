//! What it means when two accesses share a byte and nothing orders them.
//!
//! Machine code does not say which accesses were atomic or volatile in the source. Cache bits and fences are all that is
//! left, and on gfx90a an atomic store has neither. So each rule leans towards silence.

/// What an access does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A plain read.
    Read,
    /// A read that goes past the cache, as an atomic or volatile one does.
    Poll,
    /// Such a read of several addresses, outside a loop that waits. It may be of flags, or of data.
    VolatileRead,
    /// A plain write.
    Write,
    /// A write that sets a cleared word which its wavefront has just tested, as in `if (!found) found = true`.
    Set,
    /// A write that may be meant for a reader who polls: it goes past the cache, or follows a fence or the taking of a lock.
    FlagWrite,
    /// An atomic operation that accumulates, so that a plain read beside it gets a partial result.
    Sum,
    /// Any other atomic operation. Correct code reads plainly before a compare-and-swap, a minimum or the like.
    FlagAtomic,
    /// The memory is given back.
    Free,
}

impl Kind {
    /// Whether it makes the earlier accesses to its bytes irrelevant.
    #[inline]
    pub(crate) fn replaces_all(self) -> bool {
        matches!(self, Self::Write | Self::Set | Self::FlagWrite | Self::Free)
    }

    pub(crate) fn only_reads(self) -> bool {
        matches!(self, Self::Read | Self::Poll | Self::VolatileRead)
    }

    fn is_flag(self) -> bool {
        matches!(self, Self::FlagWrite | Self::FlagAtomic)
    }
}

/// Who has made two accesses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Parties {
    OneDispatch,
    TwoDispatches,
    /// The host, and work of any kind.
    Host,
    /// A copy or a free, and other work.
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Verdict {
    Harmless,
    /// The later one has read a flag. From now on it comes after what the flag's writer had done.
    Synchronises,
    /// It is a race unless both have stored the same value.
    RaceIfChanged,
    Race,
}

/// Whether an atomic operation gives its wavefront the old value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OldValue {
    Returned,
    Dropped,
}

pub(crate) fn judge(earlier: Kind, later: Kind, old_value: OldValue, parties: Parties) -> Verdict {
    use Kind::*;
    let are_kernels = matches!(parties, Parties::OneDispatch | Parties::TwoDispatches);
    let reads_flag = if old_value == OldValue::Returned { Verdict::Synchronises } else { Verdict::Harmless };
    match (earlier, later) {
        (_, Free) => Verdict::Race,
        _ if earlier.only_reads() && later.only_reads() => Verdict::Harmless,
        (Write | Set, VolatileRead) | (VolatileRead, Write | Set)
            if matches!(parties, Parties::TwoDispatches | Parties::Other) =>
        {
            Verdict::Race
        }
        (VolatileRead, _) => Verdict::Harmless,
        (_, Poll | VolatileRead) => Verdict::Synchronises,
        _ if parties == Parties::Host && earlier.is_flag() => Verdict::Synchronises,
        _ if parties == Parties::Host && later.is_flag() => Verdict::Harmless,
        _ if !are_kernels => Verdict::Race,
        (Set, Read) | (Read, Set) if parties == Parties::OneDispatch => Verdict::Harmless,
        (FlagAtomic, Read) | (Read, FlagAtomic) => Verdict::Harmless,
        (Sum | FlagAtomic | FlagWrite, Sum | FlagAtomic | FlagWrite) => reads_flag,
        (Write | Set, Sum | FlagAtomic)
            if parties == Parties::OneDispatch && old_value == OldValue::Returned =>
        {
            reads_flag
        }
        (Write | Set | FlagWrite, Write | Set | FlagWrite) => Verdict::RaceIfChanged,
        _ => Verdict::Race,
    }
}
