//! Which NaN a result is.
//!
//! The host's choice depends on its processor and on the order in which the compiler has put the operands. So here it
//! is the first operand that is a NaN, made quiet, and failing that the negative one with no payload.

use super::kind::{Operand, Type};
use crate::execute::wave::{LANES, join};
use crate::simd::Vectors;

/// The widths of a format's exponent and fraction.
#[derive(Clone, Copy)]
struct Format {
    exponent: u32,
    fraction: u32,
}

/// A sign, and a fraction whose first bit is the top one.
#[derive(Clone, Copy)]
struct Nan {
    sign: u64,
    fraction: u64,
}

impl Nan {
    const OF_INVALID_OPERATION: Self = Self { sign: 1, fraction: 0 };
}

impl Format {
    #[inline(always)]
    fn of(kind: Type) -> Option<Self> {
        let (exponent, fraction) = match kind {
            Type::Half => (5, 10),
            Type::Single => (8, 23),
            Type::Double => (11, 52),
            _ => return None,
        };
        Some(Self { exponent, fraction })
    }

    fn infinity(self) -> u64 {
        ((1 << self.exponent) - 1) << self.fraction
    }

    fn read(self, [low, high]: &Operand, lane: usize) -> Option<Nan> {
        let (bits, sign_bit) = (join(low[lane], high[lane]), self.exponent + self.fraction);
        let nan = Nan { sign: bits >> sign_bit & 1, fraction: bits << (64 - self.fraction) };
        (bits & ((1 << sign_bit) - 1) > self.infinity()).then_some(nan)
    }

    fn quiet(self, Nan { sign, fraction }: Nan) -> u64 {
        sign << (self.exponent + self.fraction)
            | self.infinity()
            | (fraction | 1 << 63) >> (64 - self.fraction)
    }
}

/// Whether an active lane of a result may be a NaN.
#[inline(always)]
pub(super) fn is_suspected<V: Vectors>(simd: V, kind: Type, result: &Operand, active: u64) -> bool {
    // The top word without its sign is above the limit in every NaN, and in a double's infinity too.
    let (top, magnitude, limit) = match kind {
        Type::Single => (&result[0], 0x7fff_ffff, 0x7f80_0000),
        Type::Double => (&result[1], 0x7fff_ffff, 0x7fef_ffff),
        Type::Half => (&result[0], 0x7fff, 0x7c00),
        _ => return false,
    };
    simd.any_exceeds_in(magnitude, top, limit, active)
}

/// Gives a result the right NaNs.
#[cold]
#[inline(never)]
pub(super) fn settle(kinds: &[Type], operands: &[&Operand; 3], kind: Type, result: &mut Operand) {
    let Some(format) = Format::of(kind) else { return };
    for lane in 0..LANES {
        if format.read(result, lane).is_some() {
            let first =
                kinds.iter().zip(operands).find_map(|(&kind, operand)| Format::of(kind)?.read(operand, lane));
            let bits = format.quiet(first.unwrap_or(Nan::OF_INVALID_OPERATION));
            (result[0][lane], result[1][lane]) = (bits as u32, (bits >> 32) as u32);
        }
    }
}
