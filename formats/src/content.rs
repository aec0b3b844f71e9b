//! What a file's preamble says that it holds.

use std::fmt;

/// The format version that is written and read.
pub const VERSION: u16 = 1;

/// Which family of records a file holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// What a tracer saw.
    Trace = 1,
    /// What the mock did.
    Truth = 2,
}

impl Content {
    /// The extension of such files.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Trace => "hsatrace",
            Self::Truth => "hsatruth",
        }
    }
}

impl fmt::Display for Content {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Trace => "trace",
            Self::Truth => "ground-truth",
        })
    }
}
