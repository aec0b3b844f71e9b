//! The test API: runs a scenario or a command in a process and a folder of its own.

mod machine;
mod outcome;
mod records;
mod replay;

use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use tempfile::TempDir;

pub use self::outcome::Outcome;
pub use self::records::{Trace, Truth};
use self::replay::{Played, Replay};
use crate::child::{Cancel, Capture, Child};
use crate::{Launch, Libraries, Machine, Sdk, Selection};
use hsalab_driver::report::Report;
use hsalab_driver::scenario::{Invalid, Scenario};

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// How much of the end of stdout and of stderr is kept, in bytes.
const KEPT: u64 = 64 << 20;

/// Where and how to run scenarios and commands.
///
/// Each run gets a process group and a working folder of its own, and no input, so tests can run in parallel.
/// It inherits this process's environment, without `HSALAB_*`, without the variables that load tools, such as
/// `HSA_TOOLS_LIB` and `ROCP_TOOL_LIBRARIES`, and, on the mock, without `ROCR_VISIBLE_DEVICES`.
///
/// ```
/// use hsalab::{Gpu, Machine, Player};
///
/// let player = Player::mock(Machine::default()).gpu(Gpu::Mi300x).gpus(2).seed(7);
/// player.play(&hsalab::scenario::demo())?.assert_success();
/// assert_eq!(player.run(["sh", "-c", "echo $HSALAB_GPU"])?.stdout(), "mi300x\n");
/// # Ok::<(), hsalab::PlayError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Player {
    launch: Launch,
    output: Output,
    working_folder: Option<PathBuf>,
    time_limit: Duration,
    cancel: Cancel,
    /// What was wrong with the first setting that could not be taken.
    refusal: Option<String>,
}

#[derive(Clone, Debug)]
enum Output {
    Temporary,
    Kept(PathBuf),
    /// With no folder named, the mock logs nothing, and the tracer makes its own in the working folder.
    Unnamed,
}

/// A run could not be started, or its report could not be read. One that starts and then fails has an
/// [`Outcome`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PlayError {
    /// The scenario breaks a rule.
    #[error("invalid scenario: {0}")]
    Invalid(#[from] Invalid),
    /// One of the player's settings is impossible.
    #[error("{0}")]
    Setting(String),
    /// The libraries or the output folder could not be prepared.
    #[error(transparent)]
    Launch(#[from] crate::Error),
    /// The program could not be started.
    #[error("cannot run {program:?}: {cause}")]
    Start {
        /// The program.
        program: OsString,
        /// The system's reason.
        cause: io::Error,
    },
    /// The child process or one of its files failed.
    #[error("cannot complete the run: {0}")]
    Io(#[from] io::Error),
    /// The flag given to [`Player::cancelled_by`] was set.
    #[error("the run was cancelled")]
    Cancelled,
}

impl Player {
    /// Runs on the mock.
    pub fn mock(machine: Machine) -> Self {
        Self::installed().launching(|launch| launch.mock(machine))
    }

    /// Runs on the installed runtime. For a scenario that is the one that the dynamic loader finds, or else
    /// the one under `$ROCM_PATH` or `/opt/rocm`.
    pub fn installed() -> Self {
        Self {
            launch: Launch::isolated(),
            output: Output::Temporary,
            working_folder: None,
            time_limit: TIME_LIMIT,
            cancel: Cancel::new(),
            refusal: None,
        }
    }

    /// Loads the file tracer.
    pub fn trace(self, selection: Selection) -> Self {
        self.launching(|launch| launch.trace(selection))
    }

    /// Loads a library that exports `OnLoad` or `rocprofiler_configure`, as [`Launch::tool`] does.
    pub fn tool(self, library: impl Into<PathBuf>) -> Self {
        self.launching(|launch| launch.tool(library))
    }

    /// Names the rocprofiler-sdk, as [`Launch::sdk`] does.
    pub fn sdk(self, library: impl Into<PathBuf>) -> Self {
        self.launching(|launch| launch.sdk(library))
    }

    /// The rocprofiler-sdk that is preloaded, if one is named or a tool needs one.
    #[doc(hidden)]
    pub fn sdk_in_use(&self) -> Result<Option<Sdk>, crate::Error> {
        self.launch.sdk_in_use()
    }

    /// Preloads a library, as [`Launch::preload`] does.
    pub fn preload(self, library: impl Into<PathBuf>) -> Self {
        self.launching(|launch| launch.preload(library))
    }

    /// Sets a variable, as [`Launch::env`] does.
    pub fn env(self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.launching(|launch| launch.env(name, value))
    }

    /// Keeps the trace and the ground truth in this folder. Otherwise they last as long as the [`Outcome`].
    pub fn output(self, folder: impl Into<PathBuf>) -> Self {
        Self { output: Output::Kept(folder.into()), ..self }
    }

    /// Spares the mock its ground truth, whose cost would drown a benchmark. It replaces
    /// [`output`](Self::output), and has no effect together with [`working_folder`](Self::working_folder).
    pub fn without_ground_truth(self) -> Self {
        Self { output: Output::Unnamed, ..self }
    }

    /// Starts the process in this folder, instead of in a fresh one.
    pub fn working_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { working_folder: Some(folder.into()), ..self }
    }

    /// Kills the process after this long, instead of after a minute.
    pub fn time_limit(self, time_limit: Duration) -> Self {
        Self { time_limit, ..self }
    }

    /// Once the flag is set, kills what is running and starts no more: runs give [`PlayError::Cancelled`].
    pub fn cancelled_by(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Validates the scenario, plays it and waits for its process to end.
    pub fn play(&self, scenario: &Scenario) -> Result<Outcome, PlayError> {
        scenario.validate()?;
        let (libraries, scratch) = (Libraries::unpack()?, self.prepare()?);
        let [input, report] = ["scenario.json", "report.jsonl"].map(|name| scratch.path().join(name));
        let json = serde_json::to_string(scenario).map_err(io::Error::from)?;
        fs::write(&input, &json)?;

        let mut launch = self.launch.clone();
        // With no context the driver is a plain application, and the runtime is not told of it.
        if !scenario.contexts.is_empty() {
            launch = launch.tool(libraries.driver());
        }
        let words =
            [libraries.launcher(), libraries.driver(), input.clone(), report.clone()].map(OsString::from);
        let mut outcome = self.execute(launch, &words, Played::Scenario(json), scratch)?;
        outcome.report = read_report(&report)?;
        outcome.drop_replays_of(&input);
        Ok(outcome)
    }

    /// Runs a program, given with its arguments, and waits for it to end.
    ///
    /// A relative path to the program starts from this process's working folder. The program itself starts in
    /// another, so name its files by absolute paths, or set [`working_folder`](Self::working_folder).
    pub fn run(&self, command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Outcome, PlayError> {
        let mut words: Vec<_> = command.into_iter().map(|word| word.as_ref().to_owned()).collect();
        let program = words.first_mut().ok_or_else(|| PlayError::Setting("the command is empty".into()))?;
        if program.as_encoded_bytes().contains(&b'/') {
            *program = path::absolute(&*program)?.into();
        }
        self.execute(self.launch.clone(), &words, Played::Command(words.clone()), self.prepare()?)
    }

    fn launching(self, change: impl FnOnce(Launch) -> Launch) -> Self {
        Self { launch: change(self.launch), ..self }
    }

    /// Gives a folder for one run's files, if the run may start.
    fn prepare(&self) -> Result<TempDir, PlayError> {
        if let Some(refusal) = &self.refusal {
            return Err(PlayError::Setting(refusal.clone()));
        }
        if let Some(folder) = self.working_folder.as_ref().filter(|folder| !folder.is_dir()) {
            return Err(PlayError::Setting(format!("cannot work in {folder:?}: it is not a folder")));
        }
        if self.cancel.is_cancelled() {
            return Err(PlayError::Cancelled);
        }
        let advise = |error: io::Error| {
            io::Error::new(error.kind(), format!("{error}; set TMPDIR to a writable folder"))
        };
        Ok(tempfile::Builder::new().prefix("hsalab-run-").tempdir().map_err(advise)?)
    }

    fn execute(
        &self,
        launch: Launch,
        words: &[OsString],
        played: Played,
        scratch: TempDir,
    ) -> Result<Outcome, PlayError> {
        let working = self.working_folder.clone().unwrap_or_else(|| scratch.path().join("working"));
        fs::create_dir_all(&working)?;
        let named = match &self.output {
            Output::Kept(folder) => Some(folder.clone()),
            Output::Unnamed if self.working_folder.is_none() => None,
            _ => Some(scratch.path().join("trace")),
        };
        let mut command = named.iter().fold(launch, Launch::output).command(&words[0])?;
        let (stdout, stderr) = (Capture::new()?, Capture::new()?);
        command.args(&words[1..]).current_dir(&working).stdout(stdout.stdio()?).stderr(stderr.stdio()?);
        let end = start(&mut command)?.wait(self.time_limit, &self.cancel)?.ok_or(PlayError::Cancelled)?;

        let stdout = stdout.tail(KEPT)?;
        Ok(Outcome {
            end,
            report: Report::default(),
            stdout_length: stdout.len(),
            messages: stdout + &stderr.tail(KEPT)?,
            output: named.or_else(|| tracers_folder(&working)).unwrap_or_else(|| working.clone()),
            working,
            replay: Replay::new(self.clone(), played),
            _scratch: scratch,
        })
    }
}

fn start(command: &mut Command) -> Result<Child, PlayError> {
    Child::spawn(command).map_err(|cause| PlayError::Start { program: command.get_program().into(), cause })
}

/// The folder that the tracer makes for itself when none is named.
fn tracers_folder(working: &Path) -> Option<PathBuf> {
    let mut paths = fs::read_dir(working).ok()?.flatten().map(|entry| entry.path());
    paths.find(|path| path.is_dir() && crate::Folder::open(path).is_ok())
}

/// A process that dies before the driver starts leaves no report, and its outcome says why.
fn read_report(path: &Path) -> io::Result<Report> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Report::default()),
        text => Ok(Report::parse(&text?)?),
    }
}
