//! A wavefront's state.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::clock::ClockReadings;
use super::compute_units::Place;
use super::mode::Mode;
use super::registers::{Aligned, Register, VectorFile};
use crate::decode::{Condition, Sgpr, Vgpr};
use crate::descriptor::KernelDescriptor;
use crate::lanes::{ALL_LANES, LANES, LaneMask, Lanes};

/// How many scalar registers instructions can name.
pub(crate) const NAMED_SCALARS: u8 = 128;

/// The bytes of those registers.
pub(super) type Scalars = [u8; 4 * NAMED_SCALARS as usize];

/// The interpreter's own pairs of scalar registers, beyond those that any instruction reaches.
pub(crate) mod hidden {
    use crate::decode::{Condition, Sgpr};

    /// Takes results that are thrown away, or that still need masking.
    pub(crate) const TEMPORARY: Sgpr = Sgpr::new(244);
    /// Where a buffer instruction starts from: an address, or an offset in each lane's stack.
    pub(crate) const BUFFER_BASE: Sgpr = Sgpr::new(246);
    /// Is never written.
    pub(crate) const ZERO: Sgpr = Sgpr::new(254);

    /// Takes the value of a condition that is used as an operand.
    pub(crate) fn condition(condition: Condition) -> Sgpr {
        Sgpr::new(248 + 2 * condition as u32)
    }
}

/// After this many instructions a wavefront gives way to the next, which it may be waiting for.
pub(crate) const QUANTUM: u64 = 10_000;

/// What a wavefront does after a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Flow {
    Next,
    /// Lets others run.
    Sleep,
    Barrier,
    End,
}

/// What a wavefront has done to memory that others can see, which tells waiting from working.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(4))]
pub(crate) struct Activity {
    pub(crate) has_written: bool,
    /// Atomic operations and uncached loads since it last changed anything.
    pub(crate) polls: u8,
}

/// A wavefront that has polled this often without changing anything gives way at the end of its block.
const POLLS_BEFORE_YIELD: u8 = 32;

pub(crate) struct Wave {
    /// Its place among its workgroup's wavefronts.
    pub(crate) index: u32,
    /// Where its workgroup runs.
    pub(crate) place: Place,
    /// While a block runs, the address after it. Only a block's last instruction reads it.
    pub(crate) pc: u64,
    /// What its steps have asked for after the block.
    pub(crate) flow: Flow,
    pub(crate) scc: bool,
    pub(crate) mode: Mode,
    pub(crate) activity: Activity,
    pub(crate) clock_readings: ClockReadings,
    /// The round of the grid's barrier that it has joined.
    pub(crate) grid_round: Option<u64>,
    /// It can run once its workgroup's barrier has opened this often.
    pub(super) resumes_at_barrier: u64,
    /// Its [`fingerprint`](Self::fingerprint) when it last gave way to wait.
    pub(super) last_fingerprint: Option<u64>,
    /// While translated code passes the turn round, this address stands for `pc` between the wavefront's turns.
    pub(crate) link: usize,
    /// Each lane's scratch memory, one after another.
    pub(crate) scratch: Vec<u8>,
    pub(crate) vectors: VectorFile,
    /// Bytes, so that a pair is one access. There is room for the widest access at any number.
    scalars: Aligned<[u8; 4 * (256 + 16)]>,
}

impl Default for Wave {
    fn default() -> Self {
        let (mode, activity, clock_readings, scratch, vectors) = Default::default();
        let (pc, flow, scc, grid_round, scalars) = (0, Flow::Next, false, None, Aligned([0; _]));
        Self {
            index: 0,
            place: Place::default(),
            pc,
            flow,
            scc,
            mode,
            activity,
            clock_readings,
            grid_round,
            resumes_at_barrier: 0,
            last_fingerprint: None,
            link: 0,
            scratch,
            vectors,
            scalars,
        }
    }
}

impl Wave {
    /// Where a scalar register is in it, in bytes.
    pub(crate) fn offset_of_scalar(register: Sgpr) -> usize {
        std::mem::offset_of!(Self, scalars) + 4 * usize::from(register.number())
    }

    /// Makes it a new wavefront. As on hardware, its vector registers keep their old values.
    #[inline(always)]
    pub(super) fn restart(&mut self, pc: u64, mode: Mode, scalars: &Scalars) {
        (self.pc, self.mode) = (pc, mode);
        self.scalars.0[..scalars.len()].copy_from_slice(scalars);
        (self.scc, self.clock_readings, self.grid_round) = Default::default();
        (self.resumes_at_barrier, self.last_fingerprint) = (0, None);
    }

    #[inline(always)]
    pub(crate) fn start_turn(&mut self) {
        (self.flow, self.activity) = (Flow::Next, Activity::default());
    }

    #[inline(always)]
    pub(crate) fn note_write(&mut self) {
        self.activity = Activity { has_written: true, polls: 0 };
    }

    pub(crate) fn note_poll(&mut self) {
        self.activity.polls = self.activity.polls.saturating_add(1);
        if self.activity.polls >= POLLS_BEFORE_YIELD {
            self.flow = Flow::Sleep;
        }
    }

    #[inline(always)]
    fn scalar_bytes<const N: usize>(&self, register: Sgpr) -> [u8; N] {
        *self.scalars.0[4 * usize::from(register.number())..]
            .first_chunk()
            .expect("there is room at any number")
    }

    #[inline(always)]
    pub(crate) fn set_scalar_bytes<const N: usize>(&mut self, register: Sgpr, bytes: [u8; N]) {
        self.scalars.0[4 * usize::from(register.number())..][..N].copy_from_slice(&bytes);
    }

    #[inline(always)]
    pub(crate) fn scalar(&self, register: Sgpr) -> u32 {
        u32::from_le_bytes(self.scalar_bytes(register))
    }

    #[inline(always)]
    pub(crate) fn set_scalar(&mut self, register: Sgpr, value: u32) {
        self.set_scalar_bytes(register, value.to_le_bytes());
    }

    #[inline(always)]
    pub(crate) fn pair(&self, register: Sgpr) -> u64 {
        u64::from_le_bytes(self.scalar_bytes(register))
    }

    #[inline(always)]
    pub(crate) fn set_pair(&mut self, register: Sgpr, value: u64) {
        self.set_scalar_bytes(register, value.to_le_bytes());
    }

    /// A bit for each lane, from as many registers as that takes.
    #[inline(always)]
    pub(crate) fn lane_mask(&self, register: Sgpr) -> LaneMask {
        self.pair(register) & ALL_LANES
    }

    #[inline(always)]
    pub(crate) fn set_lane_mask(&mut self, register: Sgpr, mask: LaneMask) {
        let bytes: [u8; LANES / 8] =
            *mask.to_le_bytes().first_chunk().expect("a mask has a bit for each lane");
        self.set_scalar_bytes(register, bytes);
    }

    #[inline(always)]
    pub(crate) fn exec(&self) -> LaneMask {
        self.lane_mask(Sgpr::EXEC)
    }

    #[inline(always)]
    pub(crate) fn holds(&self, condition: Condition) -> bool {
        match condition {
            Condition::VccIsZero => self.lane_mask(Sgpr::VCC) == 0,
            Condition::ExecIsZero => self.exec() == 0,
            Condition::Scc => self.scc,
        }
    }

    #[inline(always)]
    pub(crate) fn jump(&mut self, bytes: i32) {
        self.pc = self.pc.wrapping_add_signed(bytes.into());
    }

    #[inline(always)]
    pub(crate) fn vector(&self, register: Register) -> &Lanes {
        self.vectors.get(register)
    }

    #[inline(always)]
    pub(crate) fn vector_mut(&mut self, register: Register) -> &mut Lanes {
        self.vectors.get_mut(register)
    }

    /// Equal values mean that the wavefront is where it was, with its registers and its stack as they were.
    pub(super) fn fingerprint(&self, descriptor: &KernelDescriptor) -> u64 {
        let mut hasher = DefaultHasher::new();
        let first_accumulator = Vgpr::new(0).accumulator().into();
        for (first, count) in [
            (Register::V0, descriptor.vector_registers()),
            (first_accumulator, descriptor.accumulation_registers()),
        ] {
            (0..count as u32).for_each(|number| self.vector(first.after(number)).hash(&mut hasher));
        }
        (self.pc, self.scc, &self.scalars.0[..size_of::<Scalars>()], &self.scratch).hash(&mut hasher);
        hasher.finish()
    }
}
