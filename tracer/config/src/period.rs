//! The stretches of time to which a user limits a trace.

use std::fmt;
use std::str::FromStr;

use hsalab_formats::Nanos;
use hsalab_formats::trace::Window;

use super::invalid_selection::InvalidSelection;

/// Each unit in nanoseconds, the largest first. The first name of a size is the one that is written.
const UNITS: [(&str, u64); 12] = [
    ("h", 3_600_000_000_000),
    ("min", 60_000_000_000),
    ("m", 60_000_000_000),
    ("s", 1_000_000_000),
    ("sec", 1_000_000_000),
    ("ms", 1_000_000),
    ("msec", 1_000_000),
    ("us", 1_000),
    ("µs", 1_000),
    ("usec", 1_000),
    ("ns", 1),
    ("nsec", 1),
];

/// A wait and then a time of recording, written `DELAY:DURATION` or `DELAY:DURATION:REPEAT`.
///
/// A time is in seconds unless it has a unit, from `ns` to `h`. With no duration, recording lasts to the end. The wait
/// and the recording happen `REPEAT` times in all: once by default, and for ever if it is 0.
///
/// ```
/// use hsalab_tracer::file::Selection;
///
/// let mut selection = Selection::default();
/// // From 2 s to 2.5 s after `hsa_init`, and from a minute after that to the end.
/// selection.collection_periods = vec!["2:500ms".parse()?, "1min:".parse()?];
/// # Ok::<(), hsalab_tracer::file::InvalidSelection>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CollectionPeriod {
    delay: u64,
    duration: Option<u64>,
    /// `None` is for ever.
    count: Option<u64>,
}

impl CollectionPeriod {
    #[doc(hidden)]
    pub fn is_endless(self) -> bool {
        self.duration.is_none() || self.count.is_none()
    }

    /// The windows of periods that follow one another from `origin` on.
    #[doc(hidden)]
    pub fn windows(periods: &[Self], origin: Nanos) -> Vec<Window> {
        let mut time = origin.0;
        let window = |&Self { delay, duration, count }: &Self| {
            let (start, interval) =
                (time.saturating_add(delay), delay.saturating_add(duration.unwrap_or(u64::MAX)));
            time = time.saturating_add(interval.saturating_mul(count.unwrap_or(u64::MAX)));
            Window::default().start(Nanos(start)).duration(duration).interval(interval).count(count)
        };
        periods.iter().map(window).collect()
    }

    fn read(text: &str) -> Result<Self, &'static str> {
        let parts = Vec::from_iter(text.split(':').map(str::trim));
        let (delay, duration, repeat) = match parts[..] {
            [delay, duration] => (delay, duration, "1"),
            [delay, duration, repeat] => (delay, duration, repeat),
            _ => return Err("is not a period"),
        };
        let time = |text: &str| Some(text).filter(|text| !text.is_empty()).map(nanos).transpose();
        let repeat: u64 = repeat.parse().map_err(|_| "has a repeat that is not a whole number")?;
        match (time(delay)?, time(duration)?) {
            (None, None) => Err("has no time"),
            (_, Some(0)) => Err("would record for no time"),
            (_, None) if repeat != 1 => Err("cannot repeat, since it has no duration"),
            (delay, duration) => Ok(Self {
                delay: delay.unwrap_or(0),
                duration,
                count: Some(repeat).filter(|&count| count > 0),
            }),
        }
    }
}

fn nanos(text: &str) -> Result<u64, &'static str> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = Some(&text[number.len()..]).filter(|unit| !unit.is_empty()).unwrap_or("s");
    let number = number.trim_end();
    let value: f64 = number.parse().map_err(|_| "has a time that is not a number")?;
    let (_, size) = UNITS
        .into_iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(unit))
        .ok_or("has a unit other than ns, us, ms, s, min and h")?;
    if value < 0.0 {
        return Err("has a negative time");
    }
    // A whole number is taken exactly.
    let rounded = Some((value * size as f64).round()).filter(|&nanos| nanos < u64::MAX as f64);
    let nanos =
        number.parse::<u64>().map_or(rounded.map(|nanos| nanos as u64), |whole| whole.checked_mul(size));
    nanos.ok_or("has a time that is too long")
}

fn write_time(f: &mut fmt::Formatter<'_>, nanos: u64) -> fmt::Result {
    match UNITS.into_iter().find(|&(_, size)| nanos > 0 && nanos.is_multiple_of(size)) {
        Some((unit, size)) => write!(f, "{}{unit}", nanos / size),
        None => f.write_str("0"),
    }
}

impl FromStr for CollectionPeriod {
    type Err = InvalidSelection;

    fn from_str(text: &str) -> Result<Self, InvalidSelection> {
        Self::read(text).map_err(|fault| InvalidSelection::Period { period: text.to_owned(), fault })
    }
}

impl fmt::Display for CollectionPeriod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_time(f, self.delay)?;
        f.write_str(":")?;
        self.duration.map_or(Ok(()), |duration| write_time(f, duration))?;
        match self.count {
            Some(1) => Ok(()),
            count => write!(f, ":{}", count.unwrap_or(0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_is_written_in_its_largest_whole_units() {
        for (text, written) in [
            ("2:0.5", "2s:500ms"),
            (" 1.5 MS : 90 sec : 3 ", "1500us:90s:3"),
            (":120:0", "0:2min:0"),
            ("1e-6::1", "1us:"),
            ("9007199254740993ns:7µs", "9007199254740993ns:7us"),
        ] {
            assert_eq!(text.parse::<CollectionPeriod>().unwrap().to_string(), written);
        }
    }

    #[test]
    fn a_bad_period_is_refused_with_its_fault() {
        for (text, fault) in [
            ("5", "is not a period"),
            ("1:2:3:4", "is not a period"),
            (":", "has no time"),
            ("1:0", "no time"),
            ("1:0.1ns", "no time"),
            ("-1:2", "negative"),
            ("1:2parsecs", "unit"),
            ("nan:1", "not a number"),
            ("1:1e30", "too long"),
            ("1:99999999999h", "too long"),
            ("1:2:1.5", "repeat"),
            ("1::2", "cannot repeat"),
        ] {
            let error = text.parse::<CollectionPeriod>().unwrap_err().to_string();
            assert!(error.contains(fault), "{error}");
        }
    }

    #[test]
    fn each_period_starts_where_the_one_before_it_ends() {
        let periods = ["10ns:5ns:2", "1ns:"].map(|text| text.parse().unwrap());
        let windows = CollectionPeriod::windows(&periods, Nanos(100));
        let starts = Vec::from_iter(windows.iter().map(|window| (window.start.0, window.duration)));
        assert_eq!((starts, windows[0].interval), (vec![(110, Some(5)), (131, None)], 15));
    }
}
