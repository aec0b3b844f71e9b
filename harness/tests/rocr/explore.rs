//! `hsalab explore` on the C workloads.

use crate::built;
use crate::sandbox::{HSALAB, Ran, Sandbox};

#[test]
fn a_missing_wait_is_found_and_its_command_fails_every_time() {
    let sandbox = Sandbox::new();
    let ran = sandbox.hsalab(&["explore", "--seeds", "40", "--", &built("workloads"), "missing-wait"]);
    assert!(ran.code == Some(1) && ran.stdout.contains("| failed: read stale data"), "{ran}");
    assert!(!ran.stdout.contains("40 of 40 with"), "some seeds let the copy win: {ran}");

    let command = ran.stdout.lines().find_map(|line| line.trim().strip_prefix("hsalab ")).unwrap();
    for _ in 0..20 {
        let replay = Ran::of(sandbox.command("sh").args(["-c", &format!("\"$0\" {command}"), HSALAB]));
        assert!(replay.code == Some(1) && replay.stderr.contains("read stale data"), "{replay}");
    }
}

#[test]
fn nothing_is_found_in_the_correct_workloads() {
    for name in ["basic", "streams", "batch", "shared-signal", "producers", "own-timestamps", "exit-early"] {
        let output = Sandbox::new().hsalab(&[
            "explore",
            "--seeds",
            "10",
            "--kernels",
            "skip",
            &built("workloads"),
            name,
        ]);
        let note = "note, first with seed 0: kernels take time but do not execute, as --kernels skip asks\n";
        assert_eq!(
            output.success().replacen(note, "", 1),
            "ran 10 of 10 seeds (0 to 9), varying durations and the order of any threads (PCT)\n\
             explore passed: none of 10 seeds failed\n"
        );
    }
}
