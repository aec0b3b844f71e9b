//! Exponentials, logarithms and sines of values that single precision can hold, to about 14 digits.
//!
//! They have no branch and no table, so the compiler does several lanes at once. The C library's would also differ
//! from host to host.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};

use super::float::{Float, ROUNDER, power_of_two};

/// The first terms of a Taylor series: 1/n! for every `step`th n from `first` on.
const fn inverse_factorials<const N: usize>(first: usize, step: usize) -> [f64; N] {
    let (mut terms, mut factorial, mut n) = ([1.0; N], 1.0, 1);
    while n <= first + (N - 1) * step {
        factorial *= n as f64;
        if (n - first).is_multiple_of(step) {
            terms[(n - first) / step] = 1.0 / factorial;
        }
        n += 1;
    }
    terms
}

/// The constant term comes first. Nothing is fused, since a host without FMA would be very slow at that.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, terms: [f64; N]) -> f64 {
    let (mut sum, mut index) = (terms[N - 1], N - 1);
    while index > 0 {
        index -= 1;
        sum = sum * x + terms[index];
    }
    sum
}

#[inline(always)]
pub(super) fn exp2(value: f64) -> f64 {
    // Beyond these, single precision has only zero and infinity.
    let value = value.clamp(-200.0, 200.0);
    let rounded = value + ROUNDER;
    let rest = (value - (rounded - ROUNDER)) * LN_2;
    polynomial(rest, const { inverse_factorials::<12>(0, 1) }) * power_of_two(rounded.to_bits() as i16 as i32)
}

#[inline(always)]
pub(super) fn log2(value: f64) -> f64 {
    const ODD_INVERSES: [f64; 9] =
        [1.0, 1.0 / 3.0, 1.0 / 5.0, 1.0 / 7.0, 1.0 / 9.0, 1.0 / 11.0, 1.0 / 13.0, 1.0 / 15.0, 1.0 / 17.0];
    // The value is `fraction` times 2 to the `exponent`, with the fraction between the roots of a half and of two.
    let exponent =
        (value.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) >> 32) as i32 >> (f64::FRACTION - 32);
    let fraction = f64::from_bits(value.to_bits().wrapping_sub((exponent as u64) << f64::FRACTION));
    let ratio = (fraction - 1.0) / (fraction + 1.0);
    let result = f64::from(exponent) + 2.0 * LOG2_E * ratio * polynomial(ratio * ratio, ODD_INVERSES);
    match value {
        0.0 => f64::NEG_INFINITY,
        f64::INFINITY => value,
        _ if value > 0.0 => result,
        _ => f64::NAN,
    }
}

/// The sine of a number of whole turns. In single precision it is exact at the quarters.
#[inline(always)]
pub(super) fn sine_of_turns(turns: f64) -> f64 {
    let near = turns - turns.round_ties_even();
    let angle = TAU * if near.abs() > 0.25 { 0.5_f64.copysign(near) - near } else { near };
    let sine = angle * polynomial(-angle * angle, const { inverse_factorials::<10>(1, 2) });
    if turns == 0.0 { turns } else { sine }
}

#[inline(always)]
pub(super) fn cosine_of_turns(turns: f64) -> f64 {
    sine_of_turns(0.25 - (turns - turns.round_ties_even()).abs())
}
