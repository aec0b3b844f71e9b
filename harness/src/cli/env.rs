//! `hsalab env`.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;
use hsalab_os::shell;

use super::Failure;
use super::options::{MachineOptions, name_sdk};

/// Print the shell exports that put every later program on the mock
///
/// Unlike `hsalab run`, a shell cannot turn address randomisation off, which HIP programs need to replay
/// exactly. Start them with `setarch -R` for that.
#[derive(Args)]
#[command(after_help = "Example:\n  eval \"$(hsalab env --gpus 2)\"")]
pub(super) struct Env {
    #[command(flatten)]
    machine: MachineOptions,
}

impl Env {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        let mut script = Vec::new();
        let launch = self.machine.on_mock()?;
        name_sdk(launch.sdk_in_use()?.as_ref());
        for (name, value) in launch.variables()? {
            script.extend([b"export ", name.as_bytes(), b"=", &shell::quote(&value), b"\n"].concat());
        }
        super::written(io::stdout().write_all(&script))?;
        Ok(ExitCode::SUCCESS)
    }
}
