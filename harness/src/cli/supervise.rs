//! Runs the user's program as a child that gets our signals and gives us its exit status.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::ptr::null_mut;
use std::time::Duration;

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int, sigset_t};

const FORWARDED: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

/// Signals that wait to be taken, in this thread and in those that it starts.
pub(super) struct Blocked {
    set: sigset_t,
    inherited: sigset_t,
}

impl Blocked {
    /// The calling thread must be the only one.
    pub(super) fn new(signals: impl IntoIterator<Item = c_int>) -> Self {
        let (set, mut inherited) = (signal_set(signals), signal_set([]));
        // SAFETY: both sets are initialised.
        unsafe {
            // An ignored SIGCHLD would be inherited from our parent, and would leave no status to wait for.
            libc::signal(SIGCHLD, libc::SIG_DFL);
            libc::pthread_sigmask(libc::SIG_BLOCK, &set, &mut inherited);
        }
        Self { set, inherited }
    }

    /// Gives a child the signals back, and has it die with the thread that starts it.
    fn release_in(&self, command: &mut Command) {
        let inherited = self.inherited;
        // SAFETY: the closure makes only system calls, as it must after a fork.
        unsafe {
            command.pre_exec(move || {
                libc::sigprocmask(libc::SIG_SETMASK, &inherited, null_mut());
                // SIGKILL cannot be forwarded, and must not leave the program running.
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                Ok(())
            });
        }
    }

    /// One of the signals, if it comes in time.
    pub(super) fn take(&self, within: Duration) -> Option<c_int> {
        let limit = libc::timespec { tv_sec: within.as_secs() as _, tv_nsec: within.subsec_nanos().into() };
        // SAFETY: the set is initialised.
        Some(unsafe { libc::sigtimedwait(&self.set, null_mut(), &limit) }).filter(|&signal| signal > 0)
    }
}

impl Drop for Blocked {
    fn drop(&mut self) {
        // Signals that came while the child was ending were meant for it.
        while self.take(Duration::ZERO).is_some() {}
        // SAFETY: the set is initialised.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.inherited, null_mut()) };
    }
}

/// Starts the command and waits for it. The calling thread must be the only one.
pub(super) fn supervise(mut command: Command) -> io::Result<ExitStatus> {
    let blocked = Blocked::new(FORWARDED.into_iter().chain([SIGCHLD]));
    blocked.release_in(&mut command);
    forward_until_exit(command.spawn()?, &blocked.set)
}

fn forward_until_exit(mut child: Child, awaited: &sigset_t) -> io::Result<ExitStatus> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
        // SAFETY: `info` is zeroed or filled. The child has not been reaped, so its id is still its own.
        unsafe {
            let signal = libc::sigwaitinfo(awaited, info.as_mut_ptr());
            // The terminal sends these to the whole process group. Many programs take a second Ctrl-C
            // to mean "stop cleaning up".
            let child_got_it =
                matches!(signal, SIGINT | SIGQUIT) && info.assume_init().si_code == libc::SI_KERNEL;
            if FORWARDED.contains(&signal) && !child_got_it {
                libc::kill(child.id() as libc::pid_t, signal);
            }
        }
    }
}

fn signal_set(signals: impl IntoIterator<Item = c_int>) -> sigset_t {
    let mut set = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

/// The status as a shell gives it: the exit code, or 128 plus the signal.
pub(super) fn exit_code(status: ExitStatus) -> ExitCode {
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    code.map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
}
