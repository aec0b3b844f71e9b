//! Unmodified programs compute right results on the mock.

use hsalab::Folder;
use hsalab_formats::truth::{self, EndReason, Record};

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::toolchain::Toolchain::{self, Hip5, Hip6, Hip7, Hip64, OpenMp};

const HIP_MACHINES: [(Toolchain, &str); 3] = [(Hip5, "mi210"), (Hip6, "mi210"), (Hip6, "mi300x")];

const RUN: &[&str] = &["run"];
const TRACE: &[&str] = &["trace", "--mock"];

/// Runs a program that must get all its cases right, with no escape from the scheduler, misuse or remark. Gives its output.
#[track_caller]
fn all_right(cases: usize, command: &[&str], arguments: &[&str]) -> String {
    let sandbox = Sandbox::new();
    let ran = Ran::of(
        sandbox.command("timeout").args(["60", HSALAB]).args(command).args(["-o", "out"]).args(arguments),
    );
    let is_quiet = command == TRACE || ran.stderr.is_empty();
    assert!(
        is_quiet && ran.stdout.ends_with(&format!("\n{cases} of {cases} right\n")),
        "{arguments:?}\n{ran}"
    );

    let folder = Folder::open(sandbox.path("out")).unwrap();
    let truth = truth::Reader::open(folder.truth_files().unwrap()[0]).unwrap().map(Result::unwrap);
    let incidents = Vec::from_iter(
        truth.filter(|it| matches!(it, Record::Escape(_) | Record::Misuse(_) | Record::End(_))),
    );
    assert!(
        matches!(&incidents[..], [Record::End(end)] if end.reason == EndReason::Exit),
        "{incidents:?}\n{ran}"
    );
    ran.success()
}

#[test]
fn the_runtime_program_is_right_on_two_gpus() {
    for (toolchain, gpu) in HIP_MACHINES {
        all_right(13, RUN, &["--gpu", gpu, "--gpus", "2", &toolchain.build("runtime.hip")]);
    }
}

#[test]
fn hip_7_runs_on_the_mock_and_on_its_own_rocr() {
    all_right(13, RUN, &["--gpu", "mi300x", "--gpus", "2", &Hip7.build("runtime.hip")]);
    let on_rocr = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stand-in/on-rocr");
    let program = [on_rocr, "7.2.4", &Hip7.build("traced.hip"), "launches"];
    let streams = Ran::of(Sandbox::new().command("timeout").arg("60").args(program)).success();
    assert_eq!(streams.lines().count(), 2, "{streams}");
}

#[test]
fn the_kernels_program_is_right_and_prints_the_same_when_traced() {
    for (toolchain, gpu) in HIP_MACHINES {
        let arguments = ["--gpu", gpu, &toolchain.build("kernels.hip")];
        assert_eq!(all_right(15, RUN, &arguments), all_right(15, TRACE, &arguments));
    }
}

#[test]
fn openmp_is_right_whichever_thread_polls_for_a_nowait_region() {
    let program = OpenMp.build("offload.c");
    for (command, seed) in [(RUN, "0"), (RUN, "1"), (RUN, "2"), (RUN, "3"), (TRACE, "4")] {
        all_right(4, command, &["--seed", seed, &program]);
    }
}

#[test]
fn data_makes_its_round_trip_with_every_feature_of_hip() {
    for (toolchain, gpu) in HIP_MACHINES.into_iter().chain([(Hip64, "mi210"), (Hip7, "mi210")]) {
        all_right(18, RUN, &["--gpu", gpu, "--gpus", "2", &toolchain.build("features.hip")]);
    }
}

#[test]
fn kernels_wait_for_the_host_for_other_streams_and_for_each_other() {
    for (toolchain, command, clock) in [(Hip5, RUN, "virtual"), (Hip6, TRACE, "virtual"), (Hip6, RUN, "host")]
    {
        let output = all_right(8, command, &["--clock", clock, &toolchain.build("waiting.hip")]);
        let count = |group| output.matches(&format!("\nhello from {group} of three")).count();
        assert_eq!([0, 1, 2].map(count), [1; 3], "{output}");
    }
}

#[test]
fn skipped_kernels_compute_nothing_and_the_run_says_so() {
    let ran = Sandbox::new().hsalab(&["run", "--kernels", "skip", &Hip5.build("waiting.hip"), "spin-lock"]);
    assert_eq!(ran.stderr, "hsalab: kernels take time but do not execute, as --kernels skip asks\n");
    assert!(ran.stdout.starts_with("spin-lock WRONG words[0] is 0, expected 40"), "{ran}");
}

#[test]
fn hip_5_can_be_opened_after_the_runtime_has_started() {
    let sandbox = Sandbox::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hip/programs/late_hip.c");
    sandbox.compile("late", &[source, "-ldl"]);
    sandbox.hsalab(&["run", "./late", "libamdhip64.so.5"]).success();
}
