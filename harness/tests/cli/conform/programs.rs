//! `--program`: the user's own programs, in place of the scenarios or beside them.

use super::broken::build;
use super::{ONCE, assert_says, conform};
use crate::sandbox::{HSALAB, Ran, Sandbox};

/// A sandbox with `app`, and with `tool.so`, which is the skeleton and these faults.
fn with_app(faults: &[&str]) -> Sandbox {
    let sandbox = build(faults);
    sandbox.compile_program("app", &[concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/conform/launches.c")]);
    sandbox
}

#[test]
fn programs_replace_the_scenarios_unless_some_are_named() {
    let sandbox = with_app(&[]);
    let alone = conform(&sandbox, "tool.so --seeds 1 --program ./app --program", &["./app 'one more'"]);
    assert_says(&alone, 0, &["\napp  ", "\napp-2  ", "conform passed: 2 passed (ROCm 7.2)\n"]);
    let beside = conform(&sandbox, "tool.so --seeds 1 --program ./app --scenario exit -o kept", &[]);
    assert_says(&beside, 0, &["conform passed: 2 passed (ROCm 5.2, 7.2)\n"]);
    assert!(sandbox.path("kept/app/rocm-7.2-seed-0-batched/truth").is_dir());
}

#[test]
fn a_program_is_held_to_the_ground_truth_and_its_failure_replays() {
    let sandbox = with_app(&["drops_batch_tail"]);
    let ran = conform(&sandbox, &format!("tool.so {ONCE} --gpus 2 --program"), &["./app 'a b'"]);
    assert_says(
        &ran,
        1,
        &["\nlost-work in app (", "packet 1 of queue 1 (barrier-and) never ran", " --gpus 2 "],
    );
    let (_, arguments) = ran.stdout.split_once("\n    hsalab ").unwrap();
    let command = format!("\"$0\" {}", arguments.lines().next().unwrap());
    assert_eq!(Ran::of(sandbox.command("sh").args(["-c", &command, HSALAB])).stdout, ran.stdout);
    conform(&sandbox, &format!("tool.so {ONCE} --program ./app --expect-fail app"), &[]).success();
}

#[test]
fn a_program_is_held_to_what_it_does_without_the_tools_and_their_variables() {
    let sandbox = with_app(&[]);
    let place = "in the process of ";
    for (mishap, words) in [
        ("miscounts", ["failed: output", "did not print \"the signal fell to 0\""]),
        ("aborts", ["failed: crash", "the program ended (signal: 6 (SIGABRT)"]),
        ("sleeps --timeout 1s", [place, "app, whose last finished call was hsa_signal_wait_scacquire"]),
    ] {
        assert_says(
            &conform(&sandbox, &format!("{ONCE} --program ./app --env MISHAP={mishap}"), &[]),
            1,
            &words,
        );
    }
}

#[test]
fn a_program_that_cannot_be_judged_is_an_error_with_its_cause() {
    let sandbox = with_app(&[]);
    for (command, cause) in [
        ("./absent", "cannot run"),
        (
            "sh -c 'exit 3'",
            "the program sh cannot be judged: without any tool the process ended (exit status: 3)",
        ),
        ("true", "it does not use HSA"),
        ("./app 'open", "is not a command"),
        ("", "is not a command"),
    ] {
        assert_says(&conform(&sandbox, "tool.so --program", &[command]), 2, &[cause]);
    }
    assert_says(&conform(&sandbox, "--program ./app", &[]), 2, &["there is no tool"]);
}
