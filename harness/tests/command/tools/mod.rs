//! What a tool may count on, under each `--rocm`.
//!
//! The `outside` suite compiles the same modules with real ROCr releases as its `runtimes`.

mod allocations;
mod arguments;
mod interception;
mod loading;
mod tables;
mod truth;
mod workshop;

use hsalab_abi::Release;

use crate::sandbox::Ran;
use workshop::{CODE_OBJECT, Runtime, Workshop};

fn runtimes() -> impl Iterator<Item = Runtime> {
    Release::ALL.iter().copied().map(Runtime::mock)
}

#[test]
fn the_mock_exports_as_many_symbols_as_rocr_7_2() {
    assert_eq!(workshop::exports(&hsalab::Libraries::unpack().unwrap().runtime()).len(), 261);
}

#[test]
fn each_tool_that_fails_is_named_with_its_reason() {
    let workshop = Workshop::new().tool("no", "announce.c", &["-DACCEPTS=false"]);
    let workshop = workshop.tool("bare", "announce.c", &["-DNO_ON_LOAD"]);
    for runtime in runtimes() {
        let ran = Ran::of(runtime.command(&workshop.0, "./gone  ./no ./bare").args([
            "./host",
            "init",
            "shut_down",
        ]));
        let reasons = ["\"./gone\" did not load: ./gone", "returned false", "no OnLoad"];
        assert!(reasons.iter().all(|reason| ran.stderr.contains(reason)), "{ran}");
        assert_eq!(ran.stderr.lines().count(), reasons.len(), "{ran}");
        assert!(!ran.success().contains("unload no"));
    }
}

#[test]
fn a_trace_that_holds_the_runtimes_own_calls_agrees_with_the_ground_truth() {
    let Workshop(sandbox) = Workshop::new();
    sandbox
        .hsalab(&["trace", "--mock", "-o", "out", "./host", "init", "freeze", CODE_OBJECT, "shut_down"])
        .success();
    assert!(sandbox.hsalab(&["export", "out", "-f", "text"]).success().contains("hsa_signal_wait_scacquire"));
    sandbox.hsalab(&["check", "out"]).success();
}
