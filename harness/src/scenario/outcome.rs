//! What came of playing a scenario.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::Duration;

use tempfile::TempDir;

use super::report::{Fact, Report};
use crate::{Error, Folder, Machine};

/// How a scenario's process ended, and what it left behind. It displays as an account of the run, for the
/// message of an assertion.
#[derive(Debug)]
pub struct Outcome {
    pub(super) end: End,
    pub(super) report: Report,
    pub(super) messages: String,
    pub(super) machine: Option<Machine>,
    pub(super) output: PathBuf,
    pub(super) _scratch: TempDir,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum End {
    Ended(ExitStatus),
    TimedOut(Duration),
}

impl Outcome {
    /// Whether every step was taken, every check held, and the process then exited with 0.
    pub fn is_success(&self) -> bool {
        self.status().is_some_and(|status| status.success())
            && self.report.is_finished()
            && self.report.failure().is_none()
    }

    /// How the process ended, or `None` if it was killed at the time limit.
    pub fn status(&self) -> Option<ExitStatus> {
        match self.end {
            End::Ended(status) => Some(status),
            End::TimedOut(_) => None,
        }
    }

    /// What the driver saw.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// What the process wrote to stdout and stderr.
    pub fn messages(&self) -> &str {
        &self.messages
    }

    /// The folder with the trace, if the file tracer ran, and the ground truth, if the mock did.
    pub fn path(&self) -> &Path {
        &self.output
    }

    /// Opens [that folder](Self::path).
    pub fn folder(&self) -> Result<Folder, Error> {
        Ok(Folder::open(&self.output)?)
    }

    fn progress(&self) -> String {
        let latest = self.report.facts().rev().find_map(|fact| match fact {
            Fact::Finished => Some("after the scenario".to_owned()),
            Fact::StepsTaken => Some("after the last step".to_owned()),
            Fact::Step(number) => Some(format!("in step {number}")),
            _ => None,
        });
        latest.unwrap_or_else(|| "before the first step".to_owned())
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.end {
            End::Ended(status) => write!(f, "the process ended ({status}) {}", self.progress())?,
            End::TimedOut(limit) => write!(f, "the process was killed after {limit:?}, {}", self.progress())?,
        }
        if let Some(machine) = &self.machine {
            f.write_str(", on the mock with")?;
            machine
                .variables()
                .iter()
                .try_for_each(|(name, value)| write!(f, " {name}={}", value.display()))?;
        } else if let Some(runtime) = self.report.runtime() {
            write!(f, ", on {runtime:?}")?;
        }
        self.messages.lines().try_for_each(|line| {
            write!(
                f,
                "\n  {}",
                line.replace(|letter: char| letter.is_control() && letter != '\t', "\u{fffd}")
            )
        })
    }
}
