//! Lists and runs the cases of a GoogleTest program.

use std::fs;

use serde::Deserialize;

use crate::packaged::Packaged;
use crate::sandbox::Ran;
use crate::tally::Verdict;

const REPORT: &str = "report.json";

#[derive(Deserialize)]
struct Report {
    testsuites: Vec<Suite>,
}

#[derive(Deserialize)]
struct Suite {
    name: String,
    testsuite: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    result: String,
    #[serde(default)]
    failures: Vec<Failure>,
}

#[derive(Deserialize)]
struct Failure {
    failure: String,
}

/// The full name of each case that is not disabled.
pub(crate) fn list(program: &Packaged) -> Vec<String> {
    let (listing, mut suite, mut names) = (program.run(&["--gtest_list_tests"]).success(), "", Vec::new());
    for line in listing.lines() {
        match line.split_whitespace().next() {
            Some(case) if line.starts_with("  ") => names.push(format!("{suite}{case}")),
            Some(word) if word.ends_with('.') => suite = word,
            _ => {}
        }
    }
    names.retain(|name| !name.contains("DISABLED_"));
    names
}

/// Runs the program once, and gives each case's verdict. A run that went wrong as a whole is one case.
pub(crate) fn run(program: &Packaged, arguments: &[&str]) -> Vec<(String, Verdict)> {
    run_with_output(program, arguments).0
}

pub(crate) fn run_with_output(program: &Packaged, arguments: &[&str]) -> (Vec<(String, Verdict)>, Ran) {
    fs::remove_file(program.sandbox.path(REPORT)).ok();
    let ran = program.run(&[arguments, &[&format!("--gtest_output=json:{REPORT}")]].concat());
    let cases = read_report(program);
    let has_failure = cases.iter().any(|(_, verdict)| matches!(verdict, Verdict::Failed(_)));
    let is_unexplained = cases.is_empty() || ran.code != Some(0) && !has_failure;
    match Verdict::of_run(&ran).or_else(|| is_unexplained.then(|| Verdict::failed(&ran))) {
        Some(verdict) => (vec![(format!("{} {}", program.name(), arguments.join(" ")), verdict)], ran),
        None => (cases, ran),
    }
}

fn read_report(program: &Packaged) -> Vec<(String, Verdict)> {
    let Ok(text) = fs::read(program.sandbox.path(REPORT)) else { return Vec::new() };
    let report: Report = serde_json::from_slice(&text).unwrap();
    let judge = |suite: &Suite, case: &Case| {
        let verdict = match (case.failures.first(), case.result.as_str()) {
            (Some(first), _) => Verdict::Failed(first.failure.clone()),
            (None, "COMPLETED") => Verdict::Passed,
            (None, _) => Verdict::Skipped,
        };
        (format!("{} {}.{}", program.name(), suite.name, case.name), verdict)
    };
    report
        .testsuites
        .iter()
        .flat_map(|suite| suite.testsuite.iter().map(move |case| judge(suite, case)))
        .collect()
}
