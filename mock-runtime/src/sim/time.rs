//! Virtual time, and the events that lie ahead in it.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};
use std::time::Duration;

/// A time on the virtual clock, or a span of it. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Nanos(pub(crate) u64);

impl Nanos {
    #[inline]
    pub(crate) fn saturating(nanoseconds: u128) -> Self {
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

    fn mul(self, times: u64) -> Self {
        Self(self.0.saturating_mul(times))
    }
}

impl Add for Nanos {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Nanos {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

/// The clock and its future events. Events at one time run in the order in which they were scheduled.
pub(super) struct Agenda<E> {
    /// Never later than an event.
    now: Nanos,
    events: BTreeMap<(Nanos, u64), E>,
    scheduled: u64,
}

impl<E> Agenda<E> {
    pub(super) fn new(now: Nanos) -> Self {
        Self { now, events: BTreeMap::new(), scheduled: 0 }
    }

    pub(super) fn now(&self) -> Nanos {
        self.now
    }

    pub(super) fn next(&self) -> Option<Nanos> {
        self.events.first_key_value().map(|(&(time, _), _)| time)
    }

    pub(super) fn peek(&self) -> Option<&E> {
        self.events.first_key_value().map(|(_, event)| event)
    }

    pub(super) fn schedule(&mut self, time: Nanos, event: E) {
        self.events.insert((time.max(self.now), self.scheduled), event);
        self.scheduled += 1;
    }

    pub(super) fn pop(&mut self) -> Option<E> {
        let ((time, _), event) = self.events.pop_first()?;
        self.now = time;
        Some(event)
    }

    pub(super) fn idle_until(&mut self, time: Nanos) {
        self.now = self.now.max(self.next().map_or(time, |next| next.min(time)));
    }
}
