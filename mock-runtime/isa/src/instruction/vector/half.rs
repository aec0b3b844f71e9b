//! Half precision and 16-bit integers, one value to a register.

use super::prelude::*;
use super::real::{
    cosine_of_turns, fraction, fused_for_half, maximum, median, minimum, scaled, sine_of_turns, split,
};

pub(super) static ROWS: &[Table] = &[ONE_OPERAND, TWO_OPERANDS, LONG];

static ONE_OPERAND: Table = rows! { VOP1;
    61 v_rcp_f16(a: F16) -> F16 = a.recip();
    62 v_sqrt_f16(a: F16) -> F16 = a.sqrt();
    63 v_rsq_f16(a: F16) -> F16 = f64::from(a).sqrt().recip() as f32;
    64 v_log_f16(a: F16) -> F16 = f64::from(a).log2() as f32;
    65 v_exp_f16(a: F16) -> F16 = f64::from(a).exp2() as f32;
    66 v_frexp_mant_f16(a: F16) -> F16 = split(a.into()).0 as f32;
    67 v_frexp_exp_i16_f16(a: F16) -> Int16 = split(a.into()).1.into();
    68 v_floor_f16(a: F16) -> F16 = a.floor();
    69 v_ceil_f16(a: F16) -> F16 = a.ceil();
    70 v_trunc_f16(a: F16) -> F16 = a.trunc();
    71 v_rndne_f16(a: F16) -> F16 = a.round_ties_even();
    72 v_fract_f16(a: F16) -> F16 = fraction(a.into(), 10) as f32;
    73 v_sin_f16(a: F16) -> F16 = sine_of_turns(a.into()) as f32;
    74 v_cos_f16(a: F16) -> F16 = cosine_of_turns(a.into()) as f32;
};

static TWO_OPERANDS: Table = rows! { VOP2;
    31 v_add_f16(a: F16, b: F16) -> F16 = a + b;
    32 v_sub_f16(a: F16, b: F16) -> F16 = a - b;
    33 v_subrev_f16(a: F16, b: F16) -> F16 = b - a;
    34 v_mul_f16(a: F16, b: F16) -> F16 = a * b;
    35 v_mac_f16[Accumulate](a: F16, b: F16, c: F16) -> F16 = unfused(a, b, c);
    36 v_madmk_f16[LiteralFactor](a: F16, b: F16, c: F16) -> F16 = unfused(a, b, c);
    37 v_madak_f16[LiteralAddend](a: F16, b: F16, c: F16) -> F16 = unfused(a, b, c);
    38 v_add_u16(a: Nat16, b: Nat16) -> Nat16 = a + b;
    39 v_sub_u16(a: Nat16, b: Nat16) -> Nat16 = a - b;
    40 v_subrev_u16(a: Nat16, b: Nat16) -> Nat16 = b - a;
    41 v_mul_lo_u16(a: Nat16, b: Nat16) -> Nat16 = a * b;
    42 v_lshlrev_b16(shift: Nat16, a: Nat16) -> Nat16 = a << (shift % 16);
    43 v_lshrrev_b16(shift: Nat16, a: Nat16) -> Nat16 = a >> (shift % 16);
    44 v_ashrrev_i16(shift: Nat16, a: Int16) -> Int16 = a >> (shift % 16);
    45 v_max_f16(a: F16, b: F16) -> F16 = maximum(a, b);
    46 v_min_f16(a: F16, b: F16) -> F16 = minimum(a, b);
    47 v_max_u16(a: Nat16, b: Nat16) -> Nat16 = a.max(b);
    48 v_max_i16(a: Int16, b: Int16) -> Int16 = a.max(b);
    49 v_min_u16(a: Nat16, b: Nat16) -> Nat16 = a.min(b);
    50 v_min_i16(a: Int16, b: Int16) -> Int16 = a.min(b);
    51 v_ldexp_f16(a: F16, exponent: Int16) -> F16 = scaled(a.into(), exponent as i32) as f32;
};

static LONG: Table = rows! { VOP3;
    490 v_mad_legacy_f16[Legacy](a: F16, b: F16, c: F16) -> F16 = unfused(a, b, c);
    491 v_mad_legacy_u16[Legacy](a: Nat16, b: Nat16, c: Nat16) -> Nat16 = a * b + c;
    492 v_mad_legacy_i16[Legacy](a: Int16, b: Int16, c: Int16) -> Int16 = a * b + c;
    494 v_fma_legacy_f16[Legacy](a: F16, b: F16, c: F16) -> F16 = fused_for_half(a, b, c);
    497 v_mad_u32_u16(a: Nat16, b: Nat16, c: Nat32) -> Nat32 = a * b + c;
    498 v_mad_i32_i16(a: Int16, b: Int16, c: Int32) -> Int32 = a * b + c;
    500 v_min3_f16(a: F16, b: F16, c: F16) -> F16 = minimum(minimum(a, b), c);
    501 v_min3_i16(a: Int16, b: Int16, c: Int16) -> Int16 = a.min(b).min(c);
    502 v_min3_u16(a: Nat16, b: Nat16, c: Nat16) -> Nat16 = a.min(b).min(c);
    503 v_max3_f16(a: F16, b: F16, c: F16) -> F16 = maximum(maximum(a, b), c);
    504 v_max3_i16(a: Int16, b: Int16, c: Int16) -> Int16 = a.max(b).max(c);
    505 v_max3_u16(a: Nat16, b: Nat16, c: Nat16) -> Nat16 = a.max(b).max(c);
    506 v_med3_f16(a: F16, b: F16, c: F16) -> F16 = median(a, b, c);
    507 v_med3_i16(a: Int16, b: Int16, c: Int16) -> Int16 = c.clamp(a.min(b), a.max(b));
    508 v_med3_u16(a: Nat16, b: Nat16, c: Nat16) -> Nat16 = c.clamp(a.min(b), a.max(b));
    515 v_mad_f16(a: F16, b: F16, c: F16) -> F16 = unfused(a, b, c);
    516 v_mad_u16(a: Nat16, b: Nat16, c: Nat16) -> Nat16 = a * b + c;
    517 v_mad_i16(a: Int16, b: Int16, c: Int16) -> Int16 = a * b + c;
    518 v_fma_f16(a: F16, b: F16, c: F16) -> F16 = fused_for_half(a, b, c);
    670 v_add_i16(a: Int16, b: Int16) -> Int16 = a + b;
    671 v_sub_i16(a: Int16, b: Int16) -> Int16 = a - b;
    672 v_pack_b32_f16(low: Bits16, high: Bits16) -> U32 = high << 16 | low;
};

fn unfused(a: f32, b: f32, c: f32) -> f32 {
    from_half(to_half(a * b)) + c
}
