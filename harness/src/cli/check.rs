//! `hsalab check`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, ValueHint};
use hsalab::Folder;
use hsalab::check::{Criteria, Verdict};
use hsalab_formats::container::Content;
use hsalab_formats::{Error, ErrorKind};

use super::criteria::RecordOptions;
use super::{Failure, input, print, progress};

/// Check a trace against the invariants, and against ground truth if there is any
///
/// A trace from another profiler is checked against the invariants. To judge another tool by ground truth, give
/// its records as a CSV of kind, name, start, end and perhaps gpu and queue, with --truth.
/// Exits with 1 if something is wrong or there is nothing to check, and with 2 if the input cannot
/// be read.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  hsalab check hsalab-trace\n  hsalab check theirs.csv --truth hsalab-trace --kinds kernel"
)]
pub(super) struct Check {
    /// A trace's folder, one file of it, or another tool's trace or CSV (- for standard input)
    trace: PathBuf,
    /// Take the ground truth from here, and not from the trace's folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    truth: Option<PathBuf>,
    #[command(flatten)]
    judged: RecordOptions,
}

impl Check {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        if let Some(truth) = &self.truth
            && self.names_records()
        {
            return self.judge_records(truth);
        }
        let folder = input::open(&self.trace).map_err(|error| self.with_advice(&error))?;
        input::say_notes(&folder);
        if self.judged.criteria() != Criteria::new() {
            return Err(Failure::new(
                "--kinds, --level and --durations are for another tool's CSV, with --truth; a trace says itself what was enabled",
            ));
        }
        judge(&match self.truth.or_else(|| truth_beside(&self.trace, &folder)) {
            Some(truth) => folder.with_truth_from(truth)?,
            None => folder,
        })
    }

    fn has_extension(&self, extension: &str) -> bool {
        self.trace.extension().is_some_and(|end| end.eq_ignore_ascii_case(extension))
    }

    /// With `--truth`, a file that is not ours is taken for a CSV. So is a pipe.
    fn names_records(&self) -> bool {
        let is_ours = self.trace.is_dir()
            || [Content::Trace.extension(), Content::Truth.extension(), "gz"]
                .iter()
                .any(|end| self.has_extension(end));
        let is_foreign = |error: Error| {
            matches!(error.kind(), ErrorKind::NotATrace | ErrorKind::Headerless | ErrorKind::Io(_))
        };
        self.trace == Path::new("-") || !is_ours && Folder::open(&self.trace).is_err_and(is_foreign)
    }

    /// A CSV that no profiler wrote may be a tool's records, for which `--truth` was forgotten.
    fn with_advice(&self, error: &Error) -> Failure {
        let may_be_records = self.has_extension("csv") || self.trace == Path::new("-");
        let advice = "another tool's records need --truth DIR: the folder of `hsalab run -o DIR`";
        Failure::new(match error.kind() {
            ErrorKind::Io(_) | ErrorKind::Sheet { .. } => error.to_string(),
            // The file is a profiler's, and the error says what to do.
            ErrorKind::Import(reason)
                if !reason.starts_with(&Error::from(ErrorKind::NotATrace).to_string()) =>
            {
                error.to_string()
            }
            _ if may_be_records => format!("{error}; {advice}"),
            _ => error.to_string(),
        })
    }

    fn judge_records(&self, truth: &Path) -> Result<ExitCode, Failure> {
        let unreadable = |cause| Failure::new(format!("{}: {cause}", self.trace.display()));
        let input: Box<dyn Read> = match self.trace == Path::new("-") {
            true => Box::new(io::stdin().lock()),
            false => Box::new(File::open(&self.trace).map_err(unreadable)?),
        };
        let truth = Folder::open_truth(truth)?;
        announce(&progress::during("checking", &self.trace, || {
            hsalab::check::records_by(input, &truth, &self.judged.criteria())
        })?)
    }
}

/// The ground truth of a trace that is named by its file, if the file's folder has it.
fn truth_beside(trace: &Path, opened: &Folder) -> Option<PathBuf> {
    let file = trace.canonicalize().ok().filter(|file| file.is_file() && opened.trace_files().is_ok())?;
    let neighbours = Folder::open_all_runs(file.parent()?).ok()?;
    neighbours.processes().iter().find(|process| process.trace.as_ref() == Some(&file))?.truth.clone()
}

pub(super) fn judge(folder: &Folder) -> Result<ExitCode, Failure> {
    announce(&progress::during("checking", folder.path(), || hsalab::check(folder))?)
}

fn announce(verdict: &Verdict) -> Result<ExitCode, Failure> {
    print(format_args!("{verdict:#}\n"))?;
    Ok(if verdict.is_clean() && !verdict.is_vacuous() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
