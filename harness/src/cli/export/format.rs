//! Writes each format to a stream, a file or a folder.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use hsalab::Folder;
use hsalab_formats::export::{self, Detail};
use hsalab_formats::{Error, Header};

use super::Failure;
use super::staging::{self, StagedFiles};
use crate::cli::progress;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(in crate::cli) enum Format {
    /// Sorted lines with ordinals for ids, for snapshots and diffs
    Text,
    /// Kineto's JSON, for Perfetto, chrome://tracing and HolisticTraceAnalysis
    Chrome,
    /// Perfetto's own binary format, the one for large traces
    Perfetto,
    /// rocprofv3's tables, in a folder
    Csv,
    /// The trace file of RCP and CodeXL
    Atp,
    /// rocprofv3's SQLite database, for queries in SQL
    Rocpd,
}

type Export = fn(&Folder, &mut dyn Write) -> Result<export::Exported, Error>;

/// A format that is a single file.
struct Single {
    extension: &'static str,
    export: Export,
}

impl Format {
    fn single(self) -> Option<Single> {
        let (extension, export): (_, Export) = match self {
            Self::Text => ("txt", |folder, out| export::text(folder, Detail::Full, out)),
            Self::Chrome => ("json", |folder, out| export::chrome(folder, out)),
            Self::Perfetto => ("pftrace", |folder, out| export::perfetto(folder, out)),
            Self::Atp => ("atp", |folder, out| export::atp(folder, out)),
            Self::Rocpd => ("db", |folder, out| export::rocpd(folder, out)),
            Self::Csv => return None,
        };
        Some(Single { extension, export })
    }

    /// Where an export goes beside the trace in `folder`: that of all processes, or of one rank's.
    pub(in crate::cli) fn beside(self, folder: &Path, rank: Option<u32>) -> PathBuf {
        folder.join(match (self.single(), rank) {
            (Some(Single { extension, .. }), None) => format!("timeline.{extension}"),
            (Some(Single { extension, .. }), Some(rank)) => format!("rank-{rank}.{extension}"),
            (None, None) => "csv".to_owned(),
            (None, Some(rank)) => format!("csv/rank-{rank}"),
        })
    }

    pub(super) fn allow_stream(self, out: &impl IsTerminal) -> Result<(), Failure> {
        self.for_stream(out).map(drop)
    }

    fn for_stream(self, out: &impl IsTerminal) -> Result<Single, Failure> {
        if self == Self::Perfetto && out.is_terminal() {
            return Err(Failure::new("perfetto is binary, and not for a terminal; add -o timeline.pftrace"));
        }
        if self == Self::Rocpd && out.is_terminal() {
            return Err(Failure::new("rocpd is a database, and not for a terminal; add -o trace.db"));
        }
        self.single().ok_or_else(|| Failure::new("csv is several files; name a folder for them with -o DIR"))
    }

    /// A reader that has gone away, as `head` does, is no error.
    pub(super) fn write_stream(self, folder: &Folder, out: impl Write + IsTerminal) -> Result<(), Failure> {
        let single = self.for_stream(&out)?;
        let warnings = match out.is_terminal() {
            true => single.write(folder, out),
            false => progress::during("exporting", folder.path(), || single.write(folder, out)),
        };
        match warnings {
            Err(error) if error.is_broken_pipe() => {}
            warnings => warnings?.iter().for_each(|warning| say!("{warning}")),
        }
        Ok(())
    }

    /// Replaces a file only with a whole export, and never if it is a trace.
    pub(in crate::cli) fn write_to(self, folder: &Folder, path: &Path) -> Result<(), Failure> {
        let is_folder = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        if self != Self::Csv && !is_folder && path.exists() && !path.is_file() {
            // A pipe or a terminal is written to, not replaced.
            let out =
                File::options().write(true).open(path).map_err(|error| staging::unwritable(path, &error))?;
            return self.write_stream(folder, out);
        }
        if !matches!(self, Self::Text | Self::Perfetto) {
            let parent =
                path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
            staging::refuse_imported_folder(
                if is_folder || self == Self::Csv { path } else { parent },
                folder,
            )?;
        }
        let warnings = progress::during("exporting", folder.path(), || match self.single() {
            Some(single) if is_folder => single.write_each_process(folder, path),
            Some(single) => single.write_file(folder, path),
            None => write_tables(folder, path),
        })?;
        warnings.iter().for_each(|warning| say!("{warning}"));
        Ok(())
    }
}

/// Each of these returns the export's warnings.
impl Single {
    fn write(&self, folder: &Folder, out: impl Write) -> Result<Vec<String>, Error> {
        let mut out = BufWriter::with_capacity(64 << 10, out);
        let exported = (self.export)(folder, &mut out)?;
        out.flush()?;
        Ok(exported.warnings)
    }

    fn write_file(&self, folder: &Folder, path: &Path) -> Result<Vec<String>, Failure> {
        staging::refuse_trace(path, folder)?;
        let (staged, file) = StagedFiles::of_file(path)?;
        let warnings = self.write(folder, file)?;
        staged.publish(folder)?;
        Ok(warnings)
    }

    fn write_each_process(&self, folder: &Folder, path: &Path) -> Result<Vec<String>, Failure> {
        folder.trace_files()?;
        let (staged, mut warnings, mut taken) =
            (StagedFiles::within(path)?, folder.warnings(), HashSet::new());
        for process in folder.processes().iter().filter(|process| process.trace.is_some()) {
            let file = staged.create(&format!("{}.{}", stem(&process.header, &mut taken), self.extension))?;
            warnings.extend(self.write(&folder.clone().only(|other| other.trace == process.trace), file)?);
        }
        staged.publish(folder)?;
        Ok(warnings)
    }
}

fn write_tables(folder: &Folder, path: &Path) -> Result<Vec<String>, Failure> {
    folder.trace_files()?;
    let staged = StagedFiles::within(path)?;
    let exported = export::csv(folder, staged.path())?;
    staged.publish(folder)?;
    Ok(exported.warnings)
}

/// `rank-N` or `pid-N`, and for later processes of that name `rank-N-2` and so on.
fn stem(header: &Header, taken: &mut HashSet<String>) -> String {
    let first = header.rank.map_or_else(|| format!("pid-{}", header.pid), |rank| format!("rank-{rank}"));
    let (mut stem, mut attempt) = (first.clone(), 1);
    while !taken.insert(stem.clone()) {
        attempt += 1;
        stem = format!("{first}-{attempt}");
    }
    stem
}
