//! Single and double precision.
//!
//! Reciprocals, roots and transcendental functions are correctly rounded, or nearly. The hardware's own may
//! differ by the error that AMD documents for each.

use crate::exec::float::{
    Float, fraction, least_or_nan, maximum, median, minimum, power_of_two, scaled, split,
};
use crate::exec::transcendental::{cosine_of_turns, exp2, log2, sine_of_turns};
use crate::exec::vector::lane_types::*;
use crate::exec::vector::row::{Rows, rows};

pub(super) const ROWS: Rows = rows! {
    v_trunc_f64(a: F64) -> F64 = a.trunc();
    v_ceil_f64(a: F64) -> F64 = a.ceil();
    v_rndne_f64(a: F64) -> F64 = a.round_ties_even();
    v_floor_f64(a: F64) -> F64 = a.floor();
    v_fract_f32(a: F32) -> F32 = fraction(a.into(), 23) as f32;
    #[common] v_trunc_f32(a: F32) -> F32 = a.trunc();
    v_ceil_f32(a: F32) -> F32 = a.ceil();
    #[common] v_rndne_f32(a: F32) -> F32 = a.round_ties_even();
    #[common] v_floor_f32(a: F32) -> F32 = a.floor();
    #[common] v_exp_f32 | v_exp_legacy_f32(a: F32) -> F32 = without_denormals(a, exp2);
    #[common] v_log_f32 | v_log_legacy_f32(a: F32) -> F32 = without_denormals(a, log2);
    #[common] v_rcp_f32 | v_rcp_iflag_f32(a: F32) -> F32 = a.flushed().recip().flushed();
    #[common] v_rsq_f32(a: F32) -> F32 = without_denormals(a, |a| a.sqrt().recip());
    #[common] v_rcp_f64(a: F64) -> F64 = a.recip();
    #[common] v_rsq_f64(a: F64) -> F64 = a.sqrt().recip();
    #[common] v_sqrt_f32(a: F32) -> F32 = a.flushed().sqrt();
    v_sqrt_f64(a: F64) -> F64 = a.sqrt();
    #[common] v_sin_f32(a: F32) -> F32 = sine_of_turns(a.into()) as f32;
    #[common] v_cos_f32(a: F32) -> F32 = cosine_of_turns(a.into()) as f32;
    v_frexp_exp_i32_f64(a: F64) -> I32 = split(a).1;
    v_frexp_mant_f64(a: F64) -> F64 = split(a).0;
    v_fract_f64(a: F64) -> F64 = fraction(a, 52);
    v_frexp_exp_i32_f32(a: F32) -> I32 = split(a.into()).1;
    v_frexp_mant_f32(a: F32) -> F32 = split(a.into()).0 as f32;

    #[hot] v_add_f32 | v_pk_add_f32(a: F32, b: F32) -> F32 = a + b;
    #[common] v_sub_f32(a: F32, b: F32) -> F32 = a - b;
    #[common] v_subrev_f32(a: F32, b: F32) -> F32 = b - a;
    #[common] v_fmac_f64 | v_fma_f64(a: F64, b: F64, c: F64) -> F64 = a.mul_add(b, c);
    #[hot] v_mul_f32 | v_pk_mul_f32(a: F32, b: F32) -> F32 = a * b;
    #[common] v_min_f32(a: F32, b: F32) -> F32 = minimum(a, b);
    #[common] v_max_f32(a: F32, b: F32) -> F32 = maximum(a, b);
    v_mac_f32 | v_madmk_f32 | v_madak_f32 | v_mad_f32(a: F32, b: F32, c: F32) -> F32 = unfused(a, b, c);
    #[hot] v_fmamk_f32 | v_fmaak_f32 | v_fmac_f32 | v_fma_f32 | v_fma_mix_f32 | v_pk_fma_f32
        (a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);

    v_mad_legacy_f32(a: F32, b: F32, c: F32) -> F32 = unfused(legacy_product(a.flushed(), b.flushed()), 1.0, c);
    v_min3_f32(a: F32, b: F32, c: F32) -> F32 = minimum(minimum(a, b), c);
    #[common] v_max3_f32(a: F32, b: F32, c: F32) -> F32 = maximum(maximum(a, b), c);
    v_minimum3_f32(a: F32, b: F32, c: F32) -> F32 = least_or_nan(a, b, c);
    v_maximum3_f32(a: F32, b: F32, c: F32) -> F32 = -least_or_nan(-a, -b, -c);
    v_med3_f32(a: F32, b: F32, c: F32) -> F32 = median(a, b, c);
    #[common] v_add_f64(a: F64, b: F64) -> F64 = a + b;
    #[common] v_mul_f64(a: F64, b: F64) -> F64 = a * b;
    #[common] v_min_f64(a: F64, b: F64) -> F64 = minimum(a, b);
    #[common] v_max_f64(a: F64, b: F64) -> F64 = maximum(a, b);
    #[common] v_ldexp_f64(a: F64, exponent: I32, may_defer: MayDefer) -> F64 = match exponent {
        -1022..=1023 => a * power_of_two(exponent),
        _ if may_defer => f64::NAN,
        _ => scaled(a, exponent),
    };
    #[common] v_ldexp_f32(a: F32, exponent: I32) -> F32 = (f64::from(a) * power_of_two(exponent.clamp(-400, 400))) as f32;
    v_trig_preop_f64(a: F64, segment: U32) -> F64 = segment_of_two_over_pi(a, segment);
    v_mul_legacy_f32(a: F32, b: F32) -> F32 = legacy_product(a, b);
};

/// These flush denormals in every mode, and compilers scale around them.
#[inline(always)]
fn without_denormals(value: f32, function: impl Fn(f64) -> f64) -> f32 {
    (function(value.flushed().into()) as f32).flushed()
}

fn unfused(a: f32, b: f32, c: f32) -> f32 {
    ((a.flushed() * b.flushed()).flushed() + c.flushed()).flushed()
}

/// Zero times anything is zero.
fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

/// 53 bits of 2/π, from those that matter when `angle` is reduced to a quarter turn.
fn segment_of_two_over_pi(angle: f64, segment: u32) -> f64 {
    /// The first 1,216 bits after the point.
    const BITS: [u64; 19] = [
        0xa2f9_836e_4e44_1529,
        0xfc27_57d1_f534_ddc0,
        0xdb62_9599_3c43_9041,
        0xfe51_63ab_debb_c561,
        0xb724_6e3a_424d_d2e0,
        0x0649_2eea_09d1_921c,
        0xfe1d_eb1c_b129_a73e,
        0xe882_35f5_2ebb_4484,
        0xe99c_7026_b45f_7e41,
        0x3991_d639_8353_39f4,
        0x9c84_5f8b_bdf9_283b,
        0x1ff8_97ff_de05_980f,
        0xef2f_118b_5a0a_6d1f,
        0x6d36_7ecf_27cb_09b7,
        0x4f46_3f66_9e5f_ea2d,
        0x7527_bac7_ebe5_f17b,
        0x3d07_39f7_8a52_92ea,
        0x6bfb_5fb1_1f8d_5d08,
        0x5603_3046_fc7b_6bab,
    ];
    let skipped = (segment % 32) as i32 * 53 + (angle.exponent() - 1077).max(0);
    let word = |index: i32| u128::from(BITS.get((skipped / 64 + index) as usize).copied().unwrap_or(0));
    let bits = (word(0) << 64 | word(1)) << (skipped % 64) >> (128 - 53);
    // The product with a huge angle is taken after that has been scaled down by as much.
    let lift = if angle.exponent() >= 1968 { 128 } else { 0 };
    scaled(bits as f64, lift - 53 - skipped)
}
