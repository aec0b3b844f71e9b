//! Opens a trace whichever tool wrote it: hsalab, PyTorch's profiler, rocprofv3, rocprof v1, rocmProfileData or RCP.
//!
//! The format is told from the content, gzip included. Another tool's trace is converted, in bounded
//! memory, into ordinary trace files under `TMPDIR` that last as long as the [`Folder`].
//!
//! ```
//! use hsalab_formats::{Origin, import, trace};
//!
//! let file = tempfile::NamedTempFile::new()?;
//! std::fs::write(&file, r#"[{"ph": "X", "cat": "kernel", "name": "relu", "ts": 10, "dur": 2.5}]"#)?;
//!
//! let folder = import::open(&file)?;
//! let reader = trace::Reader::open(folder.trace_files()?[0])?;
//! assert_eq!(reader.header().origin, Some(Origin::Kineto));
//! let spans: Vec<_> = reader.filter_map(|record| record.ok()?.span()).collect();
//! assert_eq!(spans[0].duration(), Some(2_500));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod atp;
mod builder;
mod csv;
mod database;
mod detect;
mod json;
mod kineto;
mod native;
mod rocpd;
mod rocprof;
mod rocprof_v1;
mod roctracer;
mod rpd;
mod source;
mod unread;

use std::fs::File;
use std::path::Path;

use builder::Builder;
use detect::Format;
use source::Source;

use crate::folder::Converted;
use crate::trace::{Reader, Record};
use crate::{Error, ErrorKind, Folder, Origin};

/// Opens a file, a folder of them or a pipe; `-` is standard input. Refuses a mix of hsalab's runs.
///
/// In messages, call a file by [`Folder::source_of`], and show [`Folder::notes`].
pub fn open(path: impl AsRef<Path>) -> Result<Folder, Error> {
    open_all_runs(path)?.of_one_run()
}

/// Opens as [`open`] does, whichever runs there are.
pub fn open_all_runs(path: impl AsRef<Path>) -> Result<Folder, Error> {
    let path = path.as_ref();
    let found = detect::find(path)?;
    if found.format == Format::Native && found.sources.iter().all(Source::is_plain) {
        return Folder::open_all_runs(path);
    }
    let mut converted = Converted::new()?;
    converted.notes = found.notes;
    match found.format {
        Format::Native => {
            found.sources.iter().try_for_each(|source| native::unpack(source, &mut converted))?
        }
        Format::Foreign(origin) => convert(origin, &found.sources, &mut converted)
            .map_err(|error| if error.path().is_some() { error } else { Error::at(path, error) })?,
    }
    for file in &found.empty {
        File::create_new(converted.add(file)).map_err(Converted::no_room)?;
    }
    converted.open(path)
}

/// Refuses a trace that was imported and has nothing in it, which is more likely a wrong file than an idle program.
pub fn require_records(folder: &Folder) -> Result<(), Error> {
    let Some(origin) = folder.processes().iter().find_map(|process| process.header.origin) else {
        return Ok(());
    };
    for file in folder.trace_files()? {
        for record in Reader::open(file)? {
            let record = record?;
            if record.span().is_some() || matches!(record, Record::Allocation(_)) {
                return Ok(());
            }
        }
    }
    let notes = String::from_iter(folder.notes().iter().take(3).map(|note| format!("; {note}")));
    Err(Error::at(
        folder.path(),
        refusal(format!("read as {origin}, it has no calls, markers or device work{notes}")),
    ))
}

fn convert(origin: Origin, sources: &[Source], converted: &mut Converted) -> Result<(), Error> {
    let mut builder = Builder::new(origin);
    match origin {
        Origin::RocprofCsv | Origin::RocprofV1Csv => csv::read(sources, &mut builder)?,
        Origin::Rocpd => each(sources, &mut builder, rocpd::read)?,
        Origin::Rpd => each(sources, &mut builder, rpd::read)?,
        Origin::RocprofV1Database => each(sources, &mut builder, rocprof_v1::read_database)?,
        Origin::RocprofV1Json => each(sources, &mut builder, rocprof_v1::read_json)?,
        Origin::Atp => each(sources, &mut builder, atp::read)?,
        Origin::RocprofJson => each(sources, &mut builder, rocprof::read)?,
        Origin::Kineto | Origin::Unknown => each(sources, &mut builder, kineto::read)?,
    }
    sources.iter().filter(|source| source.was_cut()).for_each(|source| builder.truncated(source));
    builder.finish(converted)
}

/// Reads files that each stand alone.
fn each(
    sources: &[Source],
    builder: &mut Builder,
    read: fn(&Source, &mut Builder) -> Result<(), Error>,
) -> Result<(), Error> {
    sources.iter().try_for_each(|source| read(source, builder).map_err(|error| source.blame(error)))
}

/// The error for a file that cannot be imported. Text from the file must be escaped.
fn refusal(reason: impl Into<String>) -> Error {
    ErrorKind::Import(reason.into()).into()
}
