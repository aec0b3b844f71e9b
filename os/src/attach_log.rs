//! Tells the command which of its libraries started working in the program, in which processes, and what the mock has
//! lacked or found.
//!
//! The command names a file in [`VARIABLE`]; each library appends a line to it.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::{env, process};

/// Names the log file.
pub const VARIABLE: &str = "HSALAB_INTERNAL_ATTACH_LOG";

/// A library that the command puts into a program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Library {
    /// The mock runtime.
    Mock,
    /// The file tracer.
    Tracer,
}

impl Library {
    fn name(self) -> &'static str {
        match self {
            Self::Mock => "mock",
            Self::Tracer => "tracer",
        }
    }
}

/// Says that `library` works in this process, if anyone asked.
pub fn announce(library: Library) {
    if let Some(log) = env::var_os(VARIABLE) {
        // A rank on another host, or a process that outlives the command, has no log to write to.
        announce_to(log.as_ref(), library).ok();
    }
}

/// Appends `library`'s line to `log`.
pub fn announce_to(log: &Path, library: Library) -> io::Result<()> {
    append(log, &format!("{} {}\n", library.name(), process::id()))
}

const LACK: &str = "lacks ";

/// Says that the program has needed `what`, which the mock lacks, if anyone asked.
pub fn announce_lack(what: &str) {
    if let Some(log) = env::var_os(VARIABLE) {
        append(log.as_ref(), &format!("{LACK}{}\n", what.replace('\n', " "))).ok();
    }
}

/// The first thing in `log` that the mock has lacked.
pub fn first_lack(log: &Path) -> io::Result<Option<String>> {
    Ok(read(log)?.lines().find_map(|line| line.strip_prefix(LACK)).map(String::from))
}

const FOUND: &str = "found ";
/// These stand between a finding's fields, and for the line breaks in them.
const FIELD_BREAK: &str = "\x1f";
const LINE_BREAK: &str = "\x1e";

/// A finding of the mock's sanitizer.
#[derive(Debug, PartialEq, Eq)]
pub struct Found {
    /// The check's name.
    pub check: String,
    /// Whether the run fails for it.
    pub fails: bool,
    /// The source file and line that it is about.
    pub line: Option<(String, u32)>,
    /// The report.
    pub message: String,
}

/// Tells of a finding, if anyone asked.
pub fn announce_finding(Found { check, fails, line, message }: &Found) {
    if let Some(log) = env::var_os(VARIABLE) {
        let (file, number) = line.clone().unwrap_or_default();
        let fields = [check, &fails.to_string(), &file, &number.to_string(), message];
        let fields = fields.map(|field| field.replace(FIELD_BREAK, " ").replace('\n', LINE_BREAK));
        append(log.as_ref(), &format!("{FOUND}{}\n", fields.join(FIELD_BREAK))).ok();
    }
}

/// The findings in `log`, of all processes.
pub fn findings(log: &Path) -> io::Result<Vec<Found>> {
    let parse = |line: &str| {
        let line = line.strip_prefix(FOUND)?.replace(LINE_BREAK, "\n");
        let [check, fails, file, number, message] =
            Vec::from_iter(line.split(FIELD_BREAK)).try_into().ok()?;
        let line = Some((file.to_owned(), number.parse().ok()?)).filter(|_| !file.is_empty());
        Some(Found { check: check.into(), fails: fails.parse().ok()?, line, message: message.into() })
    };
    Ok(read(log)?.lines().filter_map(parse).collect())
}

/// One write, so that the lines of several processes do not interleave.
fn append(log: &Path, line: &str) -> io::Result<()> {
    OpenOptions::new().append(true).create(true).open(log)?.write_all(line.as_bytes())
}

fn read(log: &Path) -> io::Result<String> {
    match fs::read_to_string(log) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        text => text,
    }
}

/// How many times `library` announced itself in `log`. A log that does not exist is empty.
pub fn count(log: &Path, library: Library) -> io::Result<usize> {
    Ok(processes(log, library)?.len())
}

/// The process id of each of those announcements.
pub fn processes(log: &Path, library: Library) -> io::Result<Vec<u32>> {
    Ok(read(log)?.lines().filter_map(|line| line.strip_prefix(library.name())?.trim().parse().ok()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_library_is_counted_by_its_own_lines() {
        let log = tempfile::NamedTempFile::new().unwrap();
        announce_to(log.path(), Library::Mock).unwrap();
        assert_eq!(count(log.path(), Library::Mock).unwrap(), 1);
        assert_eq!(count(log.path(), Library::Tracer).unwrap(), 0);
        assert_eq!(processes(log.path(), Library::Mock).unwrap(), [process::id()]);
    }
}
