//! Converts between half and single precision, without a branch, so that the compiler can do several lanes at once.

/// How many more bits of fraction single precision has, and the difference between the two biases in its exponent.
const SHIFT: u32 = 13;
const REBIAS: u32 = (127 - 15) << 23;

const INFINITY: u32 = 0x7c00;
const QUIET: u32 = 0x200;
const LEAST_NORMAL: f32 = 1.0 / 16384.0;
const LARGEST: f32 = 65504.0;

/// The half-precision value in the low 16 bits. A NaN becomes quiet.
#[inline(always)]
pub(super) fn widened(bits: u32) -> f32 {
    let magnitude = bits & 0x7fff;
    let size = match magnitude {
        ..0x400 => (f32::from_bits(LEAST_NORMAL.to_bits() | magnitude << SHIFT) - LEAST_NORMAL).to_bits(),
        0x400..INFINITY => (magnitude << SHIFT) + REBIAS,
        INFINITY => f32::INFINITY.to_bits(),
        _ => f32::INFINITY.to_bits() | (magnitude | QUIET) << SHIFT,
    };
    f32::from_bits(size | (bits & 0x8000) << 16)
}

/// The bits of the nearest half-precision value. A NaN becomes quiet.
#[inline(always)]
pub(super) fn narrowed(value: f32) -> u32 {
    let (size, bits) = (value.abs(), value.abs().to_bits());
    let magnitude = match size {
        // Next to a half, single precision has the step of these denormals, so the addition rounds.
        ..LEAST_NORMAL => (size + 0.5).to_bits() - 0.5_f32.to_bits(),
        _ if size.is_nan() => INFINITY | QUIET | bits >> SHIFT & 0x3ff,
        _ => ((bits.wrapping_sub(REBIAS) + 0xfff + (bits >> SHIFT & 1)) >> SHIFT).min(INFINITY),
    };
    magnitude | value.to_bits() >> 16 & 0x8000
}

/// As [`widened`], in one copy of the code.
#[inline(never)]
pub(super) fn from_half(bits: u32) -> f32 {
    widened(bits)
}

#[inline(never)]
pub(super) fn to_half(value: f32) -> u32 {
    narrowed(value)
}

/// As [`to_half`]. If it `saturates`, a finite value stays finite.
#[inline(never)]
pub(super) fn to_half_saturating(value: f32, saturates: bool) -> u32 {
    to_half(if saturates && value.is_finite() { value.clamp(-LARGEST, LARGEST) } else { value })
}

/// `a * b + c`, kept odd if it is inexact, so that rounding it to half precision rounds it once.
#[inline(always)]
pub(super) fn fused_for_half(a: f32, b: f32, c: f32) -> f32 {
    const DROPPED: u64 = (1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS)) - 1;
    // The product is exact, and no sum is too large or too small for single precision.
    let sum = (f64::from(a) * f64::from(b) + f64::from(c)).to_bits();
    f64::from_bits((sum | ((sum & DROPPED) + DROPPED)) & !DROPPED) as f32
}
