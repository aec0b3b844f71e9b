//! The code of one block in the making: what the host's registers hold, and where it calls steps.
//!
//! A vector register is four of the host's, one for each *quarter* of the lanes. The last few that were written stay
//! in those until the block ends or calls a step. The lanes of a [`Linear`] value are not even computed until then.

use std::mem::offset_of;

use super::assembler::{
    Assembler, Flags, Gpr, Integer, Jump, OnMasks, Place, R8, R9, R10, R11, RAX, RCX, RDI, RDX, RSI, Size,
    Unary, Wide,
};
use super::entry::{FRAME, SPARE_WORDS, VECTORS, WAVE, run_steps, spare_word};
use super::held::{AddressRegisters, Held, Linear, LinearRegister, SLOTS, multiples};
use crate::decode::{Instruction, Sgpr};
use crate::exec::exit::Exit;
use crate::exec::lower::lower;
use crate::exec::registers::Register;
use crate::exec::step::Step;
use crate::exec::step_list::{Options, StepList};
use crate::exec::wave::{Activity, Wave};
use crate::lanes::Lanes;

pub(super) const QUARTERS: u8 = 4;
pub(super) const QUARTER_BYTES: i32 = size_of::<Lanes>() as i32 / QUARTERS as i32;

/// The first of the host's four vector registers for an instruction's results, and of four for its other values.
pub(super) const RESULTS: u8 = 16;
pub(super) const TEMPORARIES: u8 = 20;

/// Mask registers 1 to 4 hold the quarters of EXEC. These three are free, and so is 0 where it masks nothing.
pub(super) const FREE_MASKS: [u8; 3] = [5, 6, 7];

/// After [`Builder::note_consecutive`], these have lane 0's address and the number of bytes up to the last active lane's end.
/// A detour sets the second to 0.
pub(super) const CHECKED_ADDRESS: Gpr = R8;
pub(super) const CHECKED_BYTES: Gpr = R9;

/// As a word, it is 0 at the start of a turn and 1 after a write.
pub(super) const ACTIVITY: Place = Place::Memory(WAVE, offset_of!(Wave, activity) as i32);
const _: () = assert!(size_of::<Activity>() == 4 && offset_of!(Activity, has_written) == 0);

pub(super) const SCC: Place = Place::Memory(WAVE, offset_of!(Wave, scc) as i32);

/// A scalar register, or a part of it from this byte on.
pub(super) fn scalar(register: Sgpr, byte: u8) -> Place {
    Place::Memory(WAVE, (Wave::offset_of_scalar(register) + usize::from(byte)) as i32)
}

/// The steps that stand in for the code of an instruction, which has jumps to them.
pub(super) struct Detour {
    pub(super) steps: Vec<Step>,
    jumps: Vec<Jump>,
    /// What is held at those.
    before: Held,
}

/// Code after the block's own, which calls steps and goes back.
#[derive(Default)]
struct SidePath {
    jumps: Vec<Jump>,
    steps: StepRange,
    quarters: u8,
    /// What is held at the jumps, and at the position `back`.
    before: Held,
    after: Held,
    back: usize,
}

/// The address and the number of steps that follow each other.
type StepRange = (u64, u64);

fn range_of(steps: &[Step]) -> StepRange {
    (steps.as_ptr().expose_provenance() as u64, steps.len() as u64)
}

pub(super) struct Builder {
    pub(super) code: Assembler,
    pub(super) options: Options,
    /// The address of the instruction that is being translated.
    pub(super) pc: u64,
    /// Whether this code runs only when all lanes are active.
    pub(super) has_all_lanes: bool,
    /// It runs only when no lane after so many quarters is active, and leaves those alone.
    pub(super) quarters: u8,
    /// Whether the block has left an instruction to its steps, which may end the turn. Those of a detour never do.
    pub(super) may_set_flow: bool,
    held: Held,
    /// A bit for each scalar register that the block has last written alone, and not in a pair.
    written_alone: u128,
    /// For each slot, how many writes there had been at its last one.
    last_written: [u32; SLOTS.len()],
    writes: u32,
    /// The steps of the latest instructions, if those have no code of their own.
    pending: Vec<Step>,
    side_paths: Vec<SidePath>,
    /// Those of them that [`give_up_if`](Self::give_up_if) has begun in this version, each with its instruction's address.
    given_up: Vec<(usize, u64)>,
    /// The jumps that are taken after a fault.
    faults: Vec<Jump>,
    /// The steps that the code calls. Their vectors never grow.
    called: Vec<Vec<Step>>,
}

impl Builder {
    pub(super) fn new(options: Options) -> Self {
        let (code, held, last_written, pending, side_paths, given_up, faults, called) = Default::default();
        Self {
            code,
            options,
            pc: 0,
            has_all_lanes: false,
            quarters: QUARTERS,
            may_set_flow: false,
            held,
            written_alone: 0,
            last_written,
            writes: 0,
            pending,
            side_paths,
            given_up,
            faults,
            called,
        }
    }

    /// Adds the side paths after the code, and gives that with the steps that it calls.
    pub(super) fn finish(mut self) -> (Assembler, Vec<Vec<Step>>) {
        while let Some(SidePath { jumps, steps, quarters, before, after, back }) = self.side_paths.pop() {
            self.code.land_all(jumps);
            (self.held, self.quarters, self.has_all_lanes) = (before, quarters, false);
            self.call(steps);
            self.code.integer(Integer::XOR, Size::Word, CHECKED_BYTES, CHECKED_BYTES.into());
            self.copy_all(Wide::LOAD, &after);
            if after.has_exec {
                self.load_exec();
            }
            let jump = self.code.jump(None);
            self.code.aim(jump, back);
        }
        self.code.land_all(self.faults);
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
            self.call(range_of(&steps));
            self.called.push(steps);
            self.may_set_flow = true;
        }
    }

    /// Puts all that the host's registers hold in its place.
    #[inline(never)]
    pub(super) fn write_back(&mut self) {
        self.store_linear_if(&|_| true);
        let held = std::mem::take(&mut self.held);
        self.copy_all(Wide::STORE, &held);
        if held.needs_clearing {
            self.code.clear_upper_halves();
        }
    }

    #[inline(never)]
    fn call(&mut self, (first, count): StepRange) {
        self.write_back();
        self.code.set(RDI, first);
        self.code.set(RSI, count);
        self.code.integer(Integer::LOAD, Size::Pair, RDX, WAVE.into());
        self.code.integer(Integer::LOAD, Size::Pair, RCX, FRAME.into());
        self.code.set(RAX, (run_steps as *const ()).expose_provenance() as u64);
        self.code.unary(Unary::CALL, Size::Word, RAX.into());
        self.code.immediate(Integer::AND, Size::Word, RAX.into(), 1);
        self.faults.push(self.code.jump(Some(Flags::Equal)));
    }

    /// Begins the code of an instruction that may turn out to need its steps. From the first [`detour_if`](Self::detour_if)
    /// to the last, what is held may not change.
    #[inline(never)]
    pub(super) fn detour(&mut self, instruction: &Instruction) -> Detour {
        self.catch_up();
        self.leave_to_steps(instruction);
        Detour { steps: std::mem::take(&mut self.pending), jumps: Vec::new(), before: self.held }
    }

    #[inline(never)]
    pub(super) fn detour_if(&mut self, flags: Flags, detour: &mut Detour) {
        detour.jumps.push(self.code.jump(Some(flags)));
        detour.before = self.held;
    }

    #[inline(never)]
    pub(super) fn rejoin(&mut self, Detour { steps, jumps, before }: Detour) {
        let (quarters, after, back) = (self.quarters, self.held, self.code.position());
        self.side_paths.push(SidePath { jumps, steps: range_of(&steps), quarters, before, after, back });
        self.called.push(steps);
    }

    /// If the flags are so, steps run this instruction and all that follow in this version of the code. Unlike a detour, it
    /// lets the code after it rely on what has been checked.
    #[inline(never)]
    pub(super) fn give_up_if(&mut self, flags: Flags) {
        let (jumps, quarters, before) = (vec![self.code.jump(Some(flags))], self.quarters, self.held);
        self.given_up.push((self.side_paths.len(), self.pc));
        self.side_paths.push(SidePath { jumps, quarters, before, ..SidePath::default() });
    }

    /// Ends a version of the code for these instructions, which start at `start`.
    #[inline(never)]
    pub(super) fn end_version(&mut self, start: u64, instructions: &[Instruction]) {
        self.catch_up();
        self.write_back();
        if self.given_up.is_empty() {
            return;
        }
        self.pc = start;
        for instruction in instructions {
            self.leave_to_steps(instruction);
            self.pc += u64::from(instruction.size);
        }
        let steps = std::mem::take(&mut self.pending);
        while let Some((index, pc)) = self.given_up.pop() {
            let path = &mut self.side_paths[index];
            (path.steps, path.back) = (range_of(steps_from(pc, &steps)), self.code.position());
        }
        self.called.push(steps);
    }

    /// Notes in which registers the active lanes have been found to address consecutive words. That holds until one is written.
    pub(super) fn note_consecutive(&mut self, registers: AddressRegisters) {
        self.held.consecutive = Some(registers);
    }

    pub(super) fn is_known_consecutive(&self, registers: AddressRegisters) -> bool {
        self.held.consecutive == Some(registers)
    }

    /// A register's value, if it is known to be linear. Pending steps may change any.
    pub(super) fn linear(&self, register: Register) -> Option<Linear> {
        self.held.find_linear(register).filter(|_| self.pending.is_empty()).map(|(_, found)| found.value)
    }

    /// Whether a register that is not known to be linear has its value in memory, once the pending steps have run.
    pub(super) fn is_in_memory(&self, register: Register) -> bool {
        !self.pending.is_empty() || self.held.slot_of(register).is_none()
    }

    /// Notes that a register in memory has been found to have this stride.
    pub(super) fn note_linear(&mut self, register: Register, stride: u32) {
        let value = Linear { first: in_memory(register, 0), stride };
        let index = self.free_linear();
        self.held.linear[index] = Some(LinearRegister { register, value, is_stored: true });
    }

    /// Gives all lanes of a register a linear value. Its first word is a constant, or else in a general register.
    #[inline(never)]
    pub(super) fn set_linear(&mut self, register: Register, mut value: Linear) {
        self.discard(register);
        let index = self.free_linear();
        if let Place::Register(number) = value.first {
            value.first = spare_word(index);
            self.code.integer(Integer::STORE, Size::Word, Gpr(number), value.first);
        }
        self.held.linear[index] = Some(LinearRegister { register, value, is_stored: false });
    }

    /// Lets go of a register's value without storing it.
    #[inline(never)]
    pub(super) fn discard(&mut self, register: Register) {
        self.held.forget(register);
        if let Some(slot) = self.held.slot_of(register) {
            self.held.slots[slot] = None;
        }
    }

    #[inline(never)]
    fn free_linear(&mut self) -> usize {
        self.held.linear.iter().position(Option::is_none).unwrap_or_else(|| {
            self.writes += 1;
            let index = self.writes as usize % SPARE_WORDS;
            self.store_linear(index);
            index
        })
    }

    /// Puts linear values in their registers. An instruction needs that for its sources, unless all their lanes are the same.
    /// It uses RDI and the registers for results.
    #[inline(never)]
    pub(super) fn store_linear_if(&mut self, is_wanted: &dyn Fn(&LinearRegister) -> bool) {
        for index in 0..SPARE_WORDS {
            if self.held.linear[index].as_ref().is_some_and(is_wanted) {
                self.store_linear(index);
            }
        }
    }

    #[inline(never)]
    fn store_linear(&mut self, index: usize) {
        let Some(LinearRegister { register, value, is_stored: is_stored @ false }) =
            &mut self.held.linear[index]
        else {
            return;
        };
        *is_stored = true;
        self.code.wide(Wide::BROADCAST, 0, RESULTS, 0, value.first.broadcast());
        let table = multiples(value.stride.into()).inspect(|&table| self.code.set(RDI, table));
        for quarter in 0..QUARTERS {
            if table.is_some() {
                let offsets = Place::Memory(RDI, i32::from(quarter) * QUARTER_BYTES);
                self.code.wide(Wide::ADD, 0, RESULTS + 1, RESULTS, offsets);
            }
            self.code.wide(
                Wide::STORE,
                0,
                RESULTS + u8::from(table.is_some()),
                0,
                in_memory(*register, quarter),
            );
        }
    }

    /// The mask register with a quarter's active lanes, once EXEC has been loaded.
    pub(super) fn active(&self, quarter: u8) -> u8 {
        if self.has_all_lanes { 0 } else { quarter + 1 }
    }

    /// Makes sure that the mask registers have EXEC.
    #[inline(never)]
    pub(super) fn load_exec(&mut self) {
        if !self.has_all_lanes && !std::mem::replace(&mut self.held.has_exec, true) {
            for quarter in 0..self.quarters {
                self.code.on_masks(OnMasks::LOAD_16, quarter + 1, 0, scalar(Sgpr::EXEC, 2 * quarter));
            }
        }
    }

    /// Writes RAX to one scalar register or two.
    #[inline(never)]
    pub(super) fn set_scalar(&mut self, register: Sgpr, size: Size) {
        self.code.integer(Integer::STORE, size, RAX, scalar(register, 0));
        self.held.has_exec &= register.number() + 1 < Sgpr::EXEC.number();
        match size {
            Size::Word => self.written_alone |= 1 << register.number(),
            Size::Pair => self.written_alone &= !(3 << register.number()),
        }
    }

    /// Where one scalar register or two can be read. It may change R10, R11 and the flags.
    #[inline(never)]
    pub(super) fn scalar(&mut self, register: Sgpr, size: Size) -> Place {
        if size == Size::Word || self.written_alone >> register.number() & 3 == 0 {
            return scalar(register, 0);
        }
        // One load of both words would wait until their stores had reached the cache.
        self.code.integer(Integer::LOAD, Size::Word, R10, scalar(register, 0));
        self.code.integer(Integer::LOAD, Size::Word, R11, scalar(register, 4));
        self.code.shift(Unary::SHIFT_LEFT, R11, 32);
        self.code.integer(Integer::ADD, Size::Pair, R10, R11.into());
        R10.into()
    }

    /// Where a quarter of a vector register is.
    #[inline(never)]
    pub(super) fn vector(&self, register: Register, quarter: u8) -> Place {
        match (self.held.slot_of(register), self.held.find_linear(register)) {
            (Some(slot), _) => Place::Register(SLOTS[slot] + quarter),
            (_, Some((_, LinearRegister { value, is_stored: false, .. }))) => {
                assert!(value.stride == 0, "a source's lanes have not been stored");
                value.first.broadcast()
            }
            _ => in_memory(register, quarter),
        }
    }

    /// Brings a vector register into the host's, to be written there, and gives the first of those. It `is_read` if the
    /// instruction needs its old value even with all lanes active.
    #[inline(never)]
    pub(super) fn hold(&mut self, register: Register, is_read: bool) -> u8 {
        self.store_linear_if(&|it| is_read && it.register == register);
        self.held.forget(register);
        let slot = self.held.slot_of(register).unwrap_or_else(|| {
            let age = |slot: &usize| self.held.slots[*slot].map_or(0, |_| self.last_written[*slot]);
            let slot = (0..SLOTS.len()).min_by_key(age).unwrap_or_default();
            let before = self.held.slots[slot].replace(register);
            self.copy(Wide::STORE, slot, before);
            self.copy(Wide::LOAD, slot, Some(register).filter(|_| is_read || !self.has_all_lanes));
            slot
        });
        self.writes += 1;
        self.last_written[slot] = self.writes;
        self.held.needs_clearing |= SLOTS[slot] < 16;
        SLOTS[slot]
    }

    /// Gives the active lanes of a register what the four registers for results have.
    #[inline(never)]
    pub(super) fn commit(&mut self, register: Register) {
        let first = self.hold(register, false);
        for quarter in 0..self.quarters {
            self.assign(self.active(quarter), first + quarter, Place::Register(RESULTS + quarter));
        }
    }

    #[inline(never)]
    fn copy_all(&mut self, direction: Wide, held: &Held) {
        for slot in 0..SLOTS.len() {
            self.copy(direction, slot, held.slots[slot]);
        }
    }

    #[inline(never)]
    fn copy(&mut self, direction: Wide, slot: usize, register: Option<Register>) {
        let Some(register) = register else { return };
        for quarter in 0..self.quarters {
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

/// The steps of the instruction at `pc`, and of those after it.
#[inline(never)]
pub(super) fn steps_from(pc: u64, steps: &[Step]) -> &[Step] {
    &steps[steps.partition_point(|step| step.pc < pc)..]
}

pub(super) fn in_memory(register: Register, quarter: u8) -> Place {
    Place::Memory(VECTORS, register.offset() as i32 + i32::from(quarter) * QUARTER_BYTES)
}
