//! What the clock shows. The simulator keeps true time, and every time that leaves the mock passes through the
//! dial, so an offset or a drift moves them all alike and changes the order of nothing.

use std::sync::LazyLock;

use super::clock::START;
use super::injection;
use crate::Fault;
use crate::sim::Nanos;

/// Rates are fixed-point numbers with this many fraction bits.
const RATE_SHIFT: u32 = 48;

struct Dial {
    /// What it shows at [`START`].
    origin: Nanos,
    rate: u64,
}

impl Dial {
    /// Offsets add up, and so do drifts, but the clock never shows zero and never stands still.
    fn new<'a>(faults: impl IntoIterator<Item = &'a Fault>) -> Self {
        let (mut offset, mut drift) = (0_i64, 0.0);
        for fault in faults {
            match fault {
                Fault::OffsetTimes { by } => offset = offset.saturating_add(*by),
                Fault::DriftingTimes { by } => drift += by,
                _ => {}
            }
        }
        Self {
            origin: Nanos(START.0.saturating_add_signed(offset).max(1)),
            rate: ((1.0 + drift.clamp(-0.5, 1.0)) * (1_u64 << RATE_SHIFT) as f64).ceil() as u64,
        }
    }

    #[inline]
    fn shows(&self, time: Nanos) -> Nanos {
        self.origin + Nanos::saturating((u128::from((time - START).0) * u128::from(self.rate)) >> RATE_SHIFT)
    }
}

/// The time that programs, tools and the ground truth are given for a true one.
#[inline]
pub(crate) fn shown(time: Nanos) -> Nanos {
    static DIAL: LazyLock<Dial> =
        LazyLock::new(|| Dial::new(injection::configured().iter().map(|injection| injection.fault)));
    DIAL.shows(time)
}

/// Logs the faults that set the clock wrong.
pub(super) fn record_faults() {
    for injection in injection::configured() {
        match injection.fault {
            Fault::OffsetTimes { by } => injection.record_once(format_args!("the clock is off by {by} ns")),
            Fault::DriftingTimes { by } => {
                injection.record_once(format_args!("the clock gains {:.0} ns a second", by * 1e9))
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_faults_every_time_is_shown_as_it_is() {
        for time in [START, Nanos(START.0 + 1), Nanos(u64::MAX)] {
            assert_eq!(Dial::new([]).shows(time), time);
        }
    }

    #[test]
    fn faults_that_add_up_to_too_much_leave_a_clock_that_runs_forwards() {
        let slow = [Fault::OffsetTimes { by: -999_000_000 }, Fault::DriftingTimes { by: -0.5 }];
        let dial = Dial::new(slow.iter().cycle().take(6));
        assert_eq!([START, START + Nanos(100)].map(|time| dial.shows(time).0), [1, 51]);
        let fast = Dial::new([&Fault::DriftingTimes { by: 1.0 }]);
        assert_eq!(fast.shows(Nanos(u64::MAX - 1)), Nanos(u64::MAX));
    }
}
