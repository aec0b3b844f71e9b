//! One run under one seed.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use hsalab::Machine;
use hsalab_formats::attach::Library;

use super::Explore;
use crate::cli::Failure;
use crate::cli::program::AttachLog;
use crate::cli::supervise::Blocked;

/// How much of the end of each output is kept, in bytes.
const KEPT: u64 = 16 << 10;

/// What every run has in common.
pub(super) struct Attempts<'a> {
    pub(super) explore: &'a Explore,
    pub(super) machine: &'a Machine,
    pub(super) signals: &'a Blocked,
    pub(super) cancelled: &'a AtomicBool,
}

pub(super) struct Attempt {
    pub(super) seed: u64,
    pub(super) end: End,
    pub(super) used_mock: bool,
    pub(super) stdout: String,
    pub(super) stderr: String,
}

#[derive(Clone, Copy)]
pub(super) enum End {
    Ended(ExitStatus),
    TimedOut(Duration),
}

impl End {
    pub(super) fn is_success(self) -> bool {
        matches!(self, Self::Ended(status) if status.success())
    }
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ended(status) => status.fmt(f),
            Self::TimedOut(limit) => write!(f, "no end within {}", humantime::format_duration(*limit)),
        }
    }
}

impl Attempts<'_> {
    fn machine(&self, seed: u64) -> Machine {
        let mut machine = self.machine.clone();
        machine.seed = seed;
        machine
    }

    pub(super) fn replay_command(&self, seed: u64) -> String {
        self.machine(seed).replay_command(self.explore.machine.tools(), self.explore.program.words())
    }

    /// Gives `None` once the exploration has been cancelled.
    pub(super) fn run(&self, seed: u64) -> Result<Option<Attempt>, Failure> {
        if self.cancelled.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let Explore { program, machine, .. } = self.explore;
        let (attach_log, stdout, stderr) = (AttachLog::new()?, tempfile::tempfile()?, tempfile::tempfile()?);
        let mut command = program.command(&machine.with_tools().mock(self.machine(seed)), &attach_log)?;
        command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).process_group(0);
        self.signals.release_in(&mut command);
        let child = command.spawn().map_err(|error| program.cannot_start(&error))?;
        let Some(end) = self.wait(child)? else { return Ok(None) };
        Ok(Some(Attempt {
            seed,
            end,
            used_mock: attach_log.has(Library::Mock),
            stdout: tail(stdout)?,
            stderr: tail(stderr)?,
        }))
    }

    fn wait(&self, mut child: Child) -> io::Result<Option<End>> {
        let (start, limit) = (Instant::now(), self.explore.timeout);
        while !has_exited(&child)? && start.elapsed() < limit && !self.cancelled.load(Ordering::Relaxed) {
            thread::sleep((start.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(20)));
        }
        let has_exited = has_exited(&child)?;
        // SAFETY: the child leads the group and has not been reaped, so the group is the one started here.
        unsafe { libc::killpg(child.id() as libc::pid_t, libc::SIGKILL) };
        // It may have left its group.
        child.kill()?;
        let status = child.wait()?;
        Ok(if has_exited {
            Some(End::Ended(status))
        } else {
            (start.elapsed() >= limit).then_some(End::TimedOut(limit))
        })
    }
}

/// Looks without reaping, so that the child's id stays taken.
fn has_exited(child: &Child) -> io::Result<bool> {
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: `info` is zeroed, and `waitid` leaves it so while the child runs.
    unsafe {
        match libc::waitid(
            libc::P_PID,
            child.id(),
            info.as_mut_ptr(),
            libc::WEXITED | libc::WNOHANG | libc::WNOWAIT,
        ) {
            0 => Ok(info.assume_init().si_pid() != 0),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

fn tail(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(KEPT)))?;
    file.take(KEPT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
