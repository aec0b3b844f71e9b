//! Perfetto's own trace processor judges the timelines.

use crate::sandbox::{Ran, Sandbox};

fn count(sandbox: &Sandbox, file: &str, from: &str) -> usize {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/viewer/perfetto-sql");
    let output =
        Ran::of(sandbox.command(script).args([file, &format!("select count(*) from {from}")])).success();
    output.lines().last().unwrap().parse().unwrap()
}

#[test]
fn the_demo_timeline_imports_without_errors_and_every_kernel_has_its_flow() {
    let sandbox = Sandbox::new();
    let output = sandbox.hsalab(&["demo", "-o", "out"]).success();
    let count = |from| count(&sandbox, "out/timeline.json", from);
    assert_eq!(count("stats where value > 0 and severity != 'info'"), 0);
    let kernels = count("slice join flow on flow.slice_in = slice.id where category = 'kernel'");
    assert!(
        output.contains(&format!(" {kernels} dispatches")),
        "{kernels} kernels with flows, for\n{output}"
    );
}
