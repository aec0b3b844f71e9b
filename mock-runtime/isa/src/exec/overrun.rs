//! Bad accesses that a dispatch can be told to go on after.

use super::access::Access;
use super::fault::Cause;

/// Offsets that no slip in an index is likely to reach. Those above are negative numbers.
const FAR: std::ops::Range<u32> = 1 << 20..1 << 31;

/// A kind of access outside the memory that a kernel may use. If it is [tolerated](crate::Launch::tolerated), a read gives zeros and a
/// write does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overrun {
    /// An access to LDS at an offset from 1 MiB to 2 GiB, which is how Tensile's kernels get zeros and drop writes.
    FarLds,
    /// Any other read past the workgroup's LDS, which rocFFT's kernels make in lanes whose results they drop.
    LdsRead,
    /// Any other write or atomic operation there.
    Lds,
    /// An access past the work-item's scratch memory.
    Stack,
    /// A load, store or atomic operation at an address that the [`Device`](crate::Device) does not let it reach.
    Global,
}

impl Overrun {
    /// The kind of overrun that a fault is, if it is one.
    pub fn of(cause: &Cause) -> Option<Self> {
        match cause {
            Cause::Lds { offset, .. } if FAR.contains(offset) => Some(Self::FarLds),
            Cause::Lds { access: Access::Read, .. } => Some(Self::LdsRead),
            Cause::Lds { .. } => Some(Self::Lds),
            Cause::Scratch { .. } => Some(Self::Stack),
            Cause::Memory { .. } => Some(Self::Global),
            _ => None,
        }
    }
}

/// The kinds of overrun that a dispatch goes on after, and those that it has met.
#[derive(Debug, Default)]
pub(crate) struct Overruns {
    tolerated: [bool; 5],
    met: [bool; 5],
}

impl Overruns {
    pub(super) fn new(tolerated: &[Overrun]) -> Self {
        let mut overruns = Self::default();
        tolerated.iter().for_each(|&kind| overruns.tolerated[kind as usize] = true);
        overruns
    }

    pub(crate) fn tolerates(&self, cause: &Cause) -> bool {
        Overrun::of(cause).is_some_and(|kind| self.tolerated[kind as usize])
    }

    /// Notes an overrun, and tells whether it is the first of its kind.
    pub(crate) fn meet(&mut self, cause: &Cause) -> bool {
        Overrun::of(cause).is_some_and(|kind| !std::mem::replace(&mut self.met[kind as usize], true))
    }
}
