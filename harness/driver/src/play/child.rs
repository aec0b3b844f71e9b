//! Forked children, which inherit whatever state a tool has and none of its threads.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use crate::failure::Failure;
use crate::report::Fact;
use crate::report_writer;
use crate::scenario::Child;

/// What a shell reports for a program that `SIGTERM` ended. Tools that handle the signal may exit with it.
const TERMINATED: i32 = 128 + libc::SIGTERM;
const CANNOT_EXEC: i32 = 127;

pub(super) fn fork(child: Child) -> Result<(), Failure> {
    // SAFETY: the child does only what programs commonly do there, which is what tools have to survive.
    let status = match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        // The report is the parent's.
        0 => report_writer::muted(|| end(child)),
        id => {
            report_writer::note(|| Fact::Forked);
            wait_for(id)
        }
    };
    let status = status.map_err(Failure::Fork)?;
    let is_expected = match child {
        Child::Exits | Child::Execs => status.success(),
        Child::IsTerminated => status.signal() == Some(libc::SIGTERM) || status.code() == Some(TERMINATED),
    };
    if is_expected { Ok(()) } else { Err(Failure::Child(status)) }
}

fn end(child: Child) -> ! {
    // SAFETY: the arguments of `execv` are C strings and end with null. The other calls take only numbers.
    unsafe {
        // A child that hangs must not outlive a parent that is killed for waiting too long.
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        match child {
            Child::Exits => libc::exit(0),
            Child::IsTerminated => {
                libc::kill(libc::getpid(), libc::SIGTERM);
                loop {
                    libc::pause();
                }
            }
            Child::Execs => {
                let arguments = [c"sh".as_ptr(), c"-c".as_ptr(), c":".as_ptr(), std::ptr::null()];
                libc::execv(c"/bin/sh".as_ptr(), arguments.as_ptr());
                libc::_exit(CANNOT_EXEC)
            }
        }
    }
}

fn wait_for(child: libc::pid_t) -> io::Result<ExitStatus> {
    let mut status = 0;
    // SAFETY: `status` is a place for the result.
    while unsafe { libc::waitpid(child, &mut status, 0) } != child {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(ExitStatus::from_raw(status))
}
