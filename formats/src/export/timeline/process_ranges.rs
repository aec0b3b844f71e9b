//! Finds the ranges that would push a call off its thread's row.
//!
//! Another thread may stop a process range while the one that started it is in a call. One of the two must then go on
//! an extra row, and it should not be the call, with all that is inside it.

use std::collections::BTreeMap;

use crate::{Nanos, Span, ThreadId};

/// How many of a thread's ranges wait to be judged. Beyond that, the one that ends first is taken to fit.
const MAX_HELD: usize = 10_000;

/// Holds each range until its thread's slices, which come in the order of their starts, have reached its end.
pub(super) struct ProcessRanges<T> {
    /// By end, and then in order of arrival.
    held: BTreeMap<ThreadId, BTreeMap<(Nanos, u64), T>>,
    arrivals: u64,
}

impl<T> Default for ProcessRanges<T> {
    fn default() -> Self {
        Self { held: BTreeMap::new(), arrivals: 0 }
    }
}

impl<T> ProcessRanges<T> {
    /// Gives another range back if there is no room for both.
    pub(super) fn hold(&mut self, thread: ThreadId, span: Span, range: T) -> Option<T> {
        self.arrivals += 1;
        let held = self.held.entry(thread).or_default();
        held.insert((span.end, self.arrivals), range);
        (held.len() > MAX_HELD).then(|| held.pop_first())?.map(|(_, range)| range)
    }

    /// A range that ends before the thread's next slice does, and whether that is within the slice.
    pub(super) fn release(&mut self, thread: ThreadId, next: Span) -> Option<(T, bool)> {
        let held = self.held.get_mut(&thread)?;
        let &(end, _) = held.keys().next().filter(|(end, _)| *end < next.end)?;
        Some((held.pop_first()?.1, end > next.start))
    }

    pub(super) fn rest(self) -> impl Iterator<Item = T> {
        self.held.into_values().flat_map(BTreeMap::into_values)
    }
}
