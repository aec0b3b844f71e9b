//! `hsalab diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use hsalab::diff::{self, Limits};

use super::{Failure, input, print, progress, report};

/// Compare two traces by name and by marker range, and fail if the new one does more
///
/// The measures are kernels, work-items, kernel-time, copies, copy-bytes, copy-calls, memsets, allocations,
/// allocated-bytes, peak-memory, synchronisations and calls. Without limits, work-items, kernel-time and calls may grow,
/// and no other.
/// Exits with 1 if a limit is exceeded or cannot be judged or the new trace is incomplete, and with 2 if an input
/// cannot be read.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  hsalab diff hsalab-trace profiles --limit copies=2 --limit copy-bytes=10%\n  \
                        hsalab diff results.json pytorch.json.gz --limit all=any --markdown"
)]
pub(super) struct Diff {
    /// The trace to compare with, in any format that report reads
    old: PathBuf,
    /// The trace to judge
    new: PathBuf,
    /// Let a measure, or all, grow by an amount, a share or any: copy-bytes=4MiB, kernels:gemm*=10%; repeatable
    #[arg(long, value_name = "MEASURE[:GLOB]=GROWTH")]
    limit: Vec<String>,
    /// Read limits from this TOML file; --limit overrides them
    #[arg(long, value_name = "FILE")]
    limits: Option<PathBuf>,
    /// Name this many changes of each measure, or all [default: 20]
    #[arg(long, value_name = "N", value_parser = report::rows, allow_negative_numbers = true)]
    top: Option<usize>,
    /// Shorten no name
    #[arg(long)]
    full_names: bool,
    /// Print Markdown, for a pull request
    #[arg(long)]
    markdown: bool,
    /// Print JSON, with every change and whole names
    #[arg(long, conflicts_with_all = ["top", "markdown"])]
    json: bool,
    #[command(flatten)]
    part: input::Part,
}

impl Diff {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        // Before the imports, which may take long.
        let limits = self.limits.iter().try_fold(Limits::default(), Limits::with_file)?;
        let limits = self.limit.iter().try_fold(limits, |limits, limit| limits.with(limit))?;
        let (old, new) = (self.part.open(&self.old)?, self.part.open(&self.new)?);
        let diff =
            progress::during("comparing", &self.new, || diff::Diff::between(&old, &new))?.with_limits(limits);
        let diff = report::width().into_iter().fold(diff, diff::Diff::with_width);
        let diff = self.top.into_iter().fold(diff, diff::Diff::with_rows);
        let diff = if self.full_names { diff.with_full_names() } else { diff };
        match (self.json, self.markdown) {
            (true, _) => print(diff.to_json()),
            (_, true) => print(diff.to_markdown()),
            _ => print(&diff),
        }?;
        Ok(if diff.is_within_limits() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
