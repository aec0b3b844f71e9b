//! Once it is warm, the tracer allocates nothing for a call or a dispatch, on any of its threads.

use super::fixture::{CODE_OBJECT, Fixture};

#[track_caller]
fn assert_steady(options: &[&str], workload: &[&str]) {
    let Fixture(sandbox) = Fixture::with_host("steady.c");
    let trace = ["trace", "--mock", "--kernels", "skip", "-o", "out"];
    let counts = sandbox.hsalab(&[&trace, options, &["--", "./host"], workload].concat()).success();
    assert!(!counts.starts_with("warming: 0\n"), "the tracer's allocations are not being counted");
    assert!(counts.ends_with("steady: 0\n"), "{counts}");
    sandbox.hsalab(&["check", "out"]).success();
}

#[test]
fn a_traced_call_allocates_nothing() {
    assert_steady(&[], &["calls"]);
}

#[test]
fn a_traced_call_allocates_nothing_on_the_hosts_clock() {
    assert_steady(&["--clock", "host"], &["calls"]);
}

#[test]
fn a_traced_dispatch_allocates_nothing() {
    assert_steady(&[], &["dispatches", CODE_OBJECT]);
}
