//! Telling when work has finished from a signal that the program owns.
//!
//! The value alone does not tell. The program may change it, and other work may count it down as well. So the work
//! has finished once the device has written its end into the signal, or once the value leaves no work of any kind.

use crate::abi::sys::hsa_signal_t;
use crate::core::clock;
use crate::sources::device::signals::{Engine, Signals};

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
        let has_fallen = signals.value(signal) <= self.last_value.min(0);
        let end = || signals.ticks(signal, self.engine).map(|[_, end]| end);
        match self.engine {
            Engine::PacketProcessor(_) => has_fallen || signals.stamps(signal)[1] != 0,
            // ROCr 5.2 does not time these.
            Engine::Copier { is_within_host: true, .. } if has_fallen => true,
            // Even so, work that we never saw may have taken the signal to 0, and be followed by this copy.
            Engine::Copier { .. } if has_fallen => {
                end().is_none_or(|end| is_since(end, SKEW, self.engine, signals))
            }
            // Only the runtime can read a copy's times, and some builds complain of a look that comes too soon.
            Engine::Copier { .. } => {
                self.is_disturbed && end().is_some_and(|end| ends_after_submission(end, self.engine, signals))
            }
        }
    }
}

/// What happens to a signal's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::sources::device) enum Change {
    By(i64),
    /// Nobody can tell whether it comes before or after the device's decrement, so the value says nothing any longer.
    Other,
}

/// How far a device's times may be from the host's after conversion, in nanoseconds.
const SKEW: u64 = 1_000_000;

/// Whether an end can be that of a copy itself, and not one that was left in its signal or never written.
pub(super) fn ends_after_submission(end: u64, engine: Engine, signals: &impl Signals) -> bool {
    is_since(end, 0, engine, signals)
}

fn is_since(end: u64, slack: u64, engine: Engine, signals: &impl Signals) -> bool {
    let Engine::Copier { submitted, .. } = engine else { return false };
    let end = clock::from_runtime_ticks(end).0;
    submitted.0 < end.saturating_add(slack) && end <= signals.now().0.saturating_add(SKEW)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Timestamp;
    use crate::abi::sys::hsa_agent_t;
    use crate::sources::device::signals::MockSignals;

    const PACKET: Engine = Engine::PacketProcessor(hsa_agent_t { handle: 1 });
    const COPY: Engine =
        Engine::Copier { profiled: false, submitted: Timestamp(5_000_000), is_within_host: false };

    const SIGNAL: hsa_signal_t = hsa_signal_t { handle: 64 };

    /// A runtime in which the signal has this value and this end, 10 ms into the run.
    fn runtime(value: i64, end: u64) -> MockSignals {
        let mut signals = MockSignals::new();
        signals.expect_value().return_const(value);
        signals.expect_stamps().return_const([1, end]);
        signals.expect_ticks().return_const(Some([1, end]));
        signals.expect_now().return_const(Timestamp(10_000_000));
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
        assert_eq!([is_over(&loan, 0, 1), is_over(&loan, -1, 9_000_000)], [false, true]);
    }

    #[test]
    fn a_copy_whose_signal_falls_before_it_has_times_is_still_running() {
        let loan = begin(COPY, 1);
        assert_eq!([4, 4_999_000, 9_000_000].map(|end| is_over(&loan, 0, end)), [false, true, true]);
    }

    #[test]
    fn a_copy_whose_signal_was_set_is_judged_by_its_times_alone() {
        let mut loan = begin(COPY, 1);
        loan.disturb(Change::Other);
        assert_eq!(
            [0, 5_000_000, 9_000_000, u64::MAX].map(|end| is_over(&loan, 0, end)),
            [false, false, true, false]
        );
    }

    #[test]
    fn the_runtime_is_not_asked_for_the_times_of_an_undisturbed_copy_that_still_runs() {
        let mut signals = MockSignals::new();
        signals.expect_value().return_const(1);
        signals.expect_ticks().never();
        assert!(!begin(COPY, 1).has_finished(SIGNAL, &signals));
    }
}
