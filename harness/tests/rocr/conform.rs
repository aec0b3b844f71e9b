//! `hsalab conform` on a tool that is built against ROCm's own headers.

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
    assert!(table.contains("swapped 1 slot:\n  hsa_signal_load_relaxed\n"), "{table}");
    assert!(table.ends_with("conform passed: 10 passed, 19 not exercised (ROCm 5.2, 7.2)\n"), "{table}");
}

#[test]
fn our_tracer_passes_the_default_suite() {
    Sandbox::new().hsalab(&["conform", "--tracer", "--deny-defects"]).success();
}
