//! The operations that `hsa_amd_memory_async_batch_copy` takes.
//!
//! An operation's fields are unions: with no entries they describe one transfer, and otherwise most of them
//! point to lists. [`CopyOp`] reads both forms as a sequence of [`Entry`].
//!
//! ```
//! use hsalab_abi::batch_copy::{CopyOp, Kind};
//! use hsalab_abi::sys::*;
//!
//! let mut raw = hsa_amd_memory_copy_op_t { version: 1, ..Default::default() };
//! raw.__bindgen_anon_5.__bindgen_anon_1.size = 4096;
//! // SAFETY: an operation without entries has no lists.
//! let op = unsafe { CopyOp::new(&raw) }.unwrap();
//! assert_eq!(op.kind(), Kind::Linear);
//! assert_eq!(op.entries().map(|entry| entry.bytes).collect::<Vec<_>>(), [4096]);
//! ```

use std::ffi::c_void;
use std::fmt;

use crate::sys::*;

/// What an operation does with each of its entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// Copies the source to the destination.
    Linear,
    /// The same, with one source and one size for all entries.
    Broadcast,
    /// Exchanges the contents of source and destination.
    Swap,
    /// Copies, from the address that the device finds at the source when the copy starts.
    IndirectSource,
    /// Copies, to the address that the device finds at the destination when the copy starts.
    IndirectDestination,
    /// Copies, with both addresses found in that way.
    IndirectBoth,
}

impl Kind {
    fn of(number: u16) -> Option<Self> {
        use hsa_amd_memory_copy_op_type_t as Type;
        Some(match Type(number.into()) {
            Type::HSA_AMD_MEMORY_COPY_OP_LINEAR => Self::Linear,
            Type::HSA_AMD_MEMORY_COPY_OP_LINEAR_BROADCAST => Self::Broadcast,
            Type::HSA_AMD_MEMORY_COPY_OP_LINEAR_SWAP => Self::Swap,
            Type::HSA_AMD_MEMORY_COPY_OP_LINEAR_INDIRECT_SRC => Self::IndirectSource,
            Type::HSA_AMD_MEMORY_COPY_OP_LINEAR_INDIRECT_DST => Self::IndirectDestination,
            Type::HSA_AMD_MEMORY_COPY_OP_LINEAR_INDIRECT_SRCDST => Self::IndirectBoth,
            _ => return None,
        })
    }
}

/// One transfer of an operation, as the program gave it. Its addresses and agents may be invalid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Where it reads.
    pub source: *mut c_void,
    /// The source's agent, which is the same for all entries of an operation.
    pub source_agent: hsa_agent_t,
    /// Where it writes.
    pub destination: *mut c_void,
    /// The destination's agent.
    pub destination_agent: hsa_agent_t,
    /// How many bytes. For a swap, the size of the source.
    pub bytes: usize,
}

/// Why an operation's entries cannot be read. ROCm 10 refuses a batch that holds such an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unreadable {
    /// The structure has this version, which is not known.
    Version(u16),
    /// The operation has this type, which is not known.
    Type(u16),
    /// A list is null, or a broadcast has no entries.
    MissingList,
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version(version) => write!(f, "a copy operation has the unknown version {version}"),
            Self::Type(number) => write!(f, "a copy operation has the unknown type {number}"),
            Self::MissingList => f.write_str("a copy operation lacks a list of its entries"),
        }
    }
}

impl std::error::Error for Unreadable {}

/// An operation whose entries can be read.
#[derive(Clone, Copy)]
pub struct CopyOp<'a> {
    raw: &'a hsa_amd_memory_copy_op_t,
    kind: Kind,
}

impl<'a> CopyOp<'a> {
    /// Checks the version, the type and that no list is null.
    ///
    /// # Safety
    /// All of `raw` must be initialised. For `'a`, each list that its form has must be null or hold
    /// `num_entries` elements.
    pub unsafe fn new(raw: &'a hsa_amd_memory_copy_op_t) -> Result<Self, Unreadable> {
        if u32::from(raw.version) != HSA_AMD_MEMORY_COPY_OP_VERSION {
            return Err(Unreadable::Version(raw.version));
        }
        let kind = Kind::of(raw.type_).ok_or(Unreadable::Type(raw.type_))?;
        let op = Self { raw, kind };
        // A list's address lies where the single form has the value.
        let Entry { source, destination, destination_agent, bytes, .. } = op.single();
        let has_destinations = !destination.is_null() && destination_agent.handle != 0;
        let is_whole = match (kind, raw.num_entries) {
            (Kind::Broadcast, entries) => entries > 0 && has_destinations,
            (_, 0) => true,
            _ => has_destinations && !source.is_null() && bytes != 0,
        };
        if is_whole { Ok(op) } else { Err(Unreadable::MissingList) }
    }

    /// What it does.
    pub fn kind(self) -> Kind {
        self.kind
    }

    /// The signal that falls by one when all entries are done. Operations may share one.
    pub fn completion_signal(self) -> hsa_signal_t {
        self.raw.completion_signal
    }

    /// Its transfers, of which there is at least one.
    pub fn entries(self) -> impl ExactSizeIterator<Item = Entry> + Clone + 'a {
        (0..usize::from(self.raw.num_entries).max(1)).map(move |index| self.entry(index))
    }

    /// The word after the size. A single swap has the size of its destination there, and all others need 0.
    pub fn second_size(self) -> usize {
        // SAFETY: every member of the union is two words, and all are initialised.
        unsafe { self.raw.__bindgen_anon_5.__bindgen_anon_2.dst_size }
    }

    fn single(self) -> Entry {
        // SAFETY: the members of each union have one size, are initialised, and may hold any bits.
        unsafe {
            Entry {
                source: self.raw.__bindgen_anon_1.src,
                source_agent: self.raw.__bindgen_anon_2.src_agent,
                destination: self.raw.__bindgen_anon_4.dst,
                destination_agent: self.raw.__bindgen_anon_3.dst_agent,
                bytes: self.raw.__bindgen_anon_5.__bindgen_anon_1.size,
            }
        }
    }

    fn entry(self, index: usize) -> Entry {
        let mut entry = self.single();
        if self.raw.num_entries == 0 {
            return entry;
        }
        // SAFETY: `new` found that this form's lists are not null, so they hold more than `index` elements.
        unsafe {
            entry.destination = self.raw.__bindgen_anon_4.dst_list.add(index).read_unaligned();
            entry.destination_agent = self.raw.__bindgen_anon_3.dst_agent_list.add(index).read_unaligned();
            if self.kind != Kind::Broadcast {
                entry.source = self.raw.__bindgen_anon_1.src_list.add(index).read_unaligned();
                entry.bytes =
                    self.raw.__bindgen_anon_5.__bindgen_anon_3.size_list.add(index).read_unaligned();
            }
        }
        entry
    }
}

impl fmt::Debug for CopyOp<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CopyOp")
            .field("kind", &self.kind)
            .field("completion_signal", &self.completion_signal())
            .field("entries", &self.entries().collect::<Vec<_>>())
            .finish()
    }
}
