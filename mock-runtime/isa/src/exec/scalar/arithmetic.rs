//! Scalar arithmetic, logic and comparisons, and changes to EXEC.

use super::row::{Relative, Rows, rows};
use crate::decode::Sgpr;
use crate::exec::bits::{first_set, leading_sign, leading_zeros};
use crate::exec::wave::Wave;

pub(super) const ROWS: Rows = rows! { wave;
    s_add_u32(a: u32, b: u32) = a.overflowing_add(b);
    s_sub_u32(a: u32, b: u32) = a.overflowing_sub(b);
    s_add_i32(a: i32, b: i32) = a.overflowing_add(b);
    s_sub_i32(a: i32, b: i32) = a.overflowing_sub(b);
    s_addc_u32(a: u32, b: u32) = a.carrying_add(b, wave.scc);
    s_subb_u32(a: u32, b: u32) = a.borrowing_sub(b, wave.scc);
    s_min_i32(a: i32, b: i32) = (a.min(b), a < b);
    s_min_u32(a: u32, b: u32) = (a.min(b), a < b);
    s_max_i32(a: i32, b: i32) = (a.max(b), a > b);
    s_max_u32(a: u32, b: u32) = (a.max(b), a > b);
    s_cselect_b32(a: u32, b: u32) = if wave.scc { a } else { b };
    s_cselect_b64(a: u64, b: u64) = if wave.scc { a } else { b };
    s_and_b32(a: u32, b: u32) = with_scc(a & b);
    s_and_b64(a: u64, b: u64) = with_scc(a & b);
    s_or_b32(a: u32, b: u32) = with_scc(a | b);
    s_or_b64(a: u64, b: u64) = with_scc(a | b);
    s_xor_b32(a: u32, b: u32) = with_scc(a ^ b);
    s_xor_b64(a: u64, b: u64) = with_scc(a ^ b);
    s_andn2_b32(a: u32, b: u32) = with_scc(a & !b);
    s_andn2_b64(a: u64, b: u64) = with_scc(a & !b);
    s_orn2_b32(a: u32, b: u32) = with_scc(a | !b);
    s_orn2_b64(a: u64, b: u64) = with_scc(a | !b);
    s_nand_b32(a: u32, b: u32) = with_scc(!(a & b));
    s_nand_b64(a: u64, b: u64) = with_scc(!(a & b));
    s_nor_b32(a: u32, b: u32) = with_scc(!(a | b));
    s_nor_b64(a: u64, b: u64) = with_scc(!(a | b));
    s_xnor_b32(a: u32, b: u32) = with_scc(!(a ^ b));
    s_xnor_b64(a: u64, b: u64) = with_scc(!(a ^ b));
    s_lshl_b32(a: u32, b: u32) = with_scc(a.wrapping_shl(b));
    s_lshl_b64(a: u64, b: u32) = with_scc(a.wrapping_shl(b));
    s_lshr_b32(a: u32, b: u32) = with_scc(a.wrapping_shr(b));
    s_lshr_b64(a: u64, b: u32) = with_scc(a.wrapping_shr(b));
    s_ashr_i32(a: i32, b: u32) = with_scc(a.wrapping_shr(b));
    s_ashr_i64(a: i64, b: u32) = with_scc(a.wrapping_shr(b));
    s_bfm_b32(a: u32, b: u32) = (1_u32.wrapping_shl(a) - 1).wrapping_shl(b);
    s_bfm_b64(a: u32, b: u32) = (1_u64.wrapping_shl(a) - 1).wrapping_shl(b);
    s_mul_i32(a: u32, b: u32) = a.wrapping_mul(b);
    s_bfe_u32(a: u32, b: u32) = with_scc(low_bits(a.wrapping_shr(b).into(), b) as u32);
    s_bfe_i32(a: i32, b: u32) = with_scc(signed_low_bits(a.wrapping_shr(b).into(), b) as i32);
    s_bfe_u64(a: u64, b: u32) = with_scc(low_bits(a.wrapping_shr(b), b));
    s_bfe_i64(a: i64, b: u32) = with_scc(signed_low_bits(a.wrapping_shr(b), b));
    s_absdiff_i32(a: i32, b: i32) = with_scc(a.wrapping_sub(b).wrapping_abs());
    s_mul_hi_u32(a: u32, b: u32) = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    s_mul_hi_i32(a: i32, b: i32) = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    s_lshl1_add_u32(a: u32, b: u32) = shift_and_add(a, 1, b);
    s_lshl2_add_u32(a: u32, b: u32) = shift_and_add(a, 2, b);
    s_lshl3_add_u32(a: u32, b: u32) = shift_and_add(a, 3, b);
    s_lshl4_add_u32(a: u32, b: u32) = shift_and_add(a, 4, b);
    s_pack_ll_b32_b16(a: u32, b: u32) = a & 0xffff | b << 16;
    s_pack_lh_b32_b16(a: u32, b: u32) = a & 0xffff | b & 0xffff_0000;
    s_pack_hh_b32_b16(a: u32, b: u32) = a >> 16 | b & 0xffff_0000;

    s_movk_i32(k: i32) = k;
    s_cmovk_i32(k: i32, old: i32) = if wave.scc { k } else { old };
    s_cmpk_eq_i32(k: i32, a: i32) = a == k;
    s_cmpk_lg_i32(k: i32, a: i32) = a != k;
    s_cmpk_gt_i32(k: i32, a: i32) = a > k;
    s_cmpk_ge_i32(k: i32, a: i32) = a >= k;
    s_cmpk_lt_i32(k: i32, a: i32) = a < k;
    s_cmpk_le_i32(k: i32, a: i32) = a <= k;
    s_cmpk_eq_u32(k: u16, a: u32) = a == u32::from(k);
    s_cmpk_lg_u32(k: u16, a: u32) = a != u32::from(k);
    s_cmpk_gt_u32(k: u16, a: u32) = a > u32::from(k);
    s_cmpk_ge_u32(k: u16, a: u32) = a >= u32::from(k);
    s_cmpk_lt_u32(k: u16, a: u32) = a < u32::from(k);
    s_cmpk_le_u32(k: u16, a: u32) = a <= u32::from(k);
    s_addk_i32(k: i32, a: i32) = a.overflowing_add(k);
    s_mulk_i32(k: i32, a: i32) = a.wrapping_mul(k);

    s_mov_b32(a: u32) = a;
    s_mov_b64(a: u64) = a;
    s_cmov_b32(a: u32, old: u32) = if wave.scc { a } else { old };
    s_cmov_b64(a: u64, old: u64) = if wave.scc { a } else { old };
    s_not_b32(a: u32) = with_scc(!a);
    s_not_b64(a: u64) = with_scc(!a);
    s_wqm_b32(a: u32) = with_scc(widened(quads(a.into()), 4) as u32);
    s_wqm_b64(a: u64) = with_scc(widened(quads(a), 4));
    s_brev_b32(a: u32) = a.reverse_bits();
    s_brev_b64(a: u64) = a.reverse_bits();
    s_bcnt0_i32_b32(a: u32) = with_scc(a.count_zeros());
    s_bcnt0_i32_b64(a: u64) = with_scc(a.count_zeros());
    s_bcnt1_i32_b32(a: u32) = with_scc(a.count_ones());
    s_bcnt1_i32_b64(a: u64) = with_scc(a.count_ones());
    s_ff0_i32_b32(a: u32) = first_set((!a).into());
    s_ff0_i32_b64(a: u64) = first_set(!a);
    s_ff1_i32_b32(a: u32) = first_set(a.into());
    s_ff1_i32_b64(a: u64) = first_set(a);
    s_flbit_i32_b32(a: u32) = leading_zeros(a.into(), 32);
    s_flbit_i32_b64(a: u64) = leading_zeros(a, 64);
    s_flbit_i32(a: i32) = leading_sign(a.into(), 32);
    s_flbit_i32_i64(a: i64) = leading_sign(a, 64);
    s_sext_i32_i8(a: u32) = i32::from(a as i8);
    s_sext_i32_i16(a: u32) = i32::from(a as i16);
    s_bitset0_b32(bit: u32, old: u32) = old & !1_u32.wrapping_shl(bit);
    s_bitset0_b64(bit: u32, old: u64) = old & !1_u64.wrapping_shl(bit);
    s_bitset1_b32(bit: u32, old: u32) = old | 1_u32.wrapping_shl(bit);
    s_bitset1_b64(bit: u32, old: u64) = old | 1_u64.wrapping_shl(bit);
    s_and_saveexec_b64(a: u64) = save_exec(a & wave.exec(), wave);
    s_or_saveexec_b64(a: u64) = save_exec(a | wave.exec(), wave);
    s_xor_saveexec_b64(a: u64) = save_exec(a ^ wave.exec(), wave);
    s_andn2_saveexec_b64(a: u64) = save_exec(a & !wave.exec(), wave);
    s_orn2_saveexec_b64(a: u64) = save_exec(a | !wave.exec(), wave);
    s_nand_saveexec_b64(a: u64) = save_exec(!(a & wave.exec()), wave);
    s_nor_saveexec_b64(a: u64) = save_exec(!(a | wave.exec()), wave);
    s_xnor_saveexec_b64(a: u64) = save_exec(!(a ^ wave.exec()), wave);
    s_quadmask_b32(a: u32) = with_scc(quads(a.into()) as u32);
    s_quadmask_b64(a: u64) = with_scc(quads(a));
    s_movrels_b32(from: Relative) = wave.scalar(from.0);
    s_movrels_b64(from: Relative) = wave.pair(from.0);
    s_movreld_b32(a: u32, to: Relative) = wave.set_scalar(to.0, a);
    s_movreld_b64(a: u64, to: Relative) = wave.set_pair(to.0, a);
    s_abs_i32(a: i32) = with_scc(a.wrapping_abs());
    s_andn1_saveexec_b64(a: u64) = save_exec(!a & wave.exec(), wave);
    s_orn1_saveexec_b64(a: u64) = save_exec(!a | wave.exec(), wave);
    s_andn1_wrexec_b64(a: u64) = write_exec(!a & wave.exec(), wave);
    s_andn2_wrexec_b64(a: u64) = write_exec(a & !wave.exec(), wave);
    s_bitreplicate_b64_b32(a: u32) = widened(a.into(), 2);

    s_cmp_eq_i32(a: i32, b: i32) = a == b;
    s_cmp_lg_i32(a: i32, b: i32) = a != b;
    s_cmp_gt_i32(a: i32, b: i32) = a > b;
    s_cmp_ge_i32(a: i32, b: i32) = a >= b;
    s_cmp_lt_i32(a: i32, b: i32) = a < b;
    s_cmp_le_i32(a: i32, b: i32) = a <= b;
    s_cmp_eq_u32(a: u32, b: u32) = a == b;
    s_cmp_lg_u32(a: u32, b: u32) = a != b;
    s_cmp_gt_u32(a: u32, b: u32) = a > b;
    s_cmp_ge_u32(a: u32, b: u32) = a >= b;
    s_cmp_lt_u32(a: u32, b: u32) = a < b;
    s_cmp_le_u32(a: u32, b: u32) = a <= b;
    s_bitcmp0_b32(a: u32, bit: u32) = a.wrapping_shr(bit) & 1 == 0;
    s_bitcmp1_b32(a: u32, bit: u32) = a.wrapping_shr(bit) & 1 == 1;
    s_bitcmp0_b64(a: u64, bit: u32) = a.wrapping_shr(bit) & 1 == 0;
    s_bitcmp1_b64(a: u64, bit: u32) = a.wrapping_shr(bit) & 1 == 1;
    s_cmp_eq_u64(a: u64, b: u64) = a == b;
    s_cmp_lg_u64(a: u64, b: u64) = a != b;
};

/// A result, with SCC saying whether it is other than 0.
fn with_scc<T: Copy + Default + PartialEq>(value: T) -> (T, bool) {
    (value, value != T::default())
}

fn shift_and_add(a: u32, shift: u32, b: u32) -> (u32, bool) {
    let sum = (u64::from(a) << shift) + u64::from(b);
    (sum as u32, sum >> 32 != 0)
}

/// How many of 64 bits lie above a field whose width is in the high half of `control`.
fn spare_bits(control: u32) -> u32 {
    64_u32.saturating_sub(control >> 16 & 0x7f)
}

fn low_bits(value: u64, control: u32) -> u64 {
    value & u64::MAX.unbounded_shr(spare_bits(control))
}

fn signed_low_bits(value: i64, control: u32) -> i64 {
    value.unbounded_shl(spare_bits(control)).unbounded_shr(spare_bits(control))
}

fn set_bits(value: u64) -> impl Iterator<Item = usize> {
    (0..64).filter(move |bit| value >> bit & 1 == 1)
}

/// One bit for each group of four that has any.
#[inline(never)]
fn quads(mask: u64) -> u64 {
    set_bits(mask).fold(0, |quads, bit| quads | 1 << (bit / 4))
}

/// Each bit repeated `times` times.
#[inline(never)]
fn widened(mask: u64, times: usize) -> u64 {
    set_bits(mask).fold(0, |wide, bit| wide | ((1 << times) - 1) << (bit * times))
}

fn write_exec(new: u64, wave: &mut Wave) -> (u64, bool) {
    wave.set_pair(Sgpr::EXEC, new);
    with_scc(new)
}

fn save_exec(new: u64, wave: &mut Wave) -> (u64, bool) {
    (wave.exec(), write_exec(new, wave).1)
}
