//! `hsalab conform` on tools that need ROCm's own headers or a C++ compiler.

use std::path::Path;

use crate::built;
use crate::sandbox::{Ran, Sandbox};

#[test]
fn the_least_tracer_passes_where_it_takes_part_and_is_not_exercised_elsewhere() {
    let sandbox = Sandbox::new();
    let headers = Path::new(&built("workloads")).ancestors().nth(2).unwrap().join("6.3.3/include");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/floor.c");
    Ran::of(sandbox.command("cc").args(["-shared", "-fPIC", source, "-o", "floor.so", "-I"]).arg(headers))
        .success();
    let table = sandbox.hsalab(&["conform", "floor.so", "--seeds", "1"]).success();
    assert!(
        table.contains("swapped 2 slots:\n  hsa_signal_load_relaxed hsa_signal_load_scacquire\n"),
        "{table}"
    );
    assert!(table.ends_with("conform passed: 10 passed, 19 not exercised (ROCm 5.2, 7.2)\n"), "{table}");
}

#[test]
fn our_tracer_passes_the_default_suite() {
    Sandbox::new().hsalab(&["conform", "--tracer", "--deny-defects"]).success();
}

#[test]
fn an_uncaught_exception_is_told_with_its_type_and_its_text() {
    let (sandbox, source) =
        (Sandbox::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rocr/throwing_tool.cpp"));
    sandbox.compile_program_with("c++", "tool.so", &[source, "-shared", "-fPIC"]);
    let ran = sandbox.hsalab(&["conform", "tool.so", "--scenario", "dispatch", "--rocm", "7.2"]);
    for words in ["in or after hsa_queue_create\n", "'std::out_of_range'", "what():  no such agent"] {
        assert!(ran.code == Some(1) && ran.stdout.contains(words), "{ran}");
    }
}
