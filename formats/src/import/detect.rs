//! Finds the trace files at a path, and tells their format from their content.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::{fs, mem};

use super::database::{self, Database};
use super::{Source, atp, csv, refusal, rocpd, rocprof_v1, rpd, unread};
use crate::container::{Content, MAGIC};
use crate::{Error, ErrorKind, Name, Origin, short_sort};

/// A format must show within this many bytes.
const HEAD: u64 = 64 << 10;
/// How far below a folder that has no trace files itself they are looked for: rocprofv3 writes to `HOST/`.
const MAX_DEPTH: usize = 2;
/// The most files that are looked at.
const MAX_FILES: usize = 100_000;

/// Of several formats in one folder, the first is read, since it holds the most.
const PREFERRED: [Origin; 9] = [
    Origin::Kineto,
    Origin::Rocpd,
    Origin::RocprofJson,
    Origin::Rpd,
    Origin::RocprofV1Database,
    Origin::RocprofV1Json,
    Origin::RocprofV1Csv,
    Origin::RocprofCsv,
    Origin::Atp,
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Native,
    Foreign(Origin),
}

/// The files to read.
pub(super) struct Found {
    pub(super) format: Format,
    pub(super) sources: Vec<Source>,
    /// Files that are named like the sources and hold nothing readable, as a rank that crashed leaves them.
    pub(super) empty: Vec<PathBuf>,
    pub(super) notes: Vec<String>,
}

impl Found {
    fn new(format: Format, sources: Vec<Source>) -> Self {
        Self { format, sources, empty: Vec::new(), notes: Vec::new() }
    }
}

pub(super) fn find(path: &Path) -> Result<Found, Error> {
    if path == Path::new("-") {
        return alone(Source::of_pipe(Path::new("standard input"), &mut io::stdin().lock())?);
    }
    let at_path = |error: io::Error| Error::at(path, error);
    match fs::metadata(path).map_err(at_path)?.file_type() {
        kind if kind.is_dir() => in_folder(path),
        kind if kind.is_file() => alone(Source::of_file(path)?),
        kind if kind.is_fifo() => alone(Source::of_pipe(path, &mut fs::File::open(path).map_err(at_path)?)?),
        _ => Err(at_path(io::Error::other("neither a regular file, a folder nor a pipe"))),
    }
}

fn alone(source: Source) -> Result<Found, Error> {
    let head = head(&source)?;
    let format = match (format_of(&source, &head)?, head.trim_ascii_start().first()) {
        (Some(format), _) => format,
        (None, _) if let Some(known) = unread::describe(&source, &head) => {
            return Err(not_a_trace(&source, &known));
        }
        // The events may come after the head.
        (None, Some(b'{' | b'[')) => Format::Foreign(Origin::Kineto),
        (None, _) if MAGIC.starts_with(&head) => return Err(source.blame(ErrorKind::Headerless)),
        (None, _) => {
            return Err(not_a_trace(
                &source,
                "in none of the formats of PyTorch, rocprofv3, rocprof, rocmProfileData or RCP",
            ));
        }
    };
    Ok(Found::new(format, vec![source]))
}

fn not_a_trace(source: &Source, what: &str) -> Error {
    source.blame(refusal(format!("{}: it is {what}", Error::from(ErrorKind::NotATrace))))
}

fn in_folder(path: &Path) -> Result<Found, Error> {
    let (mut folders, mut seen) = (vec![path.to_owned()], 0);
    let mut refused = None;
    for depth in 0..=MAX_DEPTH {
        let mut files = Vec::new();
        for folder in mem::take(&mut folders) {
            for entry in entries(&folder).map_err(|error| Error::at(&folder, error))? {
                if entry.is_dir() { &mut folders } else { &mut files }.push(entry);
            }
        }
        seen += files.len() + folders.len();
        if seen > MAX_FILES {
            return Err(Error::at(path, refusal(format!("holds over the limit of {MAX_FILES} files"))));
        }
        let (native, others): (Vec<_>, Vec<_>) = files.into_iter().partition(|file| has_our_name(file));
        match native.is_empty() {
            true => {}
            false if depth == 0 => {
                let sources = native.iter().map(|file| Source::of_file(file)).collect::<Result<_, _>>()?;
                return Ok(Found::new(Format::Native, sources));
            }
            // Each folder of ours is a run of its own, and the user has to choose.
            false => break,
        }
        if let Some(found) = foreign(&others, &mut refused)? {
            return Ok(found);
        }
    }
    Err(refused.unwrap_or_else(|| Error::at(path, ErrorKind::Missing(Content::Trace))))
}

/// The files and folders in `folder` that are not hidden, by name.
fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut entries = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    let is_hidden =
        |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    entries.retain(|path| !is_hidden(path) && (path.is_file() || path.is_dir()));
    short_sort::sort(&mut entries);
    Ok(entries)
}

fn has_our_name(file: &Path) -> bool {
    let name = file.as_os_str().as_encoded_bytes().to_ascii_lowercase();
    let name = name.strip_suffix(b".gz").unwrap_or(&name);
    [Content::Trace, Content::Truth]
        .iter()
        .any(|content| name.ends_with(format!(".{}", content.extension()).as_bytes()))
}

/// Those of `files` that are in the best format among them. One run is often saved in several.
///
/// `refused` gets what to say if there is no trace at all: why a database cannot be read, or which other profile is there.
fn foreign(files: &[PathBuf], refused: &mut Option<Error>) -> Result<Option<Found>, Error> {
    let (mut traces, mut others, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    let mut damaged = Vec::new();
    for file in files {
        match Source::of_file(file).and_then(|source| Ok((head(&source)?, source))) {
            Ok((head, source)) => match format_of(&source, &head) {
                Ok(Some(Format::Foreign(origin))) => traces.push((origin, source)),
                Ok(_) => {
                    if refused.is_none() {
                        *refused = unread::profile(&source, &head).map(|known| not_a_trace(&source, &known));
                    }
                    others.push((file, Stray::of(&head)));
                }
                Err(error) => damaged.push(error),
            },
            Err(error) => {
                notes.push(format!("{error}; left out"));
                others.push((file, Stray::Unreadable));
            }
        }
    }
    let Some(best) = PREFERRED.into_iter().find(|&best| traces.iter().any(|&(origin, _)| origin == best))
    else {
        *refused = damaged.into_iter().next().or(refused.take());
        return Ok(None);
    };
    // Beside other databases it is one of the ranks, without which the trace would mislead.
    let is_database = matches!(best, Origin::Rocpd | Origin::Rpd | Origin::RocprofV1Database);
    if is_database && !damaged.is_empty() {
        return Err(damaged.swap_remove(0));
    }
    notes.extend(damaged.iter().map(|error| format!("{error}; left out")));
    let mut found = Found { notes, ..Found::new(Format::Foreign(best), Vec::new()) };
    let left_out = |file: &Path, reason| format!("{}: left out, since {reason} {best}", Name::from(file));
    for (origin, source) in traces {
        if origin == best {
            found.sources.push(source);
        } else {
            found.notes.push(left_out(source.path(), "the folder also holds"));
        }
    }
    // A file with the extension of the traces may be one that was cut before its format showed.
    let extensions = BTreeSet::from_iter(found.sources.iter().filter_map(|source| extension(source.path())));
    others.retain(|(file, _)| extension(file).is_some_and(|extension| extensions.contains(extension)));
    for (file, stray) in others {
        if !matches!(stray, Stray::Empty | Stray::Unreadable) {
            found.notes.push(left_out(file, "it does not begin like"));
        }
        let is_lost_rank = match stray {
            Stray::Empty | Stray::Unreadable | Stray::Zeroed => true,
            Stray::Database => false,
            // Beside JSON or CSV, it may well be a configuration or a table of results.
            Stray::Other => is_database,
        };
        found.empty.extend(is_lost_rank.then(|| file.clone()));
    }
    Ok(Some(found))
}

/// What a file that is no trace holds.
#[derive(Clone, Copy)]
enum Stray {
    Empty,
    Unreadable,
    Zeroed,
    /// A sound database of something else.
    Database,
    Other,
}

impl Stray {
    fn of(head: &[u8]) -> Self {
        match head {
            [] => Self::Empty,
            [0, 0, 0, 0, ..] => Self::Zeroed,
            _ if head.starts_with(database::MAGIC) => Self::Database,
            _ => Self::Other,
        }
    }
}

/// `db` for both `1.db` and `1.db.gz`.
fn extension(file: &Path) -> Option<&OsStr> {
    let last = file.extension()?;
    let inner = Path::new(file.file_stem()?).extension();
    inner.filter(|_| last == "gz").or(Some(last))
}

fn head(source: &Source) -> Result<Vec<u8>, Error> {
    let mut head = Vec::new();
    source.text()?.take(HEAD).read_to_end(&mut head).map_err(|error| source.blame(error))?;
    Ok(head)
}

/// An error is about a database that cannot be opened.
fn format_of(source: &Source, head: &[u8]) -> Result<Option<Format>, Error> {
    if head.starts_with(&MAGIC) {
        return Ok(Some(Format::Native));
    }
    if head.starts_with(database::MAGIC) {
        let database = Database::open(source).map_err(|error| source.blame(error))?;
        let origin = (rocpd::recognises(&database).then_some(Origin::Rocpd))
            .or_else(|| rpd::recognises(&database).then_some(Origin::Rpd))
            .or_else(|| rocprof_v1::recognises(&database).then_some(Origin::RocprofV1Database));
        return Ok(origin.map(Format::Foreign));
    }
    let origin = json_origin(head)
        .or_else(|| atp::recognises(head).then_some(Origin::Atp))
        .or_else(|| csv::origin(head));
    Ok(origin.map(Format::Foreign))
}

/// Goes by whichever telling key comes first.
fn json_origin(head: &[u8]) -> Option<Origin> {
    head.trim_ascii_start().first().filter(|first| b"{[".contains(first))?;
    // Both rocprof v1 and Kineto write Chrome's format. Only the first has these arguments.
    if [r#""BeginNs""#, r#""EndNs""#, r#""ph""#].iter().all(|key| position(head, key).is_some()) {
        return Some(Origin::RocprofV1Json);
    }
    let keys = [
        (r#""rocprofiler-sdk-tool""#, Origin::RocprofJson),
        (r#""traceEvents""#, Origin::Kineto),
        (r#""deviceProperties""#, Origin::Kineto),
        (r#""ph""#, Origin::Kineto),
    ];
    keys.iter()
        .filter_map(|&(key, origin)| Some((position(head, key)?, origin)))
        .min()
        .map(|(_, origin)| origin)
}

pub(super) fn position(text: &[u8], word: &str) -> Option<usize> {
    text.windows(word.len()).position(|window| window == word.as_bytes())
}
