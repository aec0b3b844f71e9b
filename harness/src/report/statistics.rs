//! Running statistics of durations.

use hsalab_formats::Span;

/// The count, total and spread of a stream of spans, in nanoseconds.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Durations {
    /// Every span, flawed or not.
    pub(super) count: u64,
    /// The spans that the other figures are made of.
    pub(super) measured: u64,
    pub(super) total: f64,
    pub(super) min: f64,
    pub(super) max: f64,
    /// The sum of squared distances from the mean, kept by Welford's method.
    squares: f64,
}

impl Durations {
    pub(super) fn add(&mut self, span: Span) {
        let one = match measured(span).map(|nanos| nanos as f64) {
            Some(nanos) => Self { count: 1, measured: 1, total: nanos, min: nanos, max: nanos, squares: 0.0 },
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
        (self.measured > 0).then(|| self.total / self.measured as f64)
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

/// How much of the time a stream of spans covers. They must come in order of start.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Coverage {
    pub(super) nanos: u64,
    until: u64,
}

impl Coverage {
    pub(super) fn add(&mut self, start: u64, end: u64) {
        self.nanos += end.saturating_sub(start.max(self.until));
        self.until = self.until.max(end);
    }
}
