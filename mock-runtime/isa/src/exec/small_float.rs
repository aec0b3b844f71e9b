//! Converts to and from the formats that are narrower than single precision.

use super::float::{power_of_two, split};
use super::half_precision::from_half;
use crate::decode::FloatFormat::{self, *};

/// How a value is made to fit.
#[derive(Clone, Copy)]
pub(super) struct Rounding {
    /// For stochastic rounding: its top bits are added to the bits that are then dropped. Otherwise ties go to even.
    pub(super) random: Option<u32>,
    /// Whether a finite value that is too large becomes the largest. It always does in a format with nothing larger.
    pub(super) saturates: bool,
}

struct Layout {
    fraction_bits: i32,
    bias: i32,
    sign: u32,
    /// The bits of the largest finite value. The next are an infinity if there is one, and all others are NaNs.
    largest: u32,
    has_infinity: bool,
    /// The bits that a NaN becomes.
    nan: u32,
}

impl Layout {
    const fn of(format: FloatFormat) -> Self {
        let (fraction_bits, bias, largest, has_infinity, nan) = match format {
            F32 => (23, 127, 0x7f7f_ffff, true, 0x7fc0_0000),
            F16 => (10, 15, 0x7bff, true, 0x7e00),
            Bf16 => (7, 127, 0x7f7f, true, 0x7fc0),
            Fp8Fnuz => (3, 8, 0x7f, false, 0x80),
            Bf8Fnuz => (2, 16, 0x7f, false, 0x80),
            Fp8 => (3, 7, 0x7e, false, 0x7f),
            Bf8 => (2, 15, 0x7b, true, 0x7e),
            Fp6 => (3, 1, 0x1f, false, 0x1f),
            Bf6 => (2, 3, 0x1f, false, 0x1f),
            Fp4 => (1, 1, 0x7, false, 0x7),
        };
        Self { fraction_bits, bias, sign: 1 << (format.bits() - 1), largest, has_infinity, nan }
    }

    /// The distance between neighbours whose exponent has this field.
    const fn step(&self, exponent: i32) -> f64 {
        power_of_two(exponent - self.bias - self.fraction_bits)
    }

    const fn value(&self, bits: u32) -> f32 {
        let magnitude = bits % self.sign;
        let size = if magnitude == self.largest + 1 && self.has_infinity {
            f32::INFINITY
        } else if magnitude > self.largest || (self.nan == self.sign && bits == self.nan) {
            f32::NAN
        } else {
            // Denormals have the step of the first exponent.
            let before = (magnitude >> self.fraction_bits).saturating_sub(1);
            ((magnitude - (before << self.fraction_bits)) as f64 * self.step(before as i32 + 1)) as f32
        };
        if bits & self.sign == 0 || self.nan == self.sign && bits == self.nan { size } else { -size }
    }
}

/// The value of each pattern of bits in a format of up to 8.
pub(super) fn values(format: FloatFormat) -> &'static [f32; 256] {
    const FORMATS: [FloatFormat; 7] = [Fp8Fnuz, Bf8Fnuz, Fp8, Bf8, Fp6, Bf6, Fp4];
    static TABLES: [[f32; 256]; FORMATS.len()] = {
        let (mut tables, mut index) = ([[0.0; 256]; _], 0);
        while index < FORMATS.len() * 256 {
            let format = FORMATS[index / 256];
            let bits = index as u32 % (1 << format.bits());
            tables[format as usize - Fp8Fnuz as usize][index % 256] = Layout::of(format).value(bits);
            index += 1;
        }
        tables
    };
    &TABLES[format as usize - Fp8Fnuz as usize]
}

/// The value in the low bits.
#[inline(never)]
pub(super) fn widen(format: FloatFormat, bits: u32) -> f32 {
    match format {
        F32 => f32::from_bits(bits),
        F16 => from_half(bits),
        Bf16 => f32::from_bits(bits << 16),
        _ => values(format)[bits as usize % 256],
    }
}

/// The bits of a value in a format. Too large a value becomes infinity, or else NaN, or else the largest.
#[inline(never)]
pub(super) fn narrow(format: FloatFormat, value: f64, rounding: Rounding) -> u32 {
    let layout = Layout::of(format);
    let sign = if value.is_sign_negative() { layout.sign } else { 0 };
    let beyond = if layout.has_infinity { layout.largest + 1 } else { layout.nan };
    if !value.is_finite() {
        return sign | if value.is_nan() { layout.nan } else { beyond };
    }
    let exponent = if value == 0.0 { 1 } else { (split(value).1 - 1 + layout.bias).max(1) };
    let steps = value.abs() / layout.step(exponent);
    let whole = match rounding.random {
        Some(random) => {
            let dropped = 23 - layout.fraction_bits;
            (steps + (u64::from(random) >> (32 - dropped)) as f64 * power_of_two(-dropped)).floor()
        }
        None => steps.round_ties_even(),
    };
    match whole as u64 + ((exponent as u64 - 1) << layout.fraction_bits) {
        0 if layout.nan == layout.sign => 0,
        bits if bits <= layout.largest.into() => sign | bits as u32,
        _ => sign | if rounding.saturates { layout.largest } else { beyond },
    }
}

/// `v_prng_b32`: one step of a linear-feedback shift register.
pub(super) fn next_random(bits: u32) -> u32 {
    bits << 1 ^ if bits >> 31 == 1 { 197 } else { 0 }
}

/// The factor that an exponent of 8 bits stands for.
pub(super) fn scale(exponent: u32) -> f64 {
    if exponent as u8 == u8::MAX { f64::NAN } else { power_of_two(i32::from(exponent as u8) - 127) }
}
