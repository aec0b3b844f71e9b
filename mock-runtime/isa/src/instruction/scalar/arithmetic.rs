//! Scalar arithmetic, logic and comparisons, and changes to EXEC.

use super::{Operand, Outcome, Relative, Routine, Row, Semantics, Table};
use crate::execute::wave::{EXEC, Wave, lanes_of};
use crate::instruction::bits::{first_set, leading_sign, leading_zeros};

pub(super) static SOP2: Table = rows! { wave;
    0 s_add_u32(a: u32, b: u32) = a.overflowing_add(b);
    1 s_sub_u32(a: u32, b: u32) = a.overflowing_sub(b);
    2 s_add_i32(a: i32, b: i32) = a.overflowing_add(b);
    3 s_sub_i32(a: i32, b: i32) = a.overflowing_sub(b);
    4 s_addc_u32(a: u32, b: u32) = a.carrying_add(b, wave.scc);
    5 s_subb_u32(a: u32, b: u32) = a.borrowing_sub(b, wave.scc);
    6 s_min_i32(a: i32, b: i32) = (a.min(b), a < b);
    7 s_min_u32(a: u32, b: u32) = (a.min(b), a < b);
    8 s_max_i32(a: i32, b: i32) = (a.max(b), a > b);
    9 s_max_u32(a: u32, b: u32) = (a.max(b), a > b);
    10 s_cselect_b32(a: u32, b: u32) = if wave.scc { a } else { b };
    11 s_cselect_b64(a: u64, b: u64) = if wave.scc { a } else { b };
    12 s_and_b32(a: u32, b: u32) = tested(a & b);
    13 s_and_b64(a: u64, b: u64) = tested(a & b);
    14 s_or_b32(a: u32, b: u32) = tested(a | b);
    15 s_or_b64(a: u64, b: u64) = tested(a | b);
    16 s_xor_b32(a: u32, b: u32) = tested(a ^ b);
    17 s_xor_b64(a: u64, b: u64) = tested(a ^ b);
    18 s_andn2_b32(a: u32, b: u32) = tested(a & !b);
    19 s_andn2_b64(a: u64, b: u64) = tested(a & !b);
    20 s_orn2_b32(a: u32, b: u32) = tested(a | !b);
    21 s_orn2_b64(a: u64, b: u64) = tested(a | !b);
    22 s_nand_b32(a: u32, b: u32) = tested(!(a & b));
    23 s_nand_b64(a: u64, b: u64) = tested(!(a & b));
    24 s_nor_b32(a: u32, b: u32) = tested(!(a | b));
    25 s_nor_b64(a: u64, b: u64) = tested(!(a | b));
    26 s_xnor_b32(a: u32, b: u32) = tested(!(a ^ b));
    27 s_xnor_b64(a: u64, b: u64) = tested(!(a ^ b));
    28 s_lshl_b32(a: u32, b: u32) = tested(a.wrapping_shl(b));
    29 s_lshl_b64(a: u64, b: u32) = tested(a.wrapping_shl(b));
    30 s_lshr_b32(a: u32, b: u32) = tested(a.wrapping_shr(b));
    31 s_lshr_b64(a: u64, b: u32) = tested(a.wrapping_shr(b));
    32 s_ashr_i32(a: i32, b: u32) = tested(a.wrapping_shr(b));
    33 s_ashr_i64(a: i64, b: u32) = tested(a.wrapping_shr(b));
    34 s_bfm_b32(a: u32, b: u32) = (1_u32.wrapping_shl(a) - 1).wrapping_shl(b);
    35 s_bfm_b64(a: u32, b: u32) = (1_u64.wrapping_shl(a) - 1).wrapping_shl(b);
    36 s_mul_i32(a: u32, b: u32) = a.wrapping_mul(b);
    37 s_bfe_u32(a: u32, b: u32) = tested(low_bits(a.wrapping_shr(b).into(), b) as u32);
    38 s_bfe_i32(a: i32, b: u32) = tested(signed_low_bits(a.wrapping_shr(b).into(), b) as i32);
    39 s_bfe_u64(a: u64, b: u32) = tested(low_bits(a.wrapping_shr(b), b));
    40 s_bfe_i64(a: i64, b: u32) = tested(signed_low_bits(a.wrapping_shr(b), b));
    42 s_absdiff_i32(a: i32, b: i32) = tested(a.wrapping_sub(b).wrapping_abs());
    44 s_mul_hi_u32(a: u32, b: u32) = ((u64::from(a) * u64::from(b)) >> 32) as u32;
    45 s_mul_hi_i32(a: i32, b: i32) = ((i64::from(a) * i64::from(b)) >> 32) as i32;
    46 s_lshl1_add_u32(a: u32, b: u32) = shift_and_add(a, 1, b);
    47 s_lshl2_add_u32(a: u32, b: u32) = shift_and_add(a, 2, b);
    48 s_lshl3_add_u32(a: u32, b: u32) = shift_and_add(a, 3, b);
    49 s_lshl4_add_u32(a: u32, b: u32) = shift_and_add(a, 4, b);
    50 s_pack_ll_b32_b16(a: u32, b: u32) = a & 0xffff | b << 16;
    51 s_pack_lh_b32_b16(a: u32, b: u32) = a & 0xffff | b & 0xffff_0000;
    52 s_pack_hh_b32_b16(a: u32, b: u32) = a >> 16 | b & 0xffff_0000;
};

pub(super) static SOPK: Table = rows! { wave;
    0 s_movk_i32(k: i32) = k;
    1 s_cmovk_i32(k: i32, old: i32) = if wave.scc { k } else { old };
    2 s_cmpk_eq_i32(k: i32, a: i32) = a == k;
    3 s_cmpk_lg_i32(k: i32, a: i32) = a != k;
    4 s_cmpk_gt_i32(k: i32, a: i32) = a > k;
    5 s_cmpk_ge_i32(k: i32, a: i32) = a >= k;
    6 s_cmpk_lt_i32(k: i32, a: i32) = a < k;
    7 s_cmpk_le_i32(k: i32, a: i32) = a <= k;
    8 s_cmpk_eq_u32(k: u16, a: u32) = a == u32::from(k);
    9 s_cmpk_lg_u32(k: u16, a: u32) = a != u32::from(k);
    10 s_cmpk_gt_u32(k: u16, a: u32) = a > u32::from(k);
    11 s_cmpk_ge_u32(k: u16, a: u32) = a >= u32::from(k);
    12 s_cmpk_lt_u32(k: u16, a: u32) = a < u32::from(k);
    13 s_cmpk_le_u32(k: u16, a: u32) = a <= u32::from(k);
    14 s_addk_i32(k: i32, a: i32) = a.overflowing_add(k);
    15 s_mulk_i32(k: i32, a: i32) = a.wrapping_mul(k);
};

pub(super) static SOP1: Table = rows! { wave;
    0 s_mov_b32(a: u32) = a;
    1 s_mov_b64(a: u64) = a;
    2 s_cmov_b32(a: u32, old: u32) = if wave.scc { a } else { old };
    3 s_cmov_b64(a: u64, old: u64) = if wave.scc { a } else { old };
    4 s_not_b32(a: u32) = tested(!a);
    5 s_not_b64(a: u64) = tested(!a);
    6 s_wqm_b32(a: u32) = tested(widened(quads(a.into()), 4) as u32);
    7 s_wqm_b64(a: u64) = tested(widened(quads(a), 4));
    8 s_brev_b32(a: u32) = a.reverse_bits();
    9 s_brev_b64(a: u64) = a.reverse_bits();
    10 s_bcnt0_i32_b32(a: u32) = tested(a.count_zeros());
    11 s_bcnt0_i32_b64(a: u64) = tested(a.count_zeros());
    12 s_bcnt1_i32_b32(a: u32) = tested(a.count_ones());
    13 s_bcnt1_i32_b64(a: u64) = tested(a.count_ones());
    14 s_ff0_i32_b32(a: u32) = first_set((!a).into());
    15 s_ff0_i32_b64(a: u64) = first_set(!a);
    16 s_ff1_i32_b32(a: u32) = first_set(a.into());
    17 s_ff1_i32_b64(a: u64) = first_set(a);
    18 s_flbit_i32_b32(a: u32) = leading_zeros(a.into(), 32);
    19 s_flbit_i32_b64(a: u64) = leading_zeros(a, 64);
    20 s_flbit_i32(a: i32) = leading_sign(a.into(), 32);
    21 s_flbit_i32_i64(a: i64) = leading_sign(a, 64);
    22 s_sext_i32_i8(a: u32) = i32::from(a as i8);
    23 s_sext_i32_i16(a: u32) = i32::from(a as i16);
    24 s_bitset0_b32(bit: u32, old: u32) = old & !1_u32.wrapping_shl(bit);
    25 s_bitset0_b64(bit: u32, old: u64) = old & !1_u64.wrapping_shl(bit);
    26 s_bitset1_b32(bit: u32, old: u32) = old | 1_u32.wrapping_shl(bit);
    27 s_bitset1_b64(bit: u32, old: u64) = old | 1_u64.wrapping_shl(bit);
    32 s_and_saveexec_b64(a: u64) = save_exec(wave, |exec| a & exec);
    33 s_or_saveexec_b64(a: u64) = save_exec(wave, |exec| a | exec);
    34 s_xor_saveexec_b64(a: u64) = save_exec(wave, |exec| a ^ exec);
    35 s_andn2_saveexec_b64(a: u64) = save_exec(wave, |exec| a & !exec);
    36 s_orn2_saveexec_b64(a: u64) = save_exec(wave, |exec| a | !exec);
    37 s_nand_saveexec_b64(a: u64) = save_exec(wave, |exec| !(a & exec));
    38 s_nor_saveexec_b64(a: u64) = save_exec(wave, |exec| !(a | exec));
    39 s_xnor_saveexec_b64(a: u64) = save_exec(wave, |exec| !(a ^ exec));
    40 s_quadmask_b32(a: u32) = tested(quads(a.into()) as u32);
    41 s_quadmask_b64(a: u64) = tested(quads(a));
    42 s_movrels_b32(from: Relative) = wave.scalar(from.0);
    43 s_movrels_b64(from: Relative) = wave.pair(from.0);
    44 s_movreld_b32(a: u32, to: Relative) = wave.set_scalar(to.0, a);
    45 s_movreld_b64(a: u64, to: Relative) = wave.set_pair(to.0, a);
    48 s_abs_i32(a: i32) = tested(a.wrapping_abs());
    51 s_andn1_saveexec_b64(a: u64) = save_exec(wave, |exec| !a & exec);
    52 s_orn1_saveexec_b64(a: u64) = save_exec(wave, |exec| !a | exec);
    53 s_andn1_wrexec_b64(a: u64) = write_exec(wave, |exec| !a & exec);
    54 s_andn2_wrexec_b64(a: u64) = write_exec(wave, |exec| a & !exec);
    55 s_bitreplicate_b64_b32(a: u32) = widened(a.into(), 2);
};

pub(super) static SOPC: Table = rows! { wave;
    0 s_cmp_eq_i32(a: i32, b: i32) = a == b;
    1 s_cmp_lg_i32(a: i32, b: i32) = a != b;
    2 s_cmp_gt_i32(a: i32, b: i32) = a > b;
    3 s_cmp_ge_i32(a: i32, b: i32) = a >= b;
    4 s_cmp_lt_i32(a: i32, b: i32) = a < b;
    5 s_cmp_le_i32(a: i32, b: i32) = a <= b;
    6 s_cmp_eq_u32(a: u32, b: u32) = a == b;
    7 s_cmp_lg_u32(a: u32, b: u32) = a != b;
    8 s_cmp_gt_u32(a: u32, b: u32) = a > b;
    9 s_cmp_ge_u32(a: u32, b: u32) = a >= b;
    10 s_cmp_lt_u32(a: u32, b: u32) = a < b;
    11 s_cmp_le_u32(a: u32, b: u32) = a <= b;
    12 s_bitcmp0_b32(a: u32, bit: u32) = a.wrapping_shr(bit) & 1 == 0;
    13 s_bitcmp1_b32(a: u32, bit: u32) = a.wrapping_shr(bit) & 1 == 1;
    14 s_bitcmp0_b64(a: u64, bit: u32) = a.wrapping_shr(bit) & 1 == 0;
    15 s_bitcmp1_b64(a: u64, bit: u32) = a.wrapping_shr(bit) & 1 == 1;
    18 s_cmp_eq_u64(a: u64, b: u64) = a == b;
    19 s_cmp_lg_u64(a: u64, b: u64) = a != b;
};

/// A result, with SCC saying whether it is other than 0.
fn tested<T: Copy + Default + PartialEq>(value: T) -> (T, bool) {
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

/// One bit for each group of four that has any.
fn quads(mask: u64) -> u64 {
    lanes_of(mask).fold(0, |quads, bit| quads | 1 << (bit / 4))
}

/// Each bit repeated `times` times.
fn widened(mask: u64, times: usize) -> u64 {
    lanes_of(mask).fold(0, |wide, bit| wide | ((1 << times) - 1) << (bit * times))
}

fn write_exec(wave: &mut Wave, change: impl FnOnce(u64) -> u64) -> (u64, bool) {
    wave.set_pair(EXEC, change(wave.exec()));
    tested(wave.exec())
}

fn save_exec(wave: &mut Wave, change: impl FnOnce(u64) -> u64) -> (u64, bool) {
    (wave.exec(), write_exec(wave, change).1)
}
