//! The code of scalar loads, and of vector loads and stores of one word for each lane.
//!
//! A vector access gets code for the [`Pattern`] that its step last saw, and takes the detour if it meets another. Global
//! memory is looked for among the regions that steps have been granted, so the first access of each slice takes it too.

use super::assembler::{Flags, Integer, OnByte, Place, RAX, RCX, RDX, RSI, Size, Unary, Wide};
use super::builder::{
    ACTIVITY, Builder, CHECKED_ADDRESS, CHECKED_BYTES, Detour, QUARTER_BYTES, QUARTERS, RESULTS, scalar,
};
use super::entry::{LDS, LDS_SIZE, REGIONS};
use super::held::AddressRegisters;
use super::linear::{add_high_word, begin_comparing, compare_with_first, test_deviation};
use crate::decode::{
    FlatAccess, Instruction, Lds, LdsAccess, Operation, ScalarMemory, Segment, Sgpr, Transfer, Vgpr, Width,
};
use crate::exec::access::Access;
use crate::exec::memory::{GlobalMemory, PREFETCH_DISTANCE, Region};
use crate::exec::registers::Register;
use crate::exec::vector_memory::Pattern;
use crate::exec::{scalar as scalar_steps, vector_memory};
use crate::lanes::Lanes;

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
    let (base, code) = (builder.scalar(address.base, Size::Pair), &mut builder.code);
    code.integer(Integer::LOAD, Size::Pair, RAX, base);
    if address.offset != 0 {
        code.immediate(Integer::ADD, Size::Pair, RAX.into(), address.offset);
    }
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
        let (register, low, high) =
            (Register::from(register), Register::from(self.low), self.high.map(Register::from));
        let mut detour = builder.detour(instruction);
        let linear = self.linear_address(builder).filter(|_| !is_by_rows);
        builder.store_linear_if(&|it| {
            let is_address = linear.is_none() && (it.register == low || Some(it.register) == high);
            it.value.stride != 0 && (is_address || (access == Access::Write && it.register == register))
        });
        builder.load_exec();
        if is_by_rows {
            self.load_rows(register, &mut detour, builder);
        } else {
            match linear {
                Some((low, high)) => {
                    builder.code.integer(Integer::LOAD, Size::Word, RAX, low);
                    check_for_wrap(&mut detour, builder);
                    add_high_word(RAX, high, builder);
                    builder.code.set(RCX, size_of::<Lanes>() as u64);
                }
                None => self.find_consecutive((low, high), &mut detour, builder),
            }
            self.move_all(register, access, &mut detour, builder);
        }
        builder.rejoin(detour);
        Some(())
    }

    /// The low and the high word that lane 0 has, if the addresses are known to be consecutive unless they wrap.
    fn linear_address(&self, builder: &Builder) -> Option<(Place, Place)> {
        let word = |register: Vgpr, stride| {
            builder.linear(register.into()).filter(|it| it.stride == stride).map(|it| it.first)
        };
        Some((word(self.low, 4)?, self.high.map_or(Some(Place::Constant(0)), |high| word(high, 0))?))
    }

    fn memory(&self, access: Access, detour: &Detour, builder: &mut Builder) -> Memory {
        if self.is_global { Memory::region(access, detour, builder) } else { Memory::LDS }
    }

    /// Begins the check of the addresses. Leaves lane 0's `high`, if there is one, in the high half of RSI.
    #[inline(never)]
    fn check_high_words(&self, builder: &mut Builder) {
        begin_comparing(4, builder);
        if let Some(high) = self.high {
            compare_with_first(high.into(), 0..builder.quarters, false, builder);
            builder.code.shift(Unary::SHIFT_LEFT, RAX, 32);
            builder.code.integer(Integer::LOAD, Size::Pair, RSI, RAX.into());
        }
    }

    /// Leaves in RAX what the vector registers have in the first lane of some quarters.
    #[inline(never)]
    fn check_low_words(&self, quarters: std::ops::Range<u8>, detour: &mut Detour, builder: &mut Builder) {
        compare_with_first(self.low.into(), quarters, self.pattern != Pattern::UniformRows, builder);
        check_for_wrap(detour, builder);
        if self.high.is_some() {
            builder.code.integer(Integer::ADD, Size::Pair, RAX, RSI.into());
        }
    }

    /// Adds to RAX the part of the address that all lanes share.
    #[inline(never)]
    fn add_shared_part(&self, builder: &mut Builder) {
        if self.offset != 0 {
            builder.code.immediate(Integer::ADD, Size::Pair, RAX.into(), self.offset);
        }
        if let Some(base) = self.base {
            let base = builder.scalar(base, Size::Pair);
            builder.code.integer(Integer::ADD, Size::Pair, RAX, base);
        }
    }

    /// Leaves what lane 0 has in RAX, and the bytes up to the last active lane's end in RCX, if that lane is active and the
    /// others follow it.
    fn find_consecutive(&self, registers: AddressRegisters, detour: &mut Detour, builder: &mut Builder) {
        if builder.is_known_consecutive(registers) {
            builder.code.integer(Integer::TEST, Size::Word, CHECKED_BYTES, CHECKED_BYTES.into());
            builder.detour_if(Flags::Equal, detour);
            builder.code.integer(Integer::LOAD, Size::Pair, RAX, CHECKED_ADDRESS.into());
        } else {
            self.check_consecutive(detour, builder);
            builder.note_consecutive(registers);
        }
        builder.code.integer(Integer::LOAD, Size::Word, RCX, CHECKED_BYTES.into());
    }

    /// Sets [`CHECKED_ADDRESS`], RAX to the same, and [`CHECKED_BYTES`].
    fn check_consecutive(&self, detour: &mut Detour, builder: &mut Builder) {
        let exec = scalar(Sgpr::EXEC, 0);
        if builder.has_all_lanes {
            builder.code.store(Size::Word, CHECKED_BYTES.into(), size_of::<Lanes>() as i32);
        } else {
            builder.code.on_byte(OnByte::TEST, exec, 1);
            builder.detour_if(Flags::Equal, detour);
            builder.code.integer(Integer::HIGHEST_BIT, Size::Pair, CHECKED_BYTES, exec);
            builder.code.shift(Unary::SHIFT_LEFT, CHECKED_BYTES, 2);
            builder.code.immediate(Integer::ADD, Size::Word, CHECKED_BYTES.into(), 4);
        }
        self.check_high_words(builder);
        self.check_low_words(0..builder.quarters, detour, builder);
        check_deviation(detour, builder);
        builder.code.integer(Integer::LOAD, Size::Pair, CHECKED_ADDRESS, RAX.into());
    }

    /// Moves the RCX bytes that start at what RAX has of their address.
    fn move_all(&self, register: Register, access: Access, detour: &mut Detour, builder: &mut Builder) {
        self.add_shared_part(builder);
        self.memory(access, detour, builder).locate(detour, builder);
        if access == Access::Read {
            builder.hold(register, false);
        }
        let direction = if access == Access::Read { Wide::LOAD } else { Wide::STORE };
        for quarter in 0..builder.quarters {
            let (words, offset) = (
                builder.in_register(builder.vector(register, quarter), RESULTS),
                i32::from(quarter) * QUARTER_BYTES,
            );
            builder.code.wide(direction, builder.active(quarter), words, 0, Place::Memory(RAX, offset));
            if self.is_global && builder.quarters == QUARTERS {
                builder.code.unary(
                    Unary::PREFETCH,
                    Size::Word,
                    Place::Memory(RAX, PREFETCH_DISTANCE as i32 + offset),
                );
            }
        }
        if access == Access::Write {
            // As `Wave::note_write`.
            builder.code.store(Size::Word, ACTIVITY, 1);
        }
    }

    fn load_rows(&self, register: Register, detour: &mut Detour, builder: &mut Builder) {
        let (bytes, words) = match self.pattern {
            Pattern::UniformRows => (4, Place::Broadcast(RAX, 0)),
            _ => (QUARTER_BYTES as u64, Place::Memory(RAX, 0)),
        };
        self.check_high_words(builder);
        let memory = self.memory(Access::Read, detour, builder);
        for quarter in 0..QUARTERS {
            self.check_low_words(quarter..quarter + 1, detour, builder);
            self.add_shared_part(builder);
            builder.code.set(RCX, bytes);
            memory.locate(detour, builder);
            builder.assign(0, RESULTS + quarter, words);
        }
        check_deviation(detour, builder);
        builder.commit(register);
    }
}

/// Addresses whose low word wraps are not consecutive. That of the first is in RAX.
fn check_for_wrap(detour: &mut Detour, builder: &mut Builder) {
    builder.code.immediate(Integer::COMPARE, Size::Word, RAX.into(), -(size_of::<Lanes>() as i32));
    builder.detour_if(Flags::Above, detour);
}

fn check_deviation(detour: &mut Detour, builder: &mut Builder) {
    let deviates = test_deviation(builder);
    builder.detour_if(deviates, detour);
}
