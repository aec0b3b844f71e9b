//! The main job, and the commands that read its trace.

use std::fs;
use std::process::Stdio;

use crate::sandbox::{HSALAB, Ran, Sandbox};

#[test]
fn the_demo_checks_its_trace_against_ground_truth_and_names_a_timeline_of_two_gpus() {
    let sandbox = Sandbox::new();
    let output = sandbox.hsalab(&["demo"]).success();
    assert!(output.contains("check passed") && output.contains("and the ground truth"), "{output}");
    assert!(output.contains("Open hsalab-trace/timeline.json in Perfetto"), "{output}");

    let timeline = fs::read(sandbox.path("hsalab-trace/timeline.json")).unwrap();
    let timeline: serde_json::Value = serde_json::from_slice(&timeline).unwrap();
    let gpu = &timeline["deviceProperties"][1];
    assert_eq!([&gpu["numSms"], &gpu["warpSize"], &gpu["sharedMemPerBlock"]], [104, 64, 65536]);
    assert_eq!(gpu["totalGlobalMem"], 67_092_480_u64 << 10);
    let kernels = timeline["traceEvents"].as_array().unwrap().iter().filter(|event| event["cat"] == "kernel");
    let devices: std::collections::BTreeSet<_> = kernels.map(|kernel| kernel["pid"].to_string()).collect();
    assert_eq!(devices.len(), 2);
}

#[test]
fn a_second_demo_gets_its_own_folder_and_the_same_trace() {
    let sandbox = Sandbox::new();
    let [first, second] = ["hsalab-trace", "hsalab-trace-2"].map(|folder| {
        sandbox.hsalab(&["demo"]).success();
        sandbox.hsalab(&["export", folder, "-f", "text"]).success()
    });
    assert!(first.lines().count() > 100);
    assert!(first == second);
}

#[test]
fn ground_truth_can_come_from_another_folder() {
    let sandbox = Sandbox::new();
    sandbox.hsalab(&["demo", "-o", "trace"]).success();
    let folder = hsalab::Folder::open(sandbox.path("trace")).unwrap();
    let truth = folder.processes()[0].truth.as_ref().unwrap();
    let file = folder.trace_files().unwrap()[0].to_str().unwrap();
    assert!(sandbox.hsalab(&["check", file]).success().contains("and the ground truth"));
    fs::create_dir(sandbox.path("truth")).unwrap();
    assert!(sandbox.hsalab(&["check", file, "--truth", "truth"]).stderr.contains("*.hsatruth"));
    fs::rename(truth, sandbox.path("truth").join(truth.file_name().unwrap())).unwrap();

    assert!(sandbox.hsalab(&["check", "trace"]).success().contains("the invariants alone"));
    assert!(
        sandbox.hsalab(&["check", "trace", "--truth", "truth"]).success().contains("and the ground truth")
    );

    sandbox.hsalab(&["demo", "-o", "other"]).success();
    let ran = sandbox.hsalab(&["check", "trace", "--truth", "other"]);
    assert!(ran.code == Some(1) && ran.stdout.contains("is not in the ground truth"), "{ran}");
}

#[test]
fn a_truncated_trace_fails_the_check_and_is_still_reported() {
    let sandbox = Sandbox::new();
    sandbox.hsalab(&["demo", "-o", "out"]).success();
    let folder = hsalab::Folder::open(sandbox.path("out")).unwrap();
    let file = fs::File::options().write(true).open(folder.trace_files().unwrap()[0]).unwrap();
    file.set_len(file.metadata().unwrap().len() - 3).unwrap();

    let ran = sandbox.hsalab(&["check", "out"]);
    assert!(ran.code == Some(1) && ran.stdout.starts_with("incomplete: "), "{ran}");
    assert!(sandbox.hsalab(&["report", "out"]).success().contains("incomplete"));
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    sandbox.hsalab(&["demo", "-o", "out"]).success();
    for arguments in [
        &["report", "out"][..],
        &["check", "out"],
        &["export", "out", "-f", "chrome"],
        &["env"],
        &["completions", "zsh"],
    ] {
        let (_, writer) = std::io::pipe().unwrap();
        let ran = Ran::of(sandbox.command(HSALAB).args(arguments).stdout(Stdio::from(writer)));
        assert_eq!((ran.code, ran.stderr.as_str()), (Some(0), ""), "{ran}");
    }
}
