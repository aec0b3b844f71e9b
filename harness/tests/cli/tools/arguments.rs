//! Arguments and byte counts, in a trace and in a user's own tool.

use std::fs;
use std::path::{Path, PathBuf};

use super::fixture::Fixture;
use super::runtimes;
use crate::sandbox::{HSALAB, Ran, Sandbox};

const REFUSALS: &str = "0x1001\n0x1001\n0x1001\n";

/// The checked text export of `misuse.c` on each runtime.
fn exports(options: &[&str]) -> Vec<String> {
    let export = |runtime: super::fixture::Runtime| {
        let Fixture(sandbox) = Fixture::with_host("misuse.c");
        let mut command = runtime.command(&sandbox, "");
        command.args([HSALAB, "trace", "-o", "out"]).args(options).args(["--", "./host"]);
        assert_eq!(Ran::of(&mut command).success(), REFUSALS);
        sandbox.hsalab(&["check", "out"]).success();
        let chrome = sandbox.hsalab(&["export", "out", "-f", "chrome"]).success();
        assert_eq!(chrome.contains(r#""arg range": "{x=2,y=3,z=4}""#), options.contains(&"--args"));
        sandbox.hsalab(&["export", "out", "-f", "text"]).success()
    };
    runtimes().map(export).collect()
}

#[test]
fn a_trace_has_bytes_and_agents_unasked() {
    for text in exports(&[]) {
        for expected in ["_rect bytes=24 from=gpu0 to=gpu0 ", "_rect from=cpu0 to=gpu0 ", "_copy bytes=40 "] {
            assert!(text.contains(expected), "{expected} is not in\n{text}");
        }
    }
}

#[test]
fn args_records_arguments_with_ordinals_for_handles() {
    for text in exports(&["--args", "--only", "hsa_signal_create,hsa_signal_destroy,*_rect"]) {
        for expected in [
            "hsa_signal_create .initial_value=-3 .num_consumers=0 .consumers=null .signal=[#1] ",
            " .range={x=2,y=3,z=4} .copy_agent=#2 .dir=hsaDeviceToDevice ",
            " .dst_offset=#3 .src=null .src_offset=null .range=null ",
            "hsa_signal_destroy .signal=#1 ",
        ] {
            assert!(text.contains(expected), "{expected} is not in\n{text}");
        }
    }
}

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tracer/examples/failed_calls.rs");

/// Builds the example in a workspace of its own, which compiles the tracer once more.
#[cfg(feature = "outside-programs")]
fn build_example(sandbox: &Sandbox) -> PathBuf {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let (tracer, folder) =
        (workspace.join("tracer"), Path::new(env!("CARGO_TARGET_TMPDIR")).join("own-tool"));
    let manifest = format!(
        "package = {{ name = 'own', edition = '2024' }}\nworkspace = {{}}\n\
         lib = {{ crate-type = ['cdylib'], path = {EXAMPLE:?} }}\n\
         dependencies.hsalab-tracer.path = {tracer:?}\nprofile.dev.debug = false\n"
    );
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::copy(workspace.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let build = ["build", "--offline", "--target-dir", "target"];
    Ran::of(sandbox.command(env!("CARGO")).current_dir(&folder).args(build)).success();
    folder.join("target/debug/libown.so")
}

/// Builds the example with plain `rustc`, against the tracer that cargo has last compiled beside this test.
#[cfg(not(feature = "outside-programs"))]
fn build_example(sandbox: &Sandbox) -> PathBuf {
    let folder = std::env::current_exe().unwrap().with_file_name("");
    let is_tracer = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libhsalab_tracer-") && name.ends_with(".rlib")
    };
    let tracers = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).filter(is_tracer);
    let tracer = tracers.max_by_key(|path| path.metadata().unwrap().modified().unwrap()).unwrap();
    let mut rustc = sandbox.command(Path::new(env!("CARGO")).with_file_name("rustc"));
    rustc.args([EXAMPLE, "--edition=2024", "--crate-type=cdylib", "-o", "libown.so"]);
    rustc.arg(format!("--extern=hsalab_tracer={}", tracer.display())).arg("-L").arg(folder);
    Ran::of(&mut rustc).success();
    sandbox.path("libown.so")
}

#[test]
fn the_example_works_as_a_crate_of_its_own_with_no_link_arguments() {
    let Fixture(sandbox) = Fixture::with_host("misuse.c");
    let tool = build_example(&sandbox);
    for runtime in runtimes() {
        let ran = Ran::of(runtime.command(&sandbox, tool.to_str().unwrap()).arg("./host"));
        let end = "hsa_memory_copy(dst=null, src=null, size=40) = HSA_STATUS_ERROR_INVALID_ARGUMENT\n\
                   failed calls: 3\n";
        assert!(ran.stderr.contains(end), "{ran}");
        assert_eq!(ran.success(), REFUSALS);
    }
}
