//! The `OnLoad` example of docs/testing-a-tool.md builds, passes its CTest, and fails it when it loses records.

use std::fs;
use std::path::Path;

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::{ON_ROCR, built, prefix};

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/cpp-tool");

/// Builds the project in `source` against a release's headers, and runs its test with one seed.
fn ctest(sandbox: &Sandbox, source: &Path, version: &str) -> Ran {
    let (release, _patch) = version.rsplit_once('.').unwrap();
    let mut configure = sandbox.command("cmake");
    configure.args(["-B", "build", "-S"]).arg(source).env("CXXFLAGS", "-Wall -Wextra -Werror").args([
        format!("-DROCM_RELEASE={release}"),
        format!("-DCMAKE_PREFIX_PATH={}", prefix(version).display()),
        format!("-DHSALAB={HSALAB}"),
    ]);
    Ran::of(&mut configure).success();
    Ran::of(sandbox.command("cmake").args(["--build", "build"])).success();
    let options = ["--test-dir", "build", "--output-on-failure", "--no-tests=error"];
    Ran::of(sandbox.command("ctest").args(options).env("HSALAB_SEEDS", "1"))
}

#[test]
fn the_example_passes_its_ctest_and_works_on_the_real_runtime() {
    for version in ["5.2.3", "6.3.3"] {
        let sandbox = Sandbox::new();
        ctest(&sandbox, Path::new(EXAMPLE), version).success();
        assert!(fs::read_to_string(sandbox.path("build/conform.xml")).unwrap().contains("wrapped-ring"));

        let mut real = sandbox.command(ON_ROCR);
        real.args([version, &built("workloads"), "basic"]);
        let output = Ran::of(real.env("HSA_TOOLS_LIB", sandbox.path("build/libkernel_log.so"))).success();
        let rows = fs::read_to_string(sandbox.path("kernels.csv")).unwrap();
        assert!(output.contains(&format!("ok dispatches={} ", rows.matches("add_one").count())), "{rows}");
    }
}

#[test]
fn the_example_fails_its_ctest_if_it_forgets_its_records_at_exit() {
    let sandbox = Sandbox::new();
    for (file, from, to) in [
        ("kernel_log.cpp", "std::atexit(collect);", ""),
        ("CMakeLists.txt", "--junit", "--scenario exit --junit"),
    ] {
        let text = fs::read_to_string(Path::new(EXAMPLE).join(file)).unwrap();
        fs::write(sandbox.path(file), text.replace(from, to)).unwrap();
    }
    let ran = ctest(&sandbox, &sandbox.path("."), "5.2.3");
    assert!(ran.code != Some(0) && ran.stdout.contains("has no row"), "{ran}");
}
