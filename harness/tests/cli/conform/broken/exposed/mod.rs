//! Tools that are correct, and set off a defect of ROCr. They pass as exposed, and fail under `--deny-defects`.

use std::fs;

use super::{build, judge_in};
use crate::conform::assert_says;

/// Asserts that a scenario exposes the skeleton with these parts to just these defects on one release, and to none
/// of them on another.
#[track_caller]
fn assert_exposed(parts: &[&str], scenario: &str, [defective, sound]: [&str; 2], defects: &str) {
    let sandbox = build(parts);
    let judge = |rocm: &str, more: &[&str]| {
        let delivery = if matches!(rocm, "7.2" | "10") { "batched" } else { "single" };
        judge_in(
            &sandbox,
            &[&["--scenario", scenario, "--rocm", rocm, "--delivery", delivery], more].concat(),
        )
    };
    assert_says(
        &judge(defective, &[]),
        0,
        &[&format!("  exposed: {defects}\n"), "conform passed: 1 exposed"],
    );
    assert_says(&judge(defective, &["--deny-defects"]), 1, &[&format!("  failed: {defects}\n")]);
    let mended = judge(sound, &[]).success();
    assert!(defects.split(", ").all(|defect| !mended.contains(defect)), "{mended}");
}

#[test]
fn a_wait_for_any_signal_that_the_second_meets() {
    assert_exposed(&["exposed/waits_for_any"], "reverse-waits", ["6.4", "6.3"], "wait-any-overrun");
}

#[test]
fn a_wait_for_any_signal_that_times_out() {
    assert_exposed(&["exposed/polls_for_any"], "dispatch", ["7.0", "6.4"], "wait-any-timeout");
}

#[test]
fn any_intercept_queue_under_a_long_batch_across_the_end_of_the_ring() {
    assert_exposed(&[], "large-batch", ["7.2", "10"], "staging-buffer-overrun");
}

#[test]
fn any_intercept_queue_under_a_program_that_runs_ahead() {
    assert_exposed(&[], "run-ahead", ["7.2", "7.0"], "staging-buffer-overrun");
}

#[test]
fn any_intercept_queue_on_a_full_ring() {
    assert_exposed(&[], "full-ring", ["5.2", "10"], "full-ring-abort, stranded-overflow");
}

#[test]
fn a_write_for_each_packet_of_a_batch() {
    assert_exposed(&["exposed/writes_singly"], "stored-index", ["7.2", "7.0"], "full-ring-second-write");
}

#[test]
fn a_write_that_is_larger_than_the_ring() {
    assert_exposed(&["exposed/pads_packets"], "own-times", ["5.2", "6.0"], "oversized-write");
}

#[test]
fn a_delivery_that_the_release_does_not_make_exposes_no_tool() {
    let options = ["--scenario", "full-ring", "--rocm", "5.2", "--delivery", "batched", "--deny-defects"];
    assert_says(&judge_in(&build(&[]), &options), 0, &["conform passed: 1 passed"]);
}

#[test]
fn every_defect_is_named_once_with_its_releases_and_a_denied_one_can_be_expected() {
    let sandbox = build(&["exposed/waits_for_any"]);
    let judge =
        |more: &[&str]| judge_in(&sandbox, &[&["--scenario", "*batch", "--junit", "r.xml"], more].concat());
    let junit = || fs::read_to_string(sandbox.path("r.xml")).unwrap();

    let exposed = judge(&[]);
    assert_says(
        &exposed,
        0,
        &["(a defect of ROCr 6.4 to 7.2)\n", "(a defect of ROCr 7.2)\n", "--deny-defects fails"],
    );
    assert_eq!(exposed.stdout.matches("\nexposed to wait-any-overrun in ").count(), 1, "{exposed}");
    assert!(junit().contains(r#"failures="0""#), "{}", junit());
    assert!(junit().contains(r#"name="batch"><system-out>exposed to wait-any-overrun ("#), "{}", junit());

    let denied = judge(&["--deny-defects"]);
    assert_says(
        &denied,
        1,
        &["failed: wait-any-overrun, staging-buffer-overrun\n", "./tool.so --deny-defects "],
    );
    assert!(junit().contains(r#"name="batch"><failure type="wait-any-overrun""#), "{}", junit());

    let one = judge(&["--deny-defects", "--expect-fail", "wait-any-overrun"]);
    assert_says(&one, 1, &["  failed as expected: wait-any-overrun\n", "  failed: staging-buffer-overrun\n"]);
    judge(&["--deny-defects", "--expect-fail", "wait-any-overrun,large-batch"]).success();
    assert_says(&judge(&["--expect-fail", "large-batch"]), 1, &["unexpected pass: large-batch"]);
}
