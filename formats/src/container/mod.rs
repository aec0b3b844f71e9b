//! The file that holds records: a preamble, then checksummed chunks.
//!
//! Use it through the `Reader` and `Writer` of [`trace`](crate::trace) and [`truth`](crate::truth).

mod framing;
mod reader;
mod storage;
mod writer;

#[cfg(feature = "convert")]
pub(crate) use framing::MAGIC;
pub use reader::{Condition, Reader};
pub use storage::Storage;
pub use writer::Writer;

pub use crate::content::{Content, VERSION};

/// The most bytes in one record.
pub const MAX_RECORD: usize = 1 << 20;
/// The most bytes in one chunk.
pub const MAX_CHUNK: usize = 16 << 20;

pub(crate) use schema::{Leftovers, Schema};

mod schema {
    use std::path::Path;

    use crate::Error;
    use crate::wire::Malformed;

    /// How far a reader is through what a killed process has left beside its file.
    pub struct Leftovers {
        /// The `created` of the file's header, its length, and how many whole chunks it has.
        pub(crate) created: u64,
        pub(crate) length: u64,
        pub(crate) chunks: u32,
        pub(crate) offset: u64,
    }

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
        /// Appends the next frames that a file without an end lacks, and says whether there may be any.
        fn recover(_file: &Path, _at: &mut Leftovers, _out: &mut Vec<u8>) -> Result<bool, Error> {
            Ok(false)
        }
    }
}
