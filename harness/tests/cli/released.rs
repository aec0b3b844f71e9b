//! A trace and a ground truth as the last release wrote them, with its own export of the trace as text.
//!
//! The program is `hip/programs/markers.hip` on HIP 6.3, traced by `hsalab trace --mock --args` without the calls on
//! signals and executables, and without those that end in `_get_info`.

use std::fs;

use crate::sandbox::Sandbox;

const TRACE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/hip-trace");

#[test]
fn it_has_every_record_that_the_release_read_and_agrees_with_its_ground_truth() {
    let sandbox = Sandbox::new();
    let then = fs::read_to_string(format!("{TRACE}.txt")).unwrap();
    assert_eq!(sandbox.hsalab(&["export", "-f", "text", TRACE]).success(), then);
    assert_eq!(
        sandbox.hsalab(&["check", TRACE]).success(),
        "check passed: 69 calls, 2 dispatches, 2 memsets, 2 copies and 1 barrier of 1 process, \
         against the invariants and the ground truth\n"
    );
}

#[test]
fn it_is_reported_compared_and_exported_in_every_format() {
    let sandbox = Sandbox::new();
    let report = sandbox.hsalab(&["report", TRACE]).success();
    assert!(report.contains("69 calls, 2 kernels, 2 copies, 2 memsets"), "{report}");
    sandbox.hsalab(&["diff", TRACE, TRACE]).success();
    for format in ["chrome", "perfetto", "csv", "atp", "rocpd"] {
        sandbox.hsalab(&["export", "-f", format, "-o", format, TRACE]).success();
        assert!(sandbox.path(format).exists(), "{format}");
    }
}
