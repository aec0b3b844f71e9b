//! Choosing checks, and where findings go.

use std::fs;

use serde_json::Value;

use super::{findings, with_lines};
use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::toolchain::Toolchain::Hip7;

fn buggy(sandbox: &Sandbox, options: &[&str], case: &str) -> Ran {
    sandbox.hsalab(&[options, &["--", &with_lines("bugs.hip"), case, "buggy"]].concat())
}

/// The number of the line of `bugs.hip` that has this code.
fn line_with(code: &str) -> usize {
    1 + include_str!("../programs/bugs.hip").lines().position(|line| line.contains(code)).unwrap()
}

#[test]
fn a_race_is_reported_once_with_both_accesses_and_the_allocation() {
    let ran = buggy(&Sandbox::new(), &["run", "--sanitize"], "no-event");
    let [("work-race", text)] = findings(&ran)[..] else { panic!("{ran}") };
    for code in
        ["__global__ void produce", "out[i] = in[i] + 1", "second>>>(middle, out)", "middle(N), out(N)"]
    {
        assert!(text.contains(&format!("bugs.hip:{}", line_with(code))), "{code}: {ran}");
    }
    assert_eq!(text.matches("in work-item (").count(), 2, "{ran}");
}

#[test]
fn without_debugging_information_an_access_is_named_by_its_offset() {
    let ran = Sandbox::new().hsalab(&["run", "--sanitize", &Hip7.build("bugs.hip"), "no-event", "buggy"]);
    assert!(ran.code == Some(1) && ran.stderr.contains(" at produce(int*, int)+0x"), "{ran}");
}

#[test]
fn only_the_chosen_checks_run() {
    let sandbox = Sandbox::new();
    let ran = buggy(&sandbox, &["run", "--sanitize=lds-race,work-race"], "no-syncthreads");
    assert!(matches!(findings(&ran)[..], [("lds-race", _)]), "{ran}");
    for options in [&["run", "--sanitize=host-race"][..], &["run"]] {
        let ran = buggy(&sandbox, options, "no-syncthreads");
        assert!(ran.code == Some(0) && ran.stderr.is_empty(), "{ran}");
    }
}

#[test]
fn the_configuration_turns_checks_on_and_sets_their_responses() {
    let config = "[sanitize]\n[misuse]\nunwritten-lds = 'allow'\nlds-race = 'warn'";
    let ran = buggy(&Sandbox::new(), &["run", "--config", config], "no-syncthreads");
    assert!(ran.code == Some(0) && ran.stderr.starts_with("hsalab: warning[lds-race]"), "{ran}");
    assert_eq!(ran.stderr.matches("hsalab:").count(), 1, "{ran}");
}

#[test]
fn a_suppressed_finding_is_only_counted() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("known"), "# Known\r\nall: rev*se\r\nhost-race:produce\r\n").unwrap();
    let options = ["run", "--sanitize", "--suppressions", "known"];
    let ran = buggy(&sandbox, &options, "no-syncthreads");
    assert!(ran.code == Some(0) && ran.stderr == "hsalab: findings that were suppressed: 2\n", "{ran}");
    assert_eq!(buggy(&sandbox, &options, "no-event").code, Some(1));
}

#[test]
fn findings_are_in_sarif_and_in_the_report() {
    let sandbox = Sandbox::new();
    assert_eq!(buggy(&sandbox, &["run", "--sanitize", "--sarif", "found.sarif"], "no-atomic").code, Some(1));
    let sarif: Value = serde_json::from_slice(&fs::read(sandbox.path("found.sarif")).unwrap()).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!((&result["ruleId"], &result["level"]), (&"global-race".into(), &"error".into()));
    assert_eq!(result["locations"][0]["physicalLocation"]["region"]["startLine"], line_with("*total += 1"));

    let traced = buggy(&sandbox, &["trace", "--mock", "--sanitize", "-o", "out"], "no-event");
    assert!(traced.code == Some(1) && findings(&traced).len() == 1, "{traced}");
    let report = sandbox.hsalab(&["report", "out"]).success();
    assert!(report.contains("work-race"), "{report}");
}

#[test]
fn a_finding_in_a_child_fails_the_run_whatever_the_parent_says() {
    let script = "\"$0\" no-event buggy; true";
    let ran = Sandbox::new().hsalab(&["run", "--sanitize", "sh", "-c", script, &with_lines("bugs.hip")]);
    assert!(ran.code == Some(1) && findings(&ran).len() == 1, "{ran}");
}

#[test]
fn explore_fills_fresh_memory_with_garbage_and_its_command_does_the_same() {
    let (sandbox, program) = (Sandbox::new(), with_lines("luck.hip"));
    for case in ["fresh-memory", "fresh-lds", "order-of-workgroups", "order-of-wavefronts"] {
        sandbox.hsalab(&["run", &program, case]).success();
        let ran = sandbox.hsalab(&["explore", "--seeds", "4", &program, case]);
        let command = ran.stdout.lines().find_map(|line| line.strip_prefix("    hsalab "));
        let script = format!("\"$0\" {}", command.unwrap_or_else(|| panic!("{case}: {ran}")));
        let [first, second] = [(); 2].map(|()| Ran::of(sandbox.command("sh").args(["-c", &script, HSALAB])));
        assert!(first.stdout.contains("WRONG") && first.stdout == second.stdout, "{first}{second}");
    }
}

#[test]
fn explore_counts_a_finding_as_a_failure() {
    let ran = buggy(&Sandbox::new(), &["explore", "--seeds", "2", "--sanitize=work-race"], "no-event");
    assert!(
        ran.stdout.contains("explore failed: 2 of 2") && ran.stdout.contains("--sanitize=work-race"),
        "{ran}"
    );
}

#[test]
fn a_memory_fault_names_its_line() {
    let ran = Sandbox::new().hsalab(&["run", &with_lines("luck.hip"), "overrun"]);
    let line =
        1 + include_str!("../programs/luck.hip").lines().position(|it| it.contains("void store_at")).unwrap();
    assert!(ran.stderr.contains(&format!("luck.hip:{line}")), "{ran}");
}
