//! Running statistics of durations.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use hsalab_formats::short_sort;
use hsalab_formats::{Name, Span};

/// The count, total and spread of a stream of spans, in nanoseconds.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Durations {
    /// Every span, flawed or not.
    pub(super) count: u64,
    /// The spans that the other figures are made of.
    pub(super) measured: u64,
    pub(super) total: u128,
    pub(super) min: u64,
    pub(super) max: u64,
    /// The sum of squared distances from the mean, kept by Welford's method.
    squares: f64,
}

impl Durations {
    pub(super) fn add(&mut self, span: Span) {
        let one = match measured(span) {
            Some(nanos) => {
                Self { count: 1, measured: 1, total: nanos.into(), min: nanos, max: nanos, squares: 0.0 }
            }
            None => Self { count: 1, ..Self::default() },
        };
        self.merge(one);
    }

    pub(super) fn merge(&mut self, other: Self) {
        let count = self.count + other.count;
        match self.mean().zip(other.mean()) {
            Some((mine, theirs)) => {
                let (left, right) = (self.measured as f64, other.measured as f64);
                self.squares += other.squares + (mine - theirs).powi(2) * left * right / (left + right);
                self.measured += other.measured;
                self.total += other.total;
                self.min = self.min.min(other.min);
                self.max = self.max.max(other.max);
            }
            None if self.measured == 0 => *self = other,
            None => {}
        }
        self.count = count;
    }

    pub(super) fn mean(&self) -> Option<f64> {
        (self.measured > 0).then(|| self.total as f64 / self.measured as f64)
    }

    /// The sample standard deviation.
    pub(super) fn deviation(&self) -> Option<f64> {
        (self.measured > 1).then(|| (self.squares / (self.measured - 1) as f64).sqrt())
    }
}

/// The span's length, unless its times are flawed.
pub(super) fn measured(span: Span) -> Option<u64> {
    span.duration().filter(|_| span.flaw().is_none())
}

/// The rows by falling total, and then by name.
pub(super) fn costliest_first(rows: &BTreeMap<Name, Durations>) -> Vec<(&Name, &Durations)> {
    let mut rows = Vec::from_iter(rows);
    short_sort::by_key(&mut rows, |(_, row)| Reverse(row.total));
    rows
}

/// Makes `extent` reach over `span` too.
pub(super) fn widen(extent: &mut Option<Span>, span: Span) {
    let Span { start, end } = extent.unwrap_or(span);
    *extent = Some(Span { start: start.min(span.start), end: end.max(span.end) });
}
