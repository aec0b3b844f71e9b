//! How long things take.
//!
//! Each figure is a base cost times a hash of the seed and the work's identity. There is no random stream,
//! so adding work in one place changes no duration in another.

use std::cell::Cell;

use hsalab_mock_config::Config;
use hsalab_mock_config::settings::CostSettings;

use crate::events::Timing;
use crate::seed::mix;
use crate::time::Nanos;

/// Identifies a piece of the application's work, for the hash that picks its costs.
#[derive(Clone, Copy, Debug)]
pub(crate) enum CostKey {
    /// `queue` counts the queues in the order of the application's first use of each.
    Packet { queue: u64, index: u64 },
    /// Counts the application's copies.
    Copy(u64),
    /// Counts its prefetches.
    Prefetch(u64),
}

/// The path of a copy's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    WithinHost,
    HostAndDevice,
    BetweenDevices,
    WithinDevice,
}

const WORK_ITEMS_PER_NANOSECOND: u64 = 50;
/// The least of the latencies, and of the handlers' delays, that a seed picks from.
const SHORTEST_LATENCY: Nanos = Nanos(250);
const SHORTEST_HANDLER_DELAY: Nanos = Nanos(500);

/// These take the place of the queue number in the hashes of copies and handlers.
const COPIES: u64 = u64::MAX;
const HANDLERS: u64 = u64::MAX - 1;

/// A base cost, give or take the jitter's share of it.
#[derive(Clone, Copy)]
struct Jittered {
    base: Nanos,
    least: Nanos,
    /// How many costs there are to pick from, or 0 for 2⁶⁴ and more.
    choices: u64,
    /// `u64::MAX / choices`. Three divisions would be a tenth of what a packet costs the host.
    reciprocal: u64,
}

impl Jittered {
    fn new(base: Nanos, jitter: f64) -> Self {
        const WHOLE: u128 = 1 << 32;
        let share = u128::from(base.0) * (jitter * WHOLE as f64) as u128;
        let choices = u64::try_from(2 * share / WHOLE + 1).unwrap_or(0);
        let reciprocal = u64::MAX.checked_div(choices).unwrap_or(0);
        Self { base, least: base - Nanos::saturating(share / WHOLE), choices, reciprocal }
    }

    /// The least cost, plus the remainder of the hash by the number of choices.
    #[inline]
    fn pick(self, hash: u64) -> Nanos {
        // This is the quotient, or one less.
        let quotient = ((u128::from(hash) * u128::from(self.reciprocal)) >> 64) as u64;
        let rest = hash - quotient * self.choices;
        self.least + Nanos(rest.checked_sub(self.choices).unwrap_or(rest))
    }
}

/// The cost model for one seed.
pub(crate) struct Costs {
    seed: u64,
    mixed_seed: u64,
    config: Config,
    call: Nanos,
    kernel: Nanos,
    latency: Jittered,
    gap: Jittered,
    /// Of the last duration that was asked for.
    duration: Cell<Jittered>,
}

impl Costs {
    pub(crate) fn new(seed: u64, config: Config) -> Self {
        let settings = config.costs();
        // Unless it is set, the seed picks its scale, so that seeds differ in who wins a race.
        let latency = settings.latency.map_or(SHORTEST_LATENCY * (1 << (mix(seed) % 6)), Nanos::from);
        let (call, kernel) = (settings.call.into(), settings.kernel.into());
        let [latency, gap, duration] =
            [latency, settings.gap.into(), kernel].map(|base| Jittered::new(base, settings.jitter));
        Self {
            seed,
            mixed_seed: mix(seed),
            config,
            call,
            kernel,
            latency,
            gap,
            duration: Cell::new(duration),
        }
    }

    /// What one of the application's calls costs.
    #[inline]
    pub(crate) fn call(&self) -> Nanos {
        self.call
    }

    /// Whether a kernel's symbol can change its duration.
    #[inline]
    pub(crate) fn depend_on_names(&self) -> bool {
        !self.settings().kernels.is_empty()
    }

    #[inline]
    pub(crate) fn kernel(&self, key: CostKey, symbol: &[u8], work_items: u64) -> Timing {
        let named = self.settings().kernels.iter().find(|(pattern, _)| pattern.contains(symbol));
        let by_size = self.kernel + Nanos(work_items / WORK_ITEMS_PER_NANOSECOND);
        self.timing(key, named.map_or(by_size, |&(_, duration)| duration.into()))
    }

    pub(crate) fn barrier(&self, key: CostKey) -> Timing {
        self.timing(key, self.settings().barrier.into())
    }

    /// Of transfers that follow each other in one piece of work, given the route and the bytes of each.
    pub(crate) fn copy(&self, key: CostKey, transfers: impl IntoIterator<Item = (Route, u64)>) -> Timing {
        let rates = &self.settings().bandwidth;
        let duration = |(route, bytes): (Route, u64)| {
            let bytes_per_second = match route {
                Route::WithinHost => rates.within_host,
                Route::HostAndDevice => rates.host_and_device,
                Route::BetweenDevices => rates.between_devices,
                Route::WithinDevice => rates.within_device,
            };
            u128::from(bytes) * 1_000_000_000 / u128::from(bytes_per_second)
        };
        let transfer = Nanos::saturating(transfers.into_iter().map(duration).sum());
        self.timing(key, Nanos::from(self.settings().copy) + transfer)
    }

    /// From a signal's change until a handler runs. `ordinal` counts the runs of the application's handlers.
    pub(crate) fn handler(&self, ordinal: u64) -> Nanos {
        let by_seed = SHORTEST_HANDLER_DELAY * (1 << (mix(self.seed ^ HANDLERS) % 5));
        self.vary(self.settings().handler.map_or(by_seed, Nanos::from), self.identity(HANDLERS, ordinal))
    }

    #[inline]
    fn settings(&self) -> &CostSettings {
        self.config.costs()
    }

    #[inline]
    fn identity(&self, stream: u64, index: u64) -> u64 {
        mix(mix(self.mixed_seed ^ stream) ^ index)
    }

    fn timing(&self, key: CostKey, duration: Nanos) -> Timing {
        let identity = match key {
            CostKey::Packet { queue, index } => self.identity(queue, index),
            CostKey::Copy(index) => self.identity(COPIES, index),
            CostKey::Prefetch(index) => self.identity(COPIES, !index),
        };
        Timing {
            latency: self.latency.pick(mix(identity ^ 1)),
            gap: self.gap.pick(mix(identity ^ 2)),
            duration: self.vary(duration, identity),
        }
    }

    #[inline]
    fn vary(&self, base: Nanos, hash: u64) -> Nanos {
        if self.duration.get().base != base {
            self.duration.set(Jittered::new(base, self.settings().jitter));
        }
        self.duration.get().pick(hash)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    const FIRST: CostKey = CostKey::Packet { queue: 1, index: 0 };

    fn usual(seed: u64) -> Costs {
        Costs::new(seed, Config::default())
    }

    fn configured(settings: &str) -> Costs {
        Costs::new(0, format!("[costs]\n{settings}").parse().unwrap())
    }

    #[test]
    fn a_small_kernel_lasts_several_microseconds_that_vary_with_seed_queue_and_index() {
        let duration =
            |seed, queue, index| usual(seed).kernel(CostKey::Packet { queue, index }, b"", 1).duration;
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
        let latencies = BTreeSet::from_iter((0..100).map(|seed| usual(seed).latency.base.0));
        assert_eq!(Vec::from_iter(latencies), [250, 500, 1_000, 2_000, 4_000, 8_000]);
    }

    #[test]
    fn seeds_vary_the_delay_of_handlers() {
        let delays = Vec::from_iter(BTreeSet::from_iter((0..100).map(|seed| usual(seed).handler(0).0)));
        assert!(delays.len() > 90);
        assert!(matches!(delays[..], [375..500, .., 8_000..=10_000]), "{delays:?}");
    }

    #[test]
    fn without_jitter_each_cost_is_what_was_set() {
        let costs = configured(
            "jitter = 0\ncall = '1ns'\nlatency = '2ns'\ngap = '3ns'\nkernel = '4ns'\nbarrier = '5ns'\nhandler = '6ns'",
        );
        let timing = Timing { latency: Nanos(2), gap: Nanos(3), duration: Nanos(4 + 10) };
        assert_eq!(costs.kernel(FIRST, b"any", 500), timing);
        assert_eq!([costs.call(), costs.barrier(FIRST).duration, costs.handler(0)], [1, 5, 6].map(Nanos));
    }

    #[test]
    fn a_copy_takes_the_time_of_its_route() {
        use Route::*;
        let durations = |costs: Costs| {
            [WithinHost, HostAndDevice, BetweenDevices, WithinDevice]
                .map(|route| costs.copy(CostKey::Copy(0), [(route, 7_000)]).duration.0)
        };
        assert_eq!(durations(configured("jitter = 0")), [1_700, 1_280, 1_140, 1_010]);
        let settings = "jitter = 0\ncopy = '1ns'\n[costs.bandwidth]\nwithin-host = '1 GB/s'\n\
            host-and-device = '2 GB/s'\nbetween-devices = '7 GB/s'\nwithin-device = '1 MB/s'";
        assert_eq!(durations(configured(settings)), [7_001, 3_501, 1_001, 7_000_001]);
    }

    #[test]
    fn the_first_pattern_that_matches_gives_a_kernels_whole_duration() {
        let costs = configured("jitter = 0\n[costs.kernels]\n'gemm_small' = '1us'\n'gemm*' = '2ms'");
        let duration = |symbol: &str| costs.kernel(FIRST, symbol.as_bytes(), 5_000).duration.0;
        assert_eq!(["gemm_small", "gemm_large", "relu"].map(duration), [1_000, 2_000_000, 5_100]);
    }

    #[test]
    fn jitter_picks_by_the_exact_remainder() {
        for (base, quarters) in (0..64).flat_map(|bits| (0..=4).map(move |q| (mix(bits) >> bits, q))) {
            let jittered = Jittered::new(Nanos(base), quarters as f64 / 4.0);
            let (base, share) = (u128::from(base), u128::from(base) * quarters);
            for hash in (0..50).map(mix).chain([0, jittered.choices, u64::MAX]) {
                let exact = base - share / 4 + u128::from(hash) % (share / 2 + 1);
                assert_eq!(jittered.pick(hash), Nanos::saturating(exact));
            }
        }
    }

    #[test]
    fn the_largest_costs_saturate() {
        let costs = configured("jitter = 1\ncopy = '168h'\n[costs.bandwidth]\nwithin-host = '1 KB/s'");
        let longest =
            (0..20).map(|index| costs.copy(CostKey::Copy(index), [(Route::WithinHost, u64::MAX)]).duration);
        assert!(longest.max() > Some(Nanos(u64::MAX / 2)));
    }
}
