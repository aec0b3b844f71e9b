//! A row's or a fact's start and end.

use std::fmt;

use hsalab_formats::Span;

/// A start and an end on any clock, so perhaps below zero.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Times {
    pub(super) start: i128,
    pub(super) end: i128,
}

impl Times {
    pub(super) const ALWAYS: Self = Self { start: i128::MIN, end: i128::MAX };

    pub(super) fn duration(self) -> i128 {
        self.end - self.start
    }

    pub(super) fn contains(self, inner: Self) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }

    pub(super) fn later(self, by: i128) -> Self {
        Self { start: self.start + by, end: self.end + by }
    }

    /// The same duration, from 0 on.
    pub(super) fn at_zero(self) -> Self {
        self.later(-self.start)
    }

    /// Whether these could be a measurement on some clock.
    pub(super) fn are_possible(self) -> bool {
        self.start <= self.end && self.end != 0
    }
}

impl From<Span> for Times {
    fn from(span: Span) -> Self {
        Self { start: span.start.0.into(), end: span.end.0.into() }
    }
}

impl fmt::Display for Times {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{} ns", self.start, self.end)
    }
}
