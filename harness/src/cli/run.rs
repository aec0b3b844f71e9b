//! `hsalab run`.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueHint};
use hsalab_formats::folder::OUTPUT_VARIABLE;

use super::Failure;
use super::options::MachineOptions;
use super::program::Program;

/// Run a program on the mock runtime
#[derive(Args)]
#[command(after_help = "Example:\n  hsalab run --gpus 4 --seed 7 -- ./app")]
pub(super) struct Run {
    /// Keep the ground truth in this folder
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath, env = OUTPUT_VARIABLE)]
    output: Option<PathBuf>,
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
        Ok(ended.exit_code())
    }
}
