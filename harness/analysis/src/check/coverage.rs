//! When each thread was recorded at all, given the pauses, the selected ranges and the windows of time.

use std::collections::BTreeMap;

use hsalab_formats::trace::{EnablementChange, Limits, Recording, Window};
use hsalab_formats::{Nanos, Span, ThreadId};

/// When the tracer decided whether to record something.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    /// The thread that it decided for, if that is known.
    thread: Option<ThreadId>,
    /// It decided at some time within this.
    span: Span,
    /// The thread's own changes came first if they began before the first time, and afterwards from the second on.
    own_changes: (Nanos, Nanos),
}

impl Moment {
    /// At some time within `span`.
    pub(super) fn within(thread: Option<ThreadId>, span: Span) -> Self {
        Self { thread, span, own_changes: (span.start, Nanos(u64::MAX)) }
    }

    /// Within `span` of a true call that lasted for `whole`, and in which the program's own code did not run.
    ///
    /// On the virtual clock a change and the next call have the same time. But a thread does one thing at a time, so a
    /// change of its own at either end of a call that takes time lies outside that call.
    pub(super) fn in_call(thread: ThreadId, span: Span, whole: Span) -> Self {
        let moment = Self::within(Some(thread), span);
        if whole.start < whole.end {
            Self { own_changes: (Nanos(whole.start.0 + 1), whole.end), ..moment }
        } else {
            moment
        }
    }

    /// Before a record that starts within `start`. Its thread may have been held up in between, but not since before
    /// its previous record began.
    pub(super) fn before_record(thread: ThreadId, previous: Nanos, start: Span) -> Self {
        Self {
            span: Span { start: previous.min(start.start), end: start.end },
            ..Self::within(Some(thread), start)
        }
    }
}

/// The states that recording may have been in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Possible {
    pub(super) on: bool,
    pub(super) off: bool,
}

#[derive(Default)]
pub(super) struct Coverage {
    /// Each list is in order of time.
    of_process: Vec<EnablementChange>,
    of_threads: BTreeMap<ThreadId, Vec<EnablementChange>>,
    windows: Vec<Window>,
}

impl Coverage {
    pub(super) fn limit(&mut self, limits: &Limits) {
        self.windows.clone_from(&limits.windows);
    }

    pub(super) fn change(&mut self, change: EnablementChange) {
        let changes = match change.thread {
            Some(thread) => self.of_threads.entry(thread).or_default(),
            None => &mut self.of_process,
        };
        changes.insert(changes.partition_point(|earlier| earlier.time <= change.time), change);
    }

    pub(super) fn is_whole(&self) -> bool {
        self.of_process.is_empty() && self.of_threads.is_empty() && self.windows.is_empty()
    }

    pub(super) fn at(&self, moment: Moment) -> Possible {
        let mut possible = Possible::default();
        let follows_process = match moment.thread {
            Some(thread) => self.of_threads.get(&thread).is_none_or(|changes| possible.add(changes, moment)),
            None => {
                self.of_threads.values().for_each(|changes| _ = possible.add(changes, moment));
                true
            }
        };
        // A process that has no state of its own is recorded.
        if follows_process && possible.add(&self.of_process, moment) {
            possible.on = true;
        }
        if self.windows.is_empty() {
            return possible;
        }
        let next = self.windows.iter().find_map(|window| window.next_from(moment.span.start));
        let is_inside =
            next.is_some_and(|window| window.start <= moment.span.start && moment.span.end < window.end);
        Possible {
            on: possible.on && next.is_some_and(|window| window.start <= moment.span.end),
            off: possible.off || !is_inside,
        }
    }
}

impl Possible {
    /// Adds the states that these changes may have left at a moment, and says whether they may have left none.
    fn add(&mut self, changes: &[EnablementChange], moment: Moment) -> bool {
        let ((earlier, later), mut may_have_none) = (moment.own_changes, false);
        let begun = changes.partition_point(|change| change.time <= moment.span.end);
        for change in changes[..begun].iter().rev() {
            let is_own = Some(change.by) == moment.thread;
            if is_own && change.time >= later {
                continue;
            }
            self.on |= change.state == Recording::On;
            self.off |= change.state == Recording::Off;
            may_have_none |= !matches!(change.state, Recording::On | Recording::Off);
            if change.settled < moment.span.start
                || (is_own && change.time < earlier)
                || (self.on && self.off)
            {
                return may_have_none;
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ON: Possible = Possible { on: true, off: false };
    const OFF: Possible = Possible { on: false, off: true };
    const EITHER: Possible = Possible { on: true, off: true };

    fn change(time: u64, settled: u64, state: Recording) -> EnablementChange {
        EnablementChange::default().time(Nanos(time)).settled(Nanos(settled)).by(ThreadId(1)).state(state)
    }

    fn call(thread: u32, start: u64, end: u64) -> Moment {
        Moment::in_call(ThreadId(thread), Span::new(start, end), Span::new(start, end))
    }

    #[test]
    fn a_change_races_other_threads_until_it_has_settled_and_never_its_own() {
        let mut coverage = Coverage::default();
        coverage.change(change(10, 12, Recording::Off));
        coverage.change(change(20, 20, Recording::On));
        let calls = [(8, 9), (9, 10), (12, 13), (13, 14), (19, 20), (20, 20), (20, 21), (21, 22)];
        let judge = |thread| calls.map(|(start, end)| coverage.at(call(thread, start, end)));
        assert_eq!(judge(1), [ON, ON, OFF, OFF, OFF, EITHER, ON, ON]);
        assert_eq!(judge(2), [ON, EITHER, EITHER, OFF, EITHER, EITHER, EITHER, ON]);
    }

    #[test]
    fn a_thread_has_its_own_state_until_it_gives_that_up_and_windows_hold_for_all() {
        let mut coverage = Coverage::default();
        coverage.change(change(0, 0, Recording::Off));
        coverage.change(change(10, 10, Recording::On).thread(Some(ThreadId(2))));
        coverage.change(change(20, 20, Recording::AsProcess).thread(Some(ThreadId(2))));
        assert_eq!(
            [(2, 5), (2, 15), (3, 15), (2, 25)].map(|(thread, at)| coverage.at(call(thread, at, at))),
            [OFF, ON, OFF, OFF]
        );
        assert_eq!(coverage.at(Moment::within(None, Span::new(15, 15))), EITHER);

        coverage.limit(
            &Limits::default()
                .windows(vec![Window::default().start(Nanos(13)).duration(Some(3)).count(Some(1))]),
        );
        let calls = [(11, 12), (12, 13), (13, 15), (15, 16), (16, 17)];
        assert_eq!(
            calls.map(|(start, end)| coverage.at(call(2, start, end))),
            [OFF, EITHER, ON, EITHER, OFF]
        );
    }
}
