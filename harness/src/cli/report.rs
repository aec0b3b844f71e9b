//! `hsalab report`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, io};

use clap::Args;
use hsalab::{Folder, report};

use super::{Failure, input, print, progress};

/// Summarise a trace: losses first, then devices, a timeline, idle time, advice, kernels, copies and calls
#[derive(Args)]
#[command(
    after_help = "Examples:\n  hsalab report hsalab-trace\n  hsalab report pytorch.json.gz --top 5\n  \
                        hsalab report hsalab-trace --from 10us --to 1s\n  hsalab report hsalab-trace --json > report.json"
)]
pub(super) struct Report {
    /// A trace's folder or one file of it, or a trace from PyTorch, rocprofv3, rocprof, rocmProfileData or RCP
    trace: PathBuf,
    /// Name this many rows in each table, or all; the rest are summed [default: 20]
    #[arg(long, value_name = "N", value_parser = rows, allow_negative_numbers = true)]
    top: Option<usize>,
    /// Shorten no name and leave out no column to fit the terminal
    #[arg(long)]
    full_names: bool,
    /// Print JSON, with every row, whole names and integer nanoseconds
    #[arg(long, conflicts_with = "top")]
    json: bool,
    #[command(flatten)]
    part: input::Part,
}

impl Report {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        let mut report = of(&self.part.open(&self.trace)?)?;
        if let Some(rows) = self.top {
            report = report.with_rows(rows);
        }
        if self.full_names {
            report = report.with_full_names();
        }
        if self.json { print(report.to_json()) } else { print(report) }?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The report of a trace, as wide as `COLUMNS` or else the terminal.
pub(super) fn of(folder: &Folder) -> Result<report::Report, Failure> {
    let report = progress::during("reporting", folder.path(), || report::Report::of(folder))?;
    Ok(match width() {
        Some(width) => report.with_width(width),
        None => report,
    })
}

/// `COLUMNS`, or else the terminal's width.
pub(super) fn width() -> Option<usize> {
    let chosen =
        env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok()).filter(|&columns| columns > 0);
    chosen.or_else(|| Some(terminal_size::terminal_size_of(io::stdout())?.0.0.into()))
}

pub(super) fn rows(text: &str) -> Result<usize, &'static str> {
    if text.eq_ignore_ascii_case("all") {
        Ok(usize::MAX)
    } else {
        text.parse().or(Err("give a number of rows, or all"))
    }
}
