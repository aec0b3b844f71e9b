//! `hsalab run`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use clap::{Args, ValueHint};
use hsalab_formats::folder::OUTPUT_VARIABLE;

use super::options::MachineOptions;
use super::program::Program;
use super::{Failure, sarif};

/// What Automake and Meson take for a skipped test.
const SKIPPED: u8 = 77;

/// Run a program on the mock runtime
#[derive(Args)]
#[command(after_help = "Example:\n  hsalab run --gpus 4 --seed 7 -- ./app")]
pub(super) struct Run {
    /// Keep the ground truth in this folder
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath, env = OUTPUT_VARIABLE)]
    output: Option<PathBuf>,
    /// Exit with 77, a skipped test, if the program fails after it has needed what the mock lacks
    #[arg(long, env = "HSALAB_SKIP_UNSUPPORTED", value_parser = BoolishValueParser::new())]
    skip_unsupported: bool,
    /// Write the findings of --sanitize to this file, as SARIF
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    sarif: Option<PathBuf>,
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    machine: MachineOptions,
}

impl Run {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        let mut launch = self.machine.on_mock()?;
        if let Some(output) = self.output {
            launch = launch.output(output);
        }
        let ended = self.program.run(&launch)?;
        ended.warn_if_mock_unused();
        self.sarif.iter().try_for_each(|path| sarif::write(path, &ended.findings()))?;
        if let Some(lack) = ended.failed_for_lack().filter(|_| self.skip_unsupported) {
            say!("skipped: the program failed, and the mock does not support {lack}");
            return Ok(ExitCode::from(SKIPPED));
        }
        Ok(ended.exit_code())
    }
}
