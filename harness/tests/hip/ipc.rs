//! Two HIP processes share memory and events.

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::toolchain::Toolchain::{self, Hip5, Hip6, Hip7, Hip64};

const MAY_NOT_REPLAY: &str = "hsalab: this run may not replay";

fn start(sandbox: &Sandbox, toolchain: Toolchain, options: &[&str], case: &str) -> Ran {
    let mut command = sandbox.command("timeout");
    // A kernel that counts its polls would use this up at once, if nothing else could end its wait.
    command.env("HSALAB_INSTRUCTION_LIMIT", "10000000");
    Ran::of(command.args(["60", HSALAB]).args(options).args([
        "--gpus",
        "2",
        &toolchain.build("ipc.hip"),
        case,
    ]))
}

fn run(toolchain: Toolchain, case: &str) -> Ran {
    start(&Sandbox::new(), toolchain, &["run"], case)
}

/// Both processes must pass the case, and the mock say only that they may not replay.
#[track_caller]
fn assert_passes(toolchain: Toolchain, case: &str) {
    let ran = run(toolchain, case);
    let is_quiet = ran.stderr.lines().all(|line| line.starts_with(MAY_NOT_REPLAY));
    let has_passed = ran.code == Some(0) && ran.stdout.matches(&format!("{case} ok\n")).count() == 2;
    assert!(has_passed && is_quiet && (1..=2).contains(&ran.stderr.lines().count()), "{toolchain:?}\n{ran}");
}

#[test]
fn a_kernel_writes_another_processs_memory() {
    for toolchain in [Hip5, Hip6, Hip64, Hip7] {
        assert_passes(toolchain, "memory");
    }
}

/// HIP 6.3 and 6.4 do not record an event in the memory that they share, on any runtime.
#[test]
fn an_event_orders_two_processes() {
    for toolchain in [Hip5, Hip7] {
        assert_passes(toolchain, "event");
    }
}

#[test]
fn the_traces_of_both_processes_pass_their_check() {
    let sandbox = Sandbox::new();
    start(&sandbox, Hip7, &["trace", "--mock", "-o", "out"], "memory").success();
    sandbox.hsalab(&["check", "out"]).success();
}

#[test]
fn a_kernel_may_wait_long_for_another_process() {
    std::thread::scope(|scope| {
        for case in ["late", "late-counting", "late-in-host-memory"] {
            scope.spawn(move || assert_passes(Hip6, case));
        }
    });
}

#[test]
fn a_kernel_never_sees_half_of_another_processs_store() {
    for case in ["line", "line-in-host-memory"] {
        let ran = run(Hip6, case);
        assert!(ran.code == Some(0) && ran.stdout.matches(&format!("{case} ok\n")).count() == 2, "{ran}");
    }
}

#[test]
fn a_kernel_that_waits_for_memory_of_its_own_is_still_a_deadlock() {
    let ran = run(Hip6, "deadlock");
    assert!(ran.code == Some(3) && ran.stderr.contains("hsalab: deadlock"), "{ran}");
}

#[test]
fn a_kernel_faults_past_the_end_of_opened_memory_and_once_it_is_closed() {
    for (case, phrase) in [
        ("bad-overrun", "past the end of attachment 1 of 12004 bytes"),
        ("bad-closed", "detached by hsa_amd_ipc_memory_detach"),
    ] {
        let ran = run(Hip7, case);
        let report = ran.stderr.lines().find(|line| line.contains("memory access fault")).unwrap_or_default();
        assert!(ran.code == Some(1) && report.contains(phrase), "{ran}");
    }
}
