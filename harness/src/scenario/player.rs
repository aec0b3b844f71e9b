//! Plays a scenario in a child process.

use std::fs::{self, File};
use std::path::{self, Path, PathBuf};
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use super::outcome::End;
use super::report::Report;
use super::{Invalid, Outcome, Scenario};
use crate::{Launch, Libraries, Machine, Selection};

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Where and how to play scenarios. Each gets a process and a folder of its own, so tests can run in
/// parallel.
///
/// ```
/// use hsalab::Machine;
/// use hsalab::scenario::{Player, Scenario};
///
/// let outcome = Player::mock(Machine::default()).play(&Scenario::new())?;
/// assert_eq!(outcome.report().runtime(), Some(&*hsalab::Libraries::unpack()?.runtime()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Player {
    launch: Launch,
    machine: Option<Machine>,
    output: Output,
    time_limit: Duration,
}

#[derive(Clone, Debug)]
enum Output {
    Temporary,
    Kept(PathBuf),
    /// With no folder named, the mock logs nothing, and the tracer makes its own in the working folder.
    Unnamed,
}

/// A scenario could not be started, or its report could not be read. One that starts and then fails has an
/// [`Outcome`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlayError {
    /// The scenario breaks a rule.
    #[error("invalid scenario: {0}")]
    Invalid(#[from] Invalid),
    /// The libraries or the output folder could not be prepared.
    #[error(transparent)]
    Launch(#[from] crate::Error),
    /// The child process or one of its files failed.
    #[error("cannot play the scenario: {0}")]
    Io(#[from] io::Error),
}

impl Player {
    /// Plays on the mock.
    pub fn mock(machine: Machine) -> Self {
        Self { launch: Launch::new().mock(machine.clone()), machine: Some(machine), ..Self::installed() }
    }

    /// Plays on the installed runtime: the one that the dynamic loader finds, or else the one under
    /// `$ROCM_PATH` or `/opt/rocm`.
    pub fn installed() -> Self {
        Self { launch: Launch::new(), machine: None, output: Output::Temporary, time_limit: TIME_LIMIT }
    }

    /// Loads the file tracer.
    pub fn trace(self, selection: Selection) -> Self {
        Self { launch: self.launch.trace(selection), ..self }
    }

    /// Loads an HSA tool library.
    pub fn tool(self, library: impl Into<PathBuf>) -> Self {
        Self { launch: self.launch.tool(library), ..self }
    }

    /// Keeps the trace and the ground truth in this folder. Otherwise they last as long as the [`Outcome`].
    pub fn output(self, folder: impl Into<PathBuf>) -> Self {
        Self { output: Output::Kept(folder.into()), ..self }
    }

    /// Spares the mock its ground truth, whose cost would drown a benchmark. It replaces
    /// [`output`](Self::output), so a trace lasts as long as the [`Outcome`].
    pub fn without_ground_truth(self) -> Self {
        Self { output: Output::Unnamed, ..self }
    }

    /// Kills the process after this long, instead of after a minute.
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Validates the scenario, plays it and waits for its process to end.
    pub fn play(&self, scenario: &Scenario) -> Result<Outcome, PlayError> {
        scenario.validate()?;
        let libraries = Libraries::unpack()?;
        let scratch = tempfile::Builder::new().prefix("hsalab-scenario-").tempdir()?;
        let root = path::absolute(scratch.path())?;
        let [input, report, messages, working] =
            ["scenario.json", "report.jsonl", "messages", "working"].map(|name| root.join(name));
        fs::write(&input, serde_json::to_vec(scenario).map_err(io::Error::from)?)?;
        fs::create_dir(&working)?;

        let mut launch = self.launch.clone();
        // With no context the driver is a plain application, and the runtime is not told of it.
        if !scenario.contexts.is_empty() {
            launch = launch.tool(libraries.driver());
        }
        let named = match &self.output {
            Output::Temporary => Some(root.join("trace")),
            Output::Kept(folder) => Some(folder.clone()),
            Output::Unnamed => None,
        };
        let mut command = named.iter().fold(launch, Launch::output).command(libraries.launcher())?;
        command.args([&libraries.driver(), &input, &report]).current_dir(&working);
        let log = File::create(&messages)?;
        let child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?;
        let end = wait(child, self.time_limit)?.map_or(End::TimedOut(self.time_limit), End::Ended);
        let output = named.or_else(|| first_folder(&working)).unwrap_or(working);

        Ok(Outcome {
            end,
            report: read_report(&report)?,
            messages: String::from_utf8_lossy(&fs::read(messages)?).into_owned(),
            machine: self.machine.clone(),
            output,
            _scratch: scratch,
        })
    }
}

/// Gives `None` for a child that had to be killed.
fn wait(mut child: Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let start = Instant::now();
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        // Short runs are noticed at once, and long ones, such as benchmarks, are hardly disturbed.
        thread::sleep((start.elapsed() / 8).clamp(Duration::from_micros(500), Duration::from_millis(50)));
    }
    child.kill()?;
    child.wait().map(|_| None)
}

fn first_folder(parent: &Path) -> Option<PathBuf> {
    fs::read_dir(parent).ok()?.flatten().map(|entry| entry.path()).find(|path| path.is_dir())
}

/// A process that dies before the driver starts leaves no report, and its outcome says why.
fn read_report(path: &Path) -> io::Result<Report> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Report::default()),
        text => Ok(Report::parse(&text?)?),
    }
}
