//! The faults `offset-times` and `drifting-times`, which set the runtime's clock wrong.
//!
//! The simulator keeps true time. Every time that leaves the mock passes through the skew, so these faults move all
//! times alike and change the order of nothing.

use hsalab_mock_config::Fault;

use crate::time::Nanos;

/// Rates are fixed-point numbers with this many fraction bits.
const RATE_SHIFT: u32 = 48;

#[derive(Clone, Copy)]
pub(crate) struct ClockSkew {
    /// What the skewed clock shows at [`Nanos::START`].
    origin: Nanos,
    rate: u64,
}

impl ClockSkew {
    /// Offsets add up, and so do drifts, but the clock never shows zero and never stands still.
    pub(crate) fn new<'a>(faults: impl IntoIterator<Item = &'a Fault>) -> Self {
        let (mut offset, mut drift) = (0_i64, 0.0);
        for fault in faults {
            match fault {
                Fault::OffsetTimes { by } => offset = offset.saturating_add(*by),
                Fault::DriftingTimes { by } => drift += by,
                _ => {}
            }
        }
        Self {
            origin: Nanos(Nanos::START.0.saturating_add_signed(offset).max(1)),
            rate: ((1.0 + drift.clamp(-0.5, 1.0)) * (1_u64 << RATE_SHIFT) as f64).ceil() as u64,
        }
    }

    #[inline]
    pub(crate) fn apply(&self, time: Nanos) -> Nanos {
        self.origin
            + Nanos::saturating((u128::from((time - Nanos::START).0) * u128::from(self.rate)) >> RATE_SHIFT)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_faults_every_time_is_shown_as_it_is() {
        for time in [Nanos::START, Nanos(Nanos::START.0 + 1), Nanos(u64::MAX)] {
            assert_eq!(ClockSkew::new([]).apply(time), time);
        }
    }

    #[test]
    fn faults_that_add_up_to_too_much_leave_a_clock_that_runs_forwards() {
        let slow = [Fault::OffsetTimes { by: -999_000_000 }, Fault::DriftingTimes { by: -0.5 }];
        let skew = ClockSkew::new(slow.iter().cycle().take(6));
        assert_eq!([Nanos::START, Nanos::START + Nanos(100)].map(|time| skew.apply(time).0), [1, 51]);
        let fast = ClockSkew::new([&Fault::DriftingTimes { by: 1.0 }]);
        assert_eq!(fast.apply(Nanos(u64::MAX - 1)), Nanos(u64::MAX));
    }
}
