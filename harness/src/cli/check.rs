//! `hsalab check`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use hsalab::Folder;

use super::{Failure, print};

/// Check a trace against the invariants, and against ground truth if there is any
///
/// Exits with 1 if something is wrong with the trace, and with 2 if it cannot be read.
#[derive(Args)]
#[command(after_help = "Example:\n  hsalab check hsalab-trace")]
pub(super) struct Check {
    /// A trace's folder, or one file of it
    trace: PathBuf,
    /// Take the ground truth from here, and not from the trace's folder
    #[arg(long, value_name = "DIR")]
    truth: Option<PathBuf>,
}

impl Check {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        let folder = Folder::open(&self.trace)?;
        judge(&match self.truth.or_else(|| truth_beside(&self.trace, &folder)) {
            Some(truth) => folder.with_truth_from(truth)?,
            None => folder,
        })
    }
}

/// The ground truth of a trace that is named by its file, if the file's folder has it.
fn truth_beside(trace: &Path, opened: &Folder) -> Option<PathBuf> {
    let file = trace.canonicalize().ok().filter(|file| file.is_file() && opened.trace_files().is_ok())?;
    let neighbours = Folder::open_all_runs(file.parent()?).ok()?;
    neighbours.processes().iter().find(|process| process.trace.as_ref() == Some(&file))?.truth.clone()
}

pub(super) fn judge(folder: &Folder) -> Result<ExitCode, Failure> {
    let verdict = hsalab::check(folder)?;
    print(format_args!("{verdict:#}\n"))?;
    Ok(if verdict.is_clean() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
