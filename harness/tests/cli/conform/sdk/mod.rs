//! rocprofiler-sdk tools. A tool is `profiler.c` and one more file, and `conform` gives each fault its right name.

use std::fs;

use super::{ONCE, assert_says, conform};
use crate::sandbox::{Ran, Sandbox};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/conform/sdk");
const RECORDS: &[&str] = &["--records", "cat rows.csv", "--kinds", "kernel,copy", "--timeout", "5m"];

/// A sandbox that holds `tool.so`.
fn build(faults: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let sources = Vec::from_iter(["profiler"].iter().chain(faults).map(|name| format!("{SOURCES}/{name}.c")));
    let flags = ["-shared", "-fPIC", "-pthread"];
    sandbox.compile("tool.so", &Vec::from_iter(sources.iter().map(String::as_str).chain(flags)));
    sandbox
}

fn judge(sandbox: &Sandbox, options: &str) -> Ran {
    conform(sandbox, &format!("tool.so {options}"), RECORDS)
}

#[test]
fn a_correct_tool_passes_with_its_records_on_our_sdk_which_is_named() {
    let sandbox = build(&[]);
    let ran = judge(&sandbox, &format!("{ONCE} --deny-defects --junit r.xml"));
    let timings = [" runs: kernels (exact times)\n", " runs: copies (exact times)\n"];
    assert_says(&ran, 0, &timings);
    assert_says(
        &ran,
        0,
        &["tool.so runs on hsalab's rocprofiler-sdk\nThe SDK swapped ", "7.2, with hsalab's rocp"],
    );
    assert_eq!(ran.stdout.matches("Records passed").count(), timings.len(), "{ran}");
    let junit = fs::read_to_string(sandbox.path("r.xml")).unwrap();
    assert!(junit.contains(r#"<property name="rocprofiler-sdk" value="hsalab"/>"#), "{junit}");
    assert_says(&judge(&sandbox, "--scenario reload --seeds 1"), 0, &["1 passed (ROCm 5.2, 7.2, with "]);
}

#[test]
fn another_sdk_is_named_everywhere_gets_no_old_release_and_does_not_make_an_idle_tool_pass() {
    let sandbox = build(&[]);
    sandbox.compile("sdk.so", &[&format!("{SOURCES}/../foreign_sdk.c"), "-shared", "-fPIC", "-ldl"]);
    let (options, sdk) = ("tool.so --sdk sdk.so --scenario dispatch --seeds 1", sandbox.path("sdk.so"));
    let sdk = sdk.display();
    assert_says(&conform(&sandbox, options, &[]), 1, &["The SDK swapped 1 slot:", "conform judged nothing"]);
    let busy = format!("{options} --env BUSY=1 --junit r.xml");
    let conclusion = format!("1 passed (ROCm 7.2, with the rocprofiler-sdk at {sdk})\n");
    assert_says(&conform(&sandbox, &busy, &[]), 0, &[&conclusion]);
    assert_says(
        &conform(&sandbox, &busy, &["--records", "false"]),
        1,
        &[&format!(" --sdk {sdk} --scenario ")],
    );
    let junit = fs::read_to_string(sandbox.path("r.xml")).unwrap();
    assert!(junit.contains(&format!(r#"<property name="rocprofiler-sdk" value="{sdk}"/>"#)), "{junit}");
}

#[test]
fn records_that_were_never_flushed_are_mentioned_even_if_none_are_judged() {
    for (faults, is_said) in [(&["never_flushes"][..], true), (&[], false)] {
        let ran = conform(&build(faults), &format!("tool.so {ONCE} --scenario dispatch"), &[]);
        assert_eq!(ran.success().contains("the tool never flushed the last records of a buffer.\n"), is_said);
    }
}

#[test]
fn a_tool_that_will_not_run_is_an_error_with_its_cause() {
    for (fault, cause) in [
        ("declines", "did not start on hsalab's rocprofiler-sdk: its rocprofiler_configure returned null"),
        ("fails_to_start", "its initialize function returned -1; it last wrote \"profiler: no licence\""),
    ] {
        assert_says(&judge(&build(&[fault]), ONCE), 2, &[cause]);
    }
}

#[test]
fn a_fault_in_the_records_is_expected_by_its_own_name_or_as_records_and_by_no_other() {
    let sandbox = build(&["records_twice"]);
    let expecting = |name| judge(&sandbox, &format!("{ONCE} --scenario dispatch --expect-fail {name}"));
    for name in ["duplicate-record", "records"] {
        assert_says(&expecting(name), 0, &["failed as expected: duplicate-record\n"]);
    }
    assert_says(
        &expecting("lost-record"),
        1,
        &["failed: duplicate-record\n", "unexpected pass: lost-record"],
    );
}

macro_rules! caught {
    ($($fault:ident: $check:literal in $scenarios:literal;)*) => {
        $(#[test]
        fn $fault() {
            let ran = judge(&build(&[stringify!($fault)]), &format!("{ONCE} --scenario {}", $scenarios));
            assert_says(&ran, 1, &[concat!("  failed: ", $check, "\n"), concat!("\n\n", $check, " in ")]);
            assert_eq!(ran.stdout.matches("Replay it with:").count(), 1, "{ran}");
        })*

        #[test]
        fn every_faulty_file_is_tried() {
            let tried = ["mod.rs", "profiler.h", "profiler", "declines", "fails_to_start", $(stringify!($fault)),*];
            assert_eq!(fs::read_dir(SOURCES).unwrap().count(), tried.len());
        }
    };
}

caught! {
    calls_copies_kernels: "invented-record" in "barriers,own-times";
    confuses_agents: "wrong-device" in "dispatch,many-queues";
    drops_last_buffer: "lost-record" in "wrapped-ring,exit";
    keeps_stale_name: "wrong-name" in "dispatch,reload";
    leaks_records: "leak" in "many-dispatches";
    never_flushes: "lost-record" in "dispatch,exit";
    records_twice: "duplicate-record" in "dispatch,copies";
    rounds_times: "wrong-time" in "dispatch,copies";
    swaps_times: "wrong-time" in "dispatch,copies";
}
