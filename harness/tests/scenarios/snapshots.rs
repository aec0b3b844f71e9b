//! The main scenarios' traces as text: whole on the mock, and without times or devices on any runtime.

use hsalab::{Detail, Selection, scenario};

use crate::snapshot::assert_snapshot;
use crate::{catalogue, runtime};

#[test]
fn each_main_scenario_gives_its_known_trace() {
    for (name, scenario) in catalogue::all() {
        let outcome = runtime::succeed(&runtime::mock(0).trace(Selection::default()), &scenario);
        assert_snapshot(
            &format!("scenario_{name}"),
            &format!("{scenario}\n\n{}", outcome.assert_consistent().snapshot(Detail::Full)),
        );
    }
}

#[test]
fn each_main_scenario_gives_the_same_work_and_causes_on_any_runtime() {
    // How often a program asks about agents and pools, or polls, depends on the machine.
    let names = "kernel_dispatch barrier memory_copy hsa_queue_create hsa_queue_destroy hsa_signal_store_screlease \
                 hsa_amd_memory_async_copy hsa_amd_profiling_get_*";
    let mut selection = Selection::default();
    selection.only = names.split(' ').map(|name| name.parse().unwrap()).collect();
    // `copies` needs two GPUs.
    for (name, scenario) in catalogue::all().into_iter().filter(|(name, _)| *name != "copies") {
        let outcome = runtime::play(&runtime::player(0).trace(selection.clone()), &scenario);
        assert_snapshot(
            &format!("any_runtime_{name}"),
            &outcome.assert_consistent().snapshot(Detail::Portable),
        );
    }
}

#[test]
fn the_demo_reads_as_what_it_does() {
    assert_snapshot("scenario_demo", &scenario::demo().to_string());
}

#[test]
fn one_seed_gives_one_trace_and_another_seed_another() {
    let trace = |seed| {
        runtime::succeed(&runtime::mock(seed).trace(Selection::default()), &scenario::demo())
            .snapshot(Detail::Full)
    };
    assert_eq!(trace(1), trace(1));
    assert_ne!(trace(1), trace(2));
}
