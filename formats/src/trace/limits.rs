//! What a trace leaves out because its user or its program asked for that.

use crate::{KernelId, Name, Nanos, Span, ThreadId};

structures! {
    /// Recording was turned off or on again, as by a pause. What was enabled before holds again once it is on.
    ///
    /// A change applies to the calls and markers that begin, and the work that is submitted, after it.
    #[derive(Copy)]
    pub struct EnablementChange {
        /// When it began to take effect.
        pub time: Nanos,
        /// When it had taken effect on every thread.
        pub settled: Nanos,
        /// The thread that made it.
        pub by: ThreadId,
        /// The one thread that it is for. Without one, it is for all that have no state of their own.
        pub thread: Option<ThreadId>,
        /// The new state.
        pub state: Recording,
        /// What made it.
        pub cause: ChangeCause,
    }

    /// The limits that the user set, written once.
    pub struct Limits {
        /// When the tracer first attached, from which the user counts time.
        pub origin: Nanos,
        /// If there are any, nothing outside them is recorded.
        pub windows: Vec<Window>,
        /// The globs of the marker ranges to which recording is limited. Each such range makes an [`EnablementChange`].
        pub ranges: Vec<Name>,
    }

    /// A stretch of time in which things are recorded, or several at a fixed interval.
    #[derive(Copy)]
    pub struct Window {
        /// The first moment of the first.
        pub start: Nanos,
        /// How many nanoseconds each lasts, unless it never ends.
        pub duration: Option<u64>,
        /// Nanoseconds from the start of one to the start of the next.
        pub interval: u64,
        /// How many there are, unless they repeat for ever.
        pub count: Option<u64>,
    }

    /// Dispatches of a kernel that was not selected. A kernel may have many such records, which add up.
    #[derive(Copy)]
    pub struct OmittedKernel {
        /// The kernel.
        pub kernel: KernelId,
        /// How many of its dispatches were left out since its last such record.
        pub dispatches: u64,
    }

    /// Something to say of the limits: that one matched nothing, or what an imported file says that it leaves out.
    pub struct Note {
        /// A sentence.
        pub message: Name,
    }
}

kinds! {
    /// What an [`EnablementChange`] sets.
    pub enum Recording {
        /// What is enabled is recorded.
        On = 1 as "on",
        /// Nothing is recorded.
        Off = 2 as "off",
        /// The thread has no state of its own any longer.
        AsProcess = 3 as "as-process",
    }

    /// What made an [`EnablementChange`].
    pub enum ChangeCause {
        /// The program paused, or the user had it start paused.
        Pause = 1 as "pause",
        /// The program resumed.
        Resume = 2 as "resume",
        /// A selected marker range began or ended, or none has begun yet.
        Range = 3 as "range",
    }
}

impl Window {
    /// The first stretch that is not over at `time`. Its end is the first moment outside it.
    pub fn next_from(&self, time: Nanos) -> Option<Span> {
        let Some(duration) = self.duration else { return Some(Span::new(self.start.0, u64::MAX)) };
        let over = match time.0.checked_sub(self.start.0.saturating_add(duration)) {
            Some(since_first_end) => since_first_end.checked_div(self.interval)?.saturating_add(1),
            None => 0,
        };
        let start = self.start.0.saturating_add(over.saturating_mul(self.interval));
        self.count.is_none_or(|count| over < count).then(|| Span::new(start, start.saturating_add(duration)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_holds_its_start_and_not_its_end_as_often_as_it_repeats() {
        let twice = Window::default().start(Nanos(10)).duration(Some(5)).interval(20).count(Some(2));
        let next = |window: Window, time| window.next_from(Nanos(time)).map(|it| (it.start.0, it.end.0));
        let (first, second) = (Some((10, 15)), Some((30, 35)));
        assert_eq!(
            [0, 10, 14, 15, 34, 35].map(|time| next(twice, time)),
            [first, first, first, second, second, None]
        );
        assert_eq!(next(twice.count(None), 1_000), Some((1_010, 1_015)));
        assert_eq!(next(twice.duration(None), 1_000), Some((10, u64::MAX)));
        assert_eq!(next(twice.interval(0).count(None), 15), None);
    }
}
