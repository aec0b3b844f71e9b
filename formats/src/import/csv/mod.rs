//! rocprofv3's CSV tables.

use super::{Builder, Source, refusal};
use crate::Error;

/// Whether a file whose text begins with `head` is one of the tables.
pub(super) fn recognises(head: &[u8]) -> bool {
    super::detect::position(head, "Start_Timestamp").is_some()
}

/// Reads all tables of a folder, which may be of several processes.
pub(super) fn read(_: &[Source], _: &mut Builder) -> Result<(), Error> {
    Err(refusal("rocprofv3 CSV cannot be read"))
}
