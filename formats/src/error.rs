//! What can go wrong in reading and writing.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::Name;
use crate::content::{Content, VERSION};

/// A file or folder could not be opened, read or converted. Displays as one line.
pub struct Error(Box<Parts>);

/// They are boxed, which makes every `Result` small and every `?` a few instructions.
struct Parts {
    path: Option<PathBuf>,
    kind: ErrorKind,
}

/// The cause of an [`Error`].
#[derive(Debug)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system refused.
    Io(io::Error),
    /// The file was not written by hsalab.
    NotATrace,
    /// The file ends before its header does.
    Headerless,
    /// The file has a format version that this reader does not know.
    Version(u16),
    /// A trace was expected and this is ground truth, or the reverse.
    WrongContent(Content),
    /// The file changed after it was written.
    Corrupt {
        /// Where the damaged chunk begins.
        offset: u64,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// The folder has no file of the kind that is needed.
    Missing(Content),
    /// The folder has files of several runs, whose ids these are.
    MixedRuns(Vec<Name>),
    /// A row of a CSV file cannot be understood.
    Sheet {
        /// The line on which the row begins, counted from 1.
        line: u64,
        /// What is wrong with it. Any text from the file is escaped.
        reason: String,
    },
    /// Another tool's trace cannot be imported, for this reason. Any text from the file is escaped.
    Import(String),
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The file or folder concerned.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// Whether the reader of an export went away, as `head` does.
    pub fn is_broken_pipe(&self) -> bool {
        matches!(self.kind(), ErrorKind::Io(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }

    pub(crate) fn at(path: &Path, cause: impl Into<Self>) -> Self {
        cause.into().with_path(path)
    }

    #[cold]
    fn with_path(mut self, path: &Path) -> Self {
        self.0.path = Some(path.to_owned());
        self
    }
}

impl From<ErrorKind> for Error {
    #[cold]
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(Parts { path: None, kind }))
    }
}

impl From<io::Error> for Error {
    #[cold]
    fn from(error: io::Error) -> Self {
        ErrorKind::Io(error).into()
    }
}

impl From<WriteError> for Error {
    fn from(error: WriteError) -> Self {
        error.cause.into()
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Error").field("path", &self.0.path).field("kind", self.kind()).finish()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(path) = self.path() {
            write!(f, "{}: ", Name::from(path))?;
        }
        match self.kind() {
            ErrorKind::Io(error) => error.fmt(f),
            ErrorKind::NotATrace => f.write_str("not an hsalab trace"),
            ErrorKind::Headerless => f.write_str("the file is empty or ends inside its header"),
            ErrorKind::Version(version) => {
                write!(f, "the file has format version {version}, and this hsalab reads version {VERSION}")
            }
            ErrorKind::WrongContent(expected) => write!(f, "an hsalab file, but not a {expected} file"),
            ErrorKind::Corrupt { offset, reason } => write!(f, "corrupt at byte {offset}: {reason}"),
            ErrorKind::Missing(content) => write!(f, "holds no {content} file (*.{})", content.extension()),
            ErrorKind::Sheet { line, reason } => write!(f, "line {line}: {reason}"),
            ErrorKind::Import(reason) => f.write_str(reason),
            ErrorKind::MixedRuns(runs) => write!(
                f,
                "holds files of {} different runs; name one file, or give each run its own folder",
                runs.len()
            ),
        }
    }
}

impl std::error::Error for Error {}

/// Records did not reach the file. The file stays readable, its header counts them, and the
/// writer can go on.
#[derive(Debug)]
#[non_exhaustive]
pub struct WriteError {
    /// How many records this failure lost.
    pub lost: u64,
    /// Why.
    pub cause: io::Error,
}

impl fmt::Display for WriteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; records lost: {}", self.cause, self.lost)
    }
}

impl std::error::Error for WriteError {}
