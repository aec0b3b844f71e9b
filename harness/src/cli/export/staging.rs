//! Writes files into a hidden folder, and moves them into place only when they are complete.

use std::fs::{self, File};
use std::io;
use std::path::{self, Path, PathBuf};

use hsalab::Folder;
use hsalab_formats::{export, trace, truth};
use tempfile::TempDir;

use super::Failure;

/// A hidden folder whose files move up into its parent, or else are deleted with it.
pub(super) struct StagedFiles {
    /// What the user called the destination.
    destination: PathBuf,
    parent: PathBuf,
    hidden: TempDir,
}

impl StagedFiles {
    /// For files in `folder`, which is made if need be.
    pub(super) fn within(folder: &Path) -> Result<Self, Failure> {
        let made = fs::create_dir_all(folder).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => io::ErrorKind::NotADirectory.into(),
            _ => error,
        });
        made.and_then(|()| Self::new(folder, folder)).map_err(|error| unwritable(folder, &error))
    }

    /// For the one file `path`, or the one that it links to.
    pub(super) fn of_file(path: &Path) -> Result<(Self, File), Failure> {
        let prepare = || {
            let target = path.canonicalize().or_else(|_| path::absolute(path))?;
            let (parent, name) = target.parent().zip(target.file_name()).ok_or(io::ErrorKind::NotFound)?;
            let staged = Self::new(path, parent)?;
            let file = File::create_new(staged.path().join(name))?;
            Ok((staged, file))
        };
        prepare().map_err(|error| unwritable(path, &error))
    }

    fn new(destination: &Path, parent: &Path) -> io::Result<Self> {
        let hidden = tempfile::Builder::new().prefix(".hsalab-export-").tempdir_in(parent)?;
        Ok(Self { destination: destination.to_owned(), parent: parent.to_owned(), hidden })
    }

    pub(super) fn path(&self) -> &Path {
        self.hidden.path()
    }

    pub(super) fn create(&self, name: &str) -> Result<File, Failure> {
        File::create_new(self.path().join(name)).map_err(|error| unwritable(&self.destination, &error))
    }

    /// Moves every file into place, or none if one would replace a folder, a trace or a file of `source`.
    pub(super) fn publish(self, source: &Folder) -> Result<(), Failure> {
        let failed = |error| unwritable(&self.destination, &error);
        let names = fs::read_dir(self.path())
            .and_then(|all| all.map(|staged_file| Ok(staged_file?.file_name())).collect());
        let names: Vec<_> = names.map_err(failed)?;
        for target in names.iter().map(|name| self.parent.join(name)) {
            if target.is_dir() {
                return Err(unwritable(&target, &io::ErrorKind::IsADirectory.into()));
            }
            refuse_trace(&target, source)?;
        }
        names
            .iter()
            .try_for_each(|name| fs::rename(self.path().join(name), self.parent.join(name)))
            .map_err(failed)
    }
}

/// Fails if `path` is any trace of ours, may have been read to import `source`, or must stay for another reason.
pub(super) fn refuse_trace(path: &Path, source: &Folder) -> Result<(), Failure> {
    // An excerpt's files stand for others too, but those are refused as traces of ours.
    let stands_in =
        |file: &Path| source.source_of(file) != file && trace::Reader::open(source.source_of(file)).is_err();
    let is_imported = source.trace_files()?.into_iter().any(stands_in);
    let was_read = |(file, input): (PathBuf, PathBuf)| is_imported && file.starts_with(input);
    let is_trace = path.is_file()
        && (trace::Reader::open(path).is_ok()
            || truth::Reader::open(path).is_ok()
            || path.canonicalize().ok().zip(source.path().canonicalize().ok()).is_some_and(was_read));
    if is_trace {
        return Err(Failure::new(format!(
            "{path:?} is part of a trace; choose another place for the export"
        )));
    }
    match protection(path) {
        Some(reason) => Err(Failure::new(format!("{path:?} {reason}; choose another place for the export"))),
        None => Ok(()),
    }
}

/// Fails if the next import of `source` would read files in `folder` too, or in place of its own.
pub(super) fn refuse_imported_folder(folder: &Path, source: &Folder) -> Result<(), Failure> {
    let is_read = || {
        let process = source.processes().iter().find(|process| process.header.origin.is_some())?;
        let file = source.source_of(process.trace.as_ref()?);
        // An import reads one level of folders: the first that holds traces.
        let levels = file.strip_prefix(source.path()).ok()?.components().count();
        let folder = path::absolute(folder).ok()?;
        let existing = folder.ancestors().find(|ancestor| ancestor.exists())?;
        let resolved = existing.canonicalize().ok()?.join(folder.strip_prefix(existing).ok()?);
        Some(resolved.strip_prefix(source.path().canonicalize().ok()?).ok()?.components().count() < levels)
    };
    match is_read() {
        Some(true) => Err(Failure::new(format!(
            "an export in {folder:?} would be read as part of a trace, that of {:?}; choose another place for it",
            source.path()
        ))),
        _ => Ok(()),
    }
}

/// Why a file must not be written, although a rename could.
fn protection(path: &Path) -> Option<&'static str> {
    // SQLite would apply such a file to the new database.
    let has_journal = ["-wal", "-journal"].iter().any(|ending| {
        let mut name = path.as_os_str().to_owned();
        name.push(ending);
        Path::new(&name).exists()
    });
    let Some(metadata) = path.metadata().ok().filter(|metadata| metadata.is_file()) else {
        return has_journal
            .then_some("has a -wal or -journal file left beside it, which would corrupt a new database");
    };
    match () {
        _ if metadata.permissions().readonly() => Some("is read-only"),
        _ if export::is_foreign_database(path) => Some("is a database that hsalab did not write"),
        _ if has_journal => Some("is a database that another program is writing to"),
        _ => None,
    }
}

pub(super) fn unwritable(path: &Path, error: &io::Error) -> Failure {
    // The error's own text would name the staged file.
    let cause = match error.kind() {
        io::ErrorKind::NotFound => "its folder does not exist".to_owned(),
        kind => kind.to_string(),
    };
    Failure::new(format!("cannot write to {path:?}: {cause}"))
}
