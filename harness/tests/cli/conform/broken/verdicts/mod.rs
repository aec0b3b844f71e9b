//! What a failure says: each cause once, with its last words, its place and the release to try.

use std::fs;

use super::{ONCE, SOURCES, build, judge, judge_in};
use crate::conform::assert_says;
use crate::sandbox::{Ran, Sandbox};

fn verdicts(ran: &Ran) -> usize {
    ran.stdout.matches("Replay it with:").count()
}

fn once<'a>(more: &[&'a str]) -> Vec<&'a str> {
    [&ONCE[..], more].concat()
}

#[test]
fn a_store_in_place_of_a_decrement_fails_only_the_scenarios_that_share_a_signal() {
    let ran = judge(&["stores_signal"], &ONCE);
    assert_says(
        &ran,
        1,
        &["signal-value in shared-signal (", "  The same in shared-dispatch-signal\n", " 2 failed"],
    );
    assert_eq!(ran.stdout.matches("\nsignal-value in ").count(), 1, "{ran}");
}

#[test]
fn a_crash_is_told_once_and_in_the_tools_own_words() {
    let sandbox = build(&["verdicts/dies_loudly"]);
    for (way, words) in [
        ("assert", "Assertion `count == 0' failed."),
        ("text", "tool: no room for "),
        ("glog", "] no such queue"),
    ] {
        let options =
            ["--scenario", "dispatch,batch,fork", "--junit", "r.xml", "--env", &format!("WAY={way}")];
        let ran = judge_in(&sandbox, &once(&options));
        let place = "the main process ended (signal: 6 (SIGABRT)";
        assert_says(
            &ran,
            1,
            &[place, ", in step 1 (submit to q0 ", words, "Every scenario that ran fails in"],
        );
        assert_eq!(verdicts(&ran), 1, "{ran}");
        let junit = fs::read_to_string(sandbox.path("r.xml")).unwrap();
        let headline = junit.lines().find(|line| line.contains(r#"name="fork"><failure type="crash""#));
        assert!(headline.is_some_and(|line| line.contains(words)), "{junit}");
    }
}

#[test]
fn two_crashes_are_two_verdicts_and_all_that_leaks_in_a_scenario_is_one() {
    let ran = judge(&["verdicts/crashes_in_two_ways"], &once(&["--scenario", "exit,reinit,fork"]));
    assert_says(
        &ran,
        1,
        &["the forked child ended with signal: 11", "Assertion `", " during the set-up of round 2"],
    );
    assert_eq!(verdicts(&ran), 2, "{ran}");
    let ran = judge(&["leaks_signal_rarely", "leaks_heap"], &once(&["--scenario", "many-dispatches"]));
    assert_says(&ran, 1, &["  failed: leak\n", "number of signals keeps growing", "more bytes of heap"]);
    assert_eq!(verdicts(&ran), 1, "{ran}");
}

#[test]
fn a_hang_names_its_process_and_its_step() {
    for (fault, scenario, process, place) in [
        ("hangs_in_child", "fork", "  the forked child ", " (fork a child that exits)\n"),
        ("deadlocks_at_exit", "exit", "  the main process ", ", while it was exiting\n"),
        (
            "verdicts/hangs_in_copy",
            "copies",
            "  the main process ",
            ", in step 2 (copy b0 to b1 -> s0), in or after hsa_amd_memory_async_copy\n",
        ),
    ] {
        let ran = judge(&[fault], &once(&["--scenario", scenario, "--timeout", "2s"]));
        assert_says(&ran, 1, &["failed: hang", process, place]);
    }
}

#[test]
fn a_tool_that_is_built_for_one_of_the_default_releases_is_pointed_to_it() {
    for (fault, release) in [("overruns_old_table", "7.2"), ("verdicts/built_for_5_2", "5.2")] {
        let ran = judge(&[fault], &["--scenario", "calls,dispatch"]);
        assert_says(&ran, 1, &[&format!("The same runs pass on ROCm {release}.\n"), "name it with --rocm."]);
        assert_eq!(verdicts(&ran), 1, "{ran}");
    }
    let ran = judge(&["submits_twice"], &["--scenario", "calls,copies,dispatch"]);
    assert!(ran.code == Some(1) && !ran.stdout.contains("with --rocm."), "{ran}");
}

#[test]
fn so_is_one_that_is_built_for_another_release_whether_it_dies_or_declines() {
    let sandbox = Sandbox::new();
    sandbox.compile("tool.so", &[&format!("{SOURCES}/verdicts/built_for_6.c"), "-shared", "-fPIC"]);
    assert_says(&judge_in(&sandbox, &["--scenario", "calls"]), 1, &["The same runs pass on ROCm 6.0"]);
    let polite = judge_in(&sandbox, &["--scenario", "calls", "--env", "POLITE=1"]);
    assert_says(&polite, 2, &["OnLoad returned false; it accepts ROCm 6.0", "with --rocm"]);
}
