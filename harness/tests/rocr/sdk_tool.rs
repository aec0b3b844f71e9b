//! The rocprofiler-sdk example of docs/testing-a-tool.md works on the real runtime, which finds our library by itself.
//! The manual's own examples run its CTest. What needs a C++ compiler is here too.

use std::fs;

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::{ON_ROCR, built};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/sdk-tool/kernel_log.cpp");
const THROWING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/throwing_profiler.cpp");

#[test]
fn the_example_logs_every_kernel_on_the_real_runtime_without_the_command() {
    let sandbox = Sandbox::new();
    let flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-o", "libkernel_log.so"];
    Ran::of(sandbox.command("c++").args(flags).arg(EXAMPLE)).success();
    let sdk = hsalab::Libraries::unpack().unwrap().sdk();
    for version in ["7.2.4", "6.4.3"] {
        let preload = format!("LD_PRELOAD={}:$LD_PRELOAD exec \"$@\"", sdk.display());
        let mut real = sandbox.command(ON_ROCR);
        real.args([version, "sh", "-c", &preload, "sh", &built("workloads"), "basic"]);
        let ran = Ran::of(real.env("ROCP_TOOL_LIBRARIES", sandbox.path("libkernel_log.so")));
        let rows = fs::read_to_string(sandbox.path("kernels.csv")).unwrap();
        assert!(
            ran.stdout.contains(&format!("ok dispatches={} ", rows.matches("add_one").count())),
            "{rows}{ran}"
        );
        assert!(ran.code == Some(0) && !ran.stderr.contains("hsalab"), "{ran}");
        fs::remove_file(sandbox.path("kernels.csv")).unwrap();
    }
}

#[test]
fn an_exception_that_leaves_a_profiler_ends_the_process_with_its_text() {
    let sandbox = Sandbox::new();
    Ran::of(sandbox.command("c++").args(["-shared", "-fPIC", "-o", "libthrowing.so", THROWING])).success();
    for place in ["configure", "initialize", "call", "finalize"] {
        let mut run = sandbox.command(HSALAB);
        run.args(["run", "--tool", "libthrowing.so", "--", &built("workloads"), "basic"]);
        let ran = Ran::of(run.env("THROW_IN", place));
        assert!(ran.code != Some(0) && ran.stderr.contains(&format!("what():  thrown in {place}")), "{ran}");
    }
}
