//! Lets the command know that its libraries really started working in the program.
//!
//! The command names a file in [`VARIABLE`]; each library appends a line to it.
//!
//! ```
//! use hsalab_formats::attach::{self, Library};
//!
//! let log = tempfile::NamedTempFile::new()?;
//! attach::announce_to(log.path(), Library::Mock)?;
//! assert_eq!(attach::count(log.path(), Library::Mock)?, 1);
//! assert_eq!(attach::count(log.path(), Library::Tracer)?, 0);
//! # Ok::<(), std::io::Error>(())
//! ```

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
    fn word(self) -> &'static str {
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
    // One write, so that the lines of several processes do not interleave.
    let line = format!("{} {}\n", library.word(), process::id());
    OpenOptions::new().append(true).create(true).open(log)?.write_all(line.as_bytes())
}

/// How many times `library` announced itself in `log`. A log that does not exist is empty.
pub fn count(log: &Path, library: Library) -> io::Result<usize> {
    Ok(processes(log, library)?.len())
}

/// The process id of each of those announcements.
pub fn processes(log: &Path, library: Library) -> io::Result<Vec<u32>> {
    let text = match fs::read_to_string(log) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        text => text?,
    };
    Ok(text.lines().filter_map(|line| line.strip_prefix(library.word())?.trim().parse().ok()).collect())
}
