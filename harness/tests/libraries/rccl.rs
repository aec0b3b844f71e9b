//! RCCL's all-reduce, all-gather and broadcast are right on every rank.

use std::path::Path;
use std::process::Command;

use crate::sandbox::{HSALAB, Ran, Sandbox};

/// None of these is for the mock's sake. They keep RCCL off the network, and rocm-smi's locks out of `/dev/shm`.
const ISOLATION: [(&str, &str); 4] = [
    ("NCCL_SOCKET_IFNAME", "lo"),
    ("NCCL_IB_DISABLE", "1"),
    ("NCCL_RAS_ENABLE", "0"),
    ("RSMI_MUTEX_THREAD_ONLY", "1"),
];

/// The path of the HIP 7 program made from `source`, a file in `programs/`. It is built once on a machine.
fn build(source: &str, flags: &[&str]) -> String {
    let tests = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests"));
    let mut build = Command::new(tests.join("hip/build"));
    build.arg("hip7").arg(tests.join("libraries/programs").join(source)).args(flags);
    Ran::of(&mut build).success().trim_end().to_owned()
}

#[track_caller]
fn assert_right(gpu: &str, gpus: usize, processes: &str) {
    let (program, count) = (build("collectives.hip", &["--offload-host-only", "-lrccl"]), gpus.to_string());
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("timeout");
    command.args(["600", HSALAB, "run", "--gpu", gpu, "--gpus", &count, &program, processes, &count]);
    let ran = Ran::of(command.envs(ISOLATION));
    let is_right = |rank| ran.stdout.contains(&format!("rank {rank}: 3 of 3 right\n"));
    let is_quiet = ran.stderr.lines().all(|line| line.starts_with("hsalab: this run may not replay"));
    assert!(ran.code == Some(0) && (0..gpus).all(is_right) && is_quiet, "{ran}");
}

#[test]
fn two_gpus_on_pcie_in_one_process() {
    assert_right("mi210", 2, "one-process");
}

#[test]
fn two_gpus_on_xgmi_in_a_process_each() {
    assert_right("mi300x", 2, "process-each");
}

#[test]
fn four_gpus_on_xgmi_in_one_process() {
    assert_right("mi250", 4, "one-process");
}

#[test]
fn four_gpus_on_pcie_in_a_process_each() {
    assert_right("mi210", 4, "process-each");
}
