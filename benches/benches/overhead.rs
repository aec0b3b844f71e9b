//! What tracing adds to a call and to a dispatch. Compare each row with `untraced` from the same run.

use std::time::Duration;

use criterion::{Criterion, SamplingMode};
use hsalab_benches::{Tracing, calls, dispatches};

fn main() {
    use Tracing::*;

    // Each sample starts a process, so a few long ones serve best.
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_secs(1))
        .measurement_time(Duration::from_secs(2))
        .configure_from_args();
    compare(&mut criterion, "call", calls, &[Untraced, Stopped, Callback, Buffered, File]);
    compare(&mut criterion, "dispatch", dispatches, &[Untraced, Stopped, Buffered, File]);
    criterion.final_summary();
}

fn compare(criterion: &mut Criterion, name: &str, workload: fn(Tracing, u64) -> Duration, ways: &[Tracing]) {
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    for &tracing in ways {
        group.bench_function(format!("{tracing:?}").to_lowercase(), |bencher| {
            bencher.iter_custom(|count| workload(tracing, count));
        });
    }
    group.finish();
}
