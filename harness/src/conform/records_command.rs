//! Runs the command of `--records`, which prints the tool's records as CSV, and compares those with the ground truth.

use std::ffi::OsString;
use std::io::{BufReader, Seek};
use std::process::Command;
use std::time::Duration;

use hsalab_formats::folder::OUTPUT_VARIABLE;
use hsalab_os::shell;

use super::SuiteError;
use super::check::{Check, Finding};
use crate::check::{Criteria, Kind, Level, Rule, Verdict};
use crate::child::{Cancel, Capture, Child, End};
use crate::{Outcome, PlayError};

/// How much of the end of the command's stderr is shown, in bytes.
const KEPT: u64 = 2 << 10;
const SHOWN_FINDINGS: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct RecordsCommand {
    pub(super) command: OsString,
    pub(super) criteria: Criteria,
}

/// What came of one run's records.
#[derive(Default)]
pub(super) struct RecordsResult {
    pub(super) findings: Vec<Finding>,
    /// The kinds that had rows to judge, each with how those were timed.
    pub(super) timings: Vec<String>,
}

impl RecordsResult {
    fn failed(message: String) -> Self {
        Self { findings: vec![Check::Records.failed(message)], timings: Vec::new() }
    }
}

impl RecordsCommand {
    /// Whether a program without device work owes any record.
    pub(super) fn wants_calls(&self) -> bool {
        self.criteria.chosen_kinds().contains(&Kind::Call)
    }

    /// The options that ask for it.
    pub(super) fn options(&self) -> Vec<String> {
        let (criteria, mut options) =
            (&self.criteria, vec![format!("--records {}", shell::display(&self.command))]);
        options.extend(criteria.chosen_kinds().iter().map(|kind| format!("--kinds {kind}")));
        let level = Some(criteria.chosen_level()).filter(|&level| level != Level::default());
        options.extend(level.map(|level| format!("--level {level}")));
        options.extend(criteria.is_by_durations().then(|| "--durations".to_owned()));
        options
    }

    pub(super) fn judge(
        &self,
        env: &[(OsString, OsString)],
        time_limit: Duration,
        outcome: &Outcome,
        cancel: &Cancel,
    ) -> Result<RecordsResult, SuiteError> {
        let (mut records, complaints) = (tempfile::tempfile()?, Capture::new()?);
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(&self.command).current_dir(outcome.working_folder());
        shell.envs(env.iter().cloned()).env(OUTPUT_VARIABLE, std::path::absolute(outcome.path())?);
        shell.stdout(records.try_clone()?).stderr(complaints.stdio()?);
        let end = Child::spawn(&mut shell)?.wait(time_limit, cancel)?.ok_or(PlayError::Cancelled)?;
        if !end.is_success() {
            let complaints = complaints.tail(KEPT)?;
            // The shell's codes for a program that it cannot find or execute.
            if matches!(end, End::Ended(status) if matches!(status.code(), Some(126 | 127))) {
                return Err(SuiteError::Adapter(complaints.lines().last().unwrap_or_default().to_owned()));
            }
            return Ok(RecordsResult::failed(format!("the records command failed ({end})\n{complaints}")));
        }

        records.rewind()?;
        Ok(match crate::check::records_by(BufReader::new(records), &outcome.folder()?, &self.criteria) {
            Ok(verdict) if verdict.is_clean() => {
                RecordsResult { findings: Vec::new(), timings: verdict.timings().to_vec() }
            }
            Ok(verdict) => {
                let findings = Rule::ALL.iter().filter_map(|&rule| finding(&verdict, rule)).collect();
                RecordsResult { findings, timings: Vec::new() }
            }
            Err(error) => RecordsResult::failed(error.to_string()),
        })
    }
}

/// Shows the first times that a rule is broken, and ends as `hsalab check` does.
fn finding(verdict: &Verdict, rule: Rule) -> Option<Finding> {
    let found = verdict.findings().iter().filter(|finding| finding.rule == rule).take(SHOWN_FINDINGS);
    let mut lines = Vec::from_iter(found.map(|finding| format!("{rule}: {}", finding.message)));
    let more = Some(verdict.count(rule)).filter(|&count| count > 0)? - lines.len() as u64;
    lines.extend((more > 0).then(|| format!("{rule}: and {more} more")));
    lines.extend(verdict.to_string().lines().next_back().map(String::from));
    Some(Check::of_rule(rule).failed(lines.join("\n")))
}
