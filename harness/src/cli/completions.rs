//! `hsalab completions`.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, Failure};

/// Print a script with which a shell completes subcommands, options and values
#[derive(Args)]
#[command(
    after_help = "Examples:\n  source <(hsalab completions bash)\n  hsalab completions zsh > _hsalab\n  \
                        hsalab completions fish > hsalab.fish"
)]
pub(super) struct Completions {
    /// The shell to write it for
    #[arg(ignore_case = true)]
    shell: Shell,
}

impl Completions {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        // The generator panics if a write fails, as one to a closed pipe does.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "hsalab", &mut script);
        super::written(io::stdout().write_all(&script))?;
        Ok(ExitCode::SUCCESS)
    }
}
