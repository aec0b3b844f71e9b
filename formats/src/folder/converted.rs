//! A folder whose files an import made, and which stand for the user's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, io};

use tempfile::TempDir;

use super::{Folder, Temporary};
use crate::Error;

impl Temporary for (TempDir, Option<Folder>) {}

/// The files of an import so far.
pub(crate) struct Converted {
    place: TempDir,
    /// Each file to read, and the user's that it stands for.
    sources: BTreeMap<PathBuf, PathBuf>,
    pub(crate) notes: Vec<String>,
    /// The folder whose files are kept, which may be temporary itself.
    pub(crate) base: Option<Folder>,
}

impl Converted {
    pub(crate) fn new() -> Result<Self, Error> {
        let place = tempfile::Builder::new().prefix("hsalab-import-").tempdir().map_err(Self::no_room)?;
        Ok(Self { place, sources: BTreeMap::new(), notes: Vec::new(), base: None })
    }

    /// The error for a temporary file that could not be written.
    pub(crate) fn no_room(error: io::Error) -> Error {
        let advice =
            format!("cannot convert in a temporary file ({error}); set TMPDIR to a folder with room");
        Error::at(&env::temp_dir(), io::Error::new(error.kind(), advice))
    }

    pub(crate) fn place(&self) -> &Path {
        self.place.path()
    }

    /// The path for a new file that stands for `source`.
    pub(crate) fn add(&mut self, source: &Path) -> PathBuf {
        let file = self.place().join(format!("{:06}", self.sources.len()));
        self.sources.insert(file.clone(), source.to_owned());
        file
    }

    /// Takes one of the user's files as it is.
    pub(crate) fn keep(&mut self, file: &Path) {
        self.sources.insert(file.to_owned(), file.to_owned());
    }

    /// The folder, which says that it is `path`.
    pub(crate) fn open(self, path: &Path) -> Result<Folder, Error> {
        let Self { place, sources, notes, base } = self;
        let folder =
            Folder::of_files(path, sources.keys().cloned().collect()).map_err(|error| {
                match error.path().and_then(|file| sources.get(file)) {
                    Some(source) => Error::at(source, error),
                    None => error,
                }
            })?;
        Ok(Folder { sources, notes, _temporary: Some(Arc::new((place, base))), ..folder })
    }
}
