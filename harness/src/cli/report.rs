//! `hsalab report`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use hsalab::Folder;

use super::{Failure, print};

/// Summarise a trace: losses first, then calls, kernels, copies and devices
#[derive(Args)]
#[command(after_help = "Example:\n  hsalab report hsalab-trace")]
pub(super) struct Report {
    /// A trace's folder, or one file of it
    trace: PathBuf,
}

impl Report {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        print(hsalab::report::Report::of(&Folder::open(self.trace)?)?)?;
        Ok(ExitCode::SUCCESS)
    }
}
