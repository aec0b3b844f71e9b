//! The code of one block in the making: what the host's registers hold, and where it calls steps.
//!
//! A vector register is four of the host's, one for each *quarter* of the lanes. The last few that were written stay
//! in those until the block ends or calls a step.

use std::mem::offset_of;

use super::assembler::{
    Assembler, Flags, Integer, Jump, OnMasks, Place, RAX, RCX, RDI, RDX, RSI, Size, Unary, Wide,
};
use super::entry::{FRAME, VECTORS, WAVE, run_steps};
use crate::decode::{Instruction, Sgpr};
use crate::exec::exit::Exit;
use crate::exec::lower::lower;
use crate::exec::registers::Register;
use crate::exec::step::Step;
use crate::exec::step_list::{Options, StepList};
use crate::exec::wave::Wave;
use crate::lanes::Lanes;

pub(super) const QUARTERS: u8 = 4;
pub(super) const QUARTER_BYTES: i32 = size_of::<Lanes>() as i32 / QUARTERS as i32;

/// The first of the host's four vector registers for an instruction's results, and of four for its other values.
pub(super) const RESULTS: u8 = 16;
pub(super) const TEMPORARIES: u8 = 20;
/// The first of the four that each slot has. Those from 16 on come first, since they need no clearing afterwards.
const SLOTS: [u8; 6] = [24, 28, 0, 4, 8, 12];

/// Mask registers 1 to 4 hold the quarters of EXEC. These three are free, and so is 0 where it masks nothing.
pub(super) const FREE_MASKS: [u8; 3] = [5, 6, 7];

pub(super) const SCC: Place = Place::Memory(WAVE, offset_of!(Wave, scc) as i32);

/// A scalar register, or a part of it from this byte on.
pub(super) fn scalar(register: Sgpr, byte: u8) -> Place {
    Place::Memory(WAVE, (Wave::offset_of_scalar(register) + usize::from(byte)) as i32)
}

/// What the host's registers hold at some point of the code.
#[derive(Clone, Copy, Default)]
struct Held {
    /// They are filled in order, and each is newer than its copy in memory.
    slots: [Option<Register>; SLOTS.len()],
    has_exec: bool,
}

/// The steps that stand in for the code of an instruction, which has jumps to them.
pub(super) struct Detour {
    pub(super) steps: Vec<Step>,
    jumps: Vec<Jump>,
}

pub(super) struct Builder {
    pub(super) code: Assembler,
    pub(super) options: Options,
    /// The address of the instruction that is being translated.
    pub(super) pc: u64,
    /// Whether this code runs only when all lanes are active.
    pub(super) has_all_lanes: bool,
    held: Held,
    /// For each slot, how many writes there had been at its last one.
    last_written: [u32; SLOTS.len()],
    writes: u32,
    /// The steps of the latest instructions, if those have no code of their own.
    pending: Vec<Step>,
    /// Each with what the registers hold there, and the position at which it joins the code again.
    detours: Vec<(Detour, Held, usize)>,
    /// The jumps that are taken after a fault.
    faults: Vec<Jump>,
    /// The steps that the code calls. Their vectors never grow.
    called: Vec<Vec<Step>>,
}

impl Builder {
    pub(super) fn new(options: Options) -> Self {
        let (code, held, last_written, pending, detours, faults, called) = Default::default();
        Self {
            code,
            options,
            pc: 0,
            has_all_lanes: false,
            held,
            last_written,
            writes: 0,
            pending,
            detours,
            faults,
            called,
        }
    }

    /// Adds the detours after the code, and gives that with the steps that it calls.
    pub(super) fn finish(mut self) -> (Assembler, Vec<Vec<Step>>) {
        for (detour, held, after) in std::mem::take(&mut self.detours) {
            detour.jumps.into_iter().for_each(|jump| self.code.land(jump));
            (self.held, self.has_all_lanes) = (held, false);
            self.call(detour.steps);
            held.slots.iter().enumerate().for_each(|(slot, &register)| self.copy(Wide::LOAD, slot, register));
            if held.has_exec {
                self.load_exec();
            }
            let back = self.code.jump(None);
            self.code.aim(back, after);
        }
        self.faults.into_iter().for_each(|jump| self.code.land(jump));
        self.code.leave();
        (self.code, self.called)
    }

    /// Has an instruction run by its steps.
    pub(super) fn leave_to_steps(&mut self, instruction: &Instruction) -> Option<Exit> {
        lower(&mut StepList { steps: &mut self.pending, options: self.options, instruction, pc: self.pc })
    }

    /// Calls the steps that are pending. It must come before an instruction's code.
    #[inline(never)]
    pub(super) fn catch_up(&mut self) {
        if !self.pending.is_empty() {
            let steps = std::mem::take(&mut self.pending);
            self.call(steps);
        }
    }

    /// Puts all that the host's registers hold in its place.
    #[inline(never)]
    pub(super) fn write_back(&mut self) {
        let Held { slots, .. } = std::mem::take(&mut self.held);
        slots.iter().enumerate().for_each(|(slot, &register)| self.copy(Wide::STORE, slot, register));
        if slots.iter().zip(SLOTS).any(|(register, first)| register.is_some() && first < 16) {
            self.code.clear_upper_halves();
        }
    }

    #[inline(never)]
    fn call(&mut self, steps: Vec<Step>) {
        self.write_back();
        self.code.set(RDI, steps.as_ptr().expose_provenance() as u64);
        self.code.set(RSI, steps.len() as u64);
        self.code.integer(Integer::LOAD, Size::Pair, RDX, WAVE.into());
        self.code.integer(Integer::LOAD, Size::Pair, RCX, FRAME.into());
        self.code.set(RAX, (run_steps as *const ()).expose_provenance() as u64);
        self.code.unary(Unary::CALL, Size::Word, RAX.into());
        self.code.immediate(Integer::AND, Size::Word, RAX.into(), 1);
        self.faults.push(self.code.jump(Some(Flags::Equal)));
        self.called.push(steps);
    }

    /// Begins the code of an instruction that may turn out to need its steps. From the first [`detour_if`](Self::detour_if)
    /// to [`rejoin`](Self::rejoin), no slot may change its register and EXEC may not be loaded.
    #[inline(never)]
    pub(super) fn detour(&mut self, instruction: &Instruction) -> Detour {
        self.catch_up();
        self.leave_to_steps(instruction);
        Detour { steps: std::mem::take(&mut self.pending), jumps: Vec::new() }
    }

    #[inline(never)]
    pub(super) fn detour_if(&mut self, flags: Flags, detour: &mut Detour) {
        detour.jumps.push(self.code.jump(Some(flags)));
    }

    #[inline(never)]
    pub(super) fn rejoin(&mut self, detour: Detour) {
        self.detours.push((detour, self.held, self.code.position()));
    }

    /// The mask register with a quarter's active lanes, once EXEC has been loaded.
    pub(super) fn active(&self, quarter: u8) -> u8 {
        if self.has_all_lanes { 0 } else { quarter + 1 }
    }

    /// Makes sure that the mask registers have EXEC.
    #[inline(never)]
    pub(super) fn load_exec(&mut self) {
        if !self.has_all_lanes && !std::mem::replace(&mut self.held.has_exec, true) {
            for quarter in 0..QUARTERS {
                self.code.on_masks(OnMasks::LOAD_16, quarter + 1, 0, scalar(Sgpr::EXEC, 2 * quarter));
            }
        }
    }

    /// Writes RAX to one scalar register or two.
    #[inline(never)]
    pub(super) fn set_scalar(&mut self, register: Sgpr, size: Size) {
        self.code.integer(Integer::STORE, size, RAX, scalar(register, 0));
        self.held.has_exec &= register.number() + 1 < Sgpr::EXEC.number();
    }

    /// Where a quarter of a vector register is.
    #[inline(never)]
    pub(super) fn vector(&self, register: Register, quarter: u8) -> Place {
        match self.slot_of(register) {
            Some(slot) => Place::Register(SLOTS[slot] + quarter),
            None => in_memory(register, quarter),
        }
    }

    /// Brings a vector register into the host's, to be written there, and gives the first of those. It `is_read` if the
    /// instruction needs its old value even with all lanes active.
    #[inline(never)]
    pub(super) fn hold(&mut self, register: Register, is_read: bool) -> u8 {
        let slot = self.slot_of(register).unwrap_or_else(|| {
            let age = |slot: &usize| self.held.slots[*slot].map_or(0, |_| self.last_written[*slot]);
            let slot = (0..SLOTS.len()).min_by_key(age).unwrap_or_default();
            let before = self.held.slots[slot].replace(register);
            self.copy(Wide::STORE, slot, before);
            self.copy(Wide::LOAD, slot, Some(register).filter(|_| is_read || !self.has_all_lanes));
            slot
        });
        self.writes += 1;
        self.last_written[slot] = self.writes;
        SLOTS[slot]
    }

    /// Gives the active lanes of a register that is held what the four registers for results have.
    #[inline(never)]
    pub(super) fn commit(&mut self, register: Register) {
        let first = self.hold(register, true);
        for quarter in 0..QUARTERS {
            self.assign(self.active(quarter), first + quarter, Place::Register(RESULTS + quarter));
        }
    }

    #[inline(never)]
    fn slot_of(&self, register: Register) -> Option<usize> {
        self.held.slots.iter().position(|&held| held == Some(register))
    }

    #[inline(never)]
    fn copy(&mut self, direction: Wide, slot: usize, register: Option<Register>) {
        let Some(register) = register else { return };
        for quarter in 0..QUARTERS {
            self.code.wide(direction, 0, SLOTS[slot] + quarter, 0, in_memory(register, quarter));
        }
    }

    /// Copies a value to the lanes that a mask register has.
    #[inline(never)]
    pub(super) fn assign(&mut self, mask: u8, register: u8, value: Place) {
        match value {
            Place::Register(same) if same == register => {}
            Place::Register(_) | Place::Memory(..) => self.code.wide(Wide::LOAD, mask, register, 0, value),
            Place::Broadcast(..) | Place::Constant(_) => {
                self.code.wide(Wide::BROADCAST, mask, register, 0, value)
            }
        }
    }

    /// The host's register that has a value: its own, or else `spare`.
    #[inline(never)]
    pub(super) fn in_register(&mut self, value: Place, spare: u8) -> u8 {
        let register = if let Place::Register(own) = value { own } else { spare };
        self.assign(0, register, value);
        register
    }
}

fn in_memory(register: Register, quarter: u8) -> Place {
    Place::Memory(VECTORS, register.offset() as i32 + i32::from(quarter) * QUARTER_BYTES)
}
