//! Turns counter readings into nanoseconds, keeping their order while the two clocks drift.
//!
//! The mapping is a chain of straight segments. What has been mapped is never revised, so a reading gives the
//! same time whenever it is converted, and a later reading never gives an earlier time.

use crate::{Times, Timestamp};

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

    fn at(&self, ticks: u64) -> u64 {
        self.after(ticks.saturating_sub(self.start.ticks))
    }

    /// The time this many ticks into the segment.
    #[inline(always)]
    fn after(&self, ticks: u64) -> u64 {
        self.start.nanos + ((u128::from(ticks) * u128::from(self.nanos_per_tick)) >> RATE_SHIFT) as u64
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
        // Its pages are touched only as it fills, and a correction never allocates.
        let past = Vec::with_capacity(MAX_SEGMENTS + 2);
        Self { clock: Some(clock), past, current, settled: start.ticks }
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

    /// Converts pairs of readings, and ends none before its start. Neighbours mostly share a segment.
    #[inline(always)]
    pub(crate) fn converter(&self) -> impl FnMut(Times) -> Times {
        let (mut segment, mut length) = (self.current, 0);
        move |mut times| {
            let [start, end] =
                [times.start, times.end].map(|ticks| ticks.0.wrapping_sub(segment.start.ticks));
            if start <= end && end < length {
                times = Times { start: Timestamp(segment.after(start)), end: Timestamp(segment.after(end)) };
            } else {
                (segment, length) = self.convert_anew(&mut times);
            }
            times
        }
    }

    /// Converts a pair, and gives the segment in which it ends, with its length in ticks.
    #[cold]
    #[inline(never)]
    fn convert_anew(&self, times: &mut Times) -> (Segment, u64) {
        let (start, end) = (times.start.0, times.end.max(times.start).0);
        *times = Times { start: self.convert(start), end: self.convert(end) };
        let (segment, next_start) = self.segment_at(end);
        (segment, next_start - segment.start.ticks)
    }

    pub(crate) fn convert(&self, ticks: u64) -> Timestamp {
        Timestamp(self.segment_at(ticks).0.at(ticks))
    }

    /// The segment that maps a reading, and the reading with which the next begins.
    fn segment_at(&self, ticks: u64) -> (Segment, u64) {
        if ticks >= self.current.start.ticks || self.past.is_empty() {
            return (self.current, u64::MAX);
        }
        let next = self.past.partition_point(|segment| segment.start.ticks <= ticks).max(1);
        (self.past[next - 1], self.past.get(next).unwrap_or(&self.current).start.ticks)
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
                // From each reading to itself, to the next and, which is inverted, back.
                let pairs = converted.windows(2).flat_map(|pair| [[0, 0], [0, 1], [1, 0]].map(|at| at.map(|at| pair[at])));
                let (mut raw, expected): (Vec<_>, Vec<_>) = pairs.map(|[(first, start), (second, end)]| {
                    (Times { start: Timestamp(first), end: Timestamp(second) }, Times { start, end: end.max(start) })
                }).unzip();
                let mut convert = timeline.converter();
    raw.iter_mut().for_each(|times| *times = convert(*times));
                prop_assert_eq!(raw, expected);
                prop_assert!(converted.is_sorted_by_key(|(_, time)| *time));
                prop_assert!(converted.iter().all(|&(ticks, time)| timeline.convert(ticks) == time));
            }
        }
}
