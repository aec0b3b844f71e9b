//! HIP programs that press on the tracer's queues and signals.

use std::collections::BTreeMap;

use crate::hip_trace::{Runtime, Traced};
use crate::sandbox::Sandbox;
use crate::toolchain::Toolchain::{Hip5, Hip6, Hip7};

/// How often each of the program's own kernels is in the trace.
fn kernels(traced: &Traced) -> Vec<(String, usize)> {
    let mut counts = BTreeMap::<_, usize>::new();
    traced.dispatches().for_each(|it| *counts.entry(traced.kernel_name(it)).or_default() += 1);
    counts.into_iter().filter(|(name, _)| !name.starts_with("__amd_rocclr_")).collect()
}

#[track_caller]
fn assert_every_kernel_is_recorded_on_rocm_7(case: &str, launches: usize) {
    let traced = Traced::of(&Sandbox::new(), Runtime::Rocr("7.2.4"), &[&Hip7.build("pressure.hip"), case]);
    assert_eq!(kernels(&traced), [("step".into(), launches)]);
}

#[test]
fn eight_streams_of_copies_and_kernels_are_recorded_on_rocm_7() {
    assert_every_kernel_is_recorded_on_rocm_7("streams", 8 * 20);
}

#[test]
fn launches_of_a_large_graph_with_no_wait_between_are_recorded_on_rocm_7() {
    assert_every_kernel_is_recorded_on_rocm_7("graph", 200 * 500);
}

#[test]
fn launches_behind_a_held_stream_are_held_back_and_recorded_on_rocm_7() {
    assert_every_kernel_is_recorded_on_rocm_7("held-stream", 50_000);
}

#[test]
fn a_cooperative_launch_is_right_and_recorded() {
    for toolchain in [Hip5, Hip6, Hip7] {
        let traced =
            Traced::of(&Sandbox::new(), Runtime::MockWithKernels, &[&toolchain.build("cooperative.hip")]);
        assert_eq!(kernels(&traced), [("plain".into(), 1), ("rotate".into(), 1)], "{toolchain:?}");
    }
}
