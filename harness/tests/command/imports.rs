//! What `check` makes of other tools' traces.

use hsalab::check::{Rule, Verdict};
use hsalab_formats::import;

fn check(events: &[String], ending: &str) -> Verdict {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!(r#"{{"traceEvents": [{}{ending}"#, events.join(","))).unwrap();
    hsalab::check(&import::open(&file).unwrap()).unwrap()
}

fn event(category: &str, correlation: u64, start: u64, length: u64) -> String {
    format!(
        r#"{{"ph": "X", "cat": "{category}", "name": "hipX", "pid": 1, "tid": 1, "ts": {start}, "dur": {length},
            "args": {{"correlation": {correlation}}}}}"#
    )
}

#[test]
fn work_without_its_call_passes_and_the_verdict_says_what_was_not_checked() {
    let verdict = check(&[event("kernel", 0, 10, 5), event("kernel", 4, 12, 5)], "]}");
    let text = verdict.to_string();
    assert!(verdict.is_clean() && text.contains("imported from Kineto JSON"), "{text}");
    assert!(text.contains("not checked: whether records were lost"), "{text}");
}

#[test]
fn a_kernel_long_before_its_launch_is_found() {
    let verdict = check(&[event("kernel", 4, 10, 5), event("cuda_runtime", 4, 5_000, 5)], "]}");
    assert_eq!(verdict.count(Rule::OutOfOrder), 1, "{verdict}");
}

#[test]
fn calls_that_overlap_on_one_thread_are_found() {
    let verdict = check(&[event("cuda_runtime", 1, 10, 10), event("cuda_runtime", 2, 15, 10)], "]}");
    assert_eq!(verdict.count(Rule::OutOfOrder), 1, "{verdict}");
}

#[test]
fn a_truncated_file_is_incomplete() {
    let verdict = check(&[event("kernel", 4, 10, 5)], r#", {"ph""#);
    assert_eq!(verdict.count(Rule::Incomplete), 1, "{verdict}");
}
