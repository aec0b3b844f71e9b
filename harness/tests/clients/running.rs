//! Unmodified programs run to their end on the mock.

use hsalab::Folder;
use hsalab_formats::truth::{self, EndReason, Record};

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::toolchain::Toolchain::{self, Hip5, Hip6, OpenMp};

const SKIPPED: &str = "hsalab: kernels take time but do not execute, as --kernels skip asks\n";

const HIP_MACHINES: [(Toolchain, &str); 3] = [(Hip5, "mi210"), (Hip6, "mi210"), (Hip6, "mi300x")];

/// Runs a program that must exit by itself, with no rescue or misuse, and no remark but that on its kernels.
#[track_caller]
fn run_cleanly(arguments: &[&str]) -> Ran {
    let sandbox = Sandbox::new();
    let run = ["60", HSALAB, "run", "--kernels", "skip", "-o", "out"];
    let ran = Ran::of(sandbox.command("timeout").args(run).args(arguments));
    assert!(matches!(ran.code, Some(0 | 1)) && ran.stderr == SKIPPED, "{ran}");

    let folder = Folder::open(sandbox.path("out")).unwrap();
    let truth = truth::Reader::open(folder.truth_files().unwrap()[0]).unwrap().map(Result::unwrap);
    let incidents = Vec::from_iter(
        truth.filter(|it| matches!(it, Record::Rescue(_) | Record::Misuse(_) | Record::End(_))),
    );
    assert!(
        matches!(&incidents[..], [Record::End(end)] if end.reason == EndReason::Exit),
        "{incidents:?}\n{ran}"
    );
    ran
}

/// Cases that check a kernel's results are wrong, but every case must be reached and no HIP call may fail.
#[track_caller]
fn assert_reaches(ran: &Ran, cases: usize) {
    assert!(
        ran.stdout.ends_with(&format!(" of {cases} right\n")) && !ran.stdout.contains(" gave hip"),
        "{ran}"
    );
}

#[test]
fn the_runtime_program_runs_to_its_end_on_two_gpus() {
    for (toolchain, gpu) in HIP_MACHINES {
        assert_reaches(&run_cleanly(&["--gpu", gpu, "--gpus", "2", &toolchain.build("runtime.hip")]), 13);
    }
}

#[test]
fn the_kernels_program_runs_to_its_end() {
    for (toolchain, gpu) in HIP_MACHINES {
        assert_reaches(&run_cleanly(&["--gpu", gpu, &toolchain.build("kernels.hip")]), 15);
    }
}

#[test]
fn openmp_runs_to_its_end_whichever_thread_polls_for_a_nowait_region() {
    let program = OpenMp.build("offload.c");
    for seed in ["0", "1", "2", "3", "4"] {
        assert_reaches(&run_cleanly(&["--seed", seed, &program]), 4);
    }
}

#[test]
fn data_makes_its_round_trip_with_every_feature_of_hip() {
    for (toolchain, gpu) in HIP_MACHINES {
        let output = run_cleanly(&["--gpu", gpu, "--gpus", "2", &toolchain.build("features.hip")]).success();
        assert!(output.ends_with("\n18 of 18 right\n"), "{output}");
    }
}
