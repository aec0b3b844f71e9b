//! How a checker watches a kernel.

use std::fmt;

use super::access::{Access, AddressSpace};
use super::registers::Register;
use super::wave::Wave;
use crate::decode::{Condition, Instruction, RegisterPart, RegisterUse, Sgpr, Transfer, Width};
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
    /// A wavefront is about to run for a while. Its workgroup's barrier has opened `barriers` times.
    fn turn(&mut self, _wave: WaveId, _barriers: u64) {}

    /// The workgroup that had the last turn has ended.
    fn workgroup_ended(&mut self) {}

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
    /// The registers that it names.
    pub uses: &'a RegisterUse,
    /// Their values before it.
    pub registers: Registers<'a>,
}

/// A wavefront's registers.
#[derive(Clone, Copy)]
pub struct Registers<'a>(pub(super) &'a Wave);

impl Registers<'_> {
    /// A scalar register in the low word, and the next in the high one.
    pub fn pair(self, first: Sgpr) -> u64 {
        self.0.pair(first)
    }

    /// Whether a branch would find the condition true.
    pub fn holds(self, condition: Condition) -> bool {
        self.0.holds(condition)
    }
}

impl fmt::Debug for Registers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registers").finish_non_exhaustive()
    }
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
    /// The registers of the data, unless they are scalar.
    pub transfer: Option<Transfer>,
    /// The workgroup's LDS before the access.
    pub lds: &'a [u8],
    pub(super) addresses: &'a [u64; LANES],
}

impl MemoryAccess<'_> {
    /// Each lane that takes part with its address, in the order in which they access memory.
    #[inline]
    pub fn addresses(&self) -> impl Iterator<Item = (usize, u64)> {
        lanes_of(self.lanes).map(|lane| (lane, self.addresses[lane]))
    }

    /// An address for every lane, which means nothing unless the lane takes part.
    #[inline]
    pub fn all_addresses(&self) -> &[u64; LANES] {
        self.addresses
    }

    /// What a lane writes, if this is a store from vector registers. Only the first [`bytes`](Self::bytes) count.
    pub fn stored(&self, lane: usize) -> Option<[u8; 16]> {
        let Transfer::Store { data, width } = self.transfer? else { return None };
        let word =
            |index| u128::from(self.site.registers.0.vector(Register::from(data).after(index))[lane % LANES]);
        let words = (0..4).fold(0, |all, index| all | word(index) << (32 * index));
        Some(
            (words >> if matches!(width, Width::Narrow(_, RegisterPart::High)) { 16 } else { 0 })
                .to_le_bytes(),
        )
    }
}

/// The observer of a plain run. That has no steps that report, so it is never called.
pub(super) struct NoObserver;

impl Observer for NoObserver {
    fn access(&mut self, _: &MemoryAccess<'_>) {}
}
