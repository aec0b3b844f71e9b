//! The trace file of RCP and CodeXL.

use super::{Builder, Source, refusal};
use crate::Error;

/// Whether a file whose text begins with `head` is one.
pub(super) fn recognises(head: &[u8]) -> bool {
    head.trim_ascii_start().starts_with(b"TraceFileVersion")
}

/// Reads one file.
pub(super) fn read(_: &Source, _: &mut Builder) -> Result<(), Error> {
    Err(refusal("RCP .atp cannot be read"))
}
