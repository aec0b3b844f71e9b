//! `conform` and `check` judge a profiler that works at HIP's level. This one has HIP's own records, as roctracer does.

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::toolchain::Toolchain::{self, Hip6, Hip7};

const PROFILER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/hip/programs/hip_profiler.c");
const ALL_KINDS: &str = "--level hip --kinds kernel,copy,fill";

fn with_profiler() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("profiler.so", &[PROFILER, "-shared", "-fPIC"]);
    sandbox
}

/// Spaces separate the `options`.
fn conform(program: &str, options: &str) -> Ran {
    let sandbox = with_profiler();
    let usual = "conform profiler.so --preload --env PROFILE=p.csv --seeds 1 --delivery batched --timeout 5m";
    let words = usual.split(' ').chain(options.split(' '));
    Ran::of(sandbox.command(HSALAB).args(words).args(["--records", "cat p.csv", "--program", program]))
}

fn profiled(toolchain: Toolchain) -> String {
    toolchain.build("profiled.hip")
}

#[track_caller]
fn assert_says(ran: Ran, code: i32, words: &str) {
    assert!(ran.code == Some(code) && ran.stdout.contains(words), "{words:?} in {ran}");
}

#[test]
fn hips_own_records_pass_at_hips_level_and_not_at_hsas() {
    for program in [Hip6, Hip7].map(profiled) {
        let table = conform(&program, ALL_KINDS).success();
        for kind in ["kernels", "copies", "fills"] {
            assert!(table.contains(&format!("Records passed in 1 run: {kind} (exact times)\n")), "{table}");
        }
        assert_says(conform(&program, "--kinds kernel"), 1, "give --level hip");
    }
}

#[test]
fn so_do_those_of_a_program_with_staged_copies_rectangles_and_two_gpus() {
    assert_says(conform(&Hip6.build("runtime.hip"), &format!("{ALL_KINDS} --gpus 2")), 0, "1 passed");
}

#[test]
fn each_fault_of_the_profiler_is_named() {
    for (fault, result) in [
        ("kernel", "failed: lost-record\n"),
        ("copy", "failed: lost-record\n"),
        ("fill", "failed: lost-record\n"),
        ("drops-launch", "kernel _Z9incrementPi ran 2 times, and without the tool 3\n"),
        ("late-ends", "wrong-time"),
        ("reversed", "failed: wrong-name\n"),
    ] {
        assert_says(
            conform(&profiled(Hip7), &format!("{ALL_KINDS} --durations --env FAULT={fault}")),
            1,
            result,
        );
    }
}

#[test]
fn moved_records_and_totals_pass_by_their_durations() {
    let program = profiled(Hip6);
    assert_says(conform(&program, &format!("{ALL_KINDS} --env MOVED=1")), 1, "wrong-time");
    assert_says(
        conform(&program, &format!("{ALL_KINDS} --env MOVED=1 --durations")),
        0,
        "fills (exact durations)",
    );
    let totals = "--level hip --durations --env TOTALS=1";
    assert_says(conform(&program, totals), 0, "kernels (exact durations)");
    assert_says(conform(&program, &format!("{totals} --env FAULT=late-ends")), 1, "failed: wrong-time\n");
}

/// On the real ROCr 7.2.4, too, that record has no positive duration.
#[test]
fn check_finds_that_hip_7_mistimes_a_download_behind_a_kernel() {
    for (toolchain, code, words) in
        [(Hip6, 0, "4 kernels (exact times)"), (Hip7, 1, "was really device-to-host copy (3145728 bytes, ")]
    {
        let sandbox = with_profiler();
        let preload =
            format!("LD_PRELOAD=$LD_PRELOAD:./profiler.so PROFILE=p.csv exec {} behind", profiled(toolchain));
        sandbox.hsalab(&["run", "-o", "out", "sh", "-c", &preload]).success();
        assert_says(sandbox.hsalab(&["check", "p.csv", "--truth", "out", "--level", "hip"]), code, words);
    }
}

#[test]
fn our_tracer_passes_with_hip_programs() {
    let programs = [Toolchain::Hip5, Hip6, Hip7].map(profiled);
    let programs = programs.iter().flat_map(|program| ["--program", program]);
    let options = ["conform", "--tracer", "--preload", "--deny-defects", "--seeds", "2", "--timeout", "5m"];
    assert_says(Sandbox::new().hsalab(&Vec::from_iter(options.into_iter().chain(programs))), 0, "3 passed");
}
