//! Virtual time.

use std::ops::{Add, Mul, Sub};
use std::time::Duration;

/// A time on the virtual clock, or a span of it. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Nanos(pub u64);

impl Nanos {
    /// Where the virtual clock starts. It is not zero, because clients take a time of zero for a missing one.
    pub const START: Self = Self(1_000_000_000);

    #[inline]
    pub fn saturating(nanoseconds: u128) -> Self {
        Self(nanoseconds.try_into().unwrap_or(u64::MAX))
    }
}

impl From<Duration> for Nanos {
    fn from(span: Duration) -> Self {
        Self::saturating(span.as_nanos())
    }
}

impl From<Nanos> for Duration {
    fn from(span: Nanos) -> Self {
        Self::from_nanos(span.0)
    }
}

impl Mul<u64> for Nanos {
    type Output = Self;

    #[inline]
    fn mul(self, times: u64) -> Self {
        Self(self.0.saturating_mul(times))
    }
}

impl Add for Nanos {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Nanos {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}
