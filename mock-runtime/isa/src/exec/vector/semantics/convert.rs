//! Conversions. Those to integers saturate and take NaN for 0, as Rust's casts do.

use crate::exec::float::to_integer;
use crate::exec::half_precision::{from_half, to_half};
use crate::exec::vector::lane_types::*;
use crate::exec::vector::row::{Rows, rows};

pub(super) const ROWS: Rows = rows! {
    v_cvt_i32_f64(a: F64) -> I32 = a as i32;
    #[common] v_cvt_f64_i32(a: I32) -> F64 = a.into();
    #[common] v_cvt_f32_i32(a: I32) -> F32 = a as f32;
    #[common] v_cvt_f32_u32(a: U32) -> F32 = a as f32;
    #[common] v_cvt_u32_f32(a: F32) -> U32 = to_integer(a.into(), 0.0, u32::MAX.into());
    #[common] v_cvt_i32_f32(a: F32) -> U32 = to_integer(a.into(), i32::MIN.into(), i32::MAX.into());
    #[common] v_cvt_f16_f32(a: F32) -> F16 = a;
    #[common] v_cvt_f32_f16(a: F16) -> F32 = a;
    v_cvt_rpi_i32_f32(a: F32) -> I32 = (f64::from(a) + 0.5).floor() as i32;
    v_cvt_flr_i32_f32(a: F32) -> I32 = a.floor() as i32;
    v_cvt_off_f32_i4(a: I32) -> F32 = (a << 28 >> 28) as f32 / 16.0;
    #[common] v_cvt_f32_f64(a: F64) -> F32 = a as f32;
    #[common] v_cvt_f64_f32(a: F32) -> F64 = a.into();
    v_cvt_f32_ubyte0(a: U32) -> F32 = (a as u8).into();
    v_cvt_f32_ubyte1(a: U32) -> F32 = ((a >> 8) as u8).into();
    v_cvt_f32_ubyte2(a: U32) -> F32 = ((a >> 16) as u8).into();
    v_cvt_f32_ubyte3(a: U32) -> F32 = ((a >> 24) as u8).into();
    v_cvt_u32_f64(a: F64) -> U32 = a as u32;
    #[common] v_cvt_f64_u32(a: U32) -> F64 = a.into();
    v_cvt_f16_u16(a: SatU16) -> F16 = a as f32;
    v_cvt_f16_i16(a: SatI16) -> F16 = a as f32;
    v_cvt_u16_f16(a: F16) -> SatU16 = (a as u16).into();
    v_cvt_i16_f16(a: F16) -> SatI16 = (a as i16).into();
    v_cvt_norm_i16_f16(a: F16) -> SatU16 = signed_normal(a).into();
    v_cvt_norm_u16_f16(a: F16) -> SatU16 = unsigned_normal(a).into();
    v_sat_pk_u8_i16(a: I32) -> I32 = (a >> 16).clamp(0, 255) << 8 | (a << 16 >> 16).clamp(0, 255);

    v_cvt_pk_u8_f32(a: F32, at: U32, old: U32) -> U32 =
        old & !(0xff << (at % 4 * 8)) | u32::from(a.round_ties_even() as u8) << (at % 4 * 8);
    v_ashr_pk_i8_i32(a: I32, b: I32, shift: U32) -> SatU16 = shifted_bytes([a, b], shift, -128);
    v_ashr_pk_u8_i32(a: I32, b: I32, shift: U32) -> SatU16 = shifted_bytes([a, b], shift, 0);
    v_cvt_pknorm_i16_f32(a: F32, b: F32) -> U32 = pack(a, b, signed_normal);
    v_cvt_pknorm_u16_f32(a: F32, b: F32) -> U32 = pack(a, b, unsigned_normal);
    v_cvt_pkrtz_f16_f32(a: F32, b: F32) -> U32 = pack(a, b, half_toward_zero);
    v_cvt_pk_u16_u32(a: U32, b: U32) -> U32 = pack(a, b, |value| value.min(0xffff) as u16);
    v_cvt_pk_i16_i32(a: I32, b: I32) -> U32 = pack(a, b, |value| value.clamp(-0x8000, 0x7fff) as u16);
    v_cvt_pknorm_i16_f16(a: F16, b: F16) -> U32 = pack(a, b, signed_normal);
    v_cvt_pknorm_u16_f16(a: F16, b: F16) -> U32 = pack(a, b, unsigned_normal);
};

fn pack<T>(low: T, high: T, narrow: impl Fn(T) -> u16) -> u32 {
    u32::from(narrow(high)) << 16 | u32::from(narrow(low))
}

/// Each value is shifted right, and saturates in the 256 values from `least` on.
fn shifted_bytes(values: [i32; 2], shift: u32, least: i32) -> i64 {
    u16::from_le_bytes(values.map(|value| (value >> (shift % 32)).clamp(least, least + 255) as u8)).into()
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
