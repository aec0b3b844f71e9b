//! Decimal numbers without floating point, which would round a time since 1970 to 256 ns.

/// Digits after the point beyond these cannot matter.
const MAX_FRACTION: usize = 18;

/// `text` times 10 to the `power`, rounded to the nearest; none if it is no number or beyond 10^38.
pub(super) fn scaled(text: &str, power: u32) -> Option<i128> {
    if let Ok(whole) = text.parse::<u64>() {
        return i128::from(whole).checked_mul(10_i128.pow(power));
    }
    if let Some(digits) = text.strip_prefix("0x") {
        return i128::from(u64::from_str_radix(digits, 16).ok()?).checked_mul(10_i128.pow(power));
    }
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if whole.is_empty() || !whole.bytes().chain(fraction.bytes()).all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let fraction = &fraction[..fraction.len().min(MAX_FRACTION)];
    let mut digits = whole.bytes().chain(fraction.bytes());
    let number =
        digits.try_fold(0_i128, |sum, digit| sum.checked_mul(10)?.checked_add((digit - b'0').into()))?;
    let shift = i64::from(exponent.parse::<i32>().ok()?) + i64::from(power) - fraction.len() as i64;
    let factor = u32::try_from(shift.unsigned_abs()).ok().and_then(|places| 10_i128.checked_pow(places));
    let magnitude = match shift {
        0.. => number.checked_mul(factor?)?,
        _ => factor.map_or(Some(0), |factor| Some(number.checked_add(factor / 2)? / factor))?,
    };
    Some(sign * magnitude)
}

#[cfg(test)]
mod tests {
    use super::scaled;

    #[test]
    fn microseconds_become_exact_nanoseconds() {
        let cases = [
            ("1735632360000000.001", Some(1_735_632_360_000_000_001)),
            ("6.4", Some(6_400)),
            ("22.440999999999999", Some(22_441)),
            ("-0.001", Some(-1)),
            ("1.5E+3", Some(1_500_000)),
            ("4e-4", Some(0)),
            ("1e-400", Some(0)),
            ("0x10", Some(16_000)),
            ("1e400", None),
            ("NaN", None),
            ("1.2.3", None),
            ("", None),
        ];
        for (text, nanos) in cases {
            assert_eq!(scaled(text, 3), nanos, "{text}");
        }
    }
}
