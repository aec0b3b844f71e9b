//! The `stats` tables: durations by name, the longest total first.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;

use super::table::Table;
use crate::sort::{Entry, Payload, Sorter, Stored};
use crate::{Error, Span};

pub(super) const COLUMNS: &str = "Name Calls TotalDurationNs AverageNs Percentage MinNs MaxNs StdDev";
/// Every marker may have a text of its own, so names beyond this many bytes go to disk.
const BUDGET: usize = 1 << 20;

/// A summary of any number of durations.
#[derive(Clone, Copy, Default)]
pub(super) struct Durations {
    count: u64,
    total: u128,
    least: u64,
    most: u64,
    /// The sum of the squared distances from the mean.
    spread: f64,
}

impl Durations {
    /// Of one span, or of none if its times are flawed.
    pub(super) fn of(span: Span) -> Self {
        let duration = span.duration().filter(|_| span.flaw().is_none());
        duration.map_or_else(Self::default, |ns| Self {
            count: 1,
            total: ns.into(),
            least: ns,
            most: ns,
            spread: 0.0,
        })
    }

    fn mean(&self) -> f64 {
        self.total as f64 / self.count as f64
    }

    fn merge(&mut self, other: Self) {
        if self.count == 0 {
            *self = other;
            return;
        }
        let weight = self.count as f64 * other.count as f64 / (self.count + other.count) as f64;
        self.spread += other.spread + (self.mean() - other.mean()).powi(2) * weight;
        (self.least, self.most) = (self.least.min(other.least), self.most.max(other.most));
        self.count += other.count;
        self.total += other.total;
    }
}

/// A name's cell and its durations.
struct Named(String, Durations);

impl Payload for Named {
    fn store(&self, entry: &mut Entry) {
        let Durations { count, total, least, most, spread } = self.1;
        entry.put([count, (total >> 64) as u64, total as u64, least, most, spread.to_bits()]);
        entry.bytes.extend_from_slice(self.0.as_bytes());
    }

    fn load(stored: &mut Stored) -> Option<Self> {
        let [count, high, low, least, most, spread] = stored.take()?;
        let (total, spread) = (u128::from(high) << 64 | u128::from(low), f64::from_bits(spread));
        Some(Self(str::from_utf8(stored.bytes).ok()?.into(), Durations { count, total, least, most, spread }))
    }
}

pub(super) struct Statistics {
    all: Durations,
    recent: HashMap<String, Durations>,
    recent_bytes: usize,
    /// Earlier summaries, by a digest of the name.
    earlier: Sorter<2, Named>,
}

impl Statistics {
    pub(super) fn new() -> Self {
        let (all, recent, recent_bytes) = Default::default();
        Self { all, recent, recent_bytes, earlier: Sorter::with_budget(8 * BUDGET) }
    }

    pub(super) fn all(&self) -> Durations {
        self.all
    }

    pub(super) fn add(&mut self, name: &str, durations: Durations) -> Result<(), Error> {
        if durations.count == 0 {
            return Ok(());
        }
        self.all.merge(durations);
        if let Some(known) = self.recent.get_mut(name) {
            known.merge(durations);
            return Ok(());
        }
        self.recent.insert(name.into(), durations);
        self.recent_bytes += name.len() + size_of::<Named>();
        if self.recent_bytes > BUDGET { self.set_aside() } else { Ok(()) }
    }

    fn set_aside(&mut self) -> Result<(), Error> {
        self.recent_bytes = 0;
        self.recent
            .drain()
            .try_for_each(|(name, durations)| self.earlier.push(digest(&name), &Named(name, durations)))
    }

    pub(super) fn write(mut self, mut table: Table) -> Result<Option<PathBuf>, Error> {
        self.set_aside()?;
        let mut ranked = Sorter::default();
        let mut parts = self.earlier.finish()?.peekable();
        while let Some((key, mut named)) = parts.next().transpose()? {
            while let Some(Ok((_, part))) =
                parts.next_if(|next| matches!(next, Ok((_, next)) if next.0 == named.0))
            {
                named.1.merge(part.1);
            }
            ranked.push([!u64::try_from(named.1.total).unwrap_or(u64::MAX), key[0]], &named)?;
        }
        for entry in ranked.finish()? {
            let (_, Named(name, durations @ Durations { count, total, least, most, spread })) = entry?;
            let mean = real(durations.mean());
            let share = percentage(100.0 * total as f64 / self.all.total.max(1) as f64);
            let deviation = real((spread / (count - 1).max(1) as f64).sqrt());
            table.row(format_args!("{name},{count},{total},{mean},{share},{least},{most},{deviation}"))?;
        }
        table.finish()
    }
}

fn digest(name: &str) -> [u64; 2] {
    let mut hasher = DefaultHasher::new();
    [name.as_bytes(), b"\0"].map(|bytes| {
        hasher.write(bytes);
        hasher.finish()
    })
}

fn real(value: f64) -> String {
    if value > 0.01 { format!("{value:.6}") } else { scientific(value, 8) }
}

fn percentage(value: f64) -> String {
    match value {
        1.0.. => format!("{value:.2}"),
        _ if value > 0.01 => format!("{value:.4}"),
        _ => scientific(value, 3),
    }
}

/// As C prints it, with a sign and two digits in the exponent.
fn scientific(value: f64, places: usize) -> String {
    let text = format!("{value:.places$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    format!("{mantissa}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}
