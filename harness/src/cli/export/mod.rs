//! `hsalab export`.

mod format;
mod staging;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;

pub(super) use format::Format;

use super::{Failure, input};

/// Convert a trace for people and for other tools
#[derive(Args)]
#[command(after_help = "Examples:\n  hsalab export hsalab-trace -f perfetto -o timeline.pftrace\n  \
                        hsalab export hsalab-trace -f chrome -o ranks/\n  hsalab export results.json -f csv -o tables\n  \
                        hsalab export pytorch.json.gz -f rocpd -o pytorch.db")]
pub(super) struct Export {
    /// A trace's folder or one file of it, or a trace from PyTorch, rocprofv3, rocprof, rocmProfileData or RCP
    trace: PathBuf,
    /// The format to write
    #[arg(short, long, ignore_case = true)]
    format: Format,
    /// Write to this file, and not to stdout; a folder, or a path that ends in /, gets files for each process
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    part: input::Part,
}

impl Export {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        let output = self.output.filter(|path| path != Path::new("-"));
        // Before an import, which may take long.
        if output.is_none() {
            self.format.allow_stream(&io::stdout())?;
        }
        let folder = self.part.open(&self.trace)?;
        input::say_notes(&folder);
        match output {
            Some(path) => self.format.write_to(&folder, &path)?,
            None => self.format.write_stream(&folder, io::stdout().lock())?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
