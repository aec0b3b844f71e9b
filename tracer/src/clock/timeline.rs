//! Turns counter readings into nanoseconds, keeping their order while the two clocks drift.
//!
//! The mapping is a chain of straight segments. What has been mapped is never revised, so a reading gives the
//! same time whenever it is converted, and a later reading never gives an earlier time.

use crate::Timestamp;

/// How far the mapping may stray from the clock before it is corrected.
const TOLERANCE_NANOS: u64 = 100;

/// Beyond this many segments the older half merges into one. Only a call that began in it can tell.
const MAX_SEGMENTS: usize = 1 << 16;

/// Rates are fixed-point numbers with this many fraction bits.
const RATE_SHIFT: u32 = 40;

/// A counter reading and the time of the same moment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    pub(crate) ticks: u64,
    pub(crate) nanos: u64,
}

#[cfg_attr(test, mockall::automock)]
pub(crate) trait Clock: Send {
    fn sample(&mut self) -> Sample;
}

#[derive(Clone, Copy, Debug)]
struct Segment {
    start: Sample,
    nanos_per_tick: u64,
}

impl Segment {
    fn between(start: Sample, end: Sample) -> Self {
        let nanos = u128::from(end.nanos.saturating_sub(start.nanos)) << RATE_SHIFT;
        let rate = nanos / u128::from(end.ticks.saturating_sub(start.ticks).max(1));
        Self { start, nanos_per_tick: u64::try_from(rate).unwrap_or(u64::MAX) }
    }

    #[inline]
    fn at(&self, ticks: u64) -> u64 {
        let elapsed = u128::from(ticks.saturating_sub(self.start.ticks)) * u128::from(self.nanos_per_tick);
        self.start.nanos + (elapsed >> RATE_SHIFT) as u64
    }
}

pub(crate) struct Timeline {
    /// `None` if readings are nanoseconds already.
    clock: Option<Box<dyn Clock>>,
    /// The segments before `current`, oldest first.
    past: Vec<Segment>,
    current: Segment,
    /// Readings up to here may have been converted.
    settled: u64,
}

impl Timeline {
    pub(crate) fn identity() -> Self {
        let current = Segment { start: Sample { ticks: 0, nanos: 0 }, nanos_per_tick: 1 << RATE_SHIFT };
        Self { clock: None, past: Vec::new(), current, settled: 0 }
    }

    pub(crate) fn calibrated(mut clock: Box<dyn Clock>) -> Self {
        let start = clock.sample();
        let current = Segment { start, nanos_per_tick: 0 };
        Self { clock: Some(clock), past: Vec::new(), current, settled: start.ticks }
    }

    /// Extends the mapping to the present. Readings taken before this call can then be converted.
    pub(crate) fn calibrate(&mut self) {
        let Some(now) = self.clock.as_mut().map(|clock| clock.sample()) else { return };
        if now.ticks <= self.settled {
            return;
        }
        if self.current.at(now.ticks).abs_diff(now.nanos) > TOLERANCE_NANOS {
            self.correct(now);
        }
        self.settled = now.ticks;
    }

    /// Bridges from the settled part to `now`, and goes on at the mean rate since the last correction.
    fn correct(&mut self, now: Sample) {
        let settled = Sample { ticks: self.settled, nanos: self.current.at(self.settled) };
        let now = Sample { nanos: now.nanos.max(settled.nanos), ..now };
        self.past.extend([self.current, Segment::between(settled, now)]);
        self.current = Segment { start: now, ..Segment::between(self.current.start, now) };
        if self.past.len() > MAX_SEGMENTS {
            let merged = Segment::between(self.past[0].start, self.past[MAX_SEGMENTS / 2].start);
            self.past.splice(..MAX_SEGMENTS / 2, [merged]);
        }
    }

    #[inline]
    pub(crate) fn convert(&self, ticks: u64) -> Timestamp {
        if ticks >= self.current.start.ticks {
            return Timestamp(self.current.at(ticks));
        }
        let after = self.past.partition_point(|segment| segment.start.ticks <= ticks);
        Timestamp(self.past.get(after.saturating_sub(1)).unwrap_or(&self.current).at(ticks))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn timeline(samples: Vec<(u64, u64)>) -> Timeline {
        let mut clock = MockClock::new();
        let count = samples.len();
        let mut samples = samples.into_iter().map(|(ticks, nanos)| Sample { ticks, nanos });
        clock.expect_sample().times(count).returning(move || samples.next().unwrap());
        Timeline::calibrated(Box::new(clock))
    }

    #[test]
    fn readings_follow_a_clock_whose_rate_changes() {
        let mut timeline = timeline(vec![(0, 5000), (4000, 6000), (8000, 8000)]);
        timeline.calibrate();
        timeline.calibrate();
        assert_eq!([2000, 4000, 6000, 8000].map(|ticks| timeline.convert(ticks).0), [5500, 6000, 7000, 8000]);
    }

    #[test]
    fn a_steady_clock_needs_one_correction() {
        let mut timeline = timeline((0..100).map(|step| (step * 4000, step * 1000 + step % 2)).collect());
        (1..100).for_each(|_| timeline.calibrate());
        assert_eq!(timeline.past.len(), 2);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn times_keep_their_order_and_are_never_revised(
            steps in prop::collection::vec((1..100_000u64, 0..100_000u64), 2..30),
        ) {
            let samples: Vec<_> = steps.iter().scan((0, 0), |sum, step| {
                *sum = (sum.0 + step.0, sum.1 + step.1);
                Some(*sum)
            }).collect();
            let mut timeline = timeline(samples.clone());
            let mut converted = Vec::new();
            for pair in samples.windows(2) {
                timeline.calibrate();
                let readings = [pair[0].0 + 1, pair[0].0.midpoint(pair[1].0 + 1), pair[1].0];
                converted.extend(readings.map(|ticks| (ticks, timeline.convert(ticks))));
                prop_assert!(timeline.convert(pair[1].0).0.abs_diff(pair[1].1) <= TOLERANCE_NANOS);
            }
            prop_assert!(converted.is_sorted_by_key(|(_, time)| *time));
            prop_assert!(converted.iter().all(|&(ticks, time)| timeline.convert(ticks) == time));
        }
    }
}
