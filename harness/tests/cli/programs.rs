//! `run`, `trace` and `env` around other people's programs.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::sandbox::{HSALAB, Ran, Sandbox};

/// A sandbox that holds `./app`, a C program that is linked against `libhsa-runtime64.so.1`.
pub(crate) fn with_program() -> Sandbox {
    let sandbox = Sandbox::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/count_agents.c");
    sandbox.compile_program("app", &[source]);
    sandbox
}

#[test]
fn a_flag_beats_its_variable_and_a_variable_beats_the_default() {
    let sandbox = with_program();
    let agents = |flags: &[&str], gpus| {
        Ran::of(sandbox.command(HSALAB).arg("run").args(flags).arg("./app").env("HSALAB_GPUS", gpus))
            .success()
    };
    assert_eq!(agents(&[], ""), "2 agents\n");
    assert_eq!(agents(&[], "2"), "3 agents\n");
    assert_eq!(agents(&["--gpus", "4"], "2"), "5 agents\n");
}

#[test]
fn a_configuration_file_sets_the_topology_and_a_flag_beats_it() {
    let sandbox = with_program();
    std::fs::write(sandbox.path("m.toml"), "[topology]\ncpus = 2\ngpus = 8").unwrap();
    let agents = |flags: &[&str]| {
        Ran::of(sandbox.command(HSALAB).args(["run", "--config", "m.toml"]).args(flags).arg("./app"))
            .success()
    };
    assert_eq!(agents(&[]), "10 agents\n");
    assert_eq!(agents(&["--gpus", "1"]), "3 agents\n");
}

#[test]
fn the_exports_of_env_do_what_run_does() {
    let sandbox = with_program();
    let script = r#"eval "$("$0" env --gpus 3)" && ./app && printf %s "$LD_LIBRARY_PATH""#;
    let output =
        Ran::of(sandbox.command("sh").args(["-c", script, HSALAB]).env("LD_LIBRARY_PATH", "it's $here"))
            .success();
    assert!(output.starts_with("4 agents\n") && output.ends_with(":it's $here"), "{output}");
}

#[test]
fn every_process_of_a_run_is_traced_into_one_folder_wherever_it_goes() {
    let sandbox = with_program();
    let ran = sandbox.hsalab(&[
        "trace",
        "--mock",
        "-o",
        "Bob's out",
        "--",
        "sh",
        "-c",
        "./app; sleep 0.01; a=$PWD/app; cd /; \"$a\"",
    ]);
    assert!(ran.stderr.trim_end().ends_with(r#"hsalab report 'Bob'"'"'s out'"#), "{ran}");
    assert_eq!(ran.success(), "2 agents\n2 agents\n");
    assert!(sandbox.hsalab(&["check", "Bob's out"]).success().contains("of 2 processes"));
}

#[test]
fn only_and_except_choose_the_calls() {
    let sandbox = with_program();
    for (flag, kept, dropped) in [
        ("--only", "hsa_iterate_agents", "hsa_shut_down"),
        ("--except", "hsa_shut_down", "hsa_iterate_agents"),
    ] {
        let folder = flag.trim_start_matches('-');
        sandbox.hsalab(&["trace", "--mock", flag, "hsa_iter*", "-o", folder, "./app"]).success();
        sandbox.hsalab(&["check", folder]).success();
        let report = sandbox.hsalab(&["report", folder]).success();
        assert!(report.contains(kept) && !report.contains(dropped), "{report}");
    }
}

#[test]
fn the_command_exits_as_the_program_did_and_leaves_stdout_alone() {
    let sandbox = Sandbox::new();
    let ran = sandbox.hsalab(&["run", "sh", "-c", "echo out; exit 7"]);
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(7), "out\n"));
    assert!(ran.stderr.contains("the mock was never initialised"), "{ran}");
    assert_eq!(sandbox.hsalab(&["trace", "--mock", "sh", "-c", "kill -KILL $$"]).code, Some(128 + 9));
}

#[test]
fn a_tracer_that_never_attached_is_reported_with_advice() {
    let sandbox = Sandbox::new();
    let ran = sandbox.hsalab(&["trace", "--", "true"]);
    assert!(ran.stderr.contains("never attached") && ran.stderr.contains("--mock"), "{ran}");
    assert!(!sandbox.path("hsalab-trace").exists());
}

#[test]
fn a_signal_to_the_command_reaches_the_program() {
    let sandbox = Sandbox::new();
    let script = "trap 'exit 42' TERM; echo ready; while sleep 0.01; do :; done";
    let mut command = sandbox.command(HSALAB);
    let mut child = command
        .args(["run", "sh", "-c", script])
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    // SAFETY: the child has not been waited for, so its id is still its own.
    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGTERM) };
    assert_eq!(child.wait().unwrap().code(), Some(42));
}

#[test]
fn only_a_failure_after_an_unsupported_call_is_a_skip_and_only_on_request() {
    let sandbox = Sandbox::new();
    sandbox.compile_program(
        "host",
        &[concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/tools/host.c"), "-pthread", "-ldl"],
    );
    let run = |flags: &[&str], script| sandbox.hsalab(&[&["run"], flags, &["sh", "-c", script]].concat());
    let skipping = ["--skip-unsupported"];
    let skipped = run(&skipping, "./host init hsa_amd_spm_acquire; exit 5");
    assert_eq!(skipped.code, Some(77), "{skipped}");
    assert!(
        skipped.stderr.ends_with("the program failed, and the mock does not support hsa_amd_spm_acquire\n"),
        "{skipped}"
    );
    assert_eq!(run(&[], "./host init hsa_amd_spm_acquire; exit 5").code, Some(5));
    assert_eq!(run(&skipping, "./host init hsa_amd_spm_acquire").code, Some(0));
    assert_eq!(run(&skipping, "./host init signal; exit 5").code, Some(5));
    assert_eq!(run(&skipping, "./host init hsa_amd_spm_acquire; kill $$").code, Some(128 + libc::SIGTERM));
}
