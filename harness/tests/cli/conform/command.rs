//! The command's options, outputs and exit codes.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use super::{ONCE, assert_says, conform};
use crate::sandbox::{HSALAB, Ran, Sandbox};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli");
/// The longest scenarios can outlast the default limit in a debug build on a crowded machine.
const PATIENT: &[&str] = &["--timeout", "5m"];
/// The kernels of `own-times`, on a clock of the tool's own.
const RECORDS: &str = "RECORDS=kernel,vector_add,10,20\nkernel,relu_forward,30,40\n";

/// A sandbox that holds `tool.so`.
fn with_tool(source: &str, flags: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let source = format!("{SOURCES}/{source}");
    let common = [&source, "-shared", "-fPIC", "-pthread", "-Wl,-z,nodelete", "-DNAME=\"tool\""];
    sandbox.compile("tool.so", &[&common, flags].concat());
    sandbox
}

fn courteous() -> Sandbox {
    with_tool("conform/well_behaved.c", &[])
}

#[test]
fn our_tracer_passes_every_scenario_and_sets_off_no_defect() {
    let ran = conform(&Sandbox::new(), &format!("--tracer --deny-defects {ONCE}"), PATIENT);
    assert_says(&ran, 0, &["conform passed: 29 passed (ROCm 7.2)\n"]);
}

#[test]
fn a_tool_may_add_barriers_keep_a_pool_and_start_a_thread() {
    let ran = conform(&courteous(), &format!("tool.so {ONCE}"), PATIENT);
    assert_says(
        &ran,
        0,
        &["tool.so swapped 1 slot:\n  hsa_queue_create\n", "23 passed, 3 exposed, 3 not exercised"],
    );
}

#[test]
fn several_libraries_load_in_order_and_may_be_preloaded() {
    let ran = conform(&courteous(), &format!("tool.so --tracer --preload --scenario batch {ONCE}"), &[]);
    let tools = Vec::from_iter(ran.stdout.lines().filter(|line| line.contains(" swapped ")));
    assert!(matches!(tools[..], [a, b] if a.contains("tool.so") && b.contains("tracer")), "{ran}");
    ran.success();
}

#[test]
fn a_tool_that_touches_nothing_does_not_pass() {
    let sandbox = with_tool("tools/announce.c", &[]);
    let ran = conform(&sandbox, &format!("tool.so --scenario batch --junit r.xml {ONCE}"), &[]);
    assert_says(&ran, 1, &["swapped no slot", "  not exercised\n", "conform judged nothing"]);
    assert!(!ran.stdout.contains("passed"), "{ran}");
    assert!(
        fs::read_to_string(sandbox.path("r.xml")).unwrap().contains(r#"failures="1" errors="0" skipped="1""#)
    );
}

#[test]
fn a_library_that_does_not_load_is_an_error_with_its_cause() {
    for (flag, options, cause) in [
        ("-DNO_ON_LOAD", "tool.so", "no OnLoad"),
        ("-DACCEPTS=false", "tool.so", "OnLoad returned false"),
        ("-DACCEPTS=({extern bool absent; absent;})", "tool.so", "undefined symbol: absent"),
        ("-DACCEPTS=({extern bool absent; absent;})", "tool.so --preload", "undefined symbol: absent"),
    ] {
        assert_says(
            &conform(&with_tool("tools/announce.c", &[flag]), options, &["--scenario", "exit"]),
            2,
            &[cause],
        );
    }
}

#[test]
fn a_release_that_the_tool_declines_is_left_out_unless_it_was_asked_for() {
    let (sandbox, options) = (courteous(), "tool.so --env MODERN=1 --scenario exit --seeds 1");
    assert_says(&conform(&sandbox, options, &[]), 0, &["ROCm 5.2 is left out", "1 passed (ROCm 7.2)"]);
    assert_says(&conform(&sandbox, options, &["--rocm", "5.2", "--rocm", "7.2"]), 2, &["on ROCm 5.2"]);
}

#[test]
fn bad_usage_is_refused() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("text.so"), "not a library").unwrap();
    for (options, cause) in [
        ("--seeds 1", "TOOL.so"),
        ("absent.so", "absent.so"),
        ("text.so", "file too short"),
        ("--tracer --scenario bach", "no scenario is called \"bach\"; choose from calls, "),
        ("--tracer --expect-fail leaks", "no scenario or check is called \"leaks\""),
        ("--tracer --env NAME", "--env"),
        ("--tracer --kinds kernel", "--records"),
        ("--tracer --durations", "--records"),
        ("--tracer --gpus 2", "--program"),
        ("--tracer --junit text.so/r.xml", "cannot write"),
        ("--tracer -o .", "already holds"),
        ("--tracer --scenario exit --records ./adapter", "use absolute paths"),
    ] {
        assert_says(&conform(&sandbox, options, &[]), 2, &[cause]);
    }
}

#[test]
fn the_list_needs_no_tool() {
    let list = conform(&Sandbox::new(), "--list --scenario *RING", &[]).success();
    assert!(
        list.contains("wrapped-ring") && list.contains("table-overrun") && !list.contains("fork"),
        "{list}"
    );
}

#[test]
fn records_are_judged_in_each_runs_own_folder_which_can_be_kept() {
    let sandbox = courteous();
    let options = ["--env", RECORDS, "--records", "cat records.csv"];
    conform(&sandbox, "tool.so --scenario own-times --seeds 2 -o kept", &options).success();
    assert!(sandbox.path("kept/own-times/rocm-5.2-seed-1-batched/working/records.csv").is_file());
    let ran = conform(&sandbox, "tool.so --scenario own-times --kinds kernel,copy", &options);
    assert_says(&ran, 1, &["failed: lost-record", "missing: "]);
}

#[test]
fn a_failure_comes_with_a_command_that_replays_it() {
    let sandbox = courteous();
    let options = ["--env", RECORDS, "--records", "head -1 'records.csv'", "--gpu", "mi300x", "--seed", "5"];
    let ran = conform(&sandbox, "tool.so --scenario own-times", &options);
    let (_, failure) =
        ran.stdout.split_once("\nlost-record in own-times (ROCm 7.2, seed 5, single").expect(&ran.stdout);
    let (failure, _) = failure.split_once("\n\n").unwrap();
    let (_, arguments) = failure.rsplit_once("\n    hsalab ").unwrap();
    let again = Ran::of(sandbox.command("bash").args(["-c", &format!("\"$0\" {arguments}"), HSALAB]));
    assert_says(&again, 1, &[failure]);
}

#[test]
fn a_failure_does_not_mention_faults_that_the_user_never_asked_for() {
    let ran = conform(&courteous(), &format!("tool.so --scenario exit --records false {ONCE}"), &[]);
    assert_says(&ran, 1, &["failed: records"]);
    assert!(!ran.stdout.contains("never fired"), "{ran}");
}

#[test]
fn the_table_says_how_far_records_were_judged() {
    let (sandbox, options) = (courteous(), format!("tool.so --scenario own-times {ONCE}"));
    let foreign = conform(&sandbox, &options, &["--env", RECORDS, "--records", "cat records.csv"]);
    assert_says(&foreign, 0, &["passed in 1 run: kernels (times on another clock, which are not judged)"]);
    let vacuous = conform(&sandbox, &options, &["--records", "true", "--kinds", "barrier"]);
    assert_says(&vacuous, 0, &["No run had records that were judged"]);
}

#[test]
fn a_program_without_device_work_owes_records_of_calls() {
    let ran =
        conform(&courteous(), &format!("tool.so --scenario calls --records true --kinds call {ONCE}"), &[]);
    assert_says(&ran, 1, &["failed: lost-record", "missing: "]);
}

#[test]
fn an_expected_failure_is_accepted_and_required() {
    let (sandbox, options) = (courteous(), format!("tool.so --scenario exit {ONCE}"));
    for name in ["exit", "records"] {
        let failing = conform(&sandbox, &options, &["--expect-fail", name, "--records", "false"]);
        assert_says(&failing, 0, &["failed as expected: records"]);
        let passing = conform(&sandbox, &options, &["--expect-fail", name]);
        assert_says(&passing, 1, &[&format!("unexpected pass: {name} ")]);
    }
}

#[test]
fn a_tool_that_always_hangs_is_given_up_and_its_words_stay_text() {
    let sandbox = courteous();
    let ran = conform(&sandbox, "tool.so --env STUCK=1 --timeout 500ms --jobs 1 --junit out/r.xml", &[]);
    assert_says(&ran, 1, &["failed: hang", "conform failed: 3 failed, 26 not run"]);
    let xml = fs::read_to_string(sandbox.path("out/r.xml")).unwrap();
    assert!(xml.contains(r#"tests="29" failures="3" errors="0" skipped="26""#), "{xml}");
    assert!(xml.contains(r#"name="calls"><failure type="hang""#), "{xml}");
    assert!(xml.contains("&lt;stuck&gt; &amp; &quot;waiting&quot;"), "{xml}");
    assert!(!xml.contains('\x1b') && !ran.stdout.contains('\x1b'), "{xml}{ran}");
}

#[test]
fn a_signal_ends_the_runs_and_is_no_verdict() {
    let sandbox = courteous();
    let mut command = sandbox.command(HSALAB);
    command.args("conform tool.so --env STUCK=1 --timeout 10min -o kept".split(' '));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    while !sandbox.path("kept").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(5));
    }
    Ran::of(sandbox.command("sh").args(["-c", &format!("kill {}", child.id())])).success();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(143));
    assert!(String::from_utf8_lossy(&output.stdout).contains("conform was interrupted: 29 not run"));
}
