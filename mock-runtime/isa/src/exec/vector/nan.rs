//! Which NaN a result is.
//!
//! The host's choice depends on its processor and on the order in which the compiler has put the operands. So here it
//! is the first operand that is a NaN, made quiet, and failing that the negative one with no payload.

use crate::decode::DataType;
use crate::exec::simd::Vectors;
use crate::lanes::{LaneMask, Lanes, lanes_of};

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
    fn of(data_type: DataType) -> Option<Self> {
        let (exponent, fraction) = match data_type {
            DataType::F16 => (5, 10),
            DataType::F32 => (8, 23),
            DataType::F64 => (11, 52),
            _ => return None,
        };
        Some(Self { exponent, fraction })
    }

    fn infinity(self) -> u64 {
        ((1 << self.exponent) - 1) << self.fraction
    }

    fn read(self, bits: u64) -> Option<Nan> {
        let sign_bit = self.exponent + self.fraction;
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
pub(super) fn is_suspected<V: Vectors>(
    simd: V,
    data_type: DataType,
    result: &[Lanes; 2],
    active: LaneMask,
) -> bool {
    let Some((top, magnitude, limit)) = test_for(data_type) else { return false };
    simd.any_exceeds_in(magnitude, &result[top], limit, active)
}

/// The active lanes of a result that may be NaNs.
#[inline(never)]
pub(super) fn suspects(data_type: DataType, result: &[Lanes; 2], active: LaneMask) -> LaneMask {
    let Some((top, magnitude, limit)) = test_for(data_type) else { return 0 };
    lanes_of(active).fold(0, |all, lane| all | LaneMask::from(result[top][lane] & magnitude > limit) << lane)
}

/// Which word is the top one, its bits without the sign, and a limit. Those are above it in every NaN, and in a double's
/// infinity too.
#[inline(always)]
fn test_for(data_type: DataType) -> Option<(usize, u32, u32)> {
    match data_type {
        DataType::F32 => Some((0, 0x7fff_ffff, 0x7f80_0000)),
        DataType::F64 => Some((1, 0x7fff_ffff, 0x7fef_ffff)),
        DataType::F16 => Some((0, 0x7fff, 0x7c00)),
        _ => None,
    }
}

/// A lane's result, with the right NaN in place of the host's.
pub(super) fn corrected(
    result: u64,
    result_type: DataType,
    sources: [u64; 3],
    source_types: &[DataType],
) -> u64 {
    let Some(format) = Format::of(result_type).filter(|format| format.read(result).is_some()) else {
        return result;
    };
    let first =
        source_types.iter().zip(sources).find_map(|(&data_type, bits)| Format::of(data_type)?.read(bits));
    format.quiet(first.unwrap_or(Nan::OF_INVALID_OPERATION))
}
