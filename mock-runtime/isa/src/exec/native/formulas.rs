//! The frequent vector opcodes as expressions in the host's instructions. Each must give what its row does, but for NaNs.

use super::assembler::Wide;
use crate::decode::{Relations, VectorOpcode};

/// A word in each lane.
pub(super) enum Value {
    /// The source at this position, and the high word of one that has two.
    Source(usize),
    HighWord(usize),
    /// The result's low or high word, which has already been computed.
    Result(u8),
    Constant(u32),
    Unary(Wide, &'static Value),
    Binary(Wide, &'static Value, &'static Value),
    /// The opcode's destination starts as the first value.
    Ternary(Wide, &'static Value, &'static Value, &'static Value),
    /// A value, from which the opcode takes 1, or to which it adds 1, where the bit is set.
    Carried(Wide, &'static Value, &'static Bit),
    /// The first value where the bit is set, and the second elsewhere.
    Select(&'static Bit, &'static Value, &'static Value),
}

/// A bit in each lane.
pub(super) enum Bit {
    MaskSource,
    Compare(Wide, &'static Value, &'static Value),
    Sign(&'static Value),
    /// Only a floating-point result has this one.
    Never,
}

/// The words of an opcode's result, and its bit of a mask.
pub(super) struct Formula {
    pub(super) words: &'static [&'static Value],
    pub(super) bit: Option<Bit>,
}

use Value::*;

const A: &Value = &Source(0);
const B: &Value = &Source(1);
const C: &Value = &Source(2);
const LOW: &Value = &Result(0);
const HIGH: &Value = &Result(1);

/// `op!(ADD, a, b)` is the value of that opcode.
macro_rules! op {
    ($opcode:ident $(($immediate:expr))?, $a:expr) => { &Unary(Wide::$opcode$(.with($immediate))?, $a) };
    ($opcode:ident $(($immediate:expr))?, $a:expr, $b:expr) => { &Binary(Wide::$opcode$(.with($immediate))?, $a, $b) };
    ($opcode:ident $(($immediate:expr))?, $a:expr, $b:expr, $c:expr) => { &Ternary(Wide::$opcode$(.with($immediate))?, $a, $b, $c) };
}

/// The bits of a value that a mask has.
macro_rules! only {
    ($mask:expr, $value:expr) => {
        op!(AND, $value, &Constant($mask))
    };
}

/// The high word of a pair that is shifted left by less than 64.
macro_rules! shifted_high_word {
    ($position:expr, $count:expr) => {
        op!(
            OR,
            op!(
                OR,
                op!(SHIFT_LEFT, &HighWord($position), $count),
                op!(SHIFT_LEFT, &Source($position), op!(SUBTRACT, $count, &Constant(32)))
            ),
            op!(SHIFT_RIGHT, &Source($position), op!(SUBTRACT, &Constant(32), $count))
        )
    };
}

/// A function of three bits is a truth table if it is applied to these.
const TABLE: [u8; 3] = [0xf0, 0xcc, 0xaa];
/// Of two top bits and that of their sum or difference, whether it has carried or borrowed.
const CARRIES: u8 = TABLE[0] & TABLE[1] | (TABLE[0] | TABLE[1]) & !TABLE[2];
const BORROWS: u8 = !TABLE[0] & TABLE[1] | (!TABLE[0] | TABLE[1]) & TABLE[2];
const BELOW: Wide = Wide::COMPARE.with(1);

/// The carry of an addition of the third source that has given the low word.
const LOW_CARRY: &Bit = &Bit::Compare(BELOW, LOW, C);
/// The high words of the products in the even and the odd lanes, put in order.
const HIGH_PRODUCT: &Value = op!(
    SHUFFLE(0xd8),
    op!(
        SHUFFLE_TWO(0xdd),
        op!(MULTIPLY_EVEN, A, B),
        op!(MULTIPLY_EVEN, op!(SHUFFLE(0xf5), A), op!(SHUFFLE(0xf5), B))
    )
);
const PRODUCT_OF_24_BITS: &Value = op!(MULTIPLY, only!(0xff_ffff, A), only!(0xff_ffff, B));

/// Of a sum that is rounded down and up, the one that is odd. Rounding that to half precision rounds it once.
const FUSED_FOR_HALF: &Value = &Select(
    &Bit::Compare(Wide::SHARES_A_BIT, op!(FUSED_DOWN, C, B, A), &Constant(1)),
    op!(FUSED_DOWN, C, B, A),
    op!(FUSED_UP, C, B, A),
);

/// It leaves the instruction to its steps.
const NAN: &Value = &Constant(f32::NAN.to_bits());

/// The value if the sizes of two others lie between 2⁻⁴⁰ and 2⁴⁰, where a division has no special case.
macro_rules! if_moderate {
    ($a:expr, $b:expr => $value:expr) => {
        &Select(
            &Bit::Compare(BELOW, op!(MAX, if_moderate!($a), if_moderate!($b)), &Constant(80 << 23)),
            $value,
            NAN,
        )
    };
    ($value:expr) => {
        op!(SUBTRACT, only!(0x7fff_ffff, $value), &Constant((127 - 40) << 23))
    };
}

/// `v_add_co_u32` with the `v_addc_co_u32` that takes its carry, whose sources are the third and the fourth.
pub(super) static ADD_64: Formula = Formula {
    words: &[op!(ADD, B, A), &Carried(Wide::ADD, op!(ADD, &Source(3), C), &Bit::Compare(BELOW, LOW, A))],
    bit: Some(Bit::Sign(op!(TRUTH_TABLE(CARRIES), C, &Source(3), HIGH))),
};

/// Each row is `MNEMONIC | ... => [WORD, ...], BIT;`, where the bit is optional.
macro_rules! formulas {
    ($($($name:ident)|+ => [$($word:expr),*] $(, $bit:expr)?;)*) => {
        &[$((&[$(VectorOpcode::$name),+], Formula { words: &[$($word),*], bit: formulas!(@bit $($bit)?) })),*]
    };
    (@bit) => { None };
    (@bit $bit:expr) => { Some($bit) };
}

static FORMULAS: &[(&[VectorOpcode], Formula)] = formulas! {
    v_mov_b32 | v_accvgpr_mov_b32 | v_accvgpr_read_b32 | v_accvgpr_write_b32 | v_pk_mov_b32 => [A];
    v_mov_b64 => [A, &HighWord(0)];
    v_cndmask_b32 => [&Select(&Bit::MaskSource, B, A)];

    v_not_b32 => [op!(XOR, A, &Constant(u32::MAX))];
    v_and_b32 => [op!(AND, A, B)];
    v_or_b32 => [op!(OR, A, B)];
    v_xor_b32 => [op!(XOR, A, B)];
    v_or3_b32 => [op!(OR, op!(OR, A, B), C)];
    v_and_or_b32 => [op!(OR, op!(AND, A, B), C)];
    v_bfi_b32 => [op!(TRUTH_TABLE(TABLE[0] & TABLE[1] | !TABLE[0] & TABLE[2]), A, B, C)];
    v_lshlrev_b32 => [op!(SHIFT_LEFT, B, only!(31, A))];
    v_lshrrev_b32 => [op!(SHIFT_RIGHT, B, only!(31, A))];
    v_ashrrev_i32 => [op!(SHIFT_RIGHT_SIGNED, B, only!(31, A))];
    v_lshl_or_b32 => [op!(OR, op!(SHIFT_LEFT, A, only!(31, B)), C)];
    v_bfe_u32 => [op!(
        AND,
        op!(SHIFT_RIGHT, A, only!(31, B)),
        op!(SUBTRACT, op!(SHIFT_LEFT, &Constant(1), only!(31, C)), &Constant(1))
    )];
    v_lshlrev_b64 => [op!(SHIFT_LEFT, B, only!(63, A)), shifted_high_word!(1, only!(63, A))];

    v_add_u32 => [op!(ADD, A, B)];
    v_sub_u32 => [op!(SUBTRACT, A, B)];
    v_subrev_u32 => [op!(SUBTRACT, B, A)];
    v_add3_u32 => [op!(ADD, op!(ADD, A, B), C)];
    v_lshl_add_u32 => [op!(ADD, op!(SHIFT_LEFT, A, only!(31, B)), C)];
    v_add_lshl_u32 => [op!(SHIFT_LEFT, op!(ADD, A, B), only!(31, C))];
    v_add_co_u32 => [op!(ADD, B, A)], Bit::Compare(BELOW, LOW, A);
    v_sub_co_u32 => [op!(SUBTRACT, A, B)], Bit::Compare(BELOW, A, B);
    v_addc_co_u32 => [&Carried(Wide::ADD, op!(ADD, B, A), &Bit::MaskSource)], Bit::Sign(op!(TRUTH_TABLE(CARRIES), A, B, LOW));
    v_subb_co_u32 => [&Carried(Wide::SUBTRACT, op!(SUBTRACT, A, B), &Bit::MaskSource)], Bit::Sign(op!(TRUTH_TABLE(BORROWS), A, B, LOW));
    v_lshl_add_u64 => [
        op!(ADD, op!(SHIFT_LEFT, A, only!(7, B)), C),
        &Carried(Wide::ADD, op!(ADD, shifted_high_word!(0, only!(7, B)), &HighWord(2)), LOW_CARRY)
    ];
    v_min_i32 => [op!(MIN_SIGNED, A, B)];
    v_max_i32 => [op!(MAX_SIGNED, A, B)];
    v_min_u32 => [op!(MIN, A, B)];
    v_max_u32 => [op!(MAX, A, B)];
    v_mul_lo_u32 => [op!(MULTIPLY, A, B)];
    v_mul_hi_u32 => [HIGH_PRODUCT];
    v_mul_u32_u24 => [PRODUCT_OF_24_BITS];
    v_mad_u32_u24 => [op!(ADD, PRODUCT_OF_24_BITS, C)];
    // The sum has carried if taking the third source from it borrows.
    v_mad_u64_u32 => [op!(ADD, op!(MULTIPLY, A, B), C), &Carried(Wide::ADD, op!(ADD, HIGH_PRODUCT, &HighWord(2)), LOW_CARRY)],
        Bit::Sign(op!(TRUTH_TABLE(BORROWS), HIGH, &HighWord(2), &Carried(Wide::SUBTRACT, op!(SUBTRACT, HIGH, &HighWord(2)), LOW_CARRY)));

    // Halves come and go in single precision.
    v_cvt_f16_f32 | v_cvt_f32_f16 => [A];
    v_fma_f16 | v_pk_fma_f16 => [FUSED_FOR_HALF];
    v_add_f32 | v_pk_add_f32 | v_add_f16 | v_pk_add_f16 => [op!(FLOAT_ADD, A, B)];
    v_sub_f32 | v_sub_f16 => [op!(FLOAT_SUBTRACT, A, B)];
    v_subrev_f32 => [op!(FLOAT_SUBTRACT, B, A)];
    v_mul_f32 | v_pk_mul_f32 | v_mul_f16 | v_pk_mul_f16 => [op!(FLOAT_MULTIPLY, A, B)];
    v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 | v_pk_fma_f32 | v_fma_mix_f32 | v_fma_mixlo_f16 | v_fma_mixhi_f16 =>
        [op!(FUSED, C, B, A)];
    v_min_f32 | v_min_f16 | v_pk_min_f16 => [op!(FLOAT_MIN, A, B)];
    v_max_f32 | v_max_f16 | v_pk_max_f16 => [op!(FLOAT_MAX, A, B)];
    v_rndne_f32 => [op!(ROUND(0), A)];
    v_floor_f32 => [op!(ROUND(1), A)];
    v_trunc_f32 => [op!(ROUND(3), A)];
    v_cvt_f32_i32 => [op!(FLOAT_OF_SIGNED, A)];
    v_cvt_f32_u32 => [op!(FLOAT_OF_UNSIGNED, A)];

    v_rcp_f32 | v_rcp_iflag_f32 => [if_moderate!(A, A => op!(FLOAT_DIVIDE, &Constant(1_f32.to_bits()), A))];
    v_div_scale_f32 => [if_moderate!(B, C => A)], Bit::Never;
    v_div_fmas_f32 => [&Select(&Bit::MaskSource, NAN, op!(FUSED, C, B, A))];
    v_div_fixup_f32 => [if_moderate!(B, C => op!(OR, only!(1 << 31, op!(XOR, B, C)), only!(!(1 << 31), A)))];
};

pub(super) fn of(opcode: VectorOpcode) -> Option<&'static Formula> {
    FORMULAS.iter().find(|(opcodes, _)| opcodes.contains(&opcode)).map(|(_, formula)| formula)
}

pub(super) fn of_comparison(opcode: VectorOpcode, relations: Relations) -> Option<Formula> {
    // The host's predicates, by the bits for less, equal, greater and unordered, lowest first.
    const INTEGERS: [u8; 8] = [3, 1, 0, 2, 6, 4, 5, 7];
    const FLOATS: [u8; 16] = [11, 1, 0, 2, 14, 12, 13, 7, 3, 9, 8, 10, 6, 4, 5, 15];
    let Relations { less, equal, greater, unordered } = relations;
    let index = usize::from(less) | usize::from(equal) << 1 | usize::from(greater) << 2;
    let compare = match opcode {
        VectorOpcode::v_cmp_u32 => Wide::COMPARE.with(INTEGERS[index]),
        VectorOpcode::v_cmp_i32 => Wide::COMPARE_SIGNED.with(INTEGERS[index]),
        VectorOpcode::v_cmp_f32 => Wide::COMPARE_FLOATS.with(FLOATS[index | usize::from(unordered) << 3]),
        _ => return None,
    };
    Some(Formula { words: &[], bit: Some(Bit::Compare(compare, A, B)) })
}
