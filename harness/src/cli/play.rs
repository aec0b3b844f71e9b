//! `hsalab play`.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{ArgGroup, Args, ValueHint};
use hsalab::scenario::Scenario;
use hsalab::{Player, Selection};
use hsalab_formats::folder::OUTPUT_VARIABLE;

use super::options::{MachineOptions, SelectionOptions, assignment, name_sdk, time_limit};
use super::{Failure, check, written};

/// The longest scenario file, in bytes.
const LONGEST: usize = 16 << 20;
/// Variables that have no flag here. A player passes on none that it is not given.
const PASSED_ON: [&str; 10] = [
    "HSA_TOOLS_LIB",
    "HSALAB_TOOL",
    "HSALAB_DEADLOCK",
    "HSALAB_INSTRUCTION_LIMIT",
    "ROCR_VISIBLE_DEVICES",
    "ROCP_TOOL_LIBRARIES",
    "HSA_TOOLS_DISABLE_REGISTER",
    "ROCPROFILER_REGISTER_ENABLED",
    "ROCPROFILER_REGISTER_FORCE_LOAD",
    "ROCPROFILER_REGISTER_LIBRARY",
];

/// Play a scenario or run a program as the Rust test API does, to replay a test's failure
///
/// The run gets a fresh working folder and no input, and its output is shown when it has ended. Exits with 1 if it
/// fails, or if its trace does not pass the check.
#[derive(Args)]
#[command(
    group = ArgGroup::new("what").required(true),
    override_usage = "hsalab play [OPTIONS] <SCENARIO>\n       hsalab play [OPTIONS] -- <PROGRAM>...",
    after_help = "Example:\n  hsalab play --seed 7 --trace -o out scenario.json"
)]
pub(super) struct Play {
    /// A scenario in JSON, or a file that holds one, as a failed Rust test prints it
    #[arg(group = "what", value_hint = ValueHint::FilePath)]
    scenario: Option<OsString>,
    /// A program and its arguments
    #[arg(group = "what", last = true)]
    program: Vec<OsString>,
    /// Use the installed runtime, and not the mock
    #[arg(long)]
    installed: bool,
    /// Load the tracer, and check its trace; any choice of what to trace implies this
    #[arg(long)]
    trace: bool,
    /// Keep the trace and the ground truth in this folder
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath, env = OUTPUT_VARIABLE)]
    output: Option<PathBuf>,
    /// Preload a library into the run; may be repeated
    #[arg(long, value_name = "LIB")]
    preload: Vec<PathBuf>,
    /// Set a variable in the run; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = OsStringValueParser::new().try_map(assignment))]
    env: Vec<(OsString, OsString)>,
    /// Start in this folder, and not in a fresh one
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    working_folder: Option<PathBuf>,
    /// The time limit, such as 90, 500ms or 2min
    #[arg(long, value_name = "TIME", default_value = "60s", env = "HSALAB_TIMEOUT", value_parser = time_limit)]
    timeout: Duration,
    #[command(flatten)]
    selection: SelectionOptions,
    #[command(flatten)]
    machine: MachineOptions,
}

impl Play {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        let selection = Some(self.selection.selection()?);
        let selection = selection.filter(|selection| self.trace || *selection != Selection::default());
        let player = selection.iter().cloned().fold(self.player()?, Player::trace);
        name_sdk(player.sdk_in_use()?.as_ref());
        let outcome = match &self.scenario {
            Some(argument) => player.play(&read_scenario(argument)?)?,
            None => player.run(&self.program)?,
        };

        written(io::stdout().write_all(outcome.stdout().as_bytes()))?;
        _ = io::stderr().write_all(outcome.stderr().as_bytes());
        if outcome.is_success() {
            say!("{}", outcome.summary());
        } else {
            say!("the run failed: {}", outcome.summary());
        }
        let verdict = match outcome.folder() {
            Ok(folder) if selection.is_some() && folder.trace_files().is_ok() => check::judge(&folder)?,
            _ if selection.is_some() => {
                say!("the run left no trace that can be read");
                ExitCode::FAILURE
            }
            _ => ExitCode::SUCCESS,
        };
        Ok(if outcome.is_success() { verdict } else { ExitCode::FAILURE })
    }

    fn player(&self) -> Result<Player, Failure> {
        let player = match self.machine.first_for_the_mock() {
            Some(flag) if self.installed => {
                return Err(Failure::new(format!(
                    "--{flag} describes a simulated machine; drop --installed"
                )));
            }
            None if self.installed => Player::installed(),
            _ => Player::mock(self.machine.machine()?),
        };
        let player = self.machine.tools().iter().fold(player.time_limit(self.timeout), Player::tool);
        let player = self.machine.sdk().into_iter().fold(player, Player::sdk);
        let player = self.preload.iter().fold(player, Player::preload);
        let player = self.output.iter().fold(player, Player::output);
        let player = self.working_folder.iter().fold(player, Player::working_folder);
        let inherited = PASSED_ON.into_iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        Ok(inherited
            .chain(self.env.iter().cloned())
            .fold(player, |player, (name, value)| player.env(name, value)))
    }
}

fn read_scenario(argument: &OsStr) -> Result<Scenario, Failure> {
    let parse =
        |json: &[u8]| serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json));
    if argument.as_bytes().trim_ascii_start().starts_with(b"{") {
        return parse(argument.as_bytes())
            .map_err(|cause| Failure::new(format!("invalid scenario: {cause}")));
    }
    let read = || {
        let mut json = Vec::new();
        if File::open(argument)?.take(LONGEST as u64 + 1).read_to_end(&mut json)? > LONGEST {
            return Err(io::Error::other(format!("it is longer than {} MiB", LONGEST >> 20)));
        }
        Ok(parse(&json)?)
    };
    read().map_err(|cause| Failure::new(format!("cannot read the scenario {argument:?}: {cause}")))
}
