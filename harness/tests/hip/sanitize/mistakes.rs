//! Each mistake of `bugs.hip` is found by its check, and its mended twin raises nothing.

use super::{findings, sanitize, with_lines};

const CASES: [(&str, &[&str]); 8] = [
    (
        "work-race",
        &[
            "no-event",
            "memset-on-other-stream",
            "refill-too-soon",
            "sleep-instead-of-event",
            "many-streams",
            "one-byte-too-many",
            "other-gpu",
            "sleep-after-graph",
            "volatile-consumer",
            "nontemporal-consumer",
        ],
    ),
    (
        "host-race",
        &[
            "host-reads-early",
            "host-writes-early",
            "host-reads-kernels-output",
            "host-writes-registered",
            "saves-too-soon",
        ],
    ),
    ("use-after-free", &["use-after-free-async", "free-under-other-stream"]),
    (
        "unwritten-memory",
        &[
            "unwritten-memory",
            "pool-gives-old-values",
            "unwritten-through-copies",
            "sum-into-unwritten",
            "unwritten-index",
            "unwritten-flag",
            "unwritten-through-lds",
        ],
    ),
    ("unwritten-lds", &["unwritten-lds"]),
    ("lds-race", &["no-syncthreads", "tile-refilled-too-soon", "counter-cleared-too-late"]),
    ("global-race", &["no-atomic", "stencil-in-place"]),
    ("missing-waitcnt", &["no-waitcnt"]),
];

fn assert_all_found(gpu: &str) {
    let program = with_lines("bugs.hip");
    for (check, case) in
        CASES.into_iter().flat_map(|(check, cases)| cases.iter().map(move |case| (check, case)))
    {
        let run = |twin| sanitize(&["--gpu", gpu, "--gpus", "2", &program, case, twin]);
        let buggy = run("buggy");
        let is_found =
            findings(&buggy).iter().any(|(name, text)| *name == check && text.contains(" bugs.hip:"));
        assert!(
            buggy.code == Some(1) && is_found && buggy.stdout.ends_with("1 of 1 right\n"),
            "{case}: {buggy}"
        );
        let fixed = run("fixed");
        assert!(fixed.code == Some(0) && fixed.stderr.is_empty(), "{case}: {fixed}");
    }
}

#[test]
fn on_mi210() {
    assert_all_found("mi210");
}

#[test]
fn on_mi300x() {
    assert_all_found("mi300x");
}
