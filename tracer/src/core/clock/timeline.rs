//! Turns counter readings into nanoseconds, keeping their order while the two clocks drift.
//!
//! The mapping is a chain of straight segments. What has been mapped is never revised, so a reading gives the
//! same time whenever it is converted, and a later reading never gives an earlier time. A [`Lease`] settles the
//! mapping a little ahead of the present, so that a thread can convert its own readings with no lock.

use std::sync::{Arc, Mutex, MutexGuard};

use crate::core::failure::lock;
use crate::{Times, Timestamp};

/// How far the mapping may stray from the clock before it is corrected.
const TOLERANCE_NANOS: u64 = 100;

/// How far ahead of the present the mapping may be settled.
const LEASE_NANOS: u64 = 1_000_000;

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

    /// How many of its ticks these few nanoseconds hold.
    fn ticks_in(&self, nanos: u64) -> u64 {
        (nanos << RATE_SHIFT).checked_div(self.nanos_per_tick).unwrap_or(0)
    }

    /// The time this many ticks into the segment.
    #[inline(always)]
    fn after(&self, ticks: u64) -> u64 {
        self.start.nanos + ((u128::from(ticks) * u128::from(self.nanos_per_tick)) >> RATE_SHIFT) as u64
    }
}

/// A short, straight stretch of the mapping.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lease {
    start: Sample,
    nanos_per_tick: u64,
    /// What makes a reading times the rate into the fixed-point time since `start.nanos`, modulo 2^64.
    offset: u64,
    /// The first reading that lies past it.
    pub(crate) end: u64,
}

impl Lease {
    pub(crate) const NONE: Self =
        Self { start: Sample { ticks: 0, nanos: 0 }, nanos_per_tick: 0, offset: 0, end: 0 };

    /// What the timeline would give, if both readings lie in this stretch.
    #[inline(always)]
    pub(crate) fn convert(&self, Times { start, end }: Times) -> Option<Times> {
        if self.start.ticks <= start.0 && start <= end && end.0 < self.end {
            Some(Times { start: Timestamp(self.at(start.0)), end: Timestamp(self.at(end.0)) })
        } else {
            None
        }
    }

    /// The time of a reading that lies in this stretch, which is too short for the true product to overflow.
    #[inline(always)]
    pub(crate) fn at(&self, ticks: u64) -> u64 {
        self.start.nanos + (ticks.wrapping_mul(self.nanos_per_tick).wrapping_add(self.offset) >> RATE_SHIFT)
    }
}

/// The one timeline by which all of a process's readings are converted.
#[derive(Clone)]
pub(crate) struct SharedTimeline(Arc<Mutex<Timeline>>);

impl SharedTimeline {
    pub(crate) fn new(timeline: Timeline) -> Self {
        Self(Arc::new(Mutex::new(timeline)))
    }

    /// The program's threads wait for it, so no sink may run while it is held.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Timeline> {
        lock(&self.0)
    }

    /// The same, once every reading that has been taken can be converted.
    pub(crate) fn calibrated(&self) -> MutexGuard<'_, Timeline> {
        let mut timeline = self.lock();
        timeline.calibrate();
        timeline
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
    /// The sample at the last correction, and the reading at the one before. The rate was measured between them.
    corrected: (Sample, u64),
}

impl Timeline {
    pub(crate) fn identity() -> Self {
        let current = Segment { start: Sample { ticks: 0, nanos: 0 }, nanos_per_tick: 1 << RATE_SHIFT };
        Self { clock: None, past: Vec::new(), current, settled: 0, corrected: (current.start, 0) }
    }

    pub(crate) fn calibrated(mut clock: Box<dyn Clock>) -> Self {
        let start = clock.sample();
        let current = Segment { start, nanos_per_tick: 0 };
        // Its pages are touched only as it fills, and a correction never allocates.
        let past = Vec::with_capacity(MAX_SEGMENTS + 2);
        Self { clock: Some(clock), past, current, settled: start.ticks, corrected: (start, start.ticks) }
    }

    /// Extends the mapping to the present. Readings taken before this call can then be converted.
    pub(crate) fn calibrate(&mut self) {
        self.settle(0);
    }

    /// Extends the mapping past the present, and gives the straight stretch that follows the present.
    pub(crate) fn lease(&mut self) -> Lease {
        let Some(now) = self.settle(LEASE_NANOS) else { return Lease::NONE };
        let (segment, next_start) = self.segment_at(now);
        let Some(since) = now.checked_sub(segment.start.ticks) else { return Lease::NONE };
        let fraction = since.wrapping_mul(segment.nanos_per_tick) % (1 << RATE_SHIFT);
        Lease {
            start: Sample { ticks: now, nanos: segment.after(since) },
            offset: fraction.wrapping_sub(now.wrapping_mul(segment.nanos_per_tick)),
            nanos_per_tick: segment.nanos_per_tick,
            end: next_start.min(self.settled).min(now + segment.ticks_in(LEASE_NANOS)),
        }
    }

    /// Settles the mapping up to about `ahead` nanoseconds from now, unless it is settled past the present. Gives the
    /// present reading.
    fn settle(&mut self, ahead: u64) -> Option<u64> {
        let now = self.clock.as_mut()?.sample();
        if now.ticks > self.settled {
            let is_off = self.current.at(now.ticks).abs_diff(now.nanos) > TOLERANCE_NANOS;
            let mut course = self.current;
            if is_off {
                course = Segment { start: now, ..Segment::between(self.corrected.0, now) };
                self.corrected = (now, self.corrected.0.ticks);
            }
            // A rate is trusted for no longer than it has been watched.
            let until = now.ticks + course.ticks_in(ahead).min(now.ticks - self.corrected.1);
            if is_off {
                self.correct(course, until);
            }
            self.settled = until;
        }
        Some(now.ticks)
    }

    /// Bridges from the settled part to where `course` is at the reading `until`, and goes on at its rate.
    fn correct(&mut self, course: Segment, until: u64) {
        let settled = Sample { ticks: self.settled, nanos: self.current.at(self.settled) };
        let joint = Sample { ticks: until, nanos: course.at(until).max(settled.nanos) };
        self.past.extend([self.current, Segment::between(settled, joint)]);
        self.current = Segment { start: joint, ..course };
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

    #[test]
    fn a_lease_gives_the_timelines_own_times_and_follows_a_clock_that_is_slewed_either_way() {
        // 2.5 ticks in a nanosecond, and then 200 ppm fewer nanoseconds, and then as many more.
        let truth = |ticks: u64| {
            let slewed = |from: u64| (ticks.clamp(from, from + 50_000_000) - from) / 12_500;
            1_000_000 + ticks * 2 / 5 - slewed(50_000_000) + slewed(100_000_000)
        };
        let readings = Vec::from_iter((0..2000).map(|step| 1000 + step * 99_991));
        let sampled = Arc::new(Mutex::new(0));
        let (mut clock, present) = (MockClock::new(), sampled.clone());
        clock.expect_sample().returning(move || {
            let ticks = *lock(&present);
            Sample { ticks, nanos: truth(ticks) + ticks % 17 }
        });
        let (mut timeline, mut lease, mut renewals) = (Timeline::calibrated(Box::new(clock)), Lease::NONE, 0);
        let mut convert = |ticks: u64| {
            let raw = Times { start: Timestamp(ticks), end: Timestamp(ticks) };
            lease.convert(raw).map(|times| times.end).unwrap_or_else(|| {
                *lock(&sampled) = ticks + 100;
                (lease, renewals) = (timeline.lease(), renewals + 1);
                timeline.convert(ticks)
            })
        };
        let times = Vec::from_iter(readings.iter().map(|&ticks| convert(ticks)));
        assert!(times.is_sorted() && renewals < 100, "{renewals}");
        for (ticks, time) in readings.into_iter().zip(times) {
            assert_eq!(timeline.convert(ticks), time);
            assert!(time.0.abs_diff(truth(ticks)) < 600, "{time:?} at {ticks}");
        }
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
