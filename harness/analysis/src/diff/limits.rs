//! How much each measure may grow.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;
use hsalab_formats::{Name, short_sort, spelling};
use toml::de::{DeTable, DeValue};
use wildmatch::WildMatch;

use super::measure::{Measure, Unit};

/// The most bytes in a file of limits, and in one limit.
const MAX_FILE: u64 = 1 << 20;
const MAX_LIMIT: usize = 1024;
/// The measures that may grow unless a limit says otherwise.
const UNLIMITED: [Measure; 3] = [Measure::WorkItems, Measure::KernelTime, Measure::Calls];
const BYTE_UNITS: [(&str, f64); 8] = [
    ("", 1.0),
    ("b", 1.0),
    ("kib", 1024.0),
    ("mib", 1_048_576.0),
    ("gib", 1_073_741_824.0),
    ("kb", 1e3),
    ("mb", 1e6),
    ("gb", 1e9),
];
const TIME_UNITS: [(&str, f64); 5] = [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9)];

/// How much the new trace may exceed the old one in each measure.
///
/// By default `work-items`, `kernel-time` and `calls` may grow freely, and nothing else may grow at all.
#[derive(Debug, Clone, PartialEq)]
pub struct Limits(BTreeMap<(Measure, String), (Allowance, Naming)>);

/// How a limit came to apply to its measure.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Naming {
    /// By default, or through `all`.
    Implied,
    Explicit,
}

/// A limit cannot be understood. Displays as one line.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct InvalidLimit(String);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Allowance {
    Amount(u64),
    Percent(f64),
    Any,
}

/// The names of a measure that match a pattern, and how much their sum may grow.
pub(super) struct Limit<'a> {
    pub(super) measure: Measure,
    /// Empty for all names that no other pattern matches.
    pub(super) pattern: &'a str,
    glob: WildMatch,
    pub(super) allowance: Allowance,
    pub(super) naming: Naming,
}

impl Default for Limits {
    fn default() -> Self {
        let allowance =
            |measure| if UNLIMITED.contains(measure) { Allowance::Any } else { Allowance::Amount(0) };
        Self(
            Measure::ALL
                .iter()
                .map(|measure| ((*measure, String::new()), (allowance(measure), Naming::Implied)))
                .collect(),
        )
    }
}

impl Limits {
    /// Sets one limit, written as on the command line: `copies=2`, `peak-memory=10%`, `copy-bytes=4MiB`,
    /// `calls:hipMalloc*=0` or `all=any`.
    pub fn with(mut self, limit: &str) -> Result<Self, InvalidLimit> {
        let example = || {
            format!("{} is no limit; write MEASURE=GROWTH, as in copies=2 or peak-memory=10%", quoted(limit))
        };
        let (subject, growth) = limit.rsplit_once('=').ok_or_else(example).map_err(InvalidLimit)?;
        self.set(subject, growth).map_err(InvalidLimit)?;
        Ok(self)
    }

    /// Sets the limits in a TOML file, whose lines are such as `copies = 2` or `"calls:hipMalloc*" = "10%"`.
    pub fn with_file(mut self, path: impl AsRef<Path>) -> Result<Self, InvalidLimit> {
        let path = path.as_ref();
        let invalid = |cause: String| InvalidLimit(format!("{}: {cause}", Name::from(path)));
        let mut text = String::new();
        let read = File::open(path)
            .and_then(|file| DecodeReaderBytes::new(file.take(MAX_FILE + 1)).read_to_string(&mut text));
        if read.map_err(|error| invalid(error.to_string()))? as u64 > MAX_FILE {
            return Err(invalid(format!("is over the limit of {} MiB", MAX_FILE >> 20)));
        }
        let at = |offset: usize, cause: String| {
            invalid(format!(
                "line {}: {cause}",
                text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
            ))
        };
        let table = DeTable::parse(&text).map_err(|error| {
            let cause = format!(
                "{}; write lines such as copies = 2 or peak-memory = \"10%\"",
                Name::from(error.message().trim())
            );
            at(error.span().map_or(0, |span| span.start), cause)
        })?;
        let mut entries = Vec::from_iter(table.get_ref().iter());
        // As on the command line, a later limit replaces an earlier one.
        short_sort::by_key(&mut entries, |(key, _)| key.span().start);
        for (key, value) in entries {
            let growth = match value.get_ref() {
                DeValue::String(growth) => Ok(growth.to_string()),
                DeValue::Integer(_) | DeValue::Float(_) => Ok(text[value.span()].replace('_', "")),
                _ => Err(format!(
                    "{} needs a number or a text, as in copies = 2; the file has no sections",
                    quoted(key.get_ref())
                )),
            };
            growth
                .and_then(|growth| self.set(key.get_ref(), &growth))
                .map_err(|cause| at(key.span().start, cause))?;
        }
        Ok(self)
    }

    fn set(&mut self, subject: &str, growth: &str) -> Result<(), String> {
        if subject.len() + growth.len() > MAX_LIMIT {
            return Err(format!(
                "{} is longer than {MAX_LIMIT} bytes; end the pattern with *",
                quoted(subject)
            ));
        }
        let (name, pattern) = subject.split_once(':').unwrap_or((subject, ""));
        // `*` matches every name, so it is the general limit under another spelling.
        let pattern =
            Some(pattern.trim()).filter(|it| it.bytes().any(|byte| byte != b'*')).unwrap_or_default();
        let measures = measures(name)?;
        let naming = if measures.len() == 1 { Naming::Explicit } else { Naming::Implied };
        for &measure in measures {
            self.0.insert((measure, pattern.to_owned()), (Allowance::parse(growth, measure)?, naming));
        }
        Ok(())
    }

    /// Whether a limit names this measure and bounds it.
    pub(super) fn insists_on(&self, measure: Measure) -> bool {
        self.0.iter().any(|((limited, _), &(allowance, naming))| {
            *limited == measure && naming == Naming::Explicit && allowance != Allowance::Any
        })
    }

    /// Each measure's limits, with the longest pattern first.
    pub(super) fn each(&self) -> Vec<Limit<'_>> {
        let limits = self.0.iter().map(|((measure, pattern), &(allowance, naming))| Limit {
            measure: *measure,
            pattern,
            glob: WildMatch::new(pattern),
            allowance,
            naming,
        });
        let mut limits = Vec::from_iter(limits);
        hsalab_formats::short_sort::by_key(&mut limits, |limit| {
            (limit.measure, usize::MAX - limit.pattern.len())
        });
        limits
    }
}

impl Limit<'_> {
    pub(super) fn covers(&self, measure: Measure, name: &Name) -> bool {
        measure == self.measure && (self.pattern.is_empty() || self.glob.matches(&name.to_text()))
    }
}

impl Allowance {
    fn parse(text: &str, measure: Measure) -> Result<Self, String> {
        let lower = text.trim().trim_start_matches('+').to_lowercase();
        if lower == "any" {
            return Ok(Self::Any);
        }
        let (digits, unit) =
            lower.split_at(lower.bytes().take_while(|byte| byte.is_ascii_digit() || *byte == b'.').count());
        let (units, example): (&[_], _) = match measure.unit() {
            Unit::Count => (&[("", 1.0)], "2"),
            Unit::Bytes => (&BYTE_UNITS, "4MiB"),
            Unit::Nanos => (&TIME_UNITS, "5ms"),
        };
        let factor = units.iter().find(|known| known.0 == unit.trim()).map(|known| known.1);
        match (digits.parse::<f64>(), factor) {
            (Ok(percent), _) if unit.trim() == "%" => Ok(Self::Percent(percent)),
            (Ok(0.0), _) if unit.is_empty() => Ok(Self::Amount(0)),
            // `0.1` may be meant as a tenth, and `1.000` as a thousand.
            (Ok(number), Some(factor)) if factor > 1.0 || !digits.contains('.') => {
                Ok(Self::Amount((number * factor).round() as u64))
            }
            _ => Err(format!(
                "{} is no growth of {measure}; give an amount such as {example}, a share such as 10%, or any",
                quoted(text)
            )),
        }
    }

    pub(super) fn permits(self, old: u64, new: u64) -> bool {
        let growth = new.saturating_sub(old);
        match self {
            Self::Amount(amount) => growth <= amount,
            Self::Percent(percent) => growth as f64 * 100.0 <= old as f64 * percent,
            Self::Any => true,
        }
    }

    pub(super) fn show(self, measure: Measure) -> String {
        match self {
            Self::Amount(amount) => format!("+{}", measure.show(amount)),
            Self::Percent(percent) => format!("+{percent}%"),
            Self::Any => "any".to_owned(),
        }
    }
}

/// The measures that a name stands for, in any letter case and in either spelling.
fn measures(name: &str) -> Result<&'static [Measure], String> {
    let fold = |name: &str| name.trim().to_lowercase().replace([' ', '-', '_'], "").replace("iz", "is");
    let wanted = match fold(name).as_str() {
        "all" => return Ok(Measure::ALL),
        "syncs" => fold(Measure::Synchronisations.name()),
        other => other.to_owned(),
    };
    let names = || Measure::ALL.iter().map(|measure| measure.name());
    Measure::ALL.iter().find(|measure| fold(measure.name()) == wanted).map(std::slice::from_ref).ok_or_else(
        || {
            let nearest = spelling::nearest(&wanted, names(), fold).unwrap_or_default();
            format!(
                "unknown measure {}; the nearest is {nearest} (choose from {}, all)",
                quoted(name),
                Vec::from_iter(names()).join(", ")
            )
        },
    )
}

fn quoted(text: &str) -> String {
    format!("{:?}", Name::from(&text[..text.floor_char_boundary(80)]))
}
