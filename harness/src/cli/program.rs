//! The user's program, and what became of the libraries that were put into it.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};

use clap::{Args, ValueHint};
use hsalab::{Launch, Libraries};
use hsalab_os::attach_log::{self, Found, Library};
use tempfile::TempPath;

use super::options::name_sdk;
use super::{Failure, supervise};

#[derive(Args)]
pub(super) struct Program {
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true, value_hint = ValueHint::CommandWithArguments)]
    words: Vec<OsString>,
}

/// A program that has ended.
pub(super) struct Ended {
    status: ExitStatus,
    attach_log: AttachLog,
}

impl Program {
    pub(super) fn words(&self) -> &[OsString] {
        &self.words
    }

    fn name(&self) -> &OsStr {
        self.words.first().map_or(OsStr::new(""), OsString::as_os_str)
    }

    pub(super) fn command(&self, launch: &Launch, attach_log: &AttachLog) -> Result<Command, Failure> {
        let mut command = launch.command(self.name())?;
        command.args(self.words.iter().skip(1)).env(attach_log::VARIABLE, &attach_log.0);
        Ok(command)
    }

    pub(super) fn cannot_start(&self, error: &io::Error) -> Failure {
        let name = self.name();
        let is_here = Path::new(name).is_file() && !name.as_encoded_bytes().contains(&b'/');
        Failure::new(match error.kind() {
            io::ErrorKind::NotFound if is_here => {
                format!("cannot run {name:?}: it is not on PATH; put ./ before it")
            }
            _ => format!("cannot run {name:?}: {error}"),
        })
    }

    pub(super) fn run(&self, launch: &Launch) -> Result<Ended, Failure> {
        let attach_log = AttachLog::new()?;
        let (command, sdk) = (self.command(launch, &attach_log)?, launch.sdk_in_use()?);
        name_sdk(sdk.as_ref());
        let status = supervise::supervise(command).map_err(|error| self.cannot_start(&error))?;
        // A shell would have said so, and the exit code alone is easily missed.
        if status.signal().is_some_and(|signal| ![libc::SIGINT, libc::SIGPIPE].contains(&signal)) {
            say!("{:?} was ended by {status}", self.name());
        }
        Ok(Ended { status, attach_log })
    }
}

/// The file in which the libraries say that they have started working.
pub(super) struct AttachLog(TempPath);

impl AttachLog {
    pub(super) fn new() -> Result<Self, Failure> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("hsalab-attach-");
        let beside_libraries = Libraries::unpack()?.tracer().with_file_name("");
        let log = builder.tempfile().or_else(|error| builder.tempfile_in(beside_libraries).or(Err(error)));
        Ok(Self(
            log.map_err(|error| Failure::new(format!("cannot make a temporary file: {error}")))?
                .into_temp_path(),
        ))
    }

    pub(super) fn has(&self, library: Library) -> bool {
        attach_log::count(&self.0, library).is_ok_and(|count| count > 0)
    }
}

impl Ended {
    /// Whether the library started working in the program or in one of its children.
    pub(super) fn used(&self, library: Library) -> bool {
        self.attach_log.has(library)
    }

    /// The ids of the processes on this host that the tracer attached to.
    pub(super) fn traced(&self) -> Vec<u32> {
        attach_log::processes(&self.attach_log.0, Library::Tracer).unwrap_or_default()
    }

    /// Says so if no process initialised the mock.
    pub(super) fn warn_if_mock_unused(&self) {
        if !self.used(Library::Mock) {
            say!(
                "the mock was never initialised: the program did not call hsa_init, \
                 or reached another runtime (by static linking, or by clearing LD_PRELOAD)"
            );
        }
    }

    /// What the mock lacked first, if the program has failed. An interruption is no failure of its own.
    pub(super) fn failed_for_lack(&self) -> Option<String> {
        let is_interrupted =
            self.status.signal().is_some_and(|it| [libc::SIGINT, libc::SIGTERM].contains(&it));
        attach_log::first_lack(&self.attach_log.0)
            .ok()?
            .filter(|_| !self.status.success() && !is_interrupted && !self.has_failing_finding())
    }

    /// What the sanitizer has found, in any process.
    pub(super) fn findings(&self) -> Vec<Found> {
        attach_log::findings(&self.attach_log.0).unwrap_or_default()
    }

    fn has_failing_finding(&self) -> bool {
        self.findings().iter().any(|finding| finding.fails)
    }

    /// The process with a finding may have been a child, or have left by `_exit`.
    pub(super) fn exit_code(&self) -> ExitCode {
        if self.status.success() && self.has_failing_finding() {
            return ExitCode::FAILURE;
        }
        supervise::exit_code(self.status)
    }
}
