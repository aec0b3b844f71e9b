//! The mock answers each case of the behaviour probe as the real release that it presents did.

use std::collections::BTreeMap;

use crate::sandbox::Sandbox;
use crate::{REAL_RELEASES, built};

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
