//! Moves, integer arithmetic and logic, at 32 and 64 bits.

use super::prelude::*;
use crate::instruction::bits::{first_set, leading_sign, leading_zeros};

pub(super) static ROWS: &[Table] = &[ONE_OPERAND, TWO_OPERANDS, LONG];

static ONE_OPERAND: Table = rows! { VOP1;
    1 v_mov_b32(a: U32) -> U32 = a;
    43 v_not_b32(a: U32) -> U32 = !a;
    44 v_bfrev_b32(a: U32) -> U32 = a.reverse_bits();
    45 v_ffbh_u32(a: U32) -> U32 = leading_zeros(a.into(), 32);
    46 v_ffbl_b32(a: U32) -> U32 = first_set(a.into());
    47 v_ffbh_i32(a: Int32) -> U32 = leading_sign(a, 32);
    56 v_mov_b64 Gfx942(a: U64) -> U64 = a;
    82 v_accvgpr_mov_b32[BetweenAccumulators](a: U32) -> U32 = a;
};

static TWO_OPERANDS: Table = rows! { VOP2;
    0 v_cndmask_b32(a: U32, b: U32, pick: Bit) -> U32 = if pick { b } else { a };
    6 v_mul_i32_i24(a: I32, b: I32) -> Int32 = signed24(a) * signed24(b);
    7 v_mul_hi_i32_i24(a: I32, b: I32) -> Int32 = (signed24(a) * signed24(b)) >> 32;
    8 v_mul_u32_u24(a: U32, b: U32) -> Nat32 = unsigned24(a) * unsigned24(b);
    9 v_mul_hi_u32_u24(a: U32, b: U32) -> Nat32 = (unsigned24(a) * unsigned24(b)) >> 32;
    12 v_min_i32(a: I32, b: I32) -> I32 = a.min(b);
    13 v_max_i32(a: I32, b: I32) -> I32 = a.max(b);
    14 v_min_u32(a: U32, b: U32) -> U32 = a.min(b);
    15 v_max_u32(a: U32, b: U32) -> U32 = a.max(b);
    16 v_lshrrev_b32(shift: U32, a: U32) -> U32 = a.wrapping_shr(shift);
    17 v_ashrrev_i32(shift: U32, a: I32) -> I32 = a.wrapping_shr(shift);
    18 v_lshlrev_b32(shift: U32, a: U32) -> U32 = a.wrapping_shl(shift);
    19 v_and_b32(a: U32, b: U32) -> U32 = a & b;
    20 v_or_b32(a: U32, b: U32) -> U32 = a | b;
    21 v_xor_b32(a: U32, b: U32) -> U32 = a ^ b;
    25 v_add_co_u32(a: U32, b: U32, clamps: Clamp) -> (U32, Bit) = add(a, b, false, clamps);
    26 v_sub_co_u32(a: U32, b: U32, clamps: Clamp) -> (U32, Bit) = subtract(a, b, false, clamps);
    27 v_subrev_co_u32(a: U32, b: U32, clamps: Clamp) -> (U32, Bit) = subtract(b, a, false, clamps);
    28 v_addc_co_u32(a: U32, b: U32, carry: Bit, clamps: Clamp) -> (U32, Bit) = add(a, b, carry, clamps);
    29 v_subb_co_u32(a: U32, b: U32, borrow: Bit, clamps: Clamp) -> (U32, Bit) = subtract(a, b, borrow, clamps);
    30 v_subbrev_co_u32(a: U32, b: U32, borrow: Bit, clamps: Clamp) -> (U32, Bit) = subtract(b, a, borrow, clamps);
    52 v_add_u32(a: Nat32, b: Nat32) -> Nat32 = a + b;
    53 v_sub_u32(a: Nat32, b: Nat32) -> Nat32 = a - b;
    54 v_subrev_u32(a: Nat32, b: Nat32) -> Nat32 = b - a;
    61 v_xnor_b32(a: U32, b: U32) -> U32 = !(a ^ b);
};

static LONG: Table = rows! { VOP3;
    450 v_mad_i32_i24(a: I32, b: I32, c: Int32) -> Int32 = signed24(a) * signed24(b) + c;
    451 v_mad_u32_u24(a: U32, b: U32, c: Nat32) -> Nat32 = unsigned24(a) * unsigned24(b) + c;
    456 v_bfe_u32(a: U32, first: U32, width: U32) -> U32 = a.wrapping_shr(first) & low_mask(width);
    457 v_bfe_i32(a: I32, first: U32, width: U32) -> I32 =
        a.wrapping_shr(first).unbounded_shl(32 - width % 32).unbounded_shr(32 - width % 32);
    458 v_bfi_b32(mask: U32, a: U32, b: U32) -> U32 = a & mask | b & !mask;
    461 v_lerp_u8(a: U32, b: U32, up: U32) -> U32 =
        bytewise(|at| ((byte(a, at) + byte(b, at) + (byte(up, at) & 1)) / 2) as u8);
    462 v_alignbit_b32(high: U32, low: U32, shift: U32) -> U32 = (join(low, high) >> (shift % 32)) as u32;
    463 v_alignbyte_b32(high: U32, low: U32, shift: U32) -> U32 = (join(low, high) >> (8 * (shift % 4))) as u32;
    465 v_min3_i32(a: I32, b: I32, c: I32) -> I32 = a.min(b).min(c);
    466 v_min3_u32(a: U32, b: U32, c: U32) -> U32 = a.min(b).min(c);
    468 v_max3_i32(a: I32, b: I32, c: I32) -> I32 = a.max(b).max(c);
    469 v_max3_u32(a: U32, b: U32, c: U32) -> U32 = a.max(b).max(c);
    471 v_med3_i32(a: I32, b: I32, c: I32) -> I32 = c.clamp(a.min(b), a.max(b));
    472 v_med3_u32(a: U32, b: U32, c: U32) -> U32 = c.clamp(a.min(b), a.max(b));
    473 v_sad_u8(a: U32, b: U32, c: Nat32) -> Nat32 = differences(a, b, |_| true) + c;
    474 v_sad_hi_u8(a: U32, b: U32, c: Nat32) -> Nat32 = (differences(a, b, |_| true) << 16) + c;
    475 v_sad_u16(a: U32, b: U32, c: Nat32) -> Nat32 =
        i64::from((a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16)) + c;
    476 v_sad_u32(a: Nat32, b: Nat32, c: Nat32) -> Nat32 = (a - b).abs() + c;
    484 v_msad_u8(a: U32, b: U32, c: Nat32) -> Nat32 = differences(a, b, |reference| reference != 0) + c;
    488 v_mad_u64_u32(a: U32, b: U32, c: U64) -> (U64, Bit) = (u64::from(a) * u64::from(b)).overflowing_add(c);
    489 v_mad_i64_i32(a: Int32, b: Int32, c: I64) -> (I64, Bit) =
        ((a * b).wrapping_add(c), i128::from(a * b) + i128::from(c) < 0);
    493 v_perm_b32(high: U32, low: U32, picks: U32) -> U32 = bytewise(|at| pick(join(low, high), byte(picks, at)));
    499 v_xad_u32(a: U32, b: U32, c: U32) -> U32 = (a ^ b).wrapping_add(c);
    509 v_lshl_add_u32(a: U32, shift: U32, c: U32) -> U32 = a.wrapping_shl(shift).wrapping_add(c);
    510 v_add_lshl_u32(a: U32, b: U32, shift: U32) -> U32 = a.wrapping_add(b).wrapping_shl(shift);
    511 v_add3_u32(a: U32, b: U32, c: U32) -> U32 = a.wrapping_add(b).wrapping_add(c);
    512 v_lshl_or_b32(a: U32, shift: U32, c: U32) -> U32 = a.wrapping_shl(shift) | c;
    513 v_and_or_b32(a: U32, b: U32, c: U32) -> U32 = a & b | c;
    514 v_or3_b32(a: U32, b: U32, c: U32) -> U32 = a | b | c;
    520 v_lshl_add_u64 Gfx942(a: Words, shift: U32, c: Words) -> Words = add_words(shift_words(a, shift % 8), c);
    645 v_mul_lo_u32(a: U32, b: U32) -> U32 = a.wrapping_mul(b);
    646 v_mul_hi_u32(a: U32, b: U32) -> U32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    647 v_mul_hi_i32(a: Int32, b: Int32) -> Int32 = (a * b) >> 32;
    651 v_bcnt_u32_b32(a: U32, b: U32) -> U32 = a.count_ones().wrapping_add(b);
    652 v_mbcnt_lo_u32_b32(mask: U32, b: U32, lane: Lane) -> U32 = (mask & below(lane) as u32).count_ones().wrapping_add(b);
    653 v_mbcnt_hi_u32_b32(mask: U32, b: U32, lane: Lane) -> U32 =
        (mask & (below(lane) >> 32) as u32).count_ones().wrapping_add(b);
    655 v_lshlrev_b64(shift: U32, a: Words) -> Words = shift_words(a, shift % 64);
    656 v_lshrrev_b64(shift: U32, a: U64) -> U64 = a.wrapping_shr(shift);
    657 v_ashrrev_i64(shift: U32, a: I64) -> I64 = a.wrapping_shr(shift);
    659 v_bfm_b32(width: U32, first: U32) -> U32 = low_mask(width).wrapping_shl(first);
    668 v_add_i32(a: Int32, b: Int32) -> Int32 = a + b;
    669 v_sub_i32(a: Int32, b: Int32) -> Int32 = a - b;
    984 v_accvgpr_read_b32[FromAccumulator](a: U32) -> U32 = a;
    985 v_accvgpr_write_b32[ToAccumulator](a: U32) -> U32 = a;
};

/// The sum, and whether it carries. That is found in the top bits, since AVX2 cannot compare unsigned words.
#[inline(always)]
pub(super) fn add(a: u32, b: u32, carry: bool, clamps: bool) -> (u32, bool) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    let carries = ((a & b | (a | b) & !sum) as i32) < 0;
    (if carries && clamps { u32::MAX } else { sum }, carries)
}

/// The difference, and whether it borrows.
#[inline(always)]
fn subtract(a: u32, b: u32, borrow: bool, clamps: bool) -> (u32, bool) {
    let difference = a.wrapping_sub(b).wrapping_sub(borrow.into());
    let borrows = ((!a & b | (!a | b) & difference) as i32) < 0;
    (if borrows && clamps { 0 } else { difference }, borrows)
}

#[inline(always)]
fn add_words(a: (u32, u32), b: (u32, u32)) -> (u32, u32) {
    let (low, carry) = add(a.0, b.0, false, false);
    (low, add(a.1, b.1, carry, false).0)
}

/// To the left, by less than 64.
#[inline(always)]
fn shift_words((low, high): (u32, u32), shift: u32) -> (u32, u32) {
    let crossing = low.unbounded_shr(32_u32.wrapping_sub(shift)) | low.unbounded_shl(shift.wrapping_sub(32));
    (low.unbounded_shl(shift), high.unbounded_shl(shift) | crossing)
}

fn signed24(value: i32) -> i64 {
    (value << 8 >> 8).into()
}

fn unsigned24(value: u32) -> i64 {
    (value & 0xff_ffff).into()
}

fn low_mask(width: u32) -> u32 {
    1_u32.wrapping_shl(width) - 1
}

/// The mask of the lanes before one.
fn below(lane: u32) -> u64 {
    (1 << lane) - 1
}

fn byte(word: u32, at: usize) -> u32 {
    word >> (8 * at) & 0xff
}

fn bytewise(byte: impl FnMut(usize) -> u8) -> u32 {
    u32::from_le_bytes(std::array::from_fn(byte))
}

/// The sum of the differences between bytes, where that of `reference` counts.
fn differences(value: u32, reference: u32, counts: impl Fn(u32) -> bool) -> i64 {
    let pairs = (0..4).map(|at| (byte(value, at), byte(reference, at)));
    pairs.filter(|&(_, reference)| counts(reference)).map(|(a, b)| i64::from(a.abs_diff(b))).sum()
}

/// One of eight bytes, the sign of one of four halves, or a constant.
fn pick(bytes: u64, selector: u32) -> u8 {
    match selector {
        0..=7 => (bytes >> (8 * selector)) as u8,
        8..=11 => ((bytes >> (16 * (selector - 8))) as i16 >> 15) as u8,
        12 => 0,
        _ => 0xff,
    }
}
