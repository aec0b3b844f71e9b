//! A wavefront's registers.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::clock::Readings;
pub(crate) use super::registers::{VectorFile, Vgpr};
use crate::KernelDescriptor;
use crate::instruction::Flow;

pub(crate) const LANES: usize = 64;

/// One vector register.
pub(crate) type Lanes = [u32; LANES];

/// The numbers by which instructions name special scalar registers.
pub(crate) const VCC: u8 = 106;
pub(crate) const M0: u8 = 124;
pub(crate) const EXEC: u8 = 126;
/// A pair that no instruction can name.
pub(crate) const SPARE: u8 = 128;

/// The high halves of the flat addresses that stand for LDS and for scratch memory.
pub(crate) const LDS_APERTURE: u32 = 0x1_0000;
pub(crate) const SCRATCH_APERTURE: u32 = 0x2_0000;

/// A value that starts on a cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Aligned<T>(pub(crate) T);

impl Default for Aligned<Lanes> {
    fn default() -> Self {
        Self([0; LANES])
    }
}

/// The bytes of the scalar registers that instructions can name.
pub(super) type Scalars = [u8; 4 * SPARE as usize];

/// The MODE register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Mode(pub(crate) u32);

impl Mode {
    /// While it is set, M0 is added to the numbers of vector registers.
    pub(crate) const INDEXING: u32 = 1 << 27;
    /// The bits on which the decoding of an instruction depends.
    pub(crate) const DECODING: u32 = Self::INDEXING | 0x30;
    const ROUNDING: u32 = 0xf;
    const OTHER_DENORMALS: u32 = 0xc0;
    const IEEE: u32 = 1 << 9;
    const HALF_OVERFLOW: u32 = 1 << 23;

    pub(crate) fn flushes_single_inputs(self) -> bool {
        self.0 & 0x10 == 0
    }

    pub(crate) fn flushes_single_results(self) -> bool {
        self.0 & 0x20 == 0
    }

    /// The hardware ignores an output modifier's factor in IEEE mode, and while it keeps denormal results.
    pub(crate) fn scales_single_results(self) -> bool {
        self.0 & Self::IEEE == 0 && self.flushes_single_results()
    }

    /// What it asks for that arithmetic here would get wrong.
    pub(crate) fn unsupported(self) -> Option<&'static str> {
        if self.0 & Self::ROUNDING != 0 {
            Some("a rounding mode other than to nearest")
        } else if self.0 & Self::OTHER_DENORMALS != Self::OTHER_DENORMALS {
            Some("flushing of half and double denormals")
        } else {
            (self.0 & Self::HALF_OVERFLOW != 0).then_some("clamping of half-precision overflow")
        }
    }
}

/// What a wavefront has done to memory that others can see, which tells waiting from working.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Activity {
    pub(crate) has_written: bool,
    /// Atomic operations and uncached loads since it last changed anything.
    pub(crate) polls: u32,
}

/// A wavefront that has polled this often without changing anything gives way at the end of its block.
const PATIENCE: u32 = 32;

pub(crate) struct Wave {
    /// While a block runs, the address after it. Only its last instruction looks.
    pub(crate) pc: u64,
    /// What its steps have asked for after the block.
    pub(crate) flow: Flow,
    pub(crate) scc: bool,
    pub(crate) mode: Mode,
    pub(crate) activity: Activity,
    pub(crate) clock_readings: Readings,
    /// The round of the grid's barrier that it has joined.
    pub(crate) grid_round: Option<u64>,
    /// Each lane's scratch memory, one after another.
    pub(crate) scratch: Vec<u8>,
    pub(crate) vectors: VectorFile,
    /// Bytes, so that a pair is one access. There is room for the widest access at any number.
    scalars: [u8; 4 * (256 + 16)],
}

impl Default for Wave {
    fn default() -> Self {
        let (mode, activity, clock_readings, scratch, vectors) = Default::default();
        let (pc, flow, scc, grid_round, scalars) = (0, Flow::Next, false, None, [0; _]);
        Self { pc, flow, scc, mode, activity, clock_readings, grid_round, scratch, vectors, scalars }
    }
}

impl Wave {
    /// Makes it a new wavefront. As on hardware, that finds the old values in its vector registers.
    #[inline(always)]
    pub(super) fn restart(&mut self, pc: u64, mode: Mode, scalars: &Scalars) {
        (self.pc, self.mode) = (pc, mode);
        self.scalars[..scalars.len()].copy_from_slice(scalars);
        (self.scc, self.clock_readings, self.grid_round) = Default::default();
    }

    #[inline(always)]
    pub(crate) fn note_write(&mut self) {
        self.activity = Activity { has_written: true, polls: 0 };
    }

    pub(crate) fn note_poll(&mut self) {
        self.activity.polls += 1;
        if self.activity.polls >= PATIENCE {
            self.flow = Flow::Sleep;
        }
    }

    #[inline(always)]
    fn scalar_bytes<const N: usize>(&self, number: u8) -> [u8; N] {
        *self.scalars[4 * usize::from(number)..].first_chunk().expect("there is room at any number")
    }

    #[inline(always)]
    pub(crate) fn set_scalar_bytes<const N: usize>(&mut self, number: u8, bytes: [u8; N]) {
        self.scalars[4 * usize::from(number)..][..N].copy_from_slice(&bytes);
    }

    #[inline(always)]
    pub(crate) fn scalar(&self, number: u8) -> u32 {
        u32::from_le_bytes(self.scalar_bytes(number))
    }

    #[inline(always)]
    pub(crate) fn set_scalar(&mut self, number: u8, value: u32) {
        self.set_scalar_bytes(number, value.to_le_bytes());
    }

    #[inline(always)]
    pub(crate) fn pair(&self, number: u8) -> u64 {
        u64::from_le_bytes(self.scalar_bytes(number))
    }

    #[inline(always)]
    pub(crate) fn set_pair(&mut self, number: u8, value: u64) {
        self.set_scalar_bytes(number, value.to_le_bytes());
    }

    #[inline(always)]
    pub(crate) fn exec(&self) -> u64 {
        self.pair(EXEC)
    }

    #[inline(always)]
    pub(crate) fn vector(&self, register: Vgpr) -> &Lanes {
        self.vectors.get(register)
    }

    #[inline(always)]
    pub(crate) fn vector_mut(&mut self, register: Vgpr) -> &mut Lanes {
        self.vectors.get_mut(register)
    }

    /// Equal values mean that the wavefront is where it was, with its registers and its stack as they were.
    pub(super) fn fingerprint(&self, descriptor: &KernelDescriptor) -> u64 {
        let mut hasher = DefaultHasher::new();
        let vectors = (0..descriptor.vector_registers() as u32).map(Vgpr::new);
        let accumulators =
            (0..descriptor.accumulation_registers() as u32).map(Vgpr::new).map(Vgpr::accumulator);
        vectors.chain(accumulators).for_each(|register| self.vector(register).hash(&mut hasher));
        (self.pc, self.scc, &self.scalars[..size_of::<Scalars>()], &self.scratch).hash(&mut hasher);
        hasher.finish()
    }
}

#[inline(always)]
pub(crate) fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

/// The lanes in a mask, lowest first.
#[inline(always)]
pub(crate) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % LANES)?;
        mask &= mask - 1;
        Some(lane)
    })
}
