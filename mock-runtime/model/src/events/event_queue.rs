//! The clock, and the events that lie ahead of it.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use crate::time::Nanos;

/// A scheduled event. An earlier one compares as greater, so that the heap gives it first.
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
pub(super) struct EventQueue<E> {
    /// Never later than an event.
    now: Nanos,
    /// The next event. Every call looks at it, and it is often the only one.
    first: Option<Planned<E>>,
    later: BinaryHeap<Planned<E>>,
    scheduled: u64,
}

impl<E> EventQueue<E> {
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

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn schedule(&mut self, time: Nanos, event: E) {
        let planned = Planned { time: time.max(self.now), serial: self.scheduled, event };
        self.scheduled += 1;
        match &mut self.first {
            None => self.first = Some(planned),
            Some(first) if planned.time < first.time => self.later.push(std::mem::replace(first, planned)),
            Some(_) => self.later.push(planned),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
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
