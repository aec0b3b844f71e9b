//! The steps around a division's Newton-Raphson iteration. Together they give IEEE 754's quotient.
//!
//! `div_scale` moves numerator and denominator away from the ends of the range. If that changes their ratio it
//! sets its flag, and `div_fmas` scales the quotient back. `div_fixup` gives the special cases their results.

use crate::exec::float::{Float, power_of_two};
use crate::exec::vector::lane_types::*;
use crate::exec::vector::row::{Rows, rows};

pub(super) const ROWS: Rows = rows! {
    #[common] v_div_fixup_f32(quotient: F32, denominator: F32, numerator: F32, may_defer: MayDefer) -> F32 =
        if may_defer { signed(quotient, denominator, numerator) } else { fix_up(quotient, denominator, numerator) };
    #[common] v_div_fixup_f64(quotient: F64, denominator: F64, numerator: F64, may_defer: MayDefer) -> F64 =
        if may_defer { signed(quotient, denominator, numerator) } else { fix_up(quotient, denominator, numerator) };
    #[common] v_div_scale_f32(value: F32, denominator: F32, numerator: F32, may_defer: MayDefer) -> (F32, Bit) =
        if may_defer { (if_usual(value, denominator, numerator), false) } else { scale(value, denominator, numerator, SINGLE) };
    #[common] v_div_scale_f64(value: F64, denominator: F64, numerator: F64, may_defer: MayDefer) -> (F64, Bit) =
        if may_defer { (if_usual(value, denominator, numerator), false) } else { scale(value, denominator, numerator, DOUBLE) };
    #[common] v_div_fmas_f32(a: F32, b: F32, c: F32, is_scaled: Bit, may_defer: MayDefer) -> F32 =
        if !is_scaled { a.mul_add(b, c) } else if may_defer { f32::NAN } else { scaled_single(a, b, c) };
    #[common] v_div_fmas_f64(a: F64, b: F64, c: F64, is_scaled: Bit, may_defer: MayDefer) -> F64 =
        if !is_scaled { a.mul_add(b, c) } else if may_defer { f64::NAN } else { scaled_double(a, b, c) };
    #[common] v_div_fixup_legacy_f16 | v_div_fixup_f16(quotient: F16, denominator: F16, numerator: F16, may_defer: MayDefer) -> F16 =
        if may_defer { signed(quotient, denominator, numerator) } else { fix_up(quotient, denominator, numerator) };
};

/// The power of two by which each precision is scaled.
const SINGLE: i32 = 64;
const DOUBLE: i32 = 128;

/// The value if a division needs no scaling and has no special case, and otherwise NaN.
#[inline(always)]
fn if_usual<T: Float>(value: T, denominator: T, numerator: T) -> T {
    let is_moderate = |value: T| (value.exponent() - T::BIAS).abs() < T::BIAS / 4 * 3;
    let are_close = (numerator.exponent() - denominator.exponent()).abs() < T::BIAS / 4 * 3;
    if is_moderate(numerator) & is_moderate(denominator) & are_close { value } else { T::rounded(f64::NAN) }
}

/// What [`fix_up`] gives in the usual case, and otherwise NaN.
#[inline(always)]
fn signed<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    let sign = 1 << (T::EXPONENT + T::FRACTION);
    if_usual(
        T::with_bits(quotient.bits() & !sign | (numerator.bits() ^ denominator.bits()) & sign),
        denominator,
        numerator,
    )
}

#[inline(never)]
fn scale<T: Float>(value: T, denominator: T, numerator: T, step: i32) -> (T, bool) {
    let (up, down) = (T::rounded(power_of_two(step)), T::rounded(power_of_two(-step)));
    let is_tiny = |value: T| value.exponent() == 0;
    let only = |which: T, factor: T| {
        (if value.wide().abs() == which.wide().abs() { value * factor } else { value }, true)
    };
    if numerator.wide() == 0.0 || denominator.wide() == 0.0 {
        return (T::rounded(f64::NAN), false);
    }
    if numerator.exponent() - denominator.exponent() >= (T::BIAS + 1) / 4 * 3 {
        return only(denominator, up);
    }
    if is_tiny(denominator) {
        return (value * up, false);
    }
    match (is_tiny(T::rounded(1.0) / denominator), is_tiny(numerator / denominator)) {
        (true, true) => only(denominator, down),
        (true, false) => (value * down, false),
        (false, true) => only(numerator, up),
        _ if numerator.exponent() <= T::FRACTION as i32 + 1 => (value * up, false),
        _ => (value, false),
    }
}

/// The power of two that undoes a scaling, which was upward for a small quotient.
fn restoring<T: Float>(quotient: T, step: i32) -> f64 {
    power_of_two(if quotient.exponent() > T::BIAS { step } else { -step })
}

fn scaled_single(a: f32, b: f32, c: f32) -> f32 {
    // The product is exact. An inexact sum is kept odd, so that narrowing it cannot meet a false tie.
    let product = a.wide() * b.wide();
    let sum = product + c.wide();
    let error = product - (sum - c.wide());
    let odd = match sum.to_bits() % 2 {
        0 if error > 0.0 => sum.next_up(),
        0 if error < 0.0 => sum.next_down(),
        _ => sum,
    };
    (odd * restoring(c, SINGLE)) as f32
}

fn scaled_double(a: f64, b: f64, c: f64) -> f64 {
    let sum = a.mul_add(b, c);
    // A denormal result is rounded a second time, which is wrong only where the first rounding made a tie.
    let factor = restoring(c, DOUBLE);
    let (result, first_error) = (sum * factor, a.mul_add(b, c - sum));
    let second_error = sum - result / factor;
    let is_tie = factor < 1.0 && second_error.abs() == f64::from_bits(1) / factor / 2.0;
    let went_the_wrong_way = first_error != 0.0 && (first_error > 0.0) == (second_error > 0.0);
    if is_tie && went_the_wrong_way { result + f64::from_bits(1).copysign(second_error) } else { result }
}

#[inline(never)]
fn fix_up<T: Float>(quotient: T, denominator: T, numerator: T) -> T {
    let exact = numerator / denominator;
    let is_special = |value: T| value.wide() == 0.0 || !value.wide().is_finite();
    // The iteration may have overflowed on its way to a quotient that is out of range.
    if [numerator, denominator, exact].into_iter().any(is_special) || quotient.wide().is_nan() {
        return exact;
    }
    T::rounded(quotient.wide().copysign(exact.wide()))
}
