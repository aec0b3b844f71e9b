//! Conversions to and from 8-bit formats and bfloat16, and those that round stochastically.

use crate::decode::FloatFormat::{self, Bf8, Bf8Fnuz, Fp8, Fp8Fnuz};
use crate::exec::bits::join;
use crate::exec::half_precision::to_half_saturating;
use crate::exec::small_float::{Rounding, narrow, next_random, widen};
use crate::exec::vector::lane_types::*;
use crate::exec::vector::row::{Rows, rows};

pub(super) const ROWS: Rows = rows! {
    v_cvt_f32_fp8(a: U32) -> F32 = widen(Fp8Fnuz, a);
    v_cvt_f32_bf8(a: U32) -> F32 = widen(Bf8Fnuz, a);
    v_cvt_pk_f32_fp8(a: U32) -> U64 = widen_two(Fp8Fnuz, a);
    v_cvt_pk_f32_bf8(a: U32) -> U64 = widen_two(Bf8Fnuz, a);
    v_cvt_pk_fp8_f32(a: F32, b: F32, clamps: Clamp) -> U32 = narrow_two(Fp8Fnuz, a, b, clamps);
    v_cvt_pk_bf8_f32(a: F32, b: F32, clamps: Clamp) -> U32 = narrow_two(Bf8Fnuz, a, b, clamps);
    v_cvt_sr_fp8_f32(a: F32, b: U32, clamps: Clamp) -> U32 = stochastic(Fp8Fnuz, a, b, clamps);
    v_cvt_sr_bf8_f32(a: F32, b: U32, clamps: Clamp) -> U32 = stochastic(Bf8Fnuz, a, b, clamps);

    v_cvt_f32_fp8_ocp(a: U32) -> F32 = widen(Fp8, a);
    v_cvt_f32_bf8_ocp(a: U32) -> F32 = widen(Bf8, a);
    v_cvt_pk_f32_fp8_ocp(a: U32) -> U64 = widen_two(Fp8, a);
    v_cvt_pk_f32_bf8_ocp(a: U32) -> U64 = widen_two(Bf8, a);
    v_cvt_pk_fp8_f32_ocp(a: F32, b: F32, clamps: Clamp) -> U32 = narrow_two(Fp8, a, b, clamps);
    v_cvt_pk_bf8_f32_ocp(a: F32, b: F32, clamps: Clamp) -> U32 = narrow_two(Bf8, a, b, clamps);
    v_cvt_sr_fp8_f32_ocp(a: F32, b: U32, clamps: Clamp) -> U32 = stochastic(Fp8, a, b, clamps);
    v_cvt_sr_bf8_f32_ocp(a: F32, b: U32, clamps: Clamp) -> U32 = stochastic(Bf8, a, b, clamps);

    v_cvt_f32_bf16(a: Bf16) -> F32 = f32::from_bits(a << 16);
    v_cvt_pk_f16_f32(a: F32, b: F32, clamps: Clamp) -> F16x2 =
        to_half_saturating(b, clamps) << 16 | to_half_saturating(a, clamps);
    v_cvt_pk_bf16_f32(a: F32, b: F32) -> Bf16x2 = narrow_two(FloatFormat::Bf16, a, b, false);
    v_cvt_sr_f16_f32(a: F32, b: U32, clamps: Clamp) -> Bits16 = stochastic(FloatFormat::F16, a, b, clamps);
    v_cvt_sr_bf16_f32(a: F32, b: U32) -> Bf16 = stochastic(FloatFormat::Bf16, a, b, false);
    v_prng_b32(a: U32) -> U32 = next_random(a);
};

fn widen_two(format: FloatFormat, bits: u32) -> u64 {
    join(widen(format, bits).to_bits(), widen(format, bits >> 8).to_bits())
}

fn narrow_two(format: FloatFormat, low: f32, high: f32, saturates: bool) -> u32 {
    let rounding = Rounding { random: None, saturates };
    narrow(format, high.into(), rounding) << format.bits() | narrow(format, low.into(), rounding)
}

fn stochastic(format: FloatFormat, value: f32, random: u32, saturates: bool) -> u32 {
    narrow(format, value.into(), Rounding { random: Some(random), saturates })
}
