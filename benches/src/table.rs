//! Judging readings, and showing them as Markdown.

use std::fs;

use crate::Fallible;
use crate::targets::Target;

/// The lines above the rows.
pub const HEADER: &str = "| Row | What | Measured | Limit | Verdict | From |\n|---|---|---|---|---|---|";

/// What a reading may come to.
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    /// A ratio.
    Times(f64),
    /// A ratio that is to be reached.
    AtLeastTimes(f64),
    /// A quantity.
    AtMost(f64),
}

/// A measured value.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// Rounded to hundredths, so that the verdict is that of the figure shown.
    value: f64,
    /// The figures that it was made of.
    origin: String,
}

impl Reading {
    pub(crate) fn new(value: f64, origin: impl Into<String>) -> Self {
        // Adding zero turns a negative zero positive.
        Self { value: (value * 100.0).round() / 100.0 + 0.0, origin: origin.into() }
    }

    /// The greater of two named readings, which shows both.
    pub(crate) fn worst(both: [(&str, Self); 2]) -> Self {
        let value = both[0].1.value.max(both[1].1.value);
        let show = |(name, Self { value, origin })| match origin.as_str() {
            "" => format!("{name} {value}"),
            _ => format!("{name} {value} ({origin})"),
        };
        Self { value, origin: both.map(show).join(", ") }
    }
}

/// A target's line of the table.
pub struct Row {
    /// As Markdown.
    pub text: String,
    /// False also if it could not be measured.
    pub is_met: bool,
}

impl Row {
    /// Judges what came of measuring a target.
    pub fn new(target: &Target, reading: Fallible<Reading>) -> Self {
        let (allowed, limit, unit) = match target.limit {
            Limit::Times(limit) => (f64::MIN..=limit, limit.to_string(), "x"),
            Limit::AtLeastTimes(limit) => (limit..=f64::MAX, format!("at least {limit}"), "x"),
            Limit::AtMost(limit) => (f64::MIN..=limit, limit.to_string(), ""),
        };
        let is_met = reading.as_ref().is_ok_and(|reading| allowed.contains(&reading.value));
        let (value, verdict, origin) = match reading {
            Ok(Reading { value, origin }) => {
                (format!("{value}{unit}"), if is_met { "met" } else { "MISSED" }, origin)
            }
            Err(error) => (String::new(), "NOT MEASURED", error.to_string().replace(['\n', '|'], " ")),
        };
        let Target { name, what, .. } = target;
        Self { text: format!("| {name} | {what} | {value} | {limit}{unit} | {verdict} | {origin} |"), is_met }
    }
}

/// The processor, the number of its cores that this process may use, and the kernel.
pub fn hardware() -> String {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let (processors, kernel) = (read("/proc/cpuinfo"), read("/proc/sys/kernel/osrelease"));
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    let model = model.map_or(std::env::consts::ARCH, |(_, model)| model.trim());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    format!("{model}, {cores} cores, Linux {}", kernel.trim())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::targets::Method;

    fn row(limit: Limit, reading: Fallible<Reading>) -> (bool, String) {
        let row = Row::new(&Target { name: "1-a", what: "A", limit, method: Method::Bytes }, reading);
        (row.is_met, row.text)
    }

    #[test]
    fn the_verdict_is_that_of_the_figure_shown() {
        let ratio = |value| row(Limit::Times(1.5), Ok(Reading::new(value, "why")));
        assert_eq!(ratio(1.504), (true, "| 1-a | A | 1.5x | 1.5x | met | why |".into()));
        assert_eq!(ratio(1.506), (false, "| 1-a | A | 1.51x | 1.5x | MISSED | why |".into()));
        assert!(!ratio(f64::NAN).0);
        let speed_up = |value| row(Limit::AtLeastTimes(1.7), Ok(Reading::new(value, "")));
        assert_eq!(speed_up(1.7), (true, "| 1-a | A | 1.7x | at least 1.7x | met |  |".into()));
        assert!(!speed_up(1.69).0);
        let none = row(Limit::AtMost(0.0), Ok(Reading::new(-0.001, "")));
        assert_eq!(none, (true, "| 1-a | A | 0 | 0 | met |  |".into()));
    }

    #[test]
    fn a_row_that_was_not_measured_is_not_met_and_says_why_in_one_cell() {
        let failed = row(Limit::AtMost(12.0), Err("no | such\nfile".into()));
        assert_eq!(failed, (false, "| 1-a | A |  | 12 | NOT MEASURED | no   such file |".into()));
    }
}
