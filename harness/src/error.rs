//! What can go wrong before or after a program runs.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

/// A run could not be prepared, or its files could not be read. Displays as one line.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No folder would take the embedded libraries. Holds each folder that was tried, with its reason.
    #[error("cannot unpack hsalab's libraries; set XDG_CACHE_HOME to a folder of yours. Tried {0}")]
    Unpack(String),

    /// The output folder cannot be created or written to.
    #[error("cannot write to the folder {path:?}: {cause}")]
    Output {
        /// The folder.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },

    /// The output folder already holds the files of another run.
    #[error("{0:?} already holds another run; remove it, or choose another folder")]
    OtherRun(PathBuf),

    /// A tool library cannot be read.
    #[error("cannot use the tool {path:?}: {cause}")]
    Tool {
        /// The library.
        path: PathBuf,
        /// The system's reason.
        cause: io::Error,
    },

    /// The rocprofiler-sdk that was named cannot be used.
    #[error("cannot use {path:?} as rocprofiler-sdk: {cause}")]
    Sdk {
        /// The library or folder.
        path: PathBuf,
        /// The reason.
        cause: io::Error,
    },

    /// A library cannot be preloaded.
    #[error("cannot preload {path:?}: {cause}")]
    Preload {
        /// The library.
        path: PathBuf,
        /// The reason.
        cause: io::Error,
    },

    /// A variable's name is empty or holds `=`.
    #[error("{0:?} cannot be the name of a variable")]
    Variable(OsString),

    /// One process's records were asked for, and the run has none or several.
    #[error("expected the {what} of one process, but the run has {count}")]
    NotOneProcess {
        /// `trace` or `ground truth`.
        what: &'static str,
        /// How many processes left one.
        count: usize,
    },

    /// Another tool's records cannot be read.
    #[error("cannot read the records: {0}")]
    Records(hsalab_formats::Error),

    /// A trace or a ground truth cannot be read.
    #[error(transparent)]
    Trace(#[from] hsalab_formats::Error),
}
