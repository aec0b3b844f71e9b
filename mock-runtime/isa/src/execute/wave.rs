//! A wavefront's registers.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::clock::Readings;
use crate::KernelDescriptor;

pub(crate) const LANES: usize = 64;

/// One vector register.
pub(crate) type Lanes = [u32; LANES];

/// The numbers by which instructions name special scalar registers.
pub(crate) const VCC: u8 = 106;
pub(crate) const M0: u8 = 124;
pub(crate) const EXEC: u8 = 126;

/// The high halves of the flat addresses that stand for LDS and for scratch memory.
pub(crate) const LDS_APERTURE: u32 = 0x1_0000;
pub(crate) const SCRATCH_APERTURE: u32 = 0x2_0000;

/// A vector register's number. Accumulation registers follow the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Vgpr(u16);

impl Vgpr {
    const COUNT: usize = 512;

    pub(crate) fn new(number: u32) -> Self {
        Self(number as u16 & 0xff)
    }

    /// The accumulation register with the same number.
    pub(crate) fn accumulator(self) -> Self {
        self.after(256)
    }

    #[inline(always)]
    pub(crate) fn after(self, count: u32) -> Self {
        Self(self.0.wrapping_add(count as u16))
    }
}

/// The MODE register.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub(crate) struct Mode(pub(crate) u32);

impl Mode {
    /// While it is set, M0 is added to the numbers of vector registers.
    pub(crate) const INDEXING: u32 = 1 << 27;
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

impl Activity {
    pub(crate) fn note_write(&mut self) {
        *self = Self { has_written: true, polls: 0 };
    }
}

pub(crate) struct Wave {
    /// While an instruction runs, the address of the next.
    pub(crate) pc: u64,
    pub(crate) scc: bool,
    pub(crate) mode: Mode,
    pub(crate) activity: Activity,
    pub(crate) clock_readings: Readings,
    /// The round of the grid's barrier that it has joined.
    pub(crate) grid_round: Option<u64>,
    /// Each lane's scratch memory, one after another.
    pub(crate) scratch: Vec<u8>,
    scalars: [u32; 128],
    vectors: Box<[Lanes; Vgpr::COUNT]>,
}

impl Default for Wave {
    fn default() -> Self {
        // Zeroed pages cost nothing until a register in them is used.
        let words = vec![[0; LANES]; Vgpr::COUNT].into_boxed_slice();
        Self::with(words.try_into().expect("the length is the array's"), Vec::new())
    }
}

impl Wave {
    fn with(vectors: Box<[Lanes; Vgpr::COUNT]>, scratch: Vec<u8>) -> Self {
        let (mode, activity, clock_readings) = Default::default();
        Self {
            pc: 0,
            scc: false,
            mode,
            activity,
            clock_readings,
            grid_round: None,
            scratch,
            scalars: [0; _],
            vectors,
        }
    }

    /// A new wavefront in this one's place. As on hardware, it finds the old values in its vector registers.
    pub(super) fn recycled(self) -> Self {
        Self::with(self.vectors, self.scratch)
    }

    #[inline(always)]
    pub(crate) fn scalar(&self, number: u8) -> u32 {
        self.scalars[usize::from(number) % 128]
    }

    #[inline(always)]
    pub(crate) fn set_scalar(&mut self, number: u8, value: u32) {
        self.scalars[usize::from(number) % 128] = value;
    }

    #[inline(always)]
    pub(crate) fn pair(&self, number: u8) -> u64 {
        join(self.scalar(number), self.scalar(number.wrapping_add(1)))
    }

    #[inline(always)]
    pub(crate) fn set_pair(&mut self, number: u8, value: u64) {
        self.set_scalar(number, value as u32);
        self.set_scalar(number.wrapping_add(1), (value >> 32) as u32);
    }

    #[inline(always)]
    pub(crate) fn exec(&self) -> u64 {
        self.pair(EXEC)
    }

    #[inline(always)]
    pub(crate) fn vector(&self, register: Vgpr) -> &Lanes {
        &self.vectors[usize::from(register.0) % Vgpr::COUNT]
    }

    #[inline(always)]
    pub(crate) fn vector_mut(&mut self, register: Vgpr) -> &mut Lanes {
        &mut self.vectors[usize::from(register.0) % Vgpr::COUNT]
    }

    /// Equal values mean that the wavefront is where it was, with its registers and its stack as they were.
    pub(super) fn fingerprint(&self, descriptor: &KernelDescriptor) -> u64 {
        let mut hasher = DefaultHasher::new();
        let (vectors, accumulators) = self.vectors.split_at(Vgpr::COUNT / 2);
        vectors[..descriptor.vector_registers()].hash(&mut hasher);
        accumulators[..descriptor.accumulation_registers()].hash(&mut hasher);
        (self.pc, self.scc, &self.scalars, &self.scratch).hash(&mut hasher);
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
