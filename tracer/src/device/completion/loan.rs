//! Telling when work has finished from a signal that the program owns.
//!
//! The value alone does not tell. The program may change it, and other work may count it down as well. So the work
//! has finished once the device has written its end into the signal, or once the value leaves no work of any kind.

use crate::abi::sys::hsa_signal_t;
use crate::clock;
use crate::device::signals::{Engine, Signals};

/// The use of one of the program's signals for one piece of work's times.
#[derive(Debug)]
pub(super) struct Loan {
    pub(super) engine: Engine,
    /// The signal's value once all the work that we know of has finished.
    last_value: i64,
    /// Whether anything but the work is known to have touched the signal.
    is_disturbed: bool,
}

impl Loan {
    /// Borrows a signal for work that is about to be submitted.
    #[inline]
    pub(super) fn begin(signal: hsa_signal_t, engine: Engine, signals: &impl Signals) -> Self {
        // The runtime does the same for a copy.
        if let Engine::PacketProcessor(_) = engine {
            signals.set_stamps(signal, [0, 0]);
        }
        Self { engine, last_value: signals.value(signal).saturating_sub(1), is_disturbed: false }
    }

    /// Notes that the program is changing the value, or giving the signal to more work.
    pub(super) fn disturb(&mut self, change: Change) {
        self.is_disturbed = true;
        self.last_value = match change {
            Change::By(step) => self.last_value.saturating_add(step),
            Change::Other => i64::MIN,
        };
    }

    #[inline]
    pub(super) fn has_finished(&self, signal: hsa_signal_t, signals: &impl Signals) -> bool {
        // Above 0, the signal may have work that we never saw.
        signals.value(signal) <= self.last_value.min(0)
            || match self.engine {
                Engine::PacketProcessor(_) => signals.stamps(signal)[1] != 0,
                // Only the runtime can read a copy's times, and some builds complain of a look that comes too soon.
                Engine::Copier { .. } => self.is_disturbed && has_new_times(signal, self.engine, signals),
            }
    }
}

/// What happens to a signal's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::device) enum Change {
    By(i64),
    /// Nobody can tell whether it comes before or after the device's decrement, so the value says nothing any longer.
    Other,
}

fn has_new_times(signal: hsa_signal_t, engine: Engine, signals: &impl Signals) -> bool {
    signals.ticks(signal, engine).is_some_and(|[_, end]| ends_after_submission(end, engine, signals))
}

/// Whether an end can be that of a copy itself, and not one that was left in its signal or never written.
pub(super) fn ends_after_submission(end: u64, engine: Engine, signals: &impl Signals) -> bool {
    /// How far ahead of the host's clock a device's may be after conversion, in nanoseconds.
    const SKEW: u64 = 1_000_000;
    let end = clock::from_runtime_ticks(end);
    matches!(engine, Engine::Copier { submitted, .. } if submitted < end && end.0 <= signals.now().0.saturating_add(SKEW))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Timestamp;
    use crate::abi::sys::hsa_agent_t;
    use crate::device::signals::MockSignals;

    const PACKET: Engine = Engine::PacketProcessor(hsa_agent_t { handle: 1 });
    const COPY: Engine = Engine::Copier { profiled: false, submitted: Timestamp(500) };

    const SIGNAL: hsa_signal_t = hsa_signal_t { handle: 64 };

    /// A runtime in which the signal has this value and this end, at the time 1000.
    fn runtime(value: i64, end: u64) -> MockSignals {
        let mut signals = MockSignals::new();
        signals.expect_value().return_const(value);
        signals.expect_stamps().return_const([1, end]);
        signals.expect_ticks().return_const(Some([1, end]));
        signals.expect_now().return_const(Timestamp(1000));
        signals
    }

    /// A packet's loan must clear the times of the packet before.
    fn begin(engine: Engine, value: i64) -> Loan {
        let mut signals = runtime(value, 70);
        let clearings = usize::from(engine == PACKET);
        signals.expect_set_stamps().withf(|_, &stamps| stamps == [0, 0]).times(clearings).return_const(());
        Loan::begin(SIGNAL, engine, &signals)
    }

    fn is_over(loan: &Loan, value: i64, end: u64) -> bool {
        loan.has_finished(SIGNAL, &runtime(value, end))
    }

    #[test]
    fn a_packet_has_finished_once_its_signal_has_an_end_whatever_the_value() {
        let loan = begin(PACKET, 1);
        assert_eq!([is_over(&loan, 1, 0), is_over(&loan, 0, 90), is_over(&loan, 1, 90)], [false, true, true]);
    }

    #[test]
    fn a_fall_that_may_be_other_works_does_not_end_a_loan() {
        let loan = begin(PACKET, 3);
        assert_eq!([2, 1, 0].map(|value| is_over(&loan, value, 0)), [false, false, true]);
    }

    #[test]
    fn a_signal_of_one_that_two_copies_share_must_fall_twice() {
        let mut loan = begin(COPY, 1);
        loan.disturb(Change::By(-1));
        assert_eq!([is_over(&loan, 0, 1), is_over(&loan, -1, 1)], [false, true]);
    }

    #[test]
    fn a_copy_whose_signal_was_set_is_judged_by_its_times_alone() {
        let mut loan = begin(COPY, 1);
        loan.disturb(Change::Other);
        assert_eq!([0, 500, 900, u64::MAX].map(|end| is_over(&loan, 0, end)), [false, false, true, false]);
    }

    #[test]
    fn the_runtime_is_not_asked_for_the_times_of_an_undisturbed_copy_that_still_runs() {
        let mut signals = MockSignals::new();
        signals.expect_value().return_const(1);
        signals.expect_ticks().never();
        assert!(!begin(COPY, 1).has_finished(SIGNAL, &signals));
    }
}
