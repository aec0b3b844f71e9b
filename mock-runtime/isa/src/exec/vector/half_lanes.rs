//! Converts all lanes between half and single precision, in one copy of the code that all rows share.

use crate::exec::half_precision::{narrowed, widened};
use crate::exec::simd::Vectors;
use crate::lanes::Lanes;

#[inline(always)]
pub(super) fn widen_lanes<V: Vectors>(simd: V, halves: &Lanes) -> Lanes {
    simd.call(
        #[inline(always)]
        || {
            let mut singles = *halves;
            singles.iter_mut().for_each(|word| *word = widened(*word).to_bits());
            singles
        },
    )
}

#[inline(always)]
pub(super) fn narrow_lanes<V: Vectors>(simd: V, words: &mut Lanes) {
    simd.call(
        #[inline(always)]
        || words.iter_mut().for_each(|word| *word = narrowed(f32::from_bits(*word))),
    )
}
