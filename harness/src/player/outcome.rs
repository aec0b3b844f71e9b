//! What came of a run.

use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::{fmt, thread};

use hsalab_formats::export::{self, Detail};
use hsalab_os::shell;
use tempfile::TempDir;

use super::replay::Replay;
use crate::child::End;
use crate::{Error, Folder};
use hsalab_driver::report::{Fact, Report};

/// How many of the last lines of each output an account shows.
const SHOWN_LINES: usize = 60;

/// How a run ended, and what it left behind. Its files are removed when it is dropped.
///
/// It displays as an account of the run that ends with [the command that replays it](Self::replay_command). If a
/// test panics for any reason while it holds an outcome that it has not displayed, that command goes to stderr.
///
/// ```
/// use hsalab::{Detail, Machine, Player, Selection};
///
/// let player = Player::mock(Machine::default()).gpus(2).trace(Selection::default());
/// let outcome = player.play(&hsalab::scenario::demo())?;
/// outcome.assert_success().assert_consistent();
/// assert_eq!(outcome.trace()?.kernel_names().len(), outcome.truth()?.kernel_names().len());
/// assert!(outcome.snapshot(Detail::Full).contains("relu_forward"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct Outcome {
    pub(super) end: End,
    pub(super) report: Report,
    pub(super) messages: String,
    /// Where in `messages` stdout ends and stderr starts.
    pub(super) stdout_length: usize,
    pub(super) output: PathBuf,
    pub(super) working: PathBuf,
    pub(super) replay: Replay,
    pub(super) _scratch: TempDir,
}

impl Outcome {
    /// Whether the process exited with 0 and, in a scenario, every step was taken and every check held.
    pub fn is_success(&self) -> bool {
        let is_played = self.report.is_finished() && self.report.failure().is_none();
        self.end.is_success() && (is_played || !self.replay.is_scenario())
    }

    /// How the process ended, or `None` if it was killed at the time limit.
    pub fn status(&self) -> Option<ExitStatus> {
        match self.end {
            End::Ended(status) => Some(status),
            End::TimedOut(_) => None,
        }
    }

    /// What the scenario's driver saw. A command's report is empty.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// What the process wrote to stdout: the last 64 MiB, with U+FFFD for what is not UTF-8.
    pub fn stdout(&self) -> &str {
        &self.messages[..self.stdout_length]
    }

    /// What it wrote to stderr, likewise. The mock's and the tracer's messages are here.
    pub fn stderr(&self) -> &str {
        &self.messages[self.stdout_length..]
    }

    /// Its stdout, followed by its stderr.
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

    /// The folder that the process started in, with whatever it or a tool wrote there.
    pub fn working_folder(&self) -> &Path {
        &self.working
    }

    /// One line on how the process ended, in which step of a scenario, and on which runtime.
    pub fn summary(&self) -> String {
        let end = match self.end {
            End::Ended(status) => format!("ended ({status})"),
            End::TimedOut(limit) => format!("was killed after {limit:?}"),
        };
        let progress =
            if self.replay.is_scenario() { format!(" {}", self.progress()) } else { String::new() };
        let runtime = match self.replay.launch().machine {
            Some(_) => Some(", on the mock".to_owned()),
            None => self.report.runtime().map(|runtime| format!(", on {runtime:?}")),
        };
        format!("the process {end}{progress}{}", runtime.unwrap_or_default())
    }

    /// A bash command that repeats the run, with its machine, faults, tools and variables.
    ///
    /// A short scenario is part of the command. A long one is saved in a temporary file, which stays.
    pub fn replay_command(&self) -> &str {
        self.replay.command()
    }

    /// Panics, with an account of the run, unless it [is a success](Self::is_success).
    #[track_caller]
    pub fn assert_success(&self) -> &Self {
        assert!(self.is_success(), "the run failed: {self}");
        self
    }

    /// Panics, with the findings and an account of the run, unless it left a trace that passes
    /// [`check`](fn@crate::check).
    #[track_caller]
    pub fn assert_consistent(&self) -> &Self {
        let verdict = self.read_trace(crate::check);
        assert!(verdict.is_clean(), "the trace is not consistent:\n{verdict}\n{self}");
        self
    }

    /// The trace as canonical text, for `insta::assert_snapshot!`. On the mock a seed always gives the same.
    /// [`Detail::Portable`] leaves out what differs between seeds and machines.
    ///
    /// # Panics
    /// If the run left no trace that can be read.
    #[track_caller]
    pub fn snapshot(&self, detail: Detail) -> String {
        let mut text = Vec::new();
        self.read_trace(|folder| Ok(export::text(folder, detail, &mut text)?));
        String::from_utf8_lossy(&text).into_owned()
    }

    #[track_caller]
    fn read_trace<T>(&self, read: impl FnOnce(&Folder) -> Result<T, Error>) -> T {
        let hint = if self.replay.launch().selection.is_some() { "" } else { "; add Player::trace" };
        match self.folder().and_then(|folder| read(&folder)) {
            Ok(value) => value,
            Err(error) => panic!("cannot read the run's trace: {error}{hint}\n{self}"),
        }
    }

    /// The mock's own replay commands name the scenario's file, which will be gone when they are read.
    pub(super) fn drop_replays_of(&mut self, file: &Path) {
        let file = shell::display(file.as_os_str());
        let stderr = self.messages.split_off(self.stdout_length);
        let is_replay = |line: &str| line.contains(": hsalab run ") && line.contains(&file);
        self.messages.extend(stderr.split_inclusive('\n').filter(|line| !is_replay(line)));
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
        f.write_str(&self.summary())?;
        quote(f, self.stdout())?;
        quote(f, self.stderr())?;
        write!(f, "\n{}", self.replay)
    }
}

/// Writes the end of an output, indented, and unable to drive a terminal.
fn quote(f: &mut fmt::Formatter<'_>, output: &str) -> fmt::Result {
    let skipped = output.lines().count().saturating_sub(SHOWN_LINES);
    if skipped > 0 {
        write!(f, "\n  ({skipped} earlier lines)")?;
    }
    let is_control = |letter: char| letter.is_control() && letter != '\t';
    output
        .lines()
        .skip(skipped)
        .try_for_each(|line| write!(f, "\n  {}", line.replace(is_control, "\u{fffd}")))
}

impl Drop for Outcome {
    fn drop(&mut self) {
        if thread::panicking() && !self.replay.was_shown() {
            // The test runner captures this macro alone.
            eprintln!("{}", self.replay);
        }
    }
}
