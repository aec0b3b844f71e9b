//! A trace on disk: a folder with a trace file, a ground-truth file or both for each process.
//!
//! ```
//! use hsalab_formats::{Folder, trace, truth};
//!
//! let output = tempfile::tempdir()?;
//! trace::Writer::create(output.path())?.finish()?;
//! truth::Writer::create(output.path())?.finish()?;
//!
//! let folder = Folder::open(output.path())?;
//! let [process] = folder.processes() else { panic!("both files are this process's") };
//! assert!(process.trace.is_some() && process.truth.is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(feature = "convert")]
mod converted;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs, io, mem};

#[doc(hidden)]
pub use crate::file_names::create_fresh;
#[doc(hidden)]
pub use crate::job::{RUN_VARIABLE, run_id};
#[cfg(feature = "convert")]
pub(crate) use converted::Converted;

use crate::container::Content;
use crate::{Error, ErrorKind, Header, Name, short_sort, trace, truth};

/// Names the folder that the mock and the tracer write to.
#[doc(hidden)]
pub const OUTPUT_VARIABLE: &str = "HSALAB_OUTPUT";

/// The folder that [`OUTPUT_VARIABLE`] names.
#[doc(hidden)]
pub fn output() -> Option<PathBuf> {
    env::var_os(OUTPUT_VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The files of one process. It has at least one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Process {
    /// The header of its trace file, or else of its ground truth.
    pub header: Header,
    /// Its trace file, for [`trace::Reader::open`].
    pub trace: Option<PathBuf>,
    /// Its ground-truth file, for [`truth::Reader::open`].
    pub truth: Option<PathBuf>,
}

impl Process {
    fn of_file(path: &Path) -> Result<Self, Error> {
        let file = Some(path.to_owned());
        match trace::Reader::open(path) {
            Err(error) if matches!(error.kind(), ErrorKind::WrongContent(_)) => {
                Ok(Self { header: truth::Reader::open(path)?.header().clone(), trace: None, truth: file })
            }
            reader => Ok(Self { header: reader?.header().clone(), trace: file, truth: None }),
        }
    }

    /// Whether its times are the mock's. A trace file that was opened alone has its ground truth beside it.
    #[doc(hidden)]
    pub fn is_simulated(&self) -> bool {
        let has_neighbour = |trace: &PathBuf| trace.with_extension(Content::Truth.extension()).is_file();
        self.header.simulated || self.truth.is_some() || self.trace.as_ref().is_some_and(has_neighbour)
    }

    fn identity(&self) -> (Name, u32, u32) {
        (self.header.host.clone(), self.header.pid, self.header.image)
    }
}

/// The files of a run, by process. Opening reads only their headers.
#[derive(Debug, Clone)]
pub struct Folder {
    path: PathBuf,
    processes: Vec<Process>,
    headerless: Vec<PathBuf>,
    /// The user's file behind each that an import made.
    sources: BTreeMap<PathBuf, PathBuf>,
    /// What an import left out.
    notes: Vec<String>,
    /// Removes an import's files when the last clone is dropped.
    _temporary: Option<Arc<dyn Temporary>>,
}

/// The owner of a temporary folder, whose type only the feature `convert` knows.
trait Temporary: std::fmt::Debug + Send + Sync + std::panic::RefUnwindSafe {}

impl Folder {
    /// Opens a folder, or one file as if it were alone in one. Refuses a mix of runs.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::open_all_runs(path)?.of_one_run()
    }

    pub(crate) fn of_one_run(self) -> Result<Self, Error> {
        match self.runs() {
            runs if runs.len() > 1 => Err(Error::at(&self.path, ErrorKind::MixedRuns(runs))),
            _ => Ok(self),
        }
    }

    /// Opens a folder or file, whichever runs it holds.
    pub fn open_all_runs(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::of_files(path, list(path).map_err(|error| Error::at(path, error))?)
    }

    fn of_files(path: &Path, listed: Vec<PathBuf>) -> Result<Self, Error> {
        let (processes, headerless, sources, notes, _temporary) = Default::default();
        let mut folder = Self { path: path.to_owned(), processes, headerless, sources, notes, _temporary };
        let mut files = Vec::new();
        for file in listed {
            match Process::of_file(&file) {
                Err(error) if matches!(error.kind(), ErrorKind::Headerless) => folder.headerless.push(file),
                process => files.push(process?),
            }
        }
        if files.is_empty() {
            return Err(match folder.headerless.first() {
                Some(file) => Error::at(file, ErrorKind::Headerless),
                None => Error::at(path, ErrorKind::Missing(Content::Trace)),
            });
        }
        folder.processes = pair(files);
        Ok(folder)
    }

    /// Opens a folder or file for its ground truth; an error if it has none.
    pub fn open_truth(path: impl AsRef<Path>) -> Result<Self, Error> {
        let folder = Self::open(&path).map_err(|error| match error.kind() {
            ErrorKind::Missing(_) => Error::at(path.as_ref(), ErrorKind::Missing(Content::Truth)),
            _ => error,
        })?;
        folder.truth_files()?;
        Ok(folder)
    }

    /// Takes the ground truth from another folder or file, in place of this one's.
    pub fn with_truth_from(mut self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let other = Self::open_truth(path)?;
        let traces = mem::take(&mut self.processes).into_iter().map(|own| Process { truth: None, ..own });
        let truths = other.processes.into_iter().map(|other| Process { trace: None, ..other });
        self.processes = pair(traces.chain(truths).collect());
        self.headerless.extend(other.headerless);
        Ok(self)
    }

    /// Keeps only the processes of `run`.
    #[must_use]
    pub fn only_run(mut self, run: &Name) -> Self {
        self.processes.retain(|process| process.header.run == *run);
        self
    }

    /// Keeps only the processes that `keep` accepts, and no file whose process is unknown.
    #[must_use]
    pub fn only(mut self, keep: impl FnMut(&Process) -> bool) -> Self {
        self.processes.retain(keep);
        self.headerless.clear();
        self
    }

    /// The path that was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What to call one of the folder's files in a message: the file itself, or what it was imported from.
    #[doc(hidden)]
    pub fn source_of<'a>(&'a self, file: &'a Path) -> &'a Path {
        self.sources.get(file).map_or(file, PathBuf::as_path)
    }

    /// The processes, by rank and then by age.
    pub fn processes(&self) -> &[Process] {
        &self.processes
    }

    /// The trace files, in the order of their processes; an error if there are none.
    pub fn trace_files(&self) -> Result<Vec<&Path>, Error> {
        self.files(Content::Trace, |process| process.trace.as_deref())
    }

    /// The ground-truth files, in the order of their processes; an error if there are none.
    pub fn truth_files(&self) -> Result<Vec<&Path>, Error> {
        self.files(Content::Truth, |process| process.truth.as_deref())
    }

    fn files(&self, content: Content, file: fn(&Process) -> Option<&Path>) -> Result<Vec<&Path>, Error> {
        let files: Vec<_> = self.processes.iter().filter_map(file).collect();
        if files.is_empty() { Err(Error::at(&self.path, ErrorKind::Missing(content))) } else { Ok(files) }
    }

    /// Files that end inside their header: each is a process of which nothing is known.
    pub fn headerless(&self) -> &[PathBuf] {
        &self.headerless
    }

    /// One printable line for each of those files.
    pub fn warnings(&self) -> Vec<String> {
        let line = |file: &PathBuf| Error::at(self.source_of(file), ErrorKind::Headerless).to_string();
        self.headerless.iter().map(line).collect()
    }

    /// One printable line for each thing that an import left out because a trace has no place for it.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The ids of the runs that the files belong to.
    pub fn runs(&self) -> Vec<Name> {
        let runs: BTreeSet<_> = self.processes.iter().map(|process| &process.header.run).collect();
        runs.into_iter().cloned().collect()
    }
}

/// `path` itself if it is a file, or else the files in it that have one of our extensions.
fn list(path: &Path) -> io::Result<Vec<PathBuf>> {
    let metadata = fs::metadata(path)?;
    if metadata.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    if !metadata.is_dir() {
        return Err(io::Error::other("neither a regular file nor a folder"));
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| is_ours(file));
    short_sort::sort(&mut files);
    Ok(files)
}

fn is_ours(file: &Path) -> bool {
    let has =
        |content: Content| file.extension().is_some_and(|end| end.eq_ignore_ascii_case(content.extension()));
    // Archives made on macOS put a hidden `._NAME` beside each file.
    let is_hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    (has(Content::Trace) || has(Content::Truth)) && !is_hidden && file.is_file()
}

/// Joins each ground-truth file to the oldest trace file of its process that has none.
fn pair(mut files: Vec<Process>) -> Vec<Process> {
    short_sort::by_key(&mut files, |file| (file.trace.is_none(), file.header.created));
    let mut groups = BTreeMap::<_, Vec<Process>>::new();
    for file in files.into_iter().filter(|file| file.trace.is_some() || file.truth.is_some()) {
        let group = groups.entry(file.identity()).or_default();
        match group.iter_mut().find(|process| process.truth.is_none()) {
            Some(process) if file.trace.is_none() => process.truth = file.truth,
            _ => group.push(file),
        }
    }
    let mut processes: Vec<_> = groups.into_values().flatten().collect();
    short_sort::by_key(&mut processes, |process| (process.header.rank, process.header.created));
    processes
}
