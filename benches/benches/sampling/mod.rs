//! Criterion, set up for samples that each start a process, so that a few long ones serve best.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use hsalab_benches::Fallible;

pub struct Sampler(Criterion);

impl Sampler {
    pub fn from_arguments() -> Self {
        let criterion = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(500));
        Self(criterion.measurement_time(Duration::from_secs(2)).configure_from_args())
    }

    /// Benchmarks something that has this many `elements`. `time` does it a number of times.
    pub fn bench(
        &mut self,
        group: &str,
        name: &str,
        elements: u64,
        time: impl Fn(u64) -> Fallible<Duration>,
    ) {
        let mut group = self.0.benchmark_group(group);
        group.sampling_mode(SamplingMode::Flat).throughput(Throughput::Elements(elements));
        group.bench_function(BenchmarkId::from_parameter(name), |bencher| {
            bencher.iter_custom(|count| time(count).unwrap_or_else(|error| panic!("{name}: {error}")));
        });
        group.finish();
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        self.0.final_summary();
    }
}
