//! The trace that a subcommand is given, whichever tool wrote it.

use std::path::Path;

use hsalab::Folder;
use hsalab_formats::{Error, import};

use super::progress;

pub(super) fn open(path: &Path) -> Result<Folder, Error> {
    progress::during("importing", path, || import::open(path))
}

/// Says what an import left out.
pub(super) fn say_notes(folder: &Folder) {
    folder.notes().iter().for_each(|note| say!("{note}"));
}
