//! Moves, integer arithmetic and logic, at 32 and 64 bits.

use crate::exec::bits::{first_set, join, leading_sign, leading_zeros};
use crate::exec::vector::lane_types::*;
use crate::exec::vector::row::{Rows, rows};

pub(super) const ROWS: Rows = rows! {
    #[hot] v_mov_b32 | v_accvgpr_mov_b32 | v_accvgpr_read_b32 | v_accvgpr_write_b32(a: U32) -> U32 = a;
    #[common] v_not_b32(a: U32) -> U32 = !a;
    v_bfrev_b32(a: U32) -> U32 = a.reverse_bits();
    #[common] v_ffbh_u32(a: U32) -> U32 = leading_zeros(a.into(), 32);
    v_ffbl_b32(a: U32) -> U32 = first_set(a.into());
    v_ffbh_i32(a: SatI32) -> U32 = leading_sign(a, 32);
    #[common] v_mov_b64(a: U64) -> U64 = a;

    #[hot] v_cndmask_b32(a: U32, b: U32, pick: Bit) -> U32 = if pick { b } else { a };
    #[common] v_mul_i32_i24(a: I32, b: I32) -> SatI32 = signed24(a) * signed24(b);
    v_mul_hi_i32_i24(a: I32, b: I32) -> SatI32 = (signed24(a) * signed24(b)) >> 32;
    #[common] v_mul_u32_u24(a: U32, b: U32) -> SatU32 = unsigned24(a) * unsigned24(b);
    v_mul_hi_u32_u24(a: U32, b: U32) -> SatU32 = (unsigned24(a) * unsigned24(b)) >> 32;
    #[common] v_min_i32(a: I32, b: I32) -> I32 = a.min(b);
    #[common] v_max_i32(a: I32, b: I32) -> I32 = a.max(b);
    #[common] v_min_u32(a: U32, b: U32) -> U32 = a.min(b);
    #[common] v_max_u32(a: U32, b: U32) -> U32 = a.max(b);
    #[hot] v_lshrrev_b32(shift: U32, a: U32) -> U32 = a.wrapping_shr(shift);
    #[hot] v_ashrrev_i32(shift: U32, a: I32) -> I32 = a.wrapping_shr(shift);
    #[hot] v_lshlrev_b32(shift: U32, a: U32) -> U32 = a.wrapping_shl(shift);
    #[hot] v_and_b32(a: U32, b: U32) -> U32 = a & b;
    #[hot] v_or_b32(a: U32, b: U32) -> U32 = a | b;
    #[common] v_xor_b32(a: U32, b: U32) -> U32 = a ^ b;
    #[hot] v_add_co_u32(a: U32, b: U32, clamps: Clamp) -> (U32, Bit) = add(a, b, false, clamps);
    #[common] v_sub_co_u32(a: U32, b: U32, clamps: Clamp) -> (U32, Bit) = subtract(a, b, false, clamps);
    #[common] v_subrev_co_u32(a: U32, b: U32, clamps: Clamp) -> (U32, Bit) = subtract(b, a, false, clamps);
    #[hot] v_addc_co_u32(a: U32, b: U32, carry: Bit, clamps: Clamp) -> (U32, Bit) = add(a, b, carry, clamps);
    #[common] v_subb_co_u32(a: U32, b: U32, borrow: Bit, clamps: Clamp) -> (U32, Bit) =
        subtract(a, b, borrow, clamps);
    #[common] v_subbrev_co_u32(a: U32, b: U32, borrow: Bit, clamps: Clamp) -> (U32, Bit) =
        subtract(b, a, borrow, clamps);
    #[hot] v_add_u32(a: SatU32, b: SatU32) -> SatU32 = a + b;
    #[common] v_sub_u32(a: SatU32, b: SatU32) -> SatU32 = a - b;
    #[common] v_subrev_u32(a: SatU32, b: SatU32) -> SatU32 = b - a;
    v_xnor_b32(a: U32, b: U32) -> U32 = !(a ^ b);

    #[common] v_mad_i32_i24(a: I32, b: I32, c: SatI32) -> SatI32 = signed24(a) * signed24(b) + c;
    #[common] v_mad_u32_u24(a: U32, b: U32, c: SatU32) -> SatU32 = unsigned24(a) * unsigned24(b) + c;
    #[common] v_bfe_u32(a: U32, first: U32, width: U32) -> U32 = a.wrapping_shr(first) & low_mask(width);
    #[common] v_bfe_i32(a: I32, first: U32, width: U32) -> I32 =
        a.wrapping_shr(first).unbounded_shl(32 - width % 32).unbounded_shr(32 - width % 32);
    #[common] v_bfi_b32(mask: U32, a: U32, b: U32) -> U32 = a & mask | b & !mask;
    v_lerp_u8(a: U32, b: U32, up: U32) -> U32 =
        bytewise(|at| ((byte(a, at) + byte(b, at) + (byte(up, at) & 1)) / 2) as u8);
    #[common] v_alignbit_b32(high: U32, low: U32, shift: U32) -> U32 = (join(low, high) >> (shift % 32)) as u32;
    v_alignbyte_b32(high: U32, low: U32, shift: U32) -> U32 = (join(low, high) >> (8 * (shift % 4))) as u32;
    v_min3_i32(a: I32, b: I32, c: I32) -> I32 = a.min(b).min(c);
    v_min3_u32(a: U32, b: U32, c: U32) -> U32 = a.min(b).min(c);
    v_max3_i32(a: I32, b: I32, c: I32) -> I32 = a.max(b).max(c);
    v_max3_u32(a: U32, b: U32, c: U32) -> U32 = a.max(b).max(c);
    #[common] v_med3_i32(a: I32, b: I32, c: I32) -> I32 = c.clamp(a.min(b), a.max(b));
    v_med3_u32(a: U32, b: U32, c: U32) -> U32 = c.clamp(a.min(b), a.max(b));
    v_sad_u8(a: U32, b: U32, c: SatU32) -> SatU32 = differences(a, b, |_| true) + c;
    v_sad_hi_u8(a: U32, b: U32, c: SatU32) -> SatU32 = (differences(a, b, |_| true) << 16) + c;
    v_sad_u16(a: U32, b: U32, c: SatU32) -> SatU32 =
        i64::from((a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16)) + c;
    v_sad_u32(a: SatU32, b: SatU32, c: SatU32) -> SatU32 = (a - b).abs() + c;
    v_msad_u8(a: U32, b: U32, c: SatU32) -> SatU32 = differences(a, b, |reference| reference != 0) + c;
    #[hot] v_mad_u64_u32(a: U32, b: U32, c: U64) -> (U64, Bit) = (u64::from(a) * u64::from(b)).overflowing_add(c);
    #[common] v_mad_i64_i32(a: SatI32, b: SatI32, c: I64) -> (I64, Bit) =
        ((a * b).wrapping_add(c), i128::from(a * b) + i128::from(c) < 0);
    #[common] v_perm_b32(high: U32, low: U32, picks: U32) -> U32 = bytewise(|at| pick(join(low, high), byte(picks, at)));
    #[common] v_xad_u32(a: U32, b: U32, c: U32) -> U32 = (a ^ b).wrapping_add(c);
    #[hot] v_lshl_add_u32(a: U32, shift: U32, c: U32) -> U32 = a.wrapping_shl(shift).wrapping_add(c);
    #[common] v_add_lshl_u32(a: U32, b: U32, shift: U32) -> U32 = a.wrapping_add(b).wrapping_shl(shift);
    #[common] v_add3_u32(a: U32, b: U32, c: U32) -> U32 = a.wrapping_add(b).wrapping_add(c);
    #[common] v_lshl_or_b32(a: U32, shift: U32, c: U32) -> U32 = a.wrapping_shl(shift) | c;
    #[common] v_and_or_b32(a: U32, b: U32, c: U32) -> U32 = a & b | c;
    #[common] v_or3_b32(a: U32, b: U32, c: U32) -> U32 = a | b | c;
    #[hot] v_lshl_add_u64(a: WordPair, shift: U32, c: WordPair) -> WordPair = add_words(shift_words(a, shift % 8), c);
    #[hot] v_mul_lo_u32(a: U32, b: U32) -> U32 = a.wrapping_mul(b);
    #[common] v_mul_hi_u32(a: U32, b: U32) -> U32 = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    #[common] v_mul_hi_i32(a: SatI32, b: SatI32) -> SatI32 = (a * b) >> 32;
    #[common] v_bcnt_u32_b32(a: U32, b: U32) -> U32 = a.count_ones().wrapping_add(b);
    #[common] v_mbcnt_lo_u32_b32(mask: U32, b: U32, lane: Lane) -> U32 =
        (mask & below(lane) as u32).count_ones().wrapping_add(b);
    #[common] v_mbcnt_hi_u32_b32(mask: U32, b: U32, lane: Lane) -> U32 =
        (mask & (below(lane) >> 32) as u32).count_ones().wrapping_add(b);
    #[hot] v_lshlrev_b64(shift: U32, a: WordPair) -> WordPair = shift_words(a, shift % 64);
    #[common] v_lshrrev_b64(shift: U32, a: U64) -> U64 = a.wrapping_shr(shift);
    #[common] v_ashrrev_i64(shift: U32, a: I64) -> I64 = a.wrapping_shr(shift);
    v_bfm_b32(width: U32, first: U32) -> U32 = low_mask(width).wrapping_shl(first);
    v_add_i32(a: SatI32, b: SatI32) -> SatI32 = a + b;
    v_sub_i32(a: SatI32, b: SatI32) -> SatI32 = a - b;
    #[common] v_bitop3_b32(a: U32, b: U32, c: U32, table: TruthTable) -> U32 = by_table(table, a, b, c);
    v_bitop3_b16(a: SatU16, b: SatU16, c: SatU16, table: TruthTable) -> SatU16 =
        (by_table(table, a as u32, b as u32, c as u32) as u16).into();
};

/// The sum, and whether it carries. That is found in the top bits, since AVX2 cannot compare unsigned words.
#[inline(always)]
pub(in crate::exec::vector) fn add(a: u32, b: u32, carry: bool, clamps: bool) -> (u32, bool) {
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

/// Each bit of the result is the table's entry for the bits of `a`, `b` and `c` in its place.
#[inline(always)]
fn by_table(table: u8, a: u32, b: u32, c: u32) -> u32 {
    let choose = |by: u32, zero: u32, one: u32| zero ^ (zero ^ one) & by;
    let entry = |index: u32| u32::from(table >> index & 1).wrapping_neg();
    let pair = |first| choose(c, entry(first), entry(first + 1));
    choose(a, choose(b, pair(0), pair(2)), choose(b, pair(4), pair(6)))
}
