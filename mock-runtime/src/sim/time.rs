//! Virtual time, and the events that lie ahead in it.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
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

/// An event, which is the greater the sooner it runs.
struct Planned<E> {
    time: Nanos,
    serial: u64,
    event: E,
}

impl<E> Ord for Planned<E> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        (other.time, other.serial).cmp(&(self.time, self.serial))
    }
}

impl<E> PartialOrd for Planned<E> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<E> PartialEq for Planned<E> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<E> Eq for Planned<E> {}

/// The clock and its future events. Events at one time run in the order in which they were scheduled.
pub(super) struct Agenda<E> {
    /// Never later than an event.
    now: Nanos,
    /// The next event. Every call looks at it, and it is often the only one.
    first: Option<Planned<E>>,
    later: BinaryHeap<Planned<E>>,
    scheduled: u64,
}

impl<E> Agenda<E> {
    pub(super) fn new(now: Nanos) -> Self {
        Self { now, first: None, later: BinaryHeap::new(), scheduled: 0 }
    }

    pub(super) fn now(&self) -> Nanos {
        self.now
    }

    pub(super) fn next(&self) -> Option<Nanos> {
        self.first.as_ref().map(|planned| planned.time)
    }

    pub(super) fn peek(&self) -> Option<&E> {
        self.first.as_ref().map(|planned| &planned.event)
    }

    #[inline]
    pub(super) fn schedule(&mut self, time: Nanos, event: E) {
        let planned = Planned { time: time.max(self.now), serial: self.scheduled, event };
        self.scheduled += 1;
        match &mut self.first {
            None => self.first = Some(planned),
            Some(first) if planned.time < first.time => self.later.push(std::mem::replace(first, planned)),
            Some(_) => self.later.push(planned),
        }
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<E> {
        let Planned { time, event, .. } = self.first.take()?;
        if !self.later.is_empty() {
            self.first = self.later.pop();
        }
        self.now = time;
        Some(event)
    }

    pub(super) fn idle_until(&mut self, time: Nanos) {
        self.now = self.now.max(self.next().map_or(time, |next| next.min(time)));
    }
}
