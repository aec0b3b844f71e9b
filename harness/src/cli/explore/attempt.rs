//! One run under one seed.

use std::path::Path;

use hsalab::Machine;
use hsalab::child::{Cancel, Capture, Child, End};
use hsalab_os::attach_log::Library;

use super::Explore;
use crate::cli::Failure;
use crate::cli::program::AttachLog;

/// How much of the end of each output is kept, in bytes.
const KEPT: u64 = 16 << 10;
/// How much of the end of stderr is searched for [`ESCAPE`], in bytes.
const SEARCHED: u64 = 64 << 20;
/// What the mock says when a thread escapes its scheduler, before the reason.
const ESCAPE: &str = "hsalab: this run may not replay: ";

/// What every run has in common.
pub(super) struct Attempts<'a> {
    pub(super) explore: &'a Explore,
    pub(super) machine: &'a Machine,
    pub(super) cancel: &'a Cancel,
}

pub(super) struct Attempt {
    pub(super) seed: u64,
    pub(super) end: End,
    pub(super) used_mock: bool,
    /// How a thread escaped the scheduler, if one did.
    pub(super) escape: Option<String>,
    pub(super) stdout: String,
    /// Without the lines that tell of escapes.
    pub(super) stderr: String,
}

impl Attempts<'_> {
    fn machine(&self, seed: u64) -> Machine {
        let mut machine = self.machine.clone();
        machine.seed = seed;
        machine
    }

    pub(super) fn replay_command(&self, seed: u64) -> String {
        let Explore { program, machine, .. } = self.explore;
        self.machine(seed).replay_command(
            machine.tools(),
            machine.sdk().map(Path::as_os_str),
            program.words(),
        )
    }

    /// Gives `None` once the exploration has been cancelled.
    pub(super) fn run(&self, seed: u64) -> Result<Option<Attempt>, Failure> {
        if self.cancel.is_cancelled() {
            return Ok(None);
        }
        let Explore { program, machine, .. } = self.explore;
        let (attach_log, stdout, stderr) = (AttachLog::new()?, Capture::new()?, Capture::new()?);
        let mut command = program.command(&machine.with_tools().mock(self.machine(seed)), &attach_log)?;
        command.stdout(stdout.stdio()?).stderr(stderr.stdio()?);
        let child = Child::spawn(&mut command).map_err(|error| program.cannot_start(&error))?;
        let Some(end) = child.wait(self.explore.timeout, self.cancel)? else { return Ok(None) };
        let (escape, stderr) = take_escapes(&stderr.tail(SEARCHED)?);
        Ok(Some(Attempt {
            seed,
            end,
            used_mock: attach_log.has(Library::Mock),
            escape,
            stdout: stdout.tail(KEPT)?,
            stderr,
        }))
    }
}

/// Gives the first escape's reason, and the end of the other output. The mock may speak in the middle of the program's line.
fn take_escapes(stderr: &str) -> (Option<String>, String) {
    let mut parts = stderr.split(ESCAPE);
    let (mut escape, mut rest) = (None, parts.next().unwrap_or_default().to_owned());
    for (reason, after) in parts.map(|part| part.split_once('\n').unwrap_or((part, ""))) {
        escape.get_or_insert_with(|| reason.to_owned());
        rest.push_str(after);
    }
    (escape, rest[rest.ceil_char_boundary(rest.len().saturating_sub(KEPT as usize))..].to_owned())
}
