//! `hsalab trace`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use clap::{Args, ValueHint};
use hsalab_formats::folder::{self, OUTPUT_VARIABLE};
use hsalab_formats::{Folder, Header};
use hsalab_os::attach_log::Library;
use hsalab_os::shell;

use super::Failure;
use super::export::Format;
use super::options::{MachineOptions, SelectionOptions};
use super::program::{Ended, Program};

/// Trace a program, on the installed runtime or on the mock
#[derive(Args)]
#[command(after_help = "Examples:\n  hsalab trace --mock --except 'hsa_signal_*' -o out -- ./app\n  \
                        hsalab trace --kernel-trace -f perfetto -- ./app\n  \
                        hsalab trace --mock --collection-period 0:2ms --except 'scale<*>' -- ./app")]
pub(super) struct Trace {
    /// Use the mock, and keep its ground truth beside the trace
    #[arg(long, env = "HSALAB_MOCK", value_parser = BoolishValueParser::new())]
    mock: bool,
    /// The trace's folder [default: a new one named hsalab-trace, hsalab-trace-2 and so on]
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath, env = OUTPUT_VARIABLE)]
    output: Option<PathBuf>,
    /// Export the trace into its folder when the program has ended; may be repeated
    #[arg(short, long = "format", value_name = "FORMAT", ignore_case = true, value_delimiter = ',')]
    #[arg(env = "HSALAB_FORMAT")]
    formats: Vec<Format>,
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    selection: SelectionOptions,
    #[command(flatten)]
    machine: MachineOptions,
}

impl Trace {
    pub(super) fn execute(self) -> Result<ExitCode, Failure> {
        let launch = if self.mock { self.machine.on_mock()? } else { self.machine.on_installed_runtime()? };
        let launch = launch.trace(self.selection.selection()?);
        let is_ours = self.output.as_ref().is_none_or(|output| !output.exists());
        let output = self.output.clone().map_or_else(fresh_folder, Ok)?;

        let ended = self.program.run(&launch.output(&output));
        // This fails unless the folder is empty. Other ranks of the same job create it again if they must.
        let is_gone = is_ours && fs::remove_dir(&output).is_ok();
        let ended = ended?;
        if ended.used(Library::Tracer) && !is_gone {
            self.export(&output, &ended);
            let output = shell::display(output.as_os_str());
            say!("the trace is in {output}; see it with: hsalab report {output}");
        } else {
            self.explain_absence(&ended);
        }
        Ok(ended.exit_code())
    }

    /// An export that fails says so, and leaves the exit code to the program.
    fn export(&self, output: &Path, ended: &Ended) {
        for format in BTreeSet::from_iter(&self.formats) {
            let exported = own_share(output, ended).and_then(|(folder, rank)| {
                let path = format.beside(output, rank);
                format.write_to(&folder, &path).map(|()| path)
            });
            match exported {
                Ok(path) => say!("exported to {}", shell::display(path.as_os_str())),
                Err(failure) => say!("not exported: {failure}"),
            }
        }
    }

    fn explain_absence(&self, ended: &Ended) {
        if ended.used(Library::Tracer) {
            say!("the tracer attached, but wrote no file");
        } else if self.mock {
            ended.warn_if_mock_unused();
            say!("the tracer never attached, so there is no trace");
        } else {
            say!(
                "the tracer never attached, so there is no trace: the program did not initialise an HSA runtime, \
                 or HSA_TOOLS_LIB did not reach it. \
                 Without an AMD GPU, add --mock"
            );
        }
    }
}

/// What this command exports: the whole trace, unless it is one rank of a job. Then the other ranks may still
/// be writing, so it takes its own processes, and returns the rank too.
fn own_share(output: &Path, ended: &Ended) -> Result<(Folder, Option<u32>), Failure> {
    let (folder, us, pids) = (Folder::open(output)?, Header::of_this_process(), ended.traced());
    let is_own =
        |other: &Header| pids.contains(&other.pid) && (other.host == us.host || other.rank == us.rank);
    // A batch script has a rank and no size too, and may start the launcher under this command.
    let mut own = folder.processes().iter().map(|process| &process.header).filter(|header| is_own(header));
    let is_rank = us.world_size.map_or_else(|| own.all(|header| header.rank == us.rank), |size| size > 1);
    Ok(match us.rank.filter(|_| is_rank) {
        Some(rank) => (folder.only(|process| is_own(&process.header)), Some(rank)),
        None => (folder, None),
    })
}

/// A new folder in the working one, by its bare name.
pub(super) fn fresh_folder() -> Result<PathBuf, Failure> {
    let path = folder::create_fresh(Path::new(".")).map_err(|error| {
        Failure::new(format!("cannot make a folder for the trace; name one with -o: {error}"))
    })?;
    Ok(path.file_name().map_or(path.clone(), PathBuf::from))
}
