//! `hsalab demo`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::{env, fs};

use clap::{Args, ValueHint};
use hsalab::{Kernels, Machine, Player, Selection, scenario};
use hsalab_formats::folder::{self, OUTPUT_VARIABLE};
use hsalab_os::shell;

use super::export::Format;
use super::{Failure, check, print, report, trace};

/// Trace a built-in workload on two simulated GPUs, check the trace and report it
#[derive(Args)]
#[command(after_help = "Example:\n  hsalab demo")]
pub(super) struct Demo {
    /// The trace's folder [default: a new one named hsalab-trace, hsalab-trace-2 and so on]
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath, env = OUTPUT_VARIABLE)]
    output: Option<PathBuf>,
}

impl Demo {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        let output = match self.output {
            Some(output) => output,
            None => trace::fresh_folder()
                .or_else(|failure| folder::create_fresh(&env::temp_dir()).or(Err(failure)))?,
        };
        let mut machine = Machine::from_env()?;
        machine.gpus = "2".parse()?;
        machine.kernels = Kernels::Skip;
        let outcome =
            Player::mock(machine).trace(Selection::default()).output(&output).play(&scenario::demo())?;
        if !outcome.is_success() {
            say!("the demo's workload failed: {outcome}");
            _ = fs::remove_dir(&output);
            return Ok(ExitCode::FAILURE);
        }

        let folder = outcome.folder()?;
        let timeline = Format::Chrome.beside(&output, None);
        Format::Chrome.write_to(&folder, &timeline)?;
        print(format_args!("{}\n", report::of(&folder)?))?;
        let exit_code = check::judge(&folder)?;
        print(format_args!(
            "Open {} in Perfetto: https://ui.perfetto.dev\n",
            shell::display(timeline.as_os_str())
        ))?;
        Ok(exit_code)
    }
}
