//! Child processes that nobody watches: they get a time limit, can be cancelled, and leave nothing running.
//!
//! ```
//! use std::process::Command;
//! use std::time::Duration;
//!
//! use hsalab::child::{Cancel, Child, End};
//!
//! let limit = Duration::from_millis(10);
//! let end = Child::spawn(Command::new("sleep").arg("60"))?.wait(limit, &Cancel::new())?;
//! assert_eq!(end, Some(End::TimedOut(limit)));
//! # Ok::<(), std::io::Error>(())
//! ```

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::{self, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fmt, ptr};

/// A flag by which any thread ends the children that are awaited under it, or under a clone of it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A flag that is not set.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the flag, for good.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the flag is set.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// How a child came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It exited, or a signal that was not ours ended it.
    Ended(ExitStatus),
    /// It was killed at this time limit.
    TimedOut(Duration),
}

impl End {
    /// Whether it exited with 0.
    pub fn is_success(self) -> bool {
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

/// A process that leads a process group of its own. It is killed when the thread that started it ends.
#[derive(Debug)]
#[must_use]
pub struct Child {
    process: process::Child,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl Child {
    /// Starts the command with no input and no blocked signal.
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        // SAFETY: the function makes only async-signal-safe calls, as it must after a fork.
        unsafe { command.pre_exec(detach) };
        let process = command.stdin(Stdio::null()).process_group(0).spawn()?;
        Ok(Self { process, _stays_on_its_thread: PhantomData })
    }

    /// Waits for the process, then kills whatever is left of its group. Gives `None` if it was cancelled first.
    ///
    /// Time that the process spends waiting for a core does not count, so a busy machine makes no hang of a
    /// slow run. That stretches the limit fivefold at most.
    pub fn wait(mut self, limit: Duration, cancel: &Cancel) -> io::Result<Option<End>> {
        let (start, mut time_limit) = (Instant::now(), TimeLimit::new(limit));
        let exit = ExitWatch::of(&self.process);
        while !self.has_exited()?
            && !cancel.is_cancelled()
            && !time_limit.is_over(start.elapsed(), || self.time_kept_waiting())
        {
            // Long runs, such as benchmarks, are hardly disturbed.
            exit.wait((start.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(20)));
        }
        let has_exited = self.has_exited()?;
        // SAFETY: the child leads the group and has not been reaped, so the group is the one started here.
        unsafe { libc::killpg(self.process.id() as libc::pid_t, libc::SIGKILL) };
        // It may have left its group.
        self.process.kill()?;
        let status = self.process.wait()?;
        Ok(if has_exited {
            Some(End::Ended(status))
        } else {
            (!cancel.is_cancelled()).then_some(End::TimedOut(limit))
        })
    }

    /// How long its threads have been ready to run without a core, as far as the kernel tells.
    fn time_kept_waiting(&self) -> Duration {
        let threads =
            fs::read_dir(format!("/proc/{}/task", self.process.id())).into_iter().flatten().flatten();
        let delay = |thread: fs::DirEntry| {
            fs::read_to_string(thread.path().join("schedstat")).ok()?.split(' ').nth(1)?.parse().ok()
        };
        threads.filter_map(delay).map(Duration::from_nanos).sum()
    }

    /// Looks without reaping, so that the child's id stays taken.
    fn has_exited(&self) -> io::Result<bool> {
        let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
        let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
        // SAFETY: `info` is zeroed, and `waitid` leaves it so while the child runs.
        unsafe {
            match libc::waitid(libc::P_PID, self.process.id(), info.as_mut_ptr(), options) {
                0 => Ok(info.assume_init().si_pid() != 0),
                _ => Err(io::Error::last_os_error()),
            }
        }
    }
}

/// Decides when a run has taken too long. It reads no clock.
struct TimeLimit {
    limit: Duration,
    /// The limit, stretched by the time that the process had waited for a core when that was last asked.
    allowed: Duration,
}

impl TimeLimit {
    fn new(limit: Duration) -> Self {
        Self { limit, allowed: limit }
    }

    /// `kept_waiting` reads files in `/proc`, so it is asked only when the run would otherwise be over.
    fn is_over(&mut self, elapsed: Duration, kept_waiting: impl FnOnce() -> Duration) -> bool {
        if elapsed >= self.allowed {
            self.allowed = self.limit.saturating_add(kept_waiting()).min(self.limit.saturating_mul(5));
        }
        elapsed >= self.allowed
    }
}

/// A process's pidfd, if the kernel has those.
struct ExitWatch(Option<OwnedFd>);

impl ExitWatch {
    fn of(process: &process::Child) -> Self {
        // SAFETY: the call takes no pointer, and a descriptor that it gives is a new one.
        unsafe {
            let descriptor = libc::syscall(libc::SYS_pidfd_open, process.id(), 0);
            Self((descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor as RawFd)))
        }
    }

    /// Sleeps for `most`, which is under a second, or until the process exits.
    fn wait(&self, most: Duration) {
        // A negative descriptor is ignored, which leaves a plain sleep.
        let fd = self.0.as_ref().map_or(-1, AsRawFd::as_raw_fd);
        let mut watched = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        let timeout = libc::timespec { tv_sec: 0, tv_nsec: most.subsec_nanos().into() };
        // SAFETY: both pointers are to locals, and a null mask is allowed.
        unsafe { libc::ppoll(&mut watched, 1, &timeout, ptr::null()) };
    }
}

fn detach() -> io::Result<()> {
    let mut none = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set, and `prctl` takes plain integers.
    unsafe {
        libc::sigemptyset(none.as_mut_ptr());
        libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), ptr::null_mut());
        // Ctrl-C does not reach another group, and must not leave the child running.
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
    }
    Ok(())
}

/// Takes a child's stdout or stderr. Unlike a pipe it never fills, and no grandchild can hold it open.
#[derive(Debug)]
pub struct Capture(File);

impl Capture {
    /// An empty capture, in a temporary file.
    pub fn new() -> io::Result<Self> {
        tempfile::tempfile().map(Self)
    }

    /// What to give to [`Command::stdout`] or [`Command::stderr`].
    pub fn stdio(&self) -> io::Result<Stdio> {
        self.0.try_clone().map(Stdio::from)
    }

    /// The last `most` bytes as text, after a line that counts the others if there are any.
    pub fn tail(mut self, most: u64) -> io::Result<String> {
        let skipped = self.0.seek(SeekFrom::Start(self.0.metadata()?.len().saturating_sub(most)))?;
        let mut bytes = match skipped {
            0 => Vec::new(),
            _ => format!("(the first {skipped} bytes are left out)\n").into_bytes(),
        };
        self.0.take(most).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(600);

    /// The second at which a limit of 10 s ends a run that has waited for a core for this share of its time.
    fn last_second(share_kept_waiting: f64) -> u64 {
        let mut limit = TimeLimit::new(Duration::from_secs(10));
        let mut clock = (0..).map(Duration::from_secs);
        clock.find(|&now| limit.is_over(now, || now.mul_f64(share_kept_waiting))).unwrap().as_secs()
    }

    #[test]
    fn time_spent_waiting_for_a_core_stretches_the_limit_up_to_fivefold() {
        assert_eq!([0.0, 0.5, 0.75, 1.0].map(last_second), [10, 20, 40, 50]);
    }

    #[test]
    fn nothing_of_the_group_outlives_the_wait() {
        let (mut reader, writer) = io::pipe().unwrap();
        let child = Child::spawn(Command::new("sh").args(["-c", "sleep 600 & echo started"]).stdout(writer));
        assert!(child.unwrap().wait(LONG, &Cancel::new()).unwrap().unwrap().is_success());
        // The pipe ends only when `sleep` has.
        let mut said = String::new();
        reader.read_to_string(&mut said).unwrap();
        assert_eq!(said, "started\n");
    }

    #[test]
    fn a_cancelled_child_has_no_end() {
        let (child, cancel) = (Child::spawn(Command::new("sleep").arg("600")).unwrap(), Cancel::new());
        cancel.clone().cancel();
        assert_eq!(child.wait(LONG, &cancel).unwrap(), None);
    }

    #[test]
    fn a_capture_says_how_much_it_leaves_out() {
        let capture = Capture::new().unwrap();
        Command::new("echo").arg("abcdef").stdout(capture.stdio().unwrap()).status().unwrap();
        assert_eq!(capture.tail(3).unwrap(), "(the first 4 bytes are left out)\nef\n");
    }
}
