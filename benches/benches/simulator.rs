//! The mock's own speed, with no need of ROCm: dispatches, a whole run, and kernels beside scalar host loops.

mod sampling;

use std::hint::black_box;
use std::time::{Duration, Instant};

use hsalab::scenario::Kernel;
use hsalab_benches::{DISPATCHES, scenarios};
use sampling::Sampler;

const ELEMENTS: usize = 1 << 20;
const WORKGROUP: usize = 256;

type HostLoop = fn(&[f32], &mut [f32]);

fn main() {
    let mut sampler = Sampler::from_arguments();
    // A scenario has at most 128 queues and 20,000 signals.
    for (name, queues, signals) in [("alone", 0, 0), ("100-queues", 100, 0), ("10000-signals", 0, 10_000)] {
        sampler.bench("mock-dispatch", name, DISPATCHES, |count| {
            scenarios::crowded_dispatches(queues, signals, count * DISPATCHES)
        });
    }
    sampler.bench("mock-run", "demo", 1, scenarios::demos);

    let kernels: [(_, _, HostLoop); 2] =
        [("add", Kernel::VectorAdd, add), ("reduce", Kernel::ReduceSum, reduce)];
    for (name, kernel, host_loop) in kernels {
        let (group, elements) = (format!("kernel-{name}"), ELEMENTS as u64);
        sampler.bench(&group, "mock", elements, |count| scenarios::kernels(kernel, ELEMENTS, count));
        sampler.bench(&group, "host", elements, |count| Ok(on_host(host_loop, count)));
    }
}

fn on_host(host_loop: HostLoop, count: u64) -> Duration {
    let (input, mut output) = (vec![1.0; ELEMENTS], vec![1.0; ELEMENTS]);
    let start = Instant::now();
    (0..count).for_each(|_| host_loop(black_box(&input), black_box(&mut output)));
    start.elapsed()
}

fn add(input: &[f32], output: &mut [f32]) {
    for (term, sum) in input.iter().zip(output) {
        *sum += term;
        // This keeps the loop from being vectorised.
        black_box(());
    }
}

/// The kernel's tree of additions.
fn reduce(input: &[f32], output: &mut [f32]) {
    for (&(mut partial), sum) in input.as_chunks::<WORKGROUP>().0.iter().zip(output) {
        for stride in (0..WORKGROUP.ilog2()).rev().map(|level| 1 << level) {
            let (low, high) = partial.split_at_mut(stride);
            add(high, low);
        }
        *sum = partial[0];
    }
}
