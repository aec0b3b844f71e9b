//! Runs the command of `--records`, which prints the tool's records as CSV, and compares those with the ground truth.

use std::ffi::OsString;
use std::io::{BufReader, Seek};
use std::process::Command;
use std::time::Duration;

use hsalab_formats::folder::OUTPUT_VARIABLE;

use super::SuiteError;
use super::check::{Check, Finding};
use crate::check::Kind;
use crate::child::{Cancel, Capture, Child, End};
use crate::{Outcome, PlayError};

/// How much of the end of the command's stderr is shown, in bytes.
const KEPT: u64 = 2 << 10;
const SHOWN_FINDINGS: usize = 5;

#[derive(Clone, Debug)]
pub(super) struct RecordsCommand {
    pub(super) command: OsString,
    pub(super) kinds: Vec<Kind>,
}

/// What came of one run's records.
#[derive(Default)]
pub(super) struct RecordsResult {
    pub(super) finding: Option<Finding>,
    /// The kinds that had rows to judge, each with how those were timed.
    pub(super) timings: Vec<String>,
}

impl RecordsResult {
    fn failed(message: String) -> Self {
        Self { finding: Some(Check::Records.failed(message)), timings: Vec::new() }
    }
}

impl RecordsCommand {
    /// Whether a program without device work owes any record.
    pub(super) fn wants_calls(&self) -> bool {
        self.kinds.contains(&Kind::Call)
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
        let lines = match crate::check::records(BufReader::new(records), &outcome.folder()?, &self.kinds) {
            Ok(verdict) if verdict.is_clean() => {
                return Ok(RecordsResult { finding: None, timings: verdict.timings().to_vec() });
            }
            Ok(verdict) => {
                let findings = verdict.findings().iter().take(SHOWN_FINDINGS);
                findings.map(|finding| format!("{}: {}", finding.rule, finding.message)).collect()
            }
            Err(error) => vec![error.to_string()],
        };
        Ok(RecordsResult::failed(lines.join("\n")))
    }
}
