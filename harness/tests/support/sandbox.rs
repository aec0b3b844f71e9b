//! Runs the built command in a folder of its own.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

#[path = "build_cache.rs"]
mod build_cache;

pub(crate) const HSALAB: &str = env!("CARGO_BIN_EXE_hsalab");

pub(crate) struct Sandbox(TempDir);

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// A command that starts in the sandbox, with none of the caller's settings.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"HSALAB_"))
        {
            command.env_remove(name);
        }
        command.current_dir(self.0.path()).env("NO_COLOR", "1").env_remove("COLUMNS");
        command
    }

    /// Puts `output` into the sandbox, as `cc` builds it from these sources and flags.
    ///
    /// Each distinct command line runs once in a suite, and later sandboxes get a hard link to its result. So a file
    /// that the line names by a relative path must be the same in every sandbox.
    #[track_caller]
    pub(crate) fn compile(&self, output: &str, arguments: &[&str]) {
        self.compile_with("cc", output, arguments);
    }

    /// As [`compile`](Self::compile), for a program that is linked against `libhsa-runtime64.so.1`.
    #[track_caller]
    pub(crate) fn compile_program(&self, output: &str, arguments: &[&str]) {
        self.compile_program_with("cc", output, arguments);
    }

    #[track_caller]
    pub(crate) fn compile_program_with(&self, compiler: &str, output: &str, arguments: &[&str]) {
        let folder = format!("-L{}", hsalab::Libraries::unpack().unwrap().runtime_folder().display());
        self.compile_with(compiler, output, &[arguments, &["-lhsa-runtime64", &folder]].concat());
    }

    #[track_caller]
    fn compile_with(&self, compiler: &str, output: &str, arguments: &[&str]) {
        let line = [&[compiler, "-o", output], arguments].concat();
        build_cache::provide(&line, &self.path(output), || {
            _ = Ran::of(self.command(compiler).args(&line[1..])).success()
        });
    }

    pub(crate) fn hsalab(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(HSALAB).args(arguments))
    }
}

#[must_use]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
    command: String,
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        let Output { status, stdout, stderr } = command.output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: status.code(), stdout, stderr, command: format!("{command:?}") }
    }

    /// The output of a command that must have exited with 0.
    #[track_caller]
    pub(crate) fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{self}");
        self.stdout
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}\nexit: {:?}\nstdout:\n{}\nstderr:\n{}",
            self.command, self.code, self.stdout, self.stderr
        )
    }
}
