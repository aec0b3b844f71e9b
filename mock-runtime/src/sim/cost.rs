//! How long things take.
//!
//! Each figure is a base cost times a hash of the seed and the work's identity. There is no random stream,
//! so adding work in one place changes no duration in another.

use super::Nanos;

/// The delays of one piece of work. A tool's work has the default, which is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Timing {
    /// From submission until the device sees it.
    pub(crate) latency: Nanos,
    /// From the moment its lane lets it go until its launch.
    pub(crate) gap: Nanos,
    /// From its dependencies being met until its end.
    pub(crate) duration: Nanos,
}

/// The identity of a piece of the application's work.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Draw {
    /// `queue` counts the queues in the order of the application's first use of each.
    Packet { queue: u64, index: u64 },
    /// Counts the application's copies.
    Copy(u64),
}

/// The path of a copy's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    WithinHost,
    HostAndDevice,
    BetweenDevices,
    WithinDevice,
}

impl Route {
    fn bytes_per_nanosecond(self) -> u64 {
        match self {
            Self::WithinHost => 10,
            Self::HostAndDevice => 25,
            Self::BetweenDevices => 50,
            Self::WithinDevice => 700,
        }
    }
}

const LATENCY: u64 = 2_000;
const GAP: u64 = 200;
const KERNEL: u64 = 5_000;
const WORK_ITEMS_PER_NANOSECOND: u64 = 50;
const BARRIER: u64 = 500;
const COPY: u64 = 1_000;

/// The cost model for one seed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Costs {
    seed: u64,
}

impl Costs {
    /// What one of the application's calls costs.
    pub(crate) const CALL: Nanos = Nanos(250);

    pub(crate) fn new(seed: u64) -> Self {
        Self { seed }
    }

    pub(crate) fn kernel(self, draw: Draw, work_items: u64) -> Timing {
        self.timing(draw, KERNEL + work_items / WORK_ITEMS_PER_NANOSECOND)
    }

    pub(crate) fn barrier(self, draw: Draw) -> Timing {
        self.timing(draw, BARRIER)
    }

    pub(crate) fn copy(self, draw: Draw, route: Route, bytes: u64) -> Timing {
        self.timing(draw, COPY + bytes / route.bytes_per_nanosecond())
    }

    fn timing(self, draw: Draw, duration: u64) -> Timing {
        let (stream, index) = match draw {
            Draw::Packet { queue, index } => (queue, index),
            Draw::Copy(index) => (u64::MAX, index),
        };
        let identity = mix(mix(mix(self.seed) ^ stream) ^ index);
        Timing {
            latency: vary(self.latency(), mix(identity ^ 1)),
            gap: vary(GAP, mix(identity ^ 2)),
            duration: vary(duration, identity),
        }
    }

    /// From an eighth of the usual latency to four times it, so that seeds differ in who wins a race.
    fn latency(self) -> u64 {
        (LATENCY << (mix(self.seed) % 6)) / 8
    }
}

/// From three to five quarters of `base`.
fn vary(base: u64, hash: u64) -> Nanos {
    Nanos(base - base / 4 + hash % (base / 2 + 1))
}

/// SplitMix64's output function. The standard library's hashers may change between Rust releases.
pub(crate) fn mix(value: u64) -> u64 {
    let value = value.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_small_kernel_lasts_several_microseconds_that_vary_with_seed_queue_and_index() {
        let duration =
            |seed, queue, index| Costs::new(seed).kernel(Draw::Packet { queue, index }, 1).duration;
        for durations in [
            BTreeSet::from_iter((0..100).map(|seed| duration(seed, 0, 0))),
            BTreeSet::from_iter((0..100).map(|queue| duration(0, queue, 0))),
            BTreeSet::from_iter((0..100).map(|index| duration(0, 0, index))),
        ] {
            assert!(durations.len() > 90);
            assert!(durations.iter().all(|duration| (3_750..=6_250).contains(&duration.0)));
        }
    }

    #[test]
    fn seeds_vary_the_scale_of_latencies() {
        let latencies = BTreeSet::from_iter((0..100).map(|seed| Costs::new(seed).latency()));
        assert_eq!(Vec::from_iter(latencies), [250, 500, 1_000, 2_000, 4_000, 8_000]);
    }

    #[test]
    fn a_large_copy_takes_the_time_of_its_route() {
        let duration = |route| Costs::new(0).copy(Draw::Copy(0), route, 1_000_000_000).duration.0;
        assert!((30_000_000..=50_001_250).contains(&duration(Route::HostAndDevice)));
        assert!(duration(Route::WithinDevice) < duration(Route::HostAndDevice) / 10);
    }
}
