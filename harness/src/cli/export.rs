//! `hsalab export`.

use std::fs::{File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use hsalab::Folder;
use hsalab_formats::export::{self, Detail};
use hsalab_formats::{Error, trace, truth};

use super::Failure;

/// Convert a trace for people and for other tools
#[derive(Args)]
#[command(after_help = "Example:\n  hsalab export hsalab-trace -f chrome -o timeline.json")]
pub(super) struct Export {
    /// A trace's folder, or one file of it
    trace: PathBuf,
    /// The format to write
    #[arg(short, long, ignore_case = true)]
    format: Format,
    /// Write to this file, and not to stdout
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Format {
    /// Sorted lines with ordinals for ids, for snapshots and diffs
    Text,
    /// Kineto's JSON, for Perfetto and chrome://tracing
    Chrome,
}

impl Export {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        let folder = Folder::open(self.trace)?;
        match self.output.filter(|path| path != Path::new("-")) {
            Some(path) => self.format.write_file(&folder, &path)?,
            None => match self.format.write(&folder, io::stdout().lock()) {
                Err(error) if error.is_broken_pipe() => {}
                result => result?,
            },
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl Format {
    /// Replaces `path` only with a whole export, and never if it is a trace.
    pub(super) fn write_file(self, folder: &Folder, path: &Path) -> Result<(), Failure> {
        let unwritable = |error: io::Error| {
            // The error's own text would name the draft.
            let cause = if error.kind() == io::ErrorKind::NotFound {
                "its folder does not exist".into()
            } else {
                error.kind().to_string()
            };
            Failure::new(format!("cannot write to {path:?}: {cause}"))
        };
        if path.exists() && !path.is_file() {
            // A pipe or a terminal is written to, not replaced.
            return Ok(self.write(folder, File::options().write(true).open(path).map_err(unwritable)?)?);
        }
        if trace::Reader::open(path).is_ok() || truth::Reader::open(path).is_ok() {
            return Err(Failure::new(format!(
                "{path:?} is part of a trace; choose another file for the export"
            )));
        }
        let target = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(unwritable)?;
        let draft = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(target.parent().unwrap_or(&target))
            .map_err(unwritable)?;
        self.write(folder, draft.as_file())?;
        draft.persist(&target).map_err(|failure| unwritable(failure.error))?;
        Ok(())
    }

    fn write(self, folder: &Folder, out: impl Write) -> Result<(), Error> {
        let mut out = BufWriter::with_capacity(64 << 10, out);
        let exported = match self {
            Self::Text => export::text(folder, Detail::Full, &mut out)?,
            Self::Chrome => export::chrome(folder, &mut out)?,
        };
        out.flush()?;
        for warning in exported.warnings {
            say!("{warning}");
        }
        Ok(())
    }
}
