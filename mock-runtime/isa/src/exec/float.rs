//! Floating-point operations that are the same at every precision.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// Added to this, a value below 2⁵¹ in size is rounded to an integer, which then lies in the low bits.
pub(super) const ROUNDER: f64 = (3_u64 << 51) as f64;

pub(super) trait Float:
    Copy
    + PartialOrd
    + Into<f64>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    /// How many bits its fraction and its exponent have.
    const FRACTION: u32;
    const EXPONENT: u32;
    const BIAS: i32 = (1 << (Self::EXPONENT - 1)) - 1;

    fn bits(self) -> u64;
    fn with_bits(bits: u64) -> Self;
    fn rounded(value: f64) -> Self;

    fn wide(self) -> f64 {
        self.into()
    }

    /// The exponent's field.
    fn exponent(self) -> i32 {
        (self.bits() >> Self::FRACTION) as i32 & ((1 << Self::EXPONENT) - 1)
    }

    /// Zero in place of a denormal.
    fn flushed(self) -> Self {
        if self.exponent() == 0 {
            Self::with_bits(self.bits() >> Self::FRACTION << Self::FRACTION)
        } else {
            self
        }
    }
}

macro_rules! floats {
    ($($type:ty: $fraction:literal, $exponent:literal;)*) => {$(
        impl Float for $type {
            const FRACTION: u32 = $fraction;
            const EXPONENT: u32 = $exponent;

            fn bits(self) -> u64 {
                self.to_bits() as _
            }

            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }

            fn rounded(value: f64) -> Self {
                value as _
            }
        }
    )*};
}

floats! {
    f32: 23, 8;
    f64: 52, 11;
}

/// The lesser, with -0 below +0. A NaN loses to a number.
#[inline(always)]
pub(super) fn minimum<T: Float>(a: T, b: T) -> T {
    let lesser = if b < a || a.wide().is_nan() { b } else { a };
    // Compilers make a NaN quiet by taking the greater of it and itself.
    let quiet = T::with_bits(a.bits() | 1 << (T::FRACTION - 1));
    let lesser = if lesser.wide().is_nan() { quiet } else { lesser };
    if a == b { T::with_bits(a.bits() | b.bits()) } else { lesser }
}

#[inline(always)]
pub(super) fn maximum<T: Float>(a: T, b: T) -> T {
    -minimum(-a, -b)
}

/// IEEE 754's `minimum` of three, in which a NaN wins.
pub(super) fn least_or_nan(a: f32, b: f32, c: f32) -> f32 {
    if a.is_nan() || b.is_nan() || c.is_nan() { f32::NAN } else { minimum(minimum(a, b), c) }
}

/// With a NaN among them, the least.
pub(super) fn median(a: f32, b: f32, c: f32) -> f32 {
    let (low, high) = (minimum(a, b), maximum(a, b));
    if a.is_nan() || b.is_nan() || c.is_nan() { minimum(low, c) } else { maximum(low, minimum(high, c)) }
}

pub(super) const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + f64::BIAS) as u64) << f64::FRACTION)
}

/// A value as a fraction from 0.5 up to 1 and a power of two. Zero, infinity and NaN have the exponent 0.
pub(super) fn split(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let lift = if value.is_subnormal() { 64 } else { 0 };
    let normal = value * power_of_two(lift);
    let fraction = f64::from_bits(normal.to_bits() & !(0x7ff << f64::FRACTION) | 0.5_f64.to_bits());
    (fraction, normal.exponent() - (f64::BIAS - 1) - lift)
}

/// `value` times 2 to the `exponent`, rounded once.
pub(super) fn scaled(value: f64, exponent: i32) -> f64 {
    let (fraction, own) = split(value);
    let total = own.saturating_add(exponent).clamp(-1100, 1100);
    fraction * power_of_two(total / 2) * power_of_two(total - total / 2)
}

/// What is left above the floor, which stays below 1 in a format with this many bits of fraction.
pub(super) fn fraction(value: f64, bits: i32) -> f64 {
    let (left, most) = (value - value.floor(), 1.0 - power_of_two(-bits - 1));
    if left > most { most } else { left }
}

/// The low word of the integer next to a value toward zero, kept within bounds. NaN gives 0.
///
/// Rust's casts do the same, but only one lane at a time.
#[inline(always)]
pub(super) fn to_integer(value: f64, least: f64, most: f64) -> u32 {
    let bounded = if value.is_nan() { 0.0 } else { value.clamp(least, most) };
    (bounded.trunc() + ROUNDER).to_bits() as u32
}

/// Whether a number with fields of these widths is in one of the classes whose bits are set.
#[inline(always)]
pub(super) fn is_in_class(bits: u64, (exponent_bits, fraction_bits): (u32, u32), classes: u32) -> bool {
    let magnitude = bits & ((1 << (exponent_bits + fraction_bits)) - 1);
    let (least_normal, infinity) = (1 << fraction_bits, ((1 << exponent_bits) - 1) << fraction_bits);
    let from_zero =
        u32::from(magnitude > 0) + u32::from(magnitude >= least_normal) + u32::from(magnitude >= infinity);
    // After the two NaNs, the classes run from negative to positive infinity.
    let signed = if magnitude == bits { 6 + from_zero } else { 5 - from_zero };
    let class = if magnitude > infinity { (magnitude >> (fraction_bits - 1)) as u32 & 1 } else { signed };
    classes >> class & 1 == 1
}
