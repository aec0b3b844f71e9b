//! The 8-bit floating-point formats of gfx942. They have no infinity, and the bits of -0 are their NaN.

use crate::exec::bits::join;
use crate::exec::float::{power_of_two, split};
use crate::exec::vector::lane_types::*;
use crate::exec::vector::row::{Rows, rows};

pub(super) const ROWS: Rows = rows! {
    v_cvt_f32_fp8(a: U32) -> F32 = FP8.widen(a);
    v_cvt_f32_bf8(a: U32) -> F32 = BF8.widen(a);
    v_cvt_pk_f32_fp8(a: U32) -> U64 = join(FP8.widen(a).to_bits(), FP8.widen(a >> 8).to_bits());
    v_cvt_pk_f32_bf8(a: U32) -> U64 = join(BF8.widen(a).to_bits(), BF8.widen(a >> 8).to_bits());
    v_cvt_pk_fp8_f32(a: F32, b: F32) -> U32 = FP8.narrow(b) << 8 | FP8.narrow(a);
    v_cvt_pk_bf8_f32(a: F32, b: F32) -> U32 = BF8.narrow(b) << 8 | BF8.narrow(a);
    v_cvt_sr_fp8_f32(a: F32, b: U32) -> U32 = FP8.narrow_stochastically(a, b);
    v_cvt_sr_bf8_f32(a: F32, b: U32) -> U32 = BF8.narrow_stochastically(a, b);
};

const FP8: Format = Format { fraction_bits: 3, bias: 8 };
const BF8: Format = Format { fraction_bits: 2, bias: 16 };

const SIGN: u32 = 0x80;

#[derive(Clone, Copy)]
struct Format {
    fraction_bits: i32,
    bias: i32,
}

impl Format {
    /// The distance between neighbours whose exponent has this field.
    fn step(self, exponent: i32) -> f64 {
        power_of_two(exponent - self.bias - self.fraction_bits)
    }

    #[inline(never)]
    fn widen(self, bits: u32) -> f32 {
        let magnitude = (bits % SIGN) as i32;
        let exponent = (magnitude >> self.fraction_bits).max(1);
        let value =
            (f64::from(magnitude - ((exponent - 1) << self.fraction_bits)) * self.step(exponent)) as f32;
        match bits & 0xff {
            SIGN => f32::NAN,
            ..SIGN => value,
            _ => -value,
        }
    }

    fn narrow(self, value: f32) -> u32 {
        self.rounded(value, &f64::round_ties_even)
    }

    /// Adds the top bits of `random` to the bits that the format has no room for, and then drops those.
    fn narrow_stochastically(self, value: f32, random: u32) -> u32 {
        let dropped = 23 - self.fraction_bits;
        let noise = f64::from(random >> (32 - dropped)) * power_of_two(-dropped);
        self.rounded(value, &|steps| (steps + noise).floor())
    }

    /// `round` makes a whole number of [steps](Self::step). What is too large becomes NaN.
    #[inline(never)]
    fn rounded(self, value: f32, round: &dyn Fn(f64) -> f64) -> u32 {
        let size = f64::from(value.abs());
        let exponent = if size == 0.0 { 1 } else { (split(size).1 - 1 + self.bias).max(1) };
        let magnitude = round(size / self.step(exponent)) + f64::from((exponent - 1) << self.fraction_bits);
        match magnitude as u32 {
            _ if value.is_nan() => SIGN,
            0 => 0,
            bits @ ..SIGN => bits | if value < 0.0 { SIGN } else { 0 },
            _ => SIGN,
        }
    }
}
