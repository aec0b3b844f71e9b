//! Kernels of many kinds compute what the host computes.
//!
//! Compiling takes longer than running, so the builds are chosen to differ: each program meets two targets or three,
//! and each compiler and way of optimising meets a program.

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::toolchain::Toolchain::{self, Hip5, Hip6, Hip7, OpenMp};

/// A GPU and the flag that builds for it alone.
type Target = (&'static str, &'static str);
const GFX90A: Target = ("mi210", "--offload-arch=gfx90a");
const GFX942: Target = ("mi300x", "--offload-arch=gfx942");
const GFX950: Target = ("mi355x", "--offload-arch=gfx950");

/// A source file and how many cases it has.
type Program = (&'static str, usize);
const ALGORITHMS: Program = ("algorithms.hip", 15);
const ARITHMETIC: Program = ("arithmetic.hip", 12);
const LANGUAGE: Program = ("language.hip", 18);
const CONSTRUCTS: Program = ("constructs.c", 6);

#[track_caller]
fn assert_right(program: Program, toolchain: Toolchain, target: Target, flag: &str) {
    assert_right_with("auto", program, toolchain, target, flag);
}

#[track_caller]
fn assert_right_with(
    simd: &str,
    (source, cases): Program,
    toolchain: Toolchain,
    (gpu, target): Target,
    flag: &str,
) {
    let program = toolchain.build_with(source, &[target, flag]);
    let ran = Ran::of(
        Sandbox::new()
            .command("timeout")
            .env("HSALAB_SIMD", simd)
            .args(["300", HSALAB, "run", "--gpu", gpu, &program]),
    );
    let is_right = ran.stdout.ends_with(&format!("\n{cases} of {cases} right\n"));
    assert!(is_right && ran.code == Some(0) && ran.stderr.is_empty(), "{ran}");
}

#[test]
fn arithmetic_is_right_on_edge_values_on_gfx90a() {
    assert_right(ARITHMETIC, Hip5, GFX90A, "-O2");
}

#[test]
fn kernels_are_right_on_several_threads_and_their_trace_replays() {
    for (source, cases) in [ALGORITHMS, LANGUAGE] {
        let (program, sandbox) = (Hip6.build_with(source, &[GFX942.1, "-O2"]), Sandbox::new());
        let [first, second] = ["first", "second"].map(|folder| {
            let options =
                ["trace", "--mock", "--gpu", GFX942.0, "--kernel-threads", "3", "-o", folder, &program];
            let ran = Ran::of(sandbox.command("timeout").args(["300", HSALAB]).args(options));
            assert!(
                ran.stdout.ends_with(&format!("\n{cases} of {cases} right\n")) && ran.code == Some(0),
                "{ran}"
            );
            Ran::of(sandbox.command(HSALAB).args(["export", folder, "-f", "text"])).stdout
        });
        assert!(first == second && first.lines().count() > 10, "{first}\n{second}");
    }
}

#[test]
fn arithmetic_is_right_on_edge_values_on_gfx942() {
    assert_right(ARITHMETIC, Hip6, GFX942, "-O2");
}

#[test]
fn arithmetic_is_right_without_the_hosts_vector_instructions() {
    assert_right_with("portable", ARITHMETIC, Hip6, GFX942, "-O2");
}

#[test]
fn a_kernel_neither_feels_nor_changes_the_hosts_rounding_flushing_and_traps() {
    assert_right(("host_modes.hip", 3), Hip6, GFX90A, "-O2");
}

#[test]
fn algorithms_are_right_with_fast_math() {
    assert_right(ALGORITHMS, Hip6, GFX90A, "-ffast-math");
}

#[test]
fn algorithms_are_right_without_optimisation() {
    assert_right(ALGORITHMS, Hip6, GFX942, "-O0");
}

#[test]
fn the_kernel_language_works_on_gfx90a() {
    assert_right(LANGUAGE, Hip6, GFX90A, "-O2");
}

#[test]
fn the_kernel_language_works_on_gfx942() {
    assert_right(LANGUAGE, Hip6, GFX942, "-O2");
}

#[test]
fn arithmetic_is_right_on_edge_values_on_gfx950() {
    assert_right(ARITHMETIC, Hip7, GFX950, "-O2");
}

#[test]
fn algorithms_are_right_on_gfx950() {
    assert_right(ALGORITHMS, Hip7, GFX950, "-O3");
}

#[test]
fn the_kernel_language_works_on_gfx950() {
    assert_right(LANGUAGE, Hip7, GFX950, "-O2");
}

#[test]
fn what_only_gfx950_has_agrees_with_hips_software_for_it() {
    assert_right(("gfx950.hip", 6), Hip7, GFX950, "-O2");
}

#[test]
fn openmp_constructs_work() {
    assert_right(CONSTRUCTS, OpenMp, GFX90A, "-O2");
}

#[test]
fn a_memory_fault_is_explained_before_openmp_aborts() {
    let program = OpenMp.build_with(CONSTRUCTS.0, &[GFX90A.1, "-O2"]);
    let ran = Sandbox::new().hsalab(&["run", &program, "write-past"]);
    let explains =
        |line: &str| line.starts_with("hsalab: memory access fault") && line.contains("write_past");
    assert!(ran.code != Some(0) && ran.stderr.lines().any(explains), "{ran}");
}
