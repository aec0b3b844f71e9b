//! The file tracer's trace agrees with what the mock says that the program did.

use hsalab::Selection;
use hsalab::scenario::{self, Outcome, strategy};
use proptest::prelude::*;

use crate::{catalogue, host};

#[track_caller]
fn assert_checks(outcome: &Outcome) {
    let verdict = hsalab::check(&outcome.folder().unwrap()).unwrap();
    assert!(verdict.is_clean(), "{verdict}");
}

#[test]
fn the_demo_and_each_main_scenario_agree_with_the_ground_truth() {
    for scenario in catalogue::all().map(|(_, scenario)| scenario).into_iter().chain([scenario::demo()]) {
        assert_checks(&host::succeed(&host::mock(0).trace(Selection::default()), &scenario));
    }
}

proptest! {
    #![proptest_config(strategy::config(32))]

    /// A real runtime gives no ground truth, so there this checks the invariants alone.
    #[test]
    fn any_program_leaves_a_trace_that_checks(
        scenario in strategy::programs(host::gpus()),
        seed in host::seeds(),
    ) {
        assert_checks(&host::play(&host::player(seed).trace(Selection::default()), &scenario));
    }
}
