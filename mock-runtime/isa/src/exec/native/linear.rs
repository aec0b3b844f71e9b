//! The code of arithmetic on [`Linear`] values, which computes only lane 0's, in general registers.
//!
//! An address is mostly a work-item's id, scaled and added to a pointer. If a source is not known to be linear but was so in
//! the wavefront that had the block translated, the code checks that it is. Where that fails, or where the lanes would differ
//! in a carry or a sign, it [gives up](Builder::give_up_if).

use std::ops::Range;

use super::assembler::{Flags, Gpr, Integer, OnMasks, Place, RAX, RCX, RDI, RDX, Size, Unary, Wide};
use super::builder::{Builder, FREE_MASKS, QUARTER_BYTES, QUARTERS, TEMPORARIES, in_memory, scalar};
use super::effects::is_unused;
use super::held::{Linear, multiples};
use super::vector::high_addition;
use crate::decode::{
    Instruction, Operand, Operation, RegisterUse, ScalarOperand, Sgpr, VectorAlu, VectorOpcode, Vgpr,
};
use crate::exec::registers::Register;
use crate::exec::vector::needs_modifiers;
use crate::exec::wave::Wave;
use crate::lanes::LANES;

/// The host's registers for the bits in which lanes have differed from a pattern, and for what they should be.
const DEVIATION: u8 = TEMPORARIES;
const FIRST: u8 = TEMPORARIES + 1;
const EXPECTED: u8 = TEMPORARIES + 2;

/// A check pays only if one of so many instructions, from this one on, works on an address.
const REACH: usize = 8;

/// A wavefront at the start of the block, and the instructions of the block before the one that is being translated.
pub(super) struct Sample<'a> {
    pub(super) wave: &'a Wave,
    pub(super) earlier: &'a [Instruction],
}

impl Sample<'_> {
    /// The stride that a register will probably have.
    fn stride_of(&self, register: Vgpr) -> Option<u32> {
        let lanes = self.wave.vector(register.into());
        let stride = lanes[1].wrapping_sub(lanes[0]);
        let is_linear =
            is_usable(stride.into()) && lanes.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == stride);
        let writes_it = |instruction| RegisterUse::of(instruction).writes.contains(&register.into());
        (is_linear && !self.earlier.iter().any(writes_it)).then_some(stride)
    }
}

fn is_usable(stride: u64) -> bool {
    stride == 0 || multiples(stride).is_some()
}

/// A word of a source.
#[derive(Clone, Copy)]
struct Word {
    value: Linear,
    /// Its register, if the code has yet to check that it has this value.
    unchecked: Option<Register>,
}

const ZERO: Word = Word { value: Linear { first: Place::Constant(0), stride: 0 }, unchecked: None };

/// What an instruction computes.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// The first of two terms is shifted left, and the second added. Each has a low word and a high one.
    Word,
    Pair,
    /// The sign of the first term, in every bit.
    Sign,
}

/// Translates the first of the instructions that are left of a block, which is `operation`, or the first two, and tells how
/// many. `None`, with nothing done, if its result is not linear.
#[inline(never)]
pub(super) fn translate(
    operation: &VectorAlu,
    left: &[Instruction],
    sample: &Sample<'_>,
    builder: &mut Builder,
) -> Option<usize> {
    use VectorOpcode::*;
    let (high, mode) = (high_addition(operation, left), builder.options.mode);
    if !builder.has_all_lanes
        || needs_modifiers(operation, mode)
        || high.is_some_and(|it| needs_modifiers(it, mode))
    {
        return None;
    }
    let source = |position, word| word_of(operation, position, word, sample, builder);
    let count = |position: usize, mask: u8| match operation.sources[position]?.operand {
        Operand::Scalar(ScalarOperand::Constant(count)) => Some(count as u8 & mask),
        _ => None,
    };
    let (kind, shift, words) = match operation.opcode {
        v_mov_b32 => (Kind::Word, 0, [source(0, 0)?, ZERO, ZERO, ZERO]),
        v_add_u32 => (Kind::Word, 0, [source(0, 0)?, ZERO, source(1, 0)?, ZERO]),
        v_lshlrev_b32 => (Kind::Word, count(0, 31)?, [source(1, 0)?, ZERO, ZERO, ZERO]),
        v_lshl_add_u32 => (Kind::Word, count(1, 31)?, [source(0, 0)?, ZERO, source(2, 0)?, ZERO]),
        v_ashrrev_i32 if count(0, 31)? == 31 => (Kind::Sign, 0, [source(1, 0)?, ZERO, ZERO, ZERO]),
        v_lshlrev_b64 => (Kind::Pair, count(0, 63)?, [source(1, 0)?, source(1, 1)?, ZERO, ZERO]),
        v_lshl_add_u64 => {
            (Kind::Pair, count(1, 7)?, [source(0, 0)?, source(0, 1)?, source(2, 0)?, source(2, 1)?])
        }
        v_add_co_u32 => {
            let of_high = |position| word_of(high?, position, 0, sample, builder);
            (Kind::Pair, 0, [source(0, 0)?, of_high(0)?, source(1, 0)?, of_high(1)?])
        }
        _ => return None,
    };
    let [a, a_high, b, b_high] = [words[0].value, words[1].value, words[2].value, words[3].value];
    let stride = u64::from(a.stride).checked_mul(1 << shift)? + u64::from(b.stride);
    // Many registers have the same word in all lanes by chance, as a sum has before its first term.
    let is_chance =
        |word: &Word| word.unchecked.is_some() && (word.value.stride == 0 || !leads_to_address(left));
    let has_unchecked_high = words[1].unchecked.or(words[3].unchecked).is_some();
    if !is_usable(stride)
        || a_high.stride | b_high.stride != 0
        || is_chance(&words[0])
        || is_chance(&words[2])
        || (has_unchecked_high && stride == 0)
    {
        return None;
    }

    builder.catch_up();
    for word in &words {
        if let Some(register) = word.unchecked.filter(|&register| builder.linear(register).is_none()) {
            check(register, word.value.stride, builder);
        }
    }
    let (destination, stride) = (Register::from(operation.destination?.register), stride as u32);
    match kind {
        Kind::Word => sum_of_words(destination, (a, shift), b, stride, builder),
        Kind::Sign => sign(destination, a, builder),
        Kind::Pair => {
            let carry = operation.mask_destination.filter(|&mask| !is_unused(mask, &left[2..]));
            sum_of_pairs(([a, a_high], shift), [b, b_high], stride, carry, builder);
            let second =
                high.and_then(|it| it.destination).map_or(destination.after(1), |it| it.register.into());
            builder.set_linear(destination, Linear { first: RAX.into(), stride });
            builder.code.shift(Unary::SHIFT_RIGHT, RAX, 32);
            builder.set_linear(second, Linear { first: RAX.into(), stride: 0 });
        }
    }
    Some(1 + usize::from(high.is_some()))
}

#[inline(never)]
fn word_of(
    operation: &VectorAlu,
    position: usize,
    word: u8,
    sample: &Sample<'_>,
    builder: &Builder,
) -> Option<Word> {
    let first = match operation.sources[position]?.operand {
        Operand::Scalar(ScalarOperand::Register(register)) => scalar(register, 4 * word),
        Operand::Scalar(ScalarOperand::Constant(value)) => Place::Constant((value >> (32 * word)) as u32),
        Operand::Scalar(_) => return None,
        Operand::Vector(first) => {
            let (named, register) = (first.after(word.into()), Register::from(first).after(word.into()));
            if let Some(value) = builder.linear(register) {
                return Some(Word { value, unchecked: None });
            }
            let value = Linear { first: in_memory(register, 0), stride: sample.stride_of(named)? };
            return builder.is_in_memory(register).then_some(Word { value, unchecked: Some(register) });
        }
    };
    Some(Word { value: Linear { first, stride: 0 }, unchecked: None })
}

#[inline(never)]
fn leads_to_address(left: &[Instruction]) -> bool {
    use VectorOpcode::*;
    left.iter().take(REACH).any(|instruction| {
        matches!(
            instruction.operation,
            Operation::Vector(VectorAlu { opcode: v_lshlrev_b64 | v_lshl_add_u64 | v_add_co_u32, .. })
        )
    })
}

fn check(register: Register, stride: u32, builder: &mut Builder) {
    begin_comparing(stride, builder);
    compare_with_first(register, 0..QUARTERS, stride != 0, builder);
    let deviates = test_deviation(builder);
    builder.give_up_if(deviates);
    builder.note_linear(register, stride);
}

fn sum_of_words(
    destination: Register,
    (a, shift): (Linear, u8),
    b: Linear,
    stride: u32,
    builder: &mut Builder,
) {
    let first = match (a.first, b.first) {
        (Place::Constant(a), Place::Constant(b)) => Place::Constant((a << shift).wrapping_add(b)),
        (a, b) => {
            builder.code.integer(Integer::LOAD, Size::Word, RAX, a);
            builder.code.shift(Unary::SHIFT_LEFT, RAX, shift);
            if b != Place::Constant(0) {
                builder.code.integer(Integer::ADD, Size::Word, RAX, b);
            }
            RAX.into()
        }
    };
    builder.set_linear(destination, Linear { first, stride });
}

/// A negative value that may differ between lanes is rare, so that is left to the steps.
fn sign(destination: Register, value: Linear, builder: &mut Builder) {
    builder.code.integer(Integer::LOAD, Size::Word, RAX, value.first);
    give_up_if_any_above(RAX, value.stride, i32::MAX as u32, builder);
    if value.stride == 0 {
        builder.code.integer(Integer::ADD, Size::Word, RAX, RAX.into());
        builder.code.integer(Integer::SUBTRACT_WITH_BORROW, Size::Word, RAX, RAX.into());
    }
    let first = if value.stride == 0 { RAX.into() } else { Place::Constant(0) };
    builder.set_linear(destination, Linear { first, stride: 0 });
}

/// Leaves lane 0's sum in RAX. If no low word wraps between the lanes, all have the same high word and the same carry.
fn sum_of_pairs(
    (a, shift): ([Linear; 2], u8),
    b: [Linear; 2],
    stride: u32,
    carry: Option<Sgpr>,
    builder: &mut Builder,
) {
    load_pair(RAX, a, builder);
    builder.code.shift(Unary::SHIFT_LEFT, RAX, shift);
    if carry.is_some()
        || (b[0].first, b[1].first) != (Place::Constant(0), Place::Constant(0))
        || b[0].stride != 0
    {
        load_pair(RCX, b, builder);
        builder.code.integer(Integer::ADD, Size::Pair, RAX, RCX.into());
    }
    if carry.is_some() {
        builder.code.integer(Integer::SUBTRACT_WITH_BORROW, Size::Pair, RCX, RCX.into());
    }
    give_up_if_any_above(RAX, stride, u32::MAX, builder);
    if let Some(carry) = carry {
        builder.code.integer(Integer::STORE, Size::Pair, RCX, scalar(carry, 0));
    }
}

#[inline(never)]
fn load_pair(register: Gpr, [low, high]: [Linear; 2], builder: &mut Builder) {
    builder.code.integer(Integer::LOAD, Size::Word, register, low.first);
    give_up_if_any_above(register, low.stride, u32::MAX, builder);
    add_high_word(register, high.first, builder);
}

/// `register` has lane 0's word. It checks nothing if all lanes have the same.
#[inline(never)]
fn give_up_if_any_above(register: Gpr, stride: u32, most: u32, builder: &mut Builder) {
    if stride != 0 {
        builder.code.immediate(
            Integer::COMPARE,
            Size::Word,
            register.into(),
            (most - stride * (LANES as u32 - 1)) as i32,
        );
        builder.give_up_if(Flags::Above);
    }
}

/// Puts a word above the one in a register. It uses RDX.
#[inline(never)]
pub(super) fn add_high_word(register: Gpr, high: Place, builder: &mut Builder) {
    if high != Place::Constant(0) {
        builder.code.integer(Integer::LOAD, Size::Word, RDX, high);
        builder.code.shift(Unary::SHIFT_LEFT, RDX, 32);
        builder.code.integer(Integer::ADD, Size::Pair, register, RDX.into());
    }
}

/// Comes before [`compare_with_first`], which then needs RDI.
#[inline(never)]
pub(super) fn begin_comparing(stride: u32, builder: &mut Builder) {
    builder.code.wide(Wide::XOR, 0, DEVIATION, DEVIATION, Place::Register(DEVIATION));
    if let Some(table) = multiples(stride.into()) {
        builder.code.set(RDI, table);
    }
}

/// Leaves in RAX the word of the first lane of some quarters. Notes where their active lanes do not have the same one, or
/// do not have the stride.
#[inline(never)]
pub(super) fn compare_with_first(
    register: Register,
    quarters: Range<u8>,
    has_stride: bool,
    builder: &mut Builder,
) {
    /// The bits of the first operand, and those in which the other two differ.
    const ADD_DIFFERENCE: Wide = Wide::TRUTH_TABLE.with(0xf0 | (0xcc ^ 0xaa));
    builder.code.wide(Wide::BROADCAST, 0, FIRST, 0, builder.vector(register, quarters.start).broadcast());
    builder.code.wide(Wide::FIRST_LANE, 0, FIRST, 0, RAX.into());
    for quarter in quarters.clone() {
        if has_stride {
            let offsets = Place::Memory(RDI, i32::from(quarter - quarters.start) * QUARTER_BYTES);
            builder.code.wide(Wide::ADD, 0, EXPECTED, FIRST, offsets);
        }
        let (expected, found) =
            (if has_stride { EXPECTED } else { FIRST }, builder.vector(register, quarter));
        builder.code.wide(ADD_DIFFERENCE, builder.active(quarter), DEVIATION, expected, found);
    }
}

/// Gives the flags that tell that a comparison has found a difference.
#[inline(never)]
pub(super) fn test_deviation(builder: &mut Builder) -> Flags {
    builder.code.wide(Wide::SHARES_A_BIT, 0, FREE_MASKS[0], DEVIATION, Place::Register(DEVIATION));
    builder.code.on_masks(OnMasks::TEST_16, FREE_MASKS[0], 0, Place::Register(FREE_MASKS[0]));
    Flags::NotEqual
}
