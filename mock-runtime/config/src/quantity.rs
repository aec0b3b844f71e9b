//! Counts, sizes, durations, rates and shares, as people type them.

use std::ops::RangeInclusive;
use std::time::Duration;

use crate::table::{choose, quoted};

/// Sums of durations stay far inside the 584 years that the clock can count.
const MAX_DURATION: Duration = Duration::from_secs(7 * 24 * 3600);

const SIZES: &[(&str, f64)] = &[
    ("B", 1.0),
    ("byte", 1.0),
    ("bytes", 1.0),
    ("", 1.0),
    ("KB", 1e3),
    ("MB", 1e6),
    ("GB", 1e9),
    ("TB", 1e12),
    ("KiB", KI),
    ("MiB", KI * KI),
    ("GiB", KI * KI * KI),
    ("TiB", KI * KI * KI * KI),
    ("K", KI),
    ("M", KI * KI),
    ("G", KI * KI * KI),
    ("T", KI * KI * KI * KI),
    ("Ki", KI),
    ("Mi", KI * KI),
    ("Gi", KI * KI * KI),
    ("Ti", KI * KI * KI * KI),
];
const KI: f64 = 1024.0;

/// Each unit's length in nanoseconds and its names, which may also end in an s.
const TIMES: &[(f64, &str)] = &[
    (1.0, "ns nsec nanosecond"),
    (1e3, "us µs μs usec microsecond"),
    (1e6, "ms msec millisecond"),
    (1e9, "s sec second"),
    (60e9, "min m minute"),
    (3600e9, "h hr hour"),
];

/// Splits `1.5e3 ms` into its number and its unit.
fn split(text: &str) -> Result<(f64, &str), String> {
    let bytes = text.as_bytes();
    let is_exponent =
        |at: usize| bytes.get(at + 1).is_some_and(|next| next.is_ascii_digit() || b"+-".contains(next));
    let in_number = |&at: &usize| {
        bytes[at].is_ascii_digit()
            || b"+-._, ".contains(&bytes[at])
            || (b"eE".contains(&bytes[at]) && is_exponent(at))
    };
    let (number, unit) = text.split_at((0..bytes.len()).take_while(in_number).count());
    if number.contains(',') {
        return Err(format!("the comma in {} could mean two things; write 1.5 or 1500", quoted(text)));
    }
    let number = number.replace(['_', ' '], "").parse::<f64>().ok().filter(|number| number.is_finite());
    Ok((number.ok_or_else(|| format!("{} does not start with a number", quoted(text)))?, unit.trim()))
}

/// `value`, or a message that gives the nearest one in range.
fn within(
    text: &str,
    value: f64,
    range: RangeInclusive<f64>,
    [least, most]: [&str; 2],
) -> Result<f64, String> {
    match value {
        _ if value < *range.start() => Err(format!("{} is too small; the least is {least}", quoted(text))),
        _ if value > *range.end() => Err(format!("{} is too large; the most is {most}", quoted(text))),
        _ => Ok(value),
    }
}

pub(crate) fn count(text: &str, range: RangeInclusive<u32>) -> Result<u32, String> {
    let (least, most) = range.into_inner();
    match split(text)? {
        (number, "") if number.fract() == 0.0 => {
            Ok(within(text, number, least.into()..=most.into(), [&least.to_string(), &most.to_string()])?
                as u32)
        }
        _ => Err(format!("{} is not a whole number from {least} to {most}", quoted(text))),
    }
}

/// A count from 1 to 10¹⁸.
pub(crate) fn large_count(text: &str) -> Result<u64, String> {
    match split(text)? {
        (number, "") if number.fract() == 0.0 => Ok(within(text, number, 1.0..=1e18, ["1", "1e18"])? as u64),
        _ => Err(format!("{} is not a whole number, such as 5000 or 2e9", quoted(text))),
    }
}

fn bytes(text: &str) -> Result<f64, String> {
    let (number, unit) = split(text)?;
    Ok(number * choose("unit of size", unit, SIZES)?)
}

/// A size of up to 16 TiB, in bytes.
pub(crate) fn size(text: &str) -> Result<u64, String> {
    Ok(within(text, bytes(text)?, 0.0..=16.0 * KI.powi(4), ["0", "16 TiB"])?.round() as u64)
}

/// The size of a device's memory, in whole pages.
pub(crate) fn memory(text: &str) -> Result<u64, String> {
    let size = within(text, bytes(text)?, KI * KI..=16.0 * KI.powi(4), ["1 MiB", "16 TiB"])?;
    Ok(size as u64 & !0xfff)
}

/// A bandwidth such as `25 GB/s`, in bytes per second.
pub(crate) fn bandwidth(text: &str) -> Result<u64, String> {
    // By convention a small b is a bit, which is eight times less.
    if ["bps", "bit/s", "Gb/s", "Mb/s"].iter().any(|unit| text.ends_with(unit)) {
        return Err(format!("{} reads as bits; give bytes, as in \"25 GB/s\"", quoted(text)));
    }
    let lower = text.to_lowercase();
    let size = ["/s", "/sec", "/ s", "ps"].iter().find_map(|per_second| lower.strip_suffix(per_second));
    let size =
        size.ok_or_else(|| format!("{} is not a size per second, such as \"25 GB/s\"", quoted(text)))?;
    Ok(within(text, bytes(size)?, 1e3..=1e15, ["1 KB/s", "1000 TB/s"])? as u64)
}

fn nanoseconds(text: &str) -> Result<f64, String> {
    let (number, unit) = split(text)?;
    if unit.is_empty() {
        return if number == 0.0 {
            Ok(0.0)
        } else {
            Err(format!("{} needs a unit, as in \"{number} us\"", quoted(text)))
        };
    }
    let units: Vec<_> =
        TIMES.iter().flat_map(|&(length, names)| names.split(' ').map(move |name| (name, length))).collect();
    let singular = unit.strip_suffix(['s', 'S']).filter(|name| name.chars().count() > 1);
    let length = singular.and_then(|name| choose("", name, &units).ok());
    Ok(number * length.map_or_else(|| choose("unit of time", unit, &units), Ok)?)
}

pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let length = within(text, nanoseconds(text)?, 0.0..=MAX_DURATION.as_nanos() as f64, ["0", "168 h"])?;
    Ok(Duration::from_nanos(length.round() as u64))
}

/// A duration of at least a nanosecond, for what must move the clock.
pub(crate) fn positive_duration(text: &str) -> Result<Duration, String> {
    within(text, nanoseconds(text)?, 1.0..=f64::MAX, ["1 ns", ""]).and_then(|_| duration(text))
}

/// A duration that may be negative, in nanoseconds. The clock starts at one second.
pub(crate) fn offset(text: &str) -> Result<i64, String> {
    Ok(within(text, nanoseconds(text)?, -999e6..=MAX_DURATION.as_nanos() as f64, ["-999 ms", "168 h"])?
        .round() as i64)
}

/// A share written as `0.25`, `25%` or `250000 ppm`, from `least` to 1.
pub(crate) fn share(text: &str, least: f64) -> Result<f64, String> {
    let (number, unit) = split(text)?;
    let whole = choose("unit", unit, &[("%", 100.0), ("ppm", 1e6), ("percent", 100.0), ("", 1.0)])?;
    within(text, number / whole, least..=1.0, [&least.to_string(), "1, which is \"100%\""])
}
