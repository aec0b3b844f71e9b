//! Real ROCr keeps the contract with tools that the `cli` suite holds the mock to, line for line.
//! And what is built against a release's headers or library works on the mock.

#[path = "../cli/tools/arguments.rs"]
mod arguments;
#[path = "../cli/tools/fixture.rs"]
mod fixture;
#[path = "intercept_queues.rs"]
mod intercept_queues;
#[path = "../cli/tools/interception.rs"]
mod interception;
#[path = "../cli/tools/loading.rs"]
mod loading;
#[path = "../cli/tools/tables.rs"]
mod tables;

use hsalab_abi::Release;

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::{ON_ROCR, REAL_RELEASES, built, prefix};
use fixture::Runtime;

fn real(version: &'static str) -> Runtime {
    let (release, _patch) = version.rsplit_once('.').unwrap();
    Runtime { release: release.parse().unwrap(), launcher: vec![ON_ROCR, version] }
}

fn runtimes() -> impl Iterator<Item = Runtime> {
    REAL_RELEASES.into_iter().map(real)
}

#[test]
fn the_mock_exports_every_symbol_that_a_real_release_does() {
    let mock = fixture::exports(&hsalab::Libraries::unpack().unwrap().runtime());
    for (version, count) in [("5.2.3", 225), ("6.0.2", 244), ("6.3.3", 255), ("6.4.3", 257), ("7.2.4", 261)] {
        let mut real = fixture::exports(&prefix(version).join("lib/libhsa-runtime64.so.1"));
        assert_eq!(real.len(), count, "{version}");
        real.retain(|name| !mock.contains(name));
        assert!(real.is_empty(), "{version} alone has {real:?}");
    }
}

#[test]
fn a_tool_built_against_a_releases_headers_counts_what_each_workload_submits() {
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rocr/count_work.cpp");
    let hosts: [(_, &[_]); 5] = [
        ("5.2.3", &[Release::V5_2]),
        ("6.0.2", &[Release::V6_0]),
        ("6.3.3", &[Release::V6_3, Release::default()]),
        ("6.4.3", &[Release::V6_4]),
        ("7.2.4", &[Release::V7_2]),
    ];
    for (version, releases) in hosts {
        let sandbox = Sandbox::new();
        let mut compiler = sandbox.command("c++");
        compiler
            .args([source, "-shared", "-fPIC", "-o", "tool", "-I"])
            .arg(prefix(version).join("include/hsa"));
        Ran::of(&mut compiler).success();
        for runtime in releases.iter().copied().map(Runtime::mock).chain([real(version)]) {
            for workload in ["basic", "streams", "batch", "shared-signal", "own-timestamps"] {
                let ran = Ran::of(runtime.command(&sandbox, "./tool").args([&built("workloads"), workload]));
                let counted = ran.stderr.lines().find_map(|line| line.strip_prefix("counted "));
                let submitted = ran.stdout.lines().find_map(|line| line.strip_prefix("ok "));
                assert!(ran.code == Some(0) && counted.is_some() && counted == submitted, "{ran}");
            }
        }
    }
}

#[test]
fn the_real_rocprofiler_register_passes_the_mocks_table_on_as_the_mock_does_without_it() {
    let fixture = fixture::Fixture::new().sdk_and_tools(&["a"]).plain_tools(&["old"]);
    let register = prefix("7.2.4").join("lib/librocprofiler-register.so.0");
    assert!(register.exists(), "{register:?} is missing: run harness/tests/stand-in/setup");
    let steps = "init signal shut_down ".repeat(9);
    for (variables, offers) in [
        ("", 0),
        ("ROCP_TOOL_LIBRARIES=./a", 8),
        ("ROCPROFILER_REGISTER_FORCE_LOAD=on", 8),
        ("ROCP_TOOL_LIBRARIES=./a ROCPROFILER_REGISTER_FORCE_LOAD=0", 0),
        ("ROCP_TOOL_LIBRARIES=./a ROCPROFILER_REGISTER_ENABLED=no", 0),
        ("ROCP_TOOL_LIBRARIES=./a HSA_TOOLS_ROCPROFILER_V1_TOOLS=1", 8),
    ] {
        let variables = format!("HSA_TOOLS_LIB=./old {variables}");
        let alone = fixture.hsalab(&variables, &format!("run --sdk sdk ./host {steps}"));
        // It needs that release's glibc and other libraries. The mock comes before the real runtime.
        let mut command = fixture.0.command(ON_ROCR);
        command
            .args(["7.2.4", "env", &format!("LD_LIBRARY_PATH={}", prefix("7.2.4").join("lib").display())])
            .args(variables.split_whitespace())
            .args([HSALAB, "run", "--sdk", "sdk"]);
        let beside = Ran::of(command.args(["./host", "open"]).arg(&register).args(steps.split_whitespace()));
        assert_eq!((&beside.stdout, &beside.stderr), (&alone.stdout, &alone.stderr), "{variables}");
        assert_eq!(beside.success().matches("sdk gets").count(), offers, "{variables}");
    }
}
