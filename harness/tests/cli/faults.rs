//! Faults from a file, in a traced C program that survives them.

use std::fs;

use crate::sandbox::Sandbox;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/survivor.c");
const CODE: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../mock-runtime/isa/tests/fixtures/kernels.gfx90a.v4.co");

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile_program("survivor", &[SOURCE]);
    sandbox
}

/// The output of a run whose trace passes its check, and whose report shows the fault.
#[track_caller]
fn survive(sandbox: &Sandbox, kind: &str, keys: &str, flags: &[&str], arguments: &[&str]) -> String {
    fs::remove_dir_all(sandbox.path("out")).ok();
    fs::write(sandbox.path("faults.toml"), format!("[[fault]]\nkind = '{kind}'\n{keys}")).unwrap();
    let trace = ["trace", "--mock", "--config", "faults.toml", "-o", "out"];
    let ran = sandbox.hsalab(&[&trace, flags, &["./survivor", CODE], arguments].concat());
    let check = sandbox.hsalab(&["check", "out"]);
    assert_eq!(check.code, Some(0), "{keys}\n{ran}\n{check}");
    let report = sandbox.hsalab(&["report", "out"]).success();
    assert!(report.contains(&format!("injected fault {kind}")), "{ran}\n{report}");
    ran.success()
}

#[test]
fn the_trace_is_true_after_a_kernel_has_gone_wrong() {
    let sandbox = sandbox();
    for (kind, output) in [
        ("queue-error", "queue error 0x1016\n2 left\n"),
        ("memory-fault", "memory fault\n2 left\n"),
        ("endless-kernel", "2 left\n"),
    ] {
        assert_eq!(survive(&sandbox, kind, "nth = 2", &[], &[]), output);
    }
}

#[test]
fn tracing_goes_on_after_a_failed_start_shutdown_or_unload() {
    let sandbox = sandbox();
    for (call, nth, output) in [
        ("hsa_init", 1, "init failed\n0 left\n"),
        ("hsa_shut_down", 1, "shutdown failed\n0 left\n"),
        ("hsa_shut_down", 2, "0 left\nshutdown failed\n"),
        ("hsa_executable_destroy", 1, "0 left\n0 left\n"),
    ] {
        assert_eq!(
            survive(&sandbox, "fail-call", &format!("call = '{call}'\nnth = {nth}"), &[], &[]),
            output
        );
    }
}

#[test]
fn the_trace_is_true_when_work_completes_while_the_tracer_unloads() {
    let sandbox = sandbox();
    for (seed, release) in (0..4).flat_map(|seed| ["6.3", "7.2"].map(|release| (seed, release))) {
        let flags = ["--seed", &seed.to_string(), "--rocm", release];
        assert_eq!(survive(&sandbox, "complete-at-exit", "", &flags, &["hurry"]), "");
    }
}

#[test]
fn the_trace_is_true_when_time_passes_between_the_tracers_last_look_and_the_shutdown() {
    let (sandbox, tool) = (sandbox(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/slow_tool.c"));
    sandbox.compile("slow_tool.so", &[tool, "-shared", "-fPIC", "-Wl,-z,nodelete"]);
    for release in ["6.3", "7.2"] {
        let trace = ["trace", "--mock", "--rocm", release, "--tool", "slow_tool.so", "-o", release];
        sandbox.hsalab(&[&trace[..], &["./survivor", CODE, "hurry"]].concat()).success();
        sandbox.hsalab(&["check", release]).success();
    }
}
