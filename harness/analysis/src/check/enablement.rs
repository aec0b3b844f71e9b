//! What was enabled when.

use hsalab_formats::trace::{Activity, Enablement};
use hsalab_formats::{Nanos, OperationId, Span, short_sort};

use super::coverage::{Coverage, Moment, Possible};

/// Something that can be enabled.
#[derive(Clone, Copy)]
pub(super) enum Switch {
    Operation(OperationId),
    Activity(Activity),
}

/// Whether something must be in the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expectation {
    Required,
    /// It raced a change of enablement.
    Optional,
    Forbidden,
}

/// The enablement changes of one trace file, in order.
#[derive(Default)]
pub(super) struct Timeline {
    states: Vec<State>,
    just_attached: bool,
    /// The pauses and limits, which hold back whatever is enabled.
    pub(super) coverage: Coverage,
}

struct State {
    since: Nanos,
    /// It was set while the tracer attached, so no traceable call can have raced it.
    initial: bool,
    operations: Vec<OperationId>,
    activities: Vec<Activity>,
}

impl State {
    fn has(&self, switch: Switch) -> bool {
        match switch {
            Switch::Operation(operation) => self.operations.binary_search(&operation).is_ok(),
            Switch::Activity(activity) => self.activities.contains(&activity),
        }
    }
}

impl Timeline {
    pub(super) fn attach(&mut self) {
        self.just_attached = true;
    }

    pub(super) fn change(&mut self, Enablement { time, mut operations, activities, change, .. }: Enablement) {
        if let Some(change) = change {
            return self.coverage.change(change);
        }
        short_sort::sort(&mut operations);
        let initial = std::mem::take(&mut self.just_attached);
        let place = self.states.partition_point(|earlier| earlier.since <= time);
        self.states.insert(place, State { since: time, initial, operations, activities });
    }

    /// Judges something whose enablement the tracer read at some time in `window`, and that it admitted or held back
    /// at `moment`.
    pub(super) fn expectation(&self, switch: Switch, window: Span, moment: Moment) -> Expectation {
        match (self.selection(switch, window), self.coverage.at(moment)) {
            (_, Possible { on: false, .. }) => Expectation::Forbidden,
            (Expectation::Required, Possible { off: true, .. }) => Expectation::Optional,
            (selected, _) => selected,
        }
    }

    /// Whether this time is no later than the tracer's first enablement.
    pub(super) fn is_early(&self, time: Nanos) -> bool {
        self.states.first().is_some_and(|first| time <= first.since)
    }

    /// As [`expectation`](Self::expectation), pauses and limits aside. A trace that records no enablement is taken to
    /// hold everything.
    pub(super) fn selection(&self, switch: Switch, window: Span) -> Expectation {
        let begun = self.states.partition_point(|state| {
            state.since < window.start || (state.initial && state.since == window.start)
        });
        let ended = self.states.partition_point(|state| state.since <= window.end);
        let first = begun.saturating_sub(1);
        let states = self.states.get(first..ended.max(first + 1)).unwrap_or_default();
        match states.iter().filter(|state| state.has(switch)).count() {
            enabled if enabled == states.len() => Expectation::Required,
            0 => Expectation::Forbidden,
            _ => Expectation::Optional,
        }
    }

    /// The switch for a copy that a kernel makes. Tracing copies or dispatches allows its record; only dispatches require it.
    pub(super) fn cover_of_kernel_copies(&self) -> Activity {
        let has_dispatches = self.states.iter().any(|state| state.has(Switch::Activity(Activity::Dispatch)));
        if has_dispatches { Activity::Dispatch } else { Activity::Copy }
    }

    /// Whether the switch was on from the first moment to the last.
    pub(super) fn is_always_on(&self, switch: Switch) -> bool {
        self.coverage.is_whole() && self.states.iter().all(|state| state.has(switch))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_races_a_change_is_optional() {
        let state = |time, activities| Enablement::default().time(Nanos(time)).activities(activities);
        let mut timeline = Timeline::default();
        timeline.attach();
        timeline.change(state(10, vec![Activity::Copy]));
        timeline.change(state(20, vec![]));
        timeline.attach();
        timeline.change(state(30, vec![Activity::Copy]));

        let during = |start, end| timeline.selection(Switch::Activity(Activity::Copy), Span::new(start, end));
        assert_eq!(during(10, 19), Expectation::Required);
        assert_eq!(during(19, 20), Expectation::Optional);
        assert_eq!(during(20, 20), Expectation::Optional);
        assert_eq!(during(21, 29), Expectation::Forbidden);
        assert_eq!(during(30, 30), Expectation::Required);
    }
}
