//! How a checker watches a kernel.

use super::access::{Access, AddressSpace};
use crate::decode::Instruction;
use crate::lanes::{LANES, LaneMask, lanes_of};

/// Is told what a kernel does under [`Dispatch::run_observed`](crate::Dispatch::run_observed), in the order in which
/// it happens.
///
/// ```
/// use hsalab_isa::{Access, AddressSpace, MemoryAccess, Observer};
///
/// /// Counts the bytes that a kernel writes to LDS.
/// struct LdsWrites(u64);
///
/// impl Observer for LdsWrites {
///     fn access(&mut self, access: &MemoryAccess<'_>) {
///         if (access.space, access.kind) == (AddressSpace::Lds, Access::Write) {
///             self.0 += u64::from(access.bytes * access.lanes.count_ones());
///         }
///     }
/// }
/// ```
pub trait Observer {
    /// A wavefront is about to execute an instruction, with the lanes of `exec` active.
    ///
    /// This includes `s_waitcnt`, `s_barrier` and `s_endpgm`. A wavefront that waits at `ds_gws_barrier` repeats it.
    fn instruction(&mut self, _site: Site<'_>, _exec: LaneMask) {}

    /// Some lanes are about to access memory. If that faults, the dispatch stops with this instruction.
    ///
    /// An instruction is reported once for each address space that its lanes use, and `ds_read2*` and `ds_write2*` once
    /// for each of their two addresses. A load straight into LDS is a read and then a write. Lanes that are inactive
    /// or past a buffer's end access nothing. Fetching instructions,
    /// the kernel's descriptor and preloaded arguments is not reported.
    fn access(&mut self, access: &MemoryAccess<'_>);
}

/// Which wavefront of a dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct WaveId {
    /// Its workgroup's id.
    pub workgroup: [u32; 3],
    /// Its place in the workgroup. Its first lane comes after `index` times [`LANES`] work-items.
    pub index: u32,
}

/// A wavefront at an instruction.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Site<'a> {
    /// The wavefront.
    pub wave: WaveId,
    /// The instruction's address.
    pub pc: u64,
    /// The instruction.
    pub instruction: &'a Instruction,
}

/// The accesses that the lanes of one wavefront make together.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MemoryAccess<'a> {
    /// Who makes them.
    pub site: Site<'a>,
    /// The memory that the addresses refer to. A flat address in an aperture is reported as LDS or scratch.
    pub space: AddressSpace,
    /// What is done there.
    pub kind: Access,
    /// How many bytes each lane accesses.
    pub bytes: u32,
    /// The lanes that take part, at least one. A scalar access counts as the first active lane's, or else lane 0's.
    pub lanes: LaneMask,
    pub(super) addresses: &'a [u64; LANES],
}

impl MemoryAccess<'_> {
    /// Each lane that takes part with its address, in the order in which they access memory.
    pub fn addresses(&self) -> impl Iterator<Item = (usize, u64)> {
        lanes_of(self.lanes).map(|lane| (lane, self.addresses[lane]))
    }
}

/// The observer of a plain run. That has no steps that report, so it is never called.
pub(super) struct NoObserver;

impl Observer for NoObserver {
    fn access(&mut self, _: &MemoryAccess<'_>) {}
}
