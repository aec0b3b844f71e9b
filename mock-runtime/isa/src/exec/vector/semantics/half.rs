//! Half precision and 16-bit integers. A packed instruction runs its row once for each half of a register.

use crate::exec::float::{fraction, least_or_nan, maximum, median, minimum, scaled, split};
use crate::exec::half_precision::{from_half, fused_for_half, to_half};
use crate::exec::transcendental::{cosine_of_turns, exp2, log2, sine_of_turns};
use crate::exec::vector::lane_types::*;
use crate::exec::vector::row::{Rows, rows};

pub(super) const ROWS: Rows = rows! {
    v_rcp_f16(a: F16) -> F16 = a.recip();
    v_sqrt_f16(a: F16) -> F16 = a.sqrt();
    v_rsq_f16(a: F16) -> F16 = f64::from(a).sqrt().recip() as f32;
    v_log_f16(a: F16) -> F16 = log2(a.into()) as f32;
    v_exp_f16(a: F16) -> F16 = exp2(a.into()) as f32;
    v_frexp_mant_f16(a: F16) -> F16 = split(a.into()).0 as f32;
    v_frexp_exp_i16_f16(a: F16) -> SatI16 = split(a.into()).1.into();
    v_floor_f16(a: F16) -> F16 = a.floor();
    v_ceil_f16(a: F16) -> F16 = a.ceil();
    v_trunc_f16(a: F16) -> F16 = a.trunc();
    v_rndne_f16(a: F16) -> F16 = a.round_ties_even();
    v_fract_f16(a: F16) -> F16 = fraction(a.into(), 10) as f32;
    v_sin_f16(a: F16) -> F16 = sine_of_turns(a.into()) as f32;
    v_cos_f16(a: F16) -> F16 = cosine_of_turns(a.into()) as f32;

    #[common] v_add_f16 | v_pk_add_f16(a: F16, b: F16) -> F16 = a + b;
    #[common] v_sub_f16(a: F16, b: F16) -> F16 = a - b;
    v_subrev_f16(a: F16, b: F16) -> F16 = b - a;
    #[common] v_mul_f16 | v_pk_mul_f16(a: F16, b: F16) -> F16 = a * b;
    v_mac_f16 | v_madmk_f16 | v_madak_f16 | v_mad_legacy_f16 | v_mad_f16(a: F16, b: F16, c: F16) -> F16 =
        unfused(a, b, c);
    #[common] v_add_u16 | v_pk_add_u16(a: SatU16, b: SatU16) -> SatU16 = a + b;
    v_sub_u16 | v_pk_sub_u16(a: SatU16, b: SatU16) -> SatU16 = a - b;
    v_subrev_u16(a: SatU16, b: SatU16) -> SatU16 = b - a;
    #[common] v_mul_lo_u16 | v_pk_mul_lo_u16(a: SatU16, b: SatU16) -> SatU16 = a * b;
    #[common] v_lshlrev_b16 | v_pk_lshlrev_b16(shift: SatU16, a: SatU16) -> SatU16 = a << (shift % 16);
    #[common] v_lshrrev_b16 | v_pk_lshrrev_b16(shift: SatU16, a: SatU16) -> SatU16 = a >> (shift % 16);
    v_ashrrev_i16 | v_pk_ashrrev_i16(shift: SatU16, a: SatI16) -> SatI16 = a >> (shift % 16);
    #[common] v_max_f16 | v_pk_max_f16(a: F16, b: F16) -> F16 = maximum(a, b);
    #[common] v_min_f16 | v_pk_min_f16(a: F16, b: F16) -> F16 = minimum(a, b);
    v_max_u16 | v_pk_max_u16(a: SatU16, b: SatU16) -> SatU16 = a.max(b);
    v_max_i16 | v_pk_max_i16(a: SatI16, b: SatI16) -> SatI16 = a.max(b);
    v_min_u16 | v_pk_min_u16(a: SatU16, b: SatU16) -> SatU16 = a.min(b);
    v_min_i16 | v_pk_min_i16(a: SatI16, b: SatI16) -> SatI16 = a.min(b);
    v_ldexp_f16(a: F16, exponent: SatI16) -> F16 = scaled(a.into(), exponent as i32) as f32;

    #[common] v_mad_legacy_u16 | v_mad_u16 | v_pk_mad_u16(a: SatU16, b: SatU16, c: SatU16) -> SatU16 = a * b + c;
    v_mad_legacy_i16 | v_mad_i16 | v_pk_mad_i16(a: SatI16, b: SatI16, c: SatI16) -> SatI16 = a * b + c;
    #[common] v_fma_legacy_f16 | v_fma_f16 | v_pk_fma_f16(a: F16, b: F16, c: F16) -> F16 = fused_for_half(a, b, c);
    v_mad_u32_u16(a: SatU16, b: SatU16, c: SatU32) -> SatU32 = a * b + c;
    v_mad_i32_i16(a: SatI16, b: SatI16, c: SatI32) -> SatI32 = a * b + c;
    v_min3_f16(a: F16, b: F16, c: F16) -> F16 = minimum(minimum(a, b), c);
    v_min3_i16(a: SatI16, b: SatI16, c: SatI16) -> SatI16 = a.min(b).min(c);
    v_min3_u16(a: SatU16, b: SatU16, c: SatU16) -> SatU16 = a.min(b).min(c);
    v_max3_f16(a: F16, b: F16, c: F16) -> F16 = maximum(maximum(a, b), c);
    v_max3_i16(a: SatI16, b: SatI16, c: SatI16) -> SatI16 = a.max(b).max(c);
    v_max3_u16(a: SatU16, b: SatU16, c: SatU16) -> SatU16 = a.max(b).max(c);
    v_pk_minimum3_f16(a: F16, b: F16, c: F16) -> F16 = least_or_nan(a, b, c);
    v_pk_maximum3_f16(a: F16, b: F16, c: F16) -> F16 = -least_or_nan(-a, -b, -c);
    v_med3_f16(a: F16, b: F16, c: F16) -> F16 = median(a, b, c);
    v_med3_i16(a: SatI16, b: SatI16, c: SatI16) -> SatI16 = c.clamp(a.min(b), a.max(b));
    v_med3_u16(a: SatU16, b: SatU16, c: SatU16) -> SatU16 = c.clamp(a.min(b), a.max(b));
    v_add_i16 | v_pk_add_i16(a: SatI16, b: SatI16) -> SatI16 = a + b;
    v_sub_i16 | v_pk_sub_i16(a: SatI16, b: SatI16) -> SatI16 = a - b;
    #[common] v_pack_b32_f16(low: Bits16, high: Bits16) -> U32 = high << 16 | low;
};

fn unfused(a: f32, b: f32, c: f32) -> f32 {
    from_half(to_half(a * b)) + c
}
