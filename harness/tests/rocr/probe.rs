//! The mock answers each case of the behaviour probe as the real release that it presents did.

use std::collections::BTreeMap;

use crate::sandbox::{Ran, Sandbox};
use crate::{ON_ROCR, REAL_RELEASES, built};

/// These depend on the topology, on chance, or on the host's clock.
const NOT_COMPARED: [&str; 3] = ["topo.", "racy.", "system.timestamp_is_boottime"];

fn answers<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeMap<&'a str, &'a str> {
    let compared = lines.filter(|line| !NOT_COMPARED.iter().any(|prefix| line.starts_with(prefix)));
    compared.map(|line| line.split_once(' ').unwrap_or((line, ""))).collect()
}

/// A line that starts with a list of releases replaces the line above it for those.
fn real_answers(version: &str) -> BTreeMap<&'static str, &'static str> {
    let lines = include_str!("../programs/probe-expected.txt").lines().filter(|line| !line.starts_with('#'));
    answers(lines.filter_map(|line| match line.strip_prefix('[').and_then(|rest| rest.split_once("] ")) {
        Some((versions, answer)) => versions.contains(version).then_some(answer),
        None => Some(line),
    }))
}

#[test]
fn every_case_agrees_with_the_release_that_is_presented() {
    let mut differences = Vec::new();
    for version in REAL_RELEASES {
        let output = Sandbox::new().hsalab(&["run", "--rocm", version, &built("probe")]).success();
        let answers = answers(output.lines());
        for (case, real) in real_answers(version) {
            let answer = answers.get(case).copied().unwrap_or("HANG");
            // Where the real one crashes, anything but a hang or a wild access will do.
            let is_graceful = real.contains("CRASH(") && !answer.contains("HANG") && !answer.contains("SEGV");
            // That release forgets the mask and gives all eight units of the recorded device.
            let is_listed_difference = (version, case) == ("7.2.4", "queue.priority_and_cu_mask");
            if answer != real && !is_graceful && !is_listed_difference {
                differences.push(format!("{version} {case}: {answer}, not {real}"));
            }
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

/// The cases of `vmem_probe.c` in which the mock differs, each from the releases before one. docs/reference/virtual-memory.md
/// gives the reasons.
const VMEM_DIFFERENCES: [(&str, &str); 5] = [
    ("host.reads_without_access", "8"),
    ("host.writes_read_only", "8"),
    ("map.unaligned", "7"),
    ("host.reads_reserved", "6.4"),
    ("reserve.sizes", "6.4"),
];

#[test]
fn virtual_memory_management_agrees_with_each_release_that_has_it() {
    let sandbox = Sandbox::new();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/vmem_probe.c");
    sandbox.compile_program("vmem_probe", &["-w", source]);
    let mut differences = Vec::new();
    for version in &REAL_RELEASES[1..] {
        let on_mock = sandbox.hsalab(&["run", "--rocm", version, "./vmem_probe"]).success();
        let on_rocr = Ran::of(sandbox.command(ON_ROCR).args([version, "./vmem_probe"])).success();
        let (mock, real) = (answers(on_mock.lines()), answers(on_rocr.lines()));
        assert!(real["map.keeps_contents"].ends_with(" 5"), "run harness/tests/stand-in/setup\n{on_rocr}");
        for (case, real) in real {
            let is_listed = VMEM_DIFFERENCES.iter().any(|&(name, before)| name == case && *version < before)
                || matches!(
                    (case, *version),
                    ("reserve.unregistered", "6.0.2" | "6.3.3") | ("reserve.aligned", "6.0.2")
                );
            if mock[case] != real && !is_listed {
                differences.push(format!("{version} {case}: {}, not {real}", mock[case]));
            }
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
}
