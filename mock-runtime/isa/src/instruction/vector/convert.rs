//! Conversions. Those to integers saturate and take NaN for 0, as Rust's casts do.

use super::prelude::*;

pub(super) static ROWS: &[Table] = &[ONE_OPERAND, LONG];

static ONE_OPERAND: Table = rows! { VOP1;
    3 v_cvt_i32_f64(a: F64) -> I32 = a as i32;
    4 v_cvt_f64_i32(a: I32) -> F64 = a.into();
    5 v_cvt_f32_i32(a: I32) -> F32 = a as f32;
    6 v_cvt_f32_u32(a: U32) -> F32 = a as f32;
    7 v_cvt_u32_f32(a: F32) -> U32 = a as u32;
    8 v_cvt_i32_f32(a: F32) -> I32 = a as i32;
    10 v_cvt_f16_f32(a: F32) -> F16 = a;
    11 v_cvt_f32_f16(a: F16) -> F32 = a;
    12 v_cvt_rpi_i32_f32(a: F32) -> I32 = (f64::from(a) + 0.5).floor() as i32;
    13 v_cvt_flr_i32_f32(a: F32) -> I32 = a.floor() as i32;
    14 v_cvt_off_f32_i4(a: I32) -> F32 = (a << 28 >> 28) as f32 / 16.0;
    15 v_cvt_f32_f64(a: F64) -> F32 = a as f32;
    16 v_cvt_f64_f32(a: F32) -> F64 = a.into();
    17 v_cvt_f32_ubyte0(a: U32) -> F32 = (a as u8).into();
    18 v_cvt_f32_ubyte1(a: U32) -> F32 = ((a >> 8) as u8).into();
    19 v_cvt_f32_ubyte2(a: U32) -> F32 = ((a >> 16) as u8).into();
    20 v_cvt_f32_ubyte3(a: U32) -> F32 = ((a >> 24) as u8).into();
    21 v_cvt_u32_f64(a: F64) -> U32 = a as u32;
    22 v_cvt_f64_u32(a: U32) -> F64 = a.into();
    57 v_cvt_f16_u16(a: Nat16) -> F16 = a as f32;
    58 v_cvt_f16_i16(a: Int16) -> F16 = a as f32;
    59 v_cvt_u16_f16(a: F16) -> Nat16 = (a as u16).into();
    60 v_cvt_i16_f16(a: F16) -> Int16 = (a as i16).into();
    77 v_cvt_norm_i16_f16(a: F16) -> Nat16 = signed_normal(a).into();
    78 v_cvt_norm_u16_f16(a: F16) -> Nat16 = unsigned_normal(a).into();
    79 v_sat_pk_u8_i16(a: I32) -> I32 = (a >> 16).clamp(0, 255) << 8 | (a << 16 >> 16).clamp(0, 255);
};

static LONG: Table = rows! { VOP3;
    477 v_cvt_pk_u8_f32(a: F32, at: U32, old: U32) -> U32 =
        old & !(0xff << (at % 4 * 8)) | u32::from(a.round_ties_even() as u8) << (at % 4 * 8);
    660 v_cvt_pknorm_i16_f32(a: F32, b: F32) -> U32 = pack(a, b, signed_normal);
    661 v_cvt_pknorm_u16_f32(a: F32, b: F32) -> U32 = pack(a, b, unsigned_normal);
    662 v_cvt_pkrtz_f16_f32(a: F32, b: F32) -> U32 = pack(a, b, half_toward_zero);
    663 v_cvt_pk_u16_u32(a: U32, b: U32) -> U32 = pack(a, b, |value| value.min(0xffff) as u16);
    664 v_cvt_pk_i16_i32(a: I32, b: I32) -> U32 = pack(a, b, |value| value.clamp(-0x8000, 0x7fff) as u16);
    665 v_cvt_pknorm_i16_f16(a: F16, b: F16) -> U32 = pack(a, b, signed_normal);
    666 v_cvt_pknorm_u16_f16(a: F16, b: F16) -> U32 = pack(a, b, unsigned_normal);
};

fn pack<T>(low: T, high: T, narrow: impl Fn(T) -> u16) -> u32 {
    u32::from(narrow(high)) << 16 | u32::from(narrow(low))
}

fn signed_normal(value: f32) -> u16 {
    (f64::from(value.clamp(-1.0, 1.0)) * 32767.0).round_ties_even() as i16 as u16
}

fn unsigned_normal(value: f32) -> u16 {
    (f64::from(value) * 65535.0).round_ties_even() as u16
}

fn half_toward_zero(value: f32) -> u16 {
    let nearest = to_half(value);
    (nearest - u32::from(from_half(nearest).abs() > value.abs())) as u16
}
