//! Dot products and mixed precision, and the packed instructions that share no row with a plain one.

use crate::exec::half_precision::{from_half, fused_for_half, to_half, widened};
use crate::exec::vector::lane_types::*;
use crate::exec::vector::row::{Rows, rows};

pub(super) const ROWS: Rows = rows! {
    #[common] v_dot2c_f32_f16 | v_dot2_f32_f16(a: F16x2, b: F16x2, c: F32) -> F32 = dot_of_pairs(widened, a, b, c);
    v_dot2c_f32_bf16 | v_dot2_f32_bf16(a: Bf16x2, b: Bf16x2, c: F32) -> F32 =
        dot_of_pairs(|bits| f32::from_bits(bits << 16), a, b, c);
    v_dot2c_i32_i16 | v_dot2_i32_i16(a: U32, b: U32, c: SatI32) -> SatI32 = signed_dot(a, b, 16) + c;
    #[common] v_dot4c_i32_i8 | v_dot4_i32_i8(a: U32, b: U32, c: SatI32) -> SatI32 = signed_dot(a, b, 8) + c;
    v_dot8c_i32_i4 | v_dot8_i32_i4(a: U32, b: U32, c: SatI32) -> SatI32 = signed_dot(a, b, 4) + c;
    v_pk_fmac_f16(a: F16x2, b: F16x2, c: U32) -> U32 = {
        let half = |at| to_half(fused_for_half(from_half(a >> at), from_half(b >> at), from_half(c >> at))) << at;
        half(0) | half(16)
    };
    #[common] v_fma_mixlo_f16 | v_fma_mixhi_f16(a: F32, b: F32, c: F32) -> F16 = a.mul_add(b, c);
    v_dot2_u32_u16(a: U32, b: U32, c: SatU32) -> SatU32 = unsigned_dot(a, b, 16) + c;
    v_dot4_u32_u8(a: U32, b: U32, c: SatU32) -> SatU32 = unsigned_dot(a, b, 8) + c;
    v_dot8_u32_u4(a: U32, b: U32, c: SatU32) -> SatU32 = unsigned_dot(a, b, 4) + c;
    #[common] v_pk_mov_b32(a: U32, _other: U32) -> U32 = a;
};

#[inline(always)]
fn dot_of_pairs(widen: impl Fn(u32) -> f32, a: u32, b: u32, c: f32) -> f32 {
    let product = |at| f64::from(widen(a >> at)) * f64::from(widen(b >> at));
    (product(0) + product(16) + f64::from(c)) as f32
}

fn signed_dot(a: u32, b: u32, bits: u32) -> i64 {
    dot(a, b, bits, |top| (top as i32 >> (32 - bits)).into())
}

fn unsigned_dot(a: u32, b: u32, bits: u32) -> i64 {
    dot(a, b, bits, |top| (top >> (32 - bits)).into())
}

/// `element` gives the value of a word's top `bits`.
fn dot(a: u32, b: u32, bits: u32, element: impl Fn(u32) -> i64) -> i64 {
    (0..32 / bits).map(|index| element(a << (index * bits)) * element(b << (index * bits))).sum()
}
