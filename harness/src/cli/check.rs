//! `hsalab check`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use hsalab::Folder;
use hsalab::check::{Kind, Verdict};
use hsalab_formats::ErrorKind;
use hsalab_formats::container::Content;

use super::{Failure, print};

/// Check a trace against the invariants, and against ground truth if there is any
///
/// Another tool's records are given as a CSV of kind, name, start, end and perhaps gpu and queue, and need
/// --truth. Exits with 1 if something is wrong or there is nothing to check, and with 2 if the input cannot
/// be read.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  hsalab check hsalab-trace\n  hsalab check theirs.csv --truth out --kinds kernel,copy"
)]
pub(super) struct Check {
    /// A trace's folder, one file of it, or another tool's CSV (- for standard input)
    trace: PathBuf,
    /// Take the ground truth from here, and not from the trace's folder
    #[arg(long, value_name = "DIR")]
    truth: Option<PathBuf>,
    /// Judge these in a CSV: kernel, copy, barrier, call [default: those that it has]
    #[arg(long, value_name = "KINDS", value_delimiter = ',')]
    kinds: Vec<Kind>,
}

impl Check {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        if self.trace == Path::new("-") {
            return self.judge_records(io::stdin().lock());
        }
        if self.names_records() {
            let file = File::open(&self.trace);
            return self.judge_records(
                file.map_err(|cause| Failure::new(format!("{}: {cause}", self.trace.display())))?,
            );
        }
        let folder = Folder::open(&self.trace)?;
        if !self.kinds.is_empty() {
            return Err(Failure::new(
                "--kinds is for another tool's CSV; a trace says itself what was enabled",
            ));
        }
        judge(&match self.truth.or_else(|| truth_beside(&self.trace, &folder)) {
            Some(truth) => folder.with_truth_from(truth)?,
            None => folder,
        })
    }

    /// A file that is not ours is taken for a CSV if its name or `--truth` suggests one. So is a pipe.
    fn names_records(&self) -> bool {
        let is =
            |extension: &str| self.trace.extension().is_some_and(|end| end.eq_ignore_ascii_case(extension));
        let is_ours = self.trace.is_dir() || is(Content::Trace.extension()) || is(Content::Truth.extension());
        let is_foreign = |error: hsalab_formats::Error| {
            matches!(error.kind(), ErrorKind::NotATrace | ErrorKind::Headerless | ErrorKind::Io(_))
        };
        !is_ours && (is("csv") || self.truth.is_some()) && Folder::open(&self.trace).is_err_and(is_foreign)
    }

    fn judge_records(&self, input: impl Read) -> Result<ExitCode, Failure> {
        let needed = "another tool's records need --truth DIR: the folder of `hsalab run -o DIR`";
        let truth = Folder::open_truth(self.truth.as_ref().ok_or_else(|| Failure::new(needed))?)?;
        announce(&hsalab::check::records(input, &truth, &self.kinds)?)
    }
}

/// The ground truth of a trace that is named by its file, if the file's folder has it.
fn truth_beside(trace: &Path, opened: &Folder) -> Option<PathBuf> {
    let file = trace.canonicalize().ok().filter(|file| file.is_file() && opened.trace_files().is_ok())?;
    let neighbours = Folder::open_all_runs(file.parent()?).ok()?;
    neighbours.processes().iter().find(|process| process.trace.as_ref() == Some(&file))?.truth.clone()
}

pub(super) fn judge(folder: &Folder) -> Result<ExitCode, Failure> {
    announce(&hsalab::check(folder)?)
}

fn announce(verdict: &Verdict) -> Result<ExitCode, Failure> {
    print(format_args!("{verdict:#}\n"))?;
    Ok(if verdict.is_clean() && !verdict.is_vacuous() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
