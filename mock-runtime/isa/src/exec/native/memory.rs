//! The code of scalar loads, and of vector loads and stores of one word for each lane.
//!
//! A vector access gets code for the [`Pattern`] that its step last saw, and takes the detour if it meets another. Global
//! memory is looked for among the regions that steps have been granted, so the first access of each slice takes it too.

use std::mem::offset_of;

use super::assembler::{Flags, Integer, OnByte, OnMasks, Place, RAX, RCX, RDI, RDX, RSI, Size, Unary, Wide};
use super::builder::{Builder, Detour, FREE_MASKS, QUARTER_BYTES, QUARTERS, RESULTS, TEMPORARIES, scalar};
use super::entry::{LDS, LDS_SIZE, REGIONS, WAVE};
use crate::decode::{
    FlatAccess, Instruction, Lds, LdsAccess, Operation, ScalarMemory, Segment, Sgpr, Transfer, Vgpr, Width,
};
use crate::exec::access::Access;
use crate::exec::memory::{CONSECUTIVE, GlobalMemory, PREFETCH_DISTANCE, Region};
use crate::exec::registers::Register;
use crate::exec::vector_memory::Pattern;
use crate::exec::wave::Wave;
use crate::exec::{scalar as scalar_steps, vector_memory};
use crate::lanes::Lanes;

/// The host's registers for the bits in which addresses have differed from the pattern, and for what they should be.
const DEVIATION: u8 = TEMPORARIES;
const FIRST: u8 = TEMPORARIES + 1;
const EXPECTED: u8 = TEMPORARIES + 2;

/// Each of these three gives `None`, with nothing done, if the instruction is left to its steps.
#[inline(never)]
pub(super) fn translate_scalar(
    instruction: &Instruction,
    operation: &ScalarMemory,
    builder: &mut Builder,
) -> Option<()> {
    let ScalarMemory::Load { destination, words, address, is_uncached: false } = *operation else {
        return None;
    };
    if destination.number() + words > Sgpr::M0.number() {
        return None;
    }
    let mut detour = builder.detour(instruction);
    let code = &mut builder.code;
    code.integer(Integer::LOAD, Size::Pair, RAX, scalar(address.base, 0));
    code.immediate(Integer::ADD, Size::Pair, RAX.into(), address.offset);
    if let Some(register) = address.offset_register {
        code.integer(Integer::LOAD, Size::Word, RCX, scalar(register, 0));
        code.integer(Integer::ADD, Size::Pair, RAX, RCX.into());
    }
    code.immediate(Integer::AND, Size::Pair, RAX.into(), !3);
    code.set(RCX, 4 * u64::from(words));
    Memory::region(Access::Read, &detour, builder).locate(&mut detour, builder);
    let size = if words == 1 { Size::Word } else { Size::Pair };
    for pair in 0..words.div_ceil(2) {
        builder.code.integer(Integer::LOAD, size, RCX, Place::Memory(RAX, 8 * i32::from(pair)));
        builder.code.integer(Integer::STORE, size, RCX, scalar(destination, 8 * pair));
    }
    builder.rejoin(detour);
    Some(())
}

pub(super) fn translate_global(
    instruction: &Instruction,
    access: &FlatAccess,
    pattern: Pattern,
    builder: &mut Builder,
) -> Option<()> {
    let FlatAccess {
        segment: Segment::Global,
        is_into_lds: false,
        low: Some(low),
        high,
        base,
        offset,
        transfer,
    } = *access
    else {
        return None;
    };
    Words { is_global: true, transfer, low, high, base, offset, pattern }.translate(instruction, builder)
}

pub(super) fn translate_lds(
    instruction: &Instruction,
    operation: &Lds,
    pattern: Pattern,
    builder: &mut Builder,
) -> Option<()> {
    let accesses: &[LdsAccess] = match operation {
        Lds::Access(access) => std::slice::from_ref(access),
        Lds::TwoAccesses(both) => &vector_memory::in_order(*both),
        _ => return None,
    };
    // The second is of the same kind as the first, so it is translated if that is.
    for &access in accesses {
        let LdsAccess { transfer, address: low, offset } = access;
        Words { is_global: false, transfer, low, high: None, base: None, offset: offset as i32, pattern }
            .translate(
                &Instruction { operation: Operation::Lds(Lds::Access(access)), ..*instruction },
                builder,
            )?;
    }
    Some(())
}

/// Where the code finds the bounds of a piece of memory.
#[derive(Clone, Copy)]
struct Memory {
    start: Option<Place>,
    size: Place,
    host: Place,
}

impl Memory {
    const LDS: Self = Self { start: None, size: LDS_SIZE, host: LDS };

    /// The region that the detour's step last used. RDX points to it.
    #[inline(never)]
    fn region(access: Access, detour: &Detour, builder: &mut Builder) -> Self {
        let step = detour.steps.last().expect("an access has a step");
        let hint = scalar_steps::hint_of(step).or(vector_memory::hint_of(step)).expect("that has a hint");
        let code = &mut builder.code;
        code.set(RDX, hint.as_ptr().expose_provenance() as u64);
        code.integer(Integer::LOAD_BYTE, Size::Word, RDX, Place::Memory(RDX, 0));
        code.integer(Integer::MULTIPLY, Size::Word, RDX, Place::Constant(size_of::<Region>() as u32));
        code.integer(Integer::ADD, Size::Pair, RDX, REGIONS);
        let field =
            |offset: usize| Place::Memory(RDX, (GlobalMemory::offset_of_recent(access) + offset) as i32);
        Self {
            start: Some(field(Region::OFFSET_OF_START)),
            size: field(Region::OFFSET_OF_SIZE),
            host: field(Region::OFFSET_OF_HOST),
        }
    }

    /// Takes the address in RAX to the host's, if this has the RCX bytes there.
    #[inline(never)]
    fn locate(self, detour: &mut Detour, builder: &mut Builder) {
        if let Some(start) = self.start {
            builder.code.integer(Integer::SUBTRACT, Size::Pair, RAX, start);
        }
        builder.code.integer(Integer::ADD, Size::Pair, RCX, RAX.into());
        builder.detour_if(Flags::Below, detour);
        builder.code.integer(Integer::COMPARE, Size::Pair, RCX, self.size);
        builder.detour_if(Flags::Above, detour);
        builder.code.integer(Integer::ADD, Size::Pair, RAX, self.host);
    }
}

/// A vector access, whose address is the sum of `low` and `high`, `base` and `offset`.
struct Words {
    is_global: bool,
    transfer: Transfer,
    low: Vgpr,
    high: Option<Vgpr>,
    base: Option<Sgpr>,
    offset: i32,
    pattern: Pattern,
}

impl Words {
    #[inline(never)]
    fn translate(&self, instruction: &Instruction, builder: &mut Builder) -> Option<()> {
        let (register, access) = match self.transfer {
            Transfer::Load { destination, width: Width::Words(1), is_uncached: false } => {
                (destination, Access::Read)
            }
            Transfer::Store { data, width: Width::Words(1) } => (data, Access::Write),
            _ => return None,
        };
        let is_by_rows = self.pattern != Pattern::Consecutive;
        if self.pattern == Pattern::Scattered
            || (is_by_rows && !(builder.has_all_lanes && access == Access::Read))
        {
            return None;
        }
        let mut detour = builder.detour(instruction);
        if access == Access::Read {
            builder.hold(register.into(), register == self.low || Some(register) == self.high);
        }
        builder.load_exec();
        self.find_shared_part(&mut detour, builder);
        let memory = if self.is_global { Memory::region(access, &detour, builder) } else { Memory::LDS };
        if is_by_rows {
            self.load_rows(register.into(), memory, &mut detour, builder);
        } else {
            self.move_all(register.into(), access, memory, &mut detour, builder);
        }
        builder.rejoin(detour);
        Some(())
    }

    /// Leaves in RSI all of the address but `low`, as lane 0 has it.
    fn find_shared_part(&self, detour: &mut Detour, builder: &mut Builder) {
        if !builder.has_all_lanes {
            builder.code.on_byte(OnByte::TEST, scalar(Sgpr::EXEC, 0), 1);
            builder.detour_if(Flags::Equal, detour);
        }
        builder.code.wide(Wide::XOR, 0, DEVIATION, DEVIATION, Place::Register(DEVIATION));
        builder.code.set(RDI, CONSECUTIVE.0.as_ptr().expose_provenance() as u64);
        builder.code.set(RSI, i64::from(self.offset) as u64);
        if let Some(base) = self.base {
            builder.code.integer(Integer::ADD, Size::Pair, RSI, scalar(base, 0));
        }
        if let Some(high) = self.high {
            compare_with_first(high, 0..QUARTERS, false, builder);
            builder.code.shift_left(RAX, 32);
            builder.code.integer(Integer::ADD, Size::Pair, RSI, RAX.into());
        }
    }

    /// Leaves the address of the first lane of some quarters in RAX.
    #[inline(never)]
    fn find_address(&self, quarters: std::ops::Range<u8>, detour: &mut Detour, builder: &mut Builder) {
        compare_with_first(self.low, quarters, self.pattern != Pattern::UniformRows, builder);
        // A low word that wraps is not consecutive.
        builder.code.immediate(Integer::COMPARE, Size::Word, RAX.into(), -(size_of::<Lanes>() as i32));
        builder.detour_if(Flags::Above, detour);
        builder.code.integer(Integer::ADD, Size::Pair, RAX, RSI.into());
    }

    fn move_all(
        &self,
        register: Register,
        access: Access,
        memory: Memory,
        detour: &mut Detour,
        builder: &mut Builder,
    ) {
        self.find_address(0..QUARTERS, detour, builder);
        check_deviation(detour, builder);
        if builder.has_all_lanes {
            builder.code.set(RCX, size_of::<Lanes>() as u64);
        } else {
            builder.code.integer(Integer::HIGHEST_BIT, Size::Pair, RCX, scalar(Sgpr::EXEC, 0));
            builder.code.shift_left(RCX, 2);
            builder.code.immediate(Integer::ADD, Size::Word, RCX.into(), 4);
        }
        memory.locate(detour, builder);
        let direction = if access == Access::Read { Wide::LOAD } else { Wide::STORE };
        for quarter in 0..QUARTERS {
            let (words, offset) = (
                builder.in_register(builder.vector(register, quarter), RESULTS),
                i32::from(quarter) * QUARTER_BYTES,
            );
            builder.code.wide(direction, builder.active(quarter), words, 0, Place::Memory(RAX, offset));
            if self.is_global {
                builder.code.unary(
                    Unary::PREFETCH,
                    Size::Word,
                    Place::Memory(RAX, PREFETCH_DISTANCE as i32 + offset),
                );
            }
        }
        if access == Access::Write {
            // As `Wave::note_write`.
            builder.code.on_byte(
                OnByte::STORE,
                Place::Memory(WAVE, offset_of!(Wave, activity.has_written) as i32),
                1,
            );
            builder.code.on_byte(
                OnByte::STORE,
                Place::Memory(WAVE, offset_of!(Wave, activity.polls) as i32),
                0,
            );
        }
    }

    fn load_rows(&self, register: Register, memory: Memory, detour: &mut Detour, builder: &mut Builder) {
        let (bytes, words) = match self.pattern {
            Pattern::UniformRows => (4, Place::Broadcast(RAX, 0)),
            _ => (QUARTER_BYTES as u64, Place::Memory(RAX, 0)),
        };
        for quarter in 0..QUARTERS {
            self.find_address(quarter..quarter + 1, detour, builder);
            builder.code.set(RCX, bytes);
            memory.locate(detour, builder);
            builder.assign(0, RESULTS + quarter, words);
        }
        check_deviation(detour, builder);
        builder.commit(register);
    }
}

/// Leaves in RAX the word of the first lane of some quarters. Notes where their active lanes do not have the same one, or
/// consecutive addresses.
#[inline(never)]
fn compare_with_first(
    register: Vgpr,
    quarters: std::ops::Range<u8>,
    is_consecutive: bool,
    builder: &mut Builder,
) {
    /// The bits of the first operand, and those in which the other two differ.
    const ADD_DIFFERENCE: Wide = Wide::TRUTH_TABLE.with(0xf0 | (0xcc ^ 0xaa));
    builder.code.wide(
        Wide::BROADCAST,
        0,
        FIRST,
        0,
        builder.vector(register.into(), quarters.start).broadcast(),
    );
    builder.code.wide(Wide::FIRST_LANE, 0, FIRST, 0, RAX.into());
    for quarter in quarters.clone() {
        if is_consecutive {
            let offsets = Place::Memory(RDI, i32::from(quarter - quarters.start) * QUARTER_BYTES);
            builder.code.wide(Wide::ADD, 0, EXPECTED, FIRST, offsets);
        }
        let (expected, found) =
            (if is_consecutive { EXPECTED } else { FIRST }, builder.vector(register.into(), quarter));
        builder.code.wide(ADD_DIFFERENCE, builder.active(quarter), DEVIATION, expected, found);
    }
}

#[inline(never)]
fn check_deviation(detour: &mut Detour, builder: &mut Builder) {
    builder.code.wide(Wide::SHARES_A_BIT, 0, FREE_MASKS[0], DEVIATION, Place::Register(DEVIATION));
    builder.code.on_masks(OnMasks::TEST_16, FREE_MASKS[0], 0, Place::Register(FREE_MASKS[0]));
    builder.detour_if(Flags::NotEqual, detour);
}
