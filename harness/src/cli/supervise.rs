//! Runs the user's program as a child that gets our signals and gives us its exit status.

use std::io;
use std::mem::MaybeUninit;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode, ExitStatus};
use std::ptr::null_mut;

use libc::{SIGALRM, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int, sigset_t};

const FORWARDED: [c_int; 7] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM];

/// Starts the command and waits for it. The calling thread must be the only one.
pub(super) fn supervise(mut command: Command) -> io::Result<ExitStatus> {
    let awaited = signal_set(FORWARDED.into_iter().chain([SIGCHLD]));
    let mut inherited = signal_set([]);
    // SAFETY: both sets are initialised. The closure makes only system calls, as it must after a fork.
    unsafe {
        // An ignored SIGCHLD would be inherited from our parent, and would leave no status to wait for.
        libc::signal(SIGCHLD, libc::SIG_DFL);
        libc::sigprocmask(libc::SIG_BLOCK, &awaited, &mut inherited);
        command.pre_exec(move || {
            libc::sigprocmask(libc::SIG_SETMASK, &inherited, null_mut());
            // SIGKILL cannot be forwarded, and must not leave the program running.
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    let status = command.spawn().and_then(|child| forward_until_exit(child, &awaited));
    // SAFETY: the set is initialised. Signals that came while the child was ending were meant for it.
    unsafe {
        let now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        while libc::sigtimedwait(&awaited, null_mut(), &now) > 0 {}
        libc::sigprocmask(libc::SIG_SETMASK, &inherited, null_mut());
    }
    status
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
