//! What the player and the driver do when things go well, and when they do not.

use std::time::Duration;

use hsalab::scenario::*;
use hsalab::{Machine, Selection};

use crate::{catalogue, runtime};

#[test]
fn with_no_context_the_driver_is_not_a_tool_and_with_an_empty_one_it_swaps_nothing() {
    let mut scenario = catalogue::round_trip();
    assert_eq!(runtime::play(&runtime::player(0), &scenario).report().swapped(), None);
    scenario.context(Context::new());
    assert_eq!(runtime::play(&runtime::player(0), &scenario).report().swapped(), Some(&Default::default()));
}

#[test]
fn a_trace_can_be_had_without_the_ground_truth() {
    let player = runtime::mock(0).trace(Selection::default()).without_ground_truth();
    let outcome = runtime::succeed(&player, &catalogue::round_trip());
    let verdict = hsalab::check(&outcome.folder().unwrap()).unwrap();
    assert!(verdict.is_clean() && !verdict.used_truth(), "{verdict}");
}

#[test]
fn an_invalid_scenario_is_never_started() {
    let mut scenario = Scenario::new();
    let never = scenario.signal(1);
    scenario.steps.wait(never);
    assert_eq!(
        runtime::player(0).play(&scenario).unwrap_err().to_string(),
        "invalid scenario: step 1 (wait for s0): the wait would never end, because s0 stops at 1"
    );
}

#[test]
fn a_machine_with_too_few_gpus_is_reported() {
    let outcome = Player::mock(Machine::default()).play(&demo()).unwrap();
    assert_eq!(outcome.report().failure(), Some("the scenario needs 2 AMD GPU(s), but the runtime has 1"));
    assert_eq!(outcome.status().unwrap().code(), Some(1));
    assert!(outcome.to_string().contains("before the first step, on the mock\n"), "{outcome}");
}

#[test]
fn a_scenario_that_outlasts_its_time_limit_is_killed() {
    let mut scenario = Scenario::new();
    scenario.steps.timed(|steps| _ = steps.call_times(Call::SystemInfo, u64::MAX));
    let outcome = runtime::player(0).time_limit(Duration::from_millis(100)).play(&scenario).unwrap();
    assert_eq!((outcome.status(), outcome.is_success()), (None, false));
    assert!(outcome.to_string().starts_with("the process was killed after 100ms"), "{outcome}");
}

#[test]
fn each_round_of_a_reinit_is_played_in_full() {
    let mut scenario = catalogue::round_trip();
    scenario.ending = Ending::Reinit { times: 2 };
    let outcome = runtime::play(&runtime::player(0), &scenario);
    let is_data = |fact: &report::Fact| matches!(fact, report::Fact::Observed(report::Observation::Data(..)));
    let checks = outcome.report().rounds().map(|round| round.iter().filter(|e| is_data(&e.fact)).count());
    assert_eq!(checks.collect::<Vec<_>>(), [1, 1, 1]);
}

#[test]
fn forked_children_end_as_asked_and_leave_the_parents_trace_alone() {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue(Gpu(0)), scenario.signal(3));
    for child in [Child::Exits, Child::IsTerminated, Child::Execs] {
        scenario.steps.submit(queue, [Packet::dispatch(Kernel::Relu).then(done)]).fork(child);
    }
    scenario.steps.wait(done);
    let outcome = runtime::succeed(&runtime::mock(0).trace(Selection::default()), &scenario);
    let verdict = hsalab::check(&outcome.folder().unwrap()).unwrap();
    assert!(verdict.is_clean() && verdict.used_truth(), "{verdict}");
}
