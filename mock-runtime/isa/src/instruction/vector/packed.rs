//! Two values to a register or pair, mixed precision, and dot products.

use super::prelude::*;
use super::real::{fused_for_half, maximum, minimum};

pub(super) static ROWS: Table = rows! { 0;
    0x137 v_dot2c_f32_f16[Accumulate](a: F16x2, b: F16x2, c: F32) -> F32 = dot_of_halves(a, b, c);
    0x138 v_dot2c_i32_i16[Accumulate](a: U32, b: U32, c: Int32) -> Int32 = signed_dot(a, b, 16) + c;
    0x139 v_dot4c_i32_i8[Accumulate](a: U32, b: U32, c: Int32) -> Int32 = signed_dot(a, b, 8) + c;
    0x13a v_dot8c_i32_i4[Accumulate](a: U32, b: U32, c: Int32) -> Int32 = signed_dot(a, b, 4) + c;
    0x13c v_pk_fmac_f16[Accumulate](a: F16x2, b: F16x2, c: U32) -> U32 = {
        let half = |at| to_half(fused_for_half(from_half(a >> at), from_half(b >> at), from_half(c >> at))) << at;
        half(0) | half(16)
    };
    0x380 v_pk_mad_i16[Packed](a: Int16, b: Int16, c: Int16) -> Int16 = a * b + c;
    0x381 v_pk_mul_lo_u16[Packed](a: Nat16, b: Nat16) -> Nat16 = a * b;
    0x382 v_pk_add_i16[Packed](a: Int16, b: Int16) -> Int16 = a + b;
    0x383 v_pk_sub_i16[Packed](a: Int16, b: Int16) -> Int16 = a - b;
    0x384 v_pk_lshlrev_b16[Packed](shift: Nat16, a: Nat16) -> Nat16 = a << (shift % 16);
    0x385 v_pk_lshrrev_b16[Packed](shift: Nat16, a: Nat16) -> Nat16 = a >> (shift % 16);
    0x386 v_pk_ashrrev_i16[Packed](shift: Nat16, a: Int16) -> Int16 = a >> (shift % 16);
    0x387 v_pk_max_i16[Packed](a: Int16, b: Int16) -> Int16 = a.max(b);
    0x388 v_pk_min_i16[Packed](a: Int16, b: Int16) -> Int16 = a.min(b);
    0x389 v_pk_mad_u16[Packed](a: Nat16, b: Nat16, c: Nat16) -> Nat16 = a * b + c;
    0x38a v_pk_add_u16[Packed](a: Nat16, b: Nat16) -> Nat16 = a + b;
    0x38b v_pk_sub_u16[Packed](a: Nat16, b: Nat16) -> Nat16 = a - b;
    0x38c v_pk_max_u16[Packed](a: Nat16, b: Nat16) -> Nat16 = a.max(b);
    0x38d v_pk_min_u16[Packed](a: Nat16, b: Nat16) -> Nat16 = a.min(b);
    0x38e v_pk_fma_f16[Packed](a: F16, b: F16, c: F16) -> F16 = fused_for_half(a, b, c);
    0x38f v_pk_add_f16[Packed](a: F16, b: F16) -> F16 = a + b;
    0x390 v_pk_mul_f16[Packed](a: F16, b: F16) -> F16 = a * b;
    0x391 v_pk_min_f16[Packed](a: F16, b: F16) -> F16 = minimum(a, b);
    0x392 v_pk_max_f16[Packed](a: F16, b: F16) -> F16 = maximum(a, b);
    0x3a0 v_fma_mix_f32[Mixed](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    0x3a1 v_fma_mixlo_f16[Mixed](a: F32, b: F32, c: F32) -> F16 = a.mul_add(b, c);
    0x3a2 v_fma_mixhi_f16[MixedHigh](a: F32, b: F32, c: F32) -> F16 = a.mul_add(b, c);
    0x3a3 v_dot2_f32_f16[DotOfPairs](a: F16x2, b: F16x2, c: F32) -> F32 = dot_of_halves(a, b, c);
    0x3a6 v_dot2_i32_i16[DotOfPairs](a: U32, b: U32, c: Int32) -> Int32 = signed_dot(a, b, 16) + c;
    0x3a7 v_dot2_u32_u16[DotOfPairs](a: U32, b: U32, c: Nat32) -> Nat32 = unsigned_dot(a, b, 16) + c;
    0x3a8 v_dot4_i32_i8(a: U32, b: U32, c: Int32) -> Int32 = signed_dot(a, b, 8) + c;
    0x3a9 v_dot4_u32_u8(a: U32, b: U32, c: Nat32) -> Nat32 = unsigned_dot(a, b, 8) + c;
    0x3aa v_dot8_i32_i4(a: U32, b: U32, c: Int32) -> Int32 = signed_dot(a, b, 4) + c;
    0x3ab v_dot8_u32_u4(a: U32, b: U32, c: Nat32) -> Nat32 = unsigned_dot(a, b, 4) + c;
    0x3b0 v_pk_fma_f32[Packed](a: F32, b: F32, c: F32) -> F32 = a.mul_add(b, c);
    0x3b1 v_pk_mul_f32[Packed](a: F32, b: F32) -> F32 = a * b;
    0x3b2 v_pk_add_f32[Packed](a: F32, b: F32) -> F32 = a + b;
    0x3b3 v_pk_mov_b32[PackedMove](a: U32, _other: U32) -> U32 = a;
};

fn dot_of_halves(a: u32, b: u32, c: f32) -> f32 {
    let product = |at| f64::from(from_half(a >> at)) * f64::from(from_half(b >> at));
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
