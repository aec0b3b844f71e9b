//! The file that holds records: a preamble, then checksummed chunks.
//!
//! Use it through the `Reader` and `Writer` of [`trace`](crate::trace) and [`truth`](crate::truth).

mod framing;
mod reader;
mod storage;
mod writer;

use std::fmt;

#[cfg(feature = "convert")]
pub(crate) use framing::MAGIC;
pub use reader::{Condition, Reader};
pub use storage::Storage;
pub use writer::Writer;

/// The format version that is written and read.
pub const VERSION: u16 = 1;
/// The most bytes in one record.
pub const MAX_RECORD: usize = 1 << 20;
/// The most bytes in one chunk.
pub const MAX_CHUNK: usize = 16 << 20;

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

pub(crate) use schema::Schema;

mod schema {
    use crate::wire::Malformed;

    /// What the container needs to know of a family of records. Other crates cannot name it.
    pub trait Schema: Sized {
        const CONTENT: super::Content;
        /// The definitions that a reader remembers.
        type Catalogue: Default;
        /// What carries over between the records that are packed into one frame.
        type Unpacker: Default;

        /// Appends a frame: code, length and body.
        fn encode(&self, out: &mut Vec<u8>);
        /// Takes the next record out of a frame's body, or all of it if `code` is unknown.
        fn decode(code: u64, body: &mut &[u8], state: &mut Self::Unpacker)
        -> Result<Option<Self>, Malformed>;
        fn define(&self, catalogue: &mut Self::Catalogue);
        /// Whether later records make no sense without this one, so a failed write must retry it.
        fn is_essential(&self) -> bool;
        fn is_end(&self) -> bool;
        /// The record that stands for `count` records that could not be written.
        fn unwritten(count: u64) -> Self;
    }
}
