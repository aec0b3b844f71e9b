//! The kinds of access, and the kinds of memory.

use std::fmt;

/// What is done to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Access {
    Read,
    Write,
    Atomic,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Atomic => "atomic operation",
        })
    }
}

/// A kind of memory, with addresses of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    /// The memory of the [`Device`](crate::Device).
    Global,
    /// A workgroup's local data share. An address is an offset in it.
    Lds,
    /// A work-item's stack. An address is an offset in it.
    Scratch,
}
