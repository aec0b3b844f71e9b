//! Triton's kernels compute what Python computes. `tests/hip/setup` and then `tests/triton/setup` install what they need.

#[path = "../support/sandbox.rs"]
#[allow(dead_code, reason = "this suite links nothing against the mock")]
mod sandbox;

use hsalab_formats::{Folder, truth};
use sandbox::{HSALAB, Ran, Sandbox};

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/triton");

/// All cases are right, and among their instructions are those in `mnemonics`.
#[track_caller]
fn assert_right(gpu: &str, target: &str, cases: usize, mnemonics: &str) {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("timeout");
    command.args(["600", HSALAB, "run", "--gpu", gpu, "--"]);
    let ran = Ran::of(command.args([&format!("{SUITE}/python"), &format!("{SUITE}/kernels.py"), target]));
    let is_right = ran.stdout.contains(&format!("\n{cases} of {cases} right\n"));
    assert!(is_right && ran.code == Some(0) && ran.stderr.is_empty(), "{ran}");
    for mnemonic in mnemonics.split_whitespace() {
        assert!(ran.stdout.contains(mnemonic), "no kernel has {mnemonic}\n{ran}");
    }
}

#[test]
fn kernels_are_right_on_gfx90a() {
    assert_right("mi210", "gfx90a", 14, "v_mfma_f32_32x32x8f16 v_mfma_f32_16x16x16bf16_1k");
}

#[test]
fn kernels_are_right_on_gfx942() {
    assert_right(
        "mi300x",
        "gfx942",
        26,
        "v_mfma_f32_32x32x8_f16 v_mfma_f32_16x16x32_fp8_fp8 v_cvt_pk_bf8_f32",
    );
}

#[test]
fn kernels_are_right_on_gfx950() {
    let mnemonics = "v_mfma_f32_32x32x16_f16 v_mfma_i32_16x16x64_i8 v_mfma_f32_32x32x64_f8f6f4
        v_mfma_scale_f32_16x16x128_f8f6f4 v_mfma_scale_f32_32x32x64_f8f6f4 v_cvt_scalef32_pk_fp8_f32
        ds_read_b64_tr_b4 ds_read_b64_tr_b8 ds_read_b64_tr_b16 v_permlane32_swap_b32 v_bitop3_b32";
    assert_right("mi355x", "gfx950", 31, mnemonics);
}

#[test]
fn proton_profiles_kernels_on_our_rocprofiler_sdk() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("timeout");
    command.args(["600", HSALAB, "run", "--gpu", "mi300x", "-o", "truth", "--"]);
    let ran = Ran::of(command.args([&format!("{SUITE}/python"), &format!("{SUITE}/profiled.py"), "gfx942"]));
    assert!(
        ran.stderr.contains("using hsalab's rocprofiler-sdk") && !ran.stderr.contains("profiler in"),
        "{ran}"
    );

    let folder = Folder::open(sandbox.path("truth")).unwrap();
    let mut durations = Vec::new();
    for record in truth::Reader::open(folder.truth_files().unwrap()[0]).unwrap() {
        if let truth::Record::PacketExecuted(packet) = record.unwrap() {
            durations.extend((packet.grid == [768, 1, 1]).then(|| packet.span.end.0 - packet.span.start.0));
        }
    }
    // The first runs before the session, and the seventh while it is paused.
    let [_, a, b, c, d, e, _, last] = durations[..] else { panic!("{durations:?}") };
    assert_eq!(
        ran.success(),
        format!("step/double 3 {} 0\nstep/inner/add_one 2 {} 0\nadd_one 1 {last} 0\n", a + b + c, d + e)
    );
}

#[test]
fn our_ids_and_layouts_are_those_of_tritons_headers() {
    let sdk = concat!(env!("CARGO_MANIFEST_DIR"), "/../tracer/sdk");
    let find = "import triton; print(triton.__path__[0])";
    let package = Ran::of(Sandbox::new().command(format!("{SUITE}/python")).args(["-c", find])).success();
    for api in ["hip", "roctx"] {
        let mut describe = std::process::Command::new(format!("{sdk}/describe"));
        let described =
            Ran::of(describe.arg(api).arg(format!("{}/backends/amd/include", package.trim()))).success();
        assert!(
            described == std::fs::read_to_string(format!("{sdk}/src/functions/{api}.txt")).unwrap(),
            "{api}.txt differs"
        );
    }
}
