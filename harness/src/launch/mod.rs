//! Starts programs on the mock, under the tracer, or both.

pub(crate) mod library;
mod lists;
mod sdk;
mod tools;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use hsalab_formats::{Folder, Name, folder};
use hsalab_mock_config::settings::CACHE_VARIABLE;
use hsalab_mock_config::tool_lists::SDK_TOOLS_VARIABLE;

use self::library::locate_to_preload;
use self::lists::{append_tools, prepend};
pub use self::sdk::Sdk;
use self::tools::{Inherited, Runtime, Tools};
use crate::{Error, Libraries, Machine, Selection};

/// How many queues HIP may make on a GPU under the sanitizer, for each priority.
const QUEUES_FOR_STREAMS: &str = "1024";
/// How the names of the variables start that an isolated launch does not inherit.
const SETTINGS_AND_TOOLS: [&str; 5] =
    ["HSALAB_", "HSA_TOOLS_LIB", "HSA_TOOLS_DISABLE_REGISTER", SDK_TOOLS_VARIABLE, "ROCPROFILER_REGISTER_"];

/// How to run a program: on which runtime, under which tools, and where its records go.
///
/// With no setting, a program runs as it would without hsalab.
///
/// ```
/// use hsalab::{Launch, Machine};
///
/// let mut command = Launch::new().mock(Machine::default()).command("sh")?;
/// let output = command.args(["-c", "echo $HSALAB_GPU"]).output()?;
/// assert_eq!(output.stdout, b"mi210\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Launch {
    pub(crate) machine: Option<Machine>,
    pub(crate) selection: Option<Selection>,
    pub(crate) tools: Vec<PathBuf>,
    pub(crate) sdk: Option<PathBuf>,
    pub(crate) preloads: Vec<PathBuf>,
    pub(crate) env: BTreeMap<OsString, OsString>,
    output: Option<PathBuf>,
    is_isolated: bool,
}

impl Launch {
    /// The installed runtime, untraced.
    pub fn new() -> Self {
        Self::default()
    }

    /// Like [`new`](Self::new), but deaf to the settings and tools that this process's environment names.
    pub(crate) fn isolated() -> Self {
        Self { is_isolated: true, ..Self::default() }
    }

    /// Puts the mock in the place of the installed runtime.
    pub fn mock(mut self, machine: Machine) -> Self {
        self.machine = Some(machine);
        self
    }

    /// Loads the file tracer. It loads after every other tool, so it sees calls as the program made them.
    pub fn trace(mut self, selection: Selection) -> Self {
        self.selection = Some(selection);
        self
    }

    /// Loads a tool library, after those that the environment or earlier calls name.
    ///
    /// One that exports `OnLoad` joins `HSA_TOOLS_LIB`. One that exports `rocprofiler_configure` joins `ROCP_TOOL_LIBRARIES`,
    /// and runs on a [rocprofiler-sdk](Self::sdk). One that has both goes the second way only if an SDK is named.
    pub fn tool(mut self, library: impl Into<PathBuf>) -> Self {
        self.tools.push(library.into());
        self
    }

    /// Preloads a rocprofiler-sdk: AMD's library or the ROCm folder that holds it, or for the name `hsalab` our own.
    ///
    /// Without this, tools get ours, and on the mock so does a program that looks for `librocprofiler-sdk.so` itself.
    pub fn sdk(mut self, library: impl Into<PathBuf>) -> Self {
        self.sdk = Some(library.into());
        self
    }

    /// Preloads a library: after those of earlier calls, and before the tracer and the mock, so that it may
    /// interpose their functions.
    pub fn preload(mut self, library: impl Into<PathBuf>) -> Self {
        self.preloads.push(library.into());
        self
    }

    /// Sets a variable in the [`command`](Self::command), as if it had been inherited: search paths and tool lists
    /// are extended, and the launch's other settings win.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Sets the folder for the trace and the ground truth. It is created if need be, and must not hold
    /// another run.
    pub fn output(mut self, folder: impl Into<PathBuf>) -> Self {
        self.output = Some(folder.into());
        self
    }

    /// A command for `program`, with everything set but its arguments.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Result<Command, Error> {
        if let Some(name) = self.env.keys().find(|name| name.is_empty() || name.as_bytes().contains(&b'=')) {
            return Err(Error::Variable(name.clone()));
        }
        let mut command = Command::new(program);
        self.stray_variables().iter().fold(&mut command, Command::env_remove);
        let variables = self.variables()?;
        command.env_remove(folder::OUTPUT_VARIABLE).envs(&self.env).envs(&variables);
        if self.machine.is_some() {
            command.env("LD_PRELOAD", with_spacer(&variables["LD_PRELOAD"], &Libraries::unpack()?));
            // SAFETY: the function makes only system calls, as it must after a fork.
            unsafe { command.pre_exec(fix_addresses) };
        }
        Ok(command)
    }

    /// The environment variables that do the work. Search paths and tool lists keep what this process has.
    pub fn variables(&self) -> Result<BTreeMap<&'static str, OsString>, Error> {
        self.variables_over(&|name| self.inherited(name))
    }

    /// The rocprofiler-sdk that is preloaded, if one is named or a tool needs one.
    #[doc(hidden)]
    pub fn sdk_in_use(&self) -> Result<Option<Sdk>, Error> {
        Ok(self.sort_tools(&|name| self.inherited(name))?.sdk)
    }

    fn inherited(&self, name: &str) -> OsString {
        let inherited = || env::var_os(name).filter(|_| !self.ignores(name.as_bytes()));
        self.env.get(OsStr::new(name)).cloned().or_else(inherited).unwrap_or_default()
    }

    /// This process's variables that the program does not inherit.
    pub(crate) fn stray_variables(&self) -> Vec<OsString> {
        env::vars_os().map(|(name, _)| name).filter(|name| self.ignores(name.as_bytes())).collect()
    }

    fn ignores(&self, name: &[u8]) -> bool {
        // The choice among this host's GPUs says nothing of simulated ones.
        let picks_real_gpus = name == b"ROCR_VISIBLE_DEVICES" && self.machine.is_some();
        let is_setting = SETTINGS_AND_TOOLS.iter().any(|start| name.starts_with(start.as_bytes()));
        self.is_isolated && (is_setting || picks_real_gpus)
    }

    fn runtime(&self) -> Runtime {
        if self.machine.is_some() { Runtime::Mock } else { Runtime::Installed }
    }

    fn sort_tools(&self, inherited: Inherited) -> Result<Tools, Error> {
        Tools::sort(&self.tools, self.sdk.as_deref(), self.runtime(), inherited)
    }

    fn variables_over(&self, inherited: Inherited) -> Result<BTreeMap<&'static str, OsString>, Error> {
        let libraries = Libraries::unpack()?;
        let sorted = self.sort_tools(inherited)?;
        let mut variables = sorted.variables(self.runtime(), inherited, &libraries);
        let with_sdk = variables.clone();
        let inherited = |name: &str| with_sdk.get(name).cloned().unwrap_or_else(|| inherited(name));

        if let Some(machine) = &self.machine {
            variables.extend(machine.variables());
            variables.insert(CACHE_VARIABLE, libraries.mock_cache().into());
            let mut preloaded = inherited("LD_PRELOAD");
            if !machine.sanitize.is_empty() {
                preloaded = prepend(&libraries.sanitizer(), &preloaded);
                // Streams that share a queue would look ordered.
                variables.insert("GPU_MAX_HW_QUEUES", QUEUES_FOR_STREAMS.into());
            }
            // It takes both: `DT_RPATH` beats the search path, and `dlopen` of the bare name beats the preload.
            variables.insert("LD_PRELOAD", prepend(&libraries.runtime(), &preloaded));
            variables.insert(
                "LD_LIBRARY_PATH",
                prepend(&libraries.runtime_folder(), &inherited("LD_LIBRARY_PATH")),
            );
        }

        let locate = |path: &PathBuf| {
            locate_to_preload(path).map_err(|cause| Error::Preload { path: path.clone(), cause })
        };
        let mut preloads = self.preloads.iter().map(locate).collect::<Result<Vec<_>, _>>()?;
        let mut tools = sorted.for_runtime;
        if let Some(sdk) = &sorted.sdk {
            preloads.push(sdk.path().into());
            tools.extend(sdk.is_ours().then(|| sdk.path().into()));
        }
        if let Some(selection) = &self.selection {
            variables.extend(selection.variables());
            tools.push(libraries.tracer());
            // Preloaded, it also sees `exec` and `_exit`, and must do so before the mock.
            preloads.push(libraries.tracer());
        }
        if !preloads.is_empty() {
            let later = variables.remove("LD_PRELOAD").unwrap_or_else(|| inherited("LD_PRELOAD"));
            variables.insert("LD_PRELOAD", preloads.iter().rfold(later, |list, path| prepend(path, &list)));
        }
        if variables.contains_key("LD_PRELOAD") {
            // AddressSanitizer refuses to start behind a preloaded library.
            let any_order = Path::new("verify_asan_link_order=0");
            variables.insert("ASAN_OPTIONS", prepend(any_order, &inherited("ASAN_OPTIONS")));
        }
        if !tools.is_empty() {
            variables.insert("HSA_TOOLS_LIB", append_tools(&inherited("HSA_TOOLS_LIB"), &tools));
        }
        if !tools.is_empty() || self.machine.is_some() && !inherited("HSALAB_TOOL").is_empty() {
            // AMD's builds skip `HSA_TOOLS_LIB` without a word when a rocprofiler-sdk tool is present.
            variables.insert("HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1".into());
        }

        if let Some(output) = &self.output {
            let run = folder::run_id();
            variables.insert(folder::OUTPUT_VARIABLE, prepare_output(output, &run)?.into());
            variables.insert(folder::RUN_VARIABLE, run);
        }
        Ok(variables)
    }
}

/// Turns address randomisation off, where the system allows it: HIP picks queues and streams by their
/// addresses, so replay by seed depends on them.
fn fix_addresses() -> io::Result<()> {
    const QUERY: libc::c_ulong = 0xffff_ffff;
    // SAFETY: `personality` takes and returns plain integers.
    unsafe {
        if let Ok(current) = libc::c_ulong::try_from(libc::personality(QUERY)) {
            libc::personality(current | libc::ADDR_NO_RANDOMIZE as libc::c_ulong);
        }
    }
    Ok(())
}

/// Puts the [spacer](crate::spacer) where the tracer would be in a list of preloads, unless that is there.
fn with_spacer(list: &OsStr, libraries: &Libraries) -> OsString {
    let (runtime, spacer) = (libraries.runtime(), libraries.spacer());
    let mut preloads = Vec::from_iter(env::split_paths(list).filter(|path| *path != spacer));
    if !preloads.contains(&libraries.tracer()) {
        preloads.insert(preloads.iter().position(|path| *path == runtime).unwrap_or(0), spacer);
    }
    env::join_paths(preloads).unwrap_or_else(|_| list.into())
}

/// Makes sure that files of `run` can go into `output`, and gives its path from any working folder.
fn prepare_output(output: &Path, run: &OsStr) -> Result<PathBuf, Error> {
    let writable = || {
        fs::create_dir_all(output).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => io::ErrorKind::NotADirectory.into(),
            _ => error,
        })?;
        tempfile::tempfile_in(output)?;
        path::absolute(output)
    };
    let path = writable().map_err(|cause| Error::Output { path: output.to_owned(), cause })?;
    match Folder::open_all_runs(output) {
        Ok(found) if found.runs() != [Name::from(run)] => Err(Error::OtherRun(output.to_owned())),
        _ => Ok(path),
    }
}

#[cfg(test)]
mod tests {
    use hsalab_formats::{Header, trace};

    use super::*;

    #[test]
    fn what_is_already_preloaded_and_listed_is_kept() {
        let launch = Launch::new().mock(Machine::default()).trace(Selection::default());
        let lists = ["LD_PRELOAD", "LD_LIBRARY_PATH", "HSA_TOOLS_LIB"];
        let inherited =
            |name: &str| if lists.contains(&name) { format!("/{name}").into() } else { "".into() };
        let variables = launch.variables_over(&inherited).unwrap();
        let libraries = Libraries::unpack().unwrap();
        let text = |name| variables[name].to_str().unwrap();
        assert_eq!(
            text("LD_PRELOAD"),
            format!("{}:{}:/LD_PRELOAD", libraries.tracer().display(), libraries.runtime().display())
        );
        assert_eq!(
            text("LD_LIBRARY_PATH"),
            format!(
                "{}:{}:/LD_LIBRARY_PATH",
                libraries.runtime_folder().display(),
                libraries.sdk_folder().display()
            )
        );
        assert!(text("HSA_TOOLS_LIB").starts_with("/HSA_TOOLS_LIB /"));

        let again = launch.variables_over(&|name| variables.get(name).cloned().unwrap_or_default()).unwrap();
        assert_eq!(again, variables, "a launch inside a launch names nothing twice");
    }

    #[test]
    fn preloads_come_first_and_in_order_and_a_given_search_path_is_extended() {
        let [first, second, spaced] =
            ["a", "b", "c d"].map(|end| tempfile::NamedTempFile::with_suffix(end).unwrap());
        let launch = Launch::new().mock(Machine::default()).env("LD_PRELOAD", "/last");
        let launch = launch.preload(first.path()).preload(second.path());
        let runtime = Libraries::unpack().unwrap().runtime();
        let expected = env::join_paths([first.path(), second.path(), &runtime, Path::new("/last")]).unwrap();
        assert_eq!(launch.variables().unwrap()["LD_PRELOAD"], expected);
        assert!(matches!(launch.preload(spaced.path()).variables(), Err(Error::Preload { .. })));
    }

    #[test]
    fn a_folder_takes_more_files_of_its_own_run_and_none_of_another() {
        let output = tempfile::tempdir().unwrap();
        let header = Header::of_this_process().run("first".into());
        trace::Writer::create_for(output.path(), &header).unwrap().finish().unwrap();
        assert!(prepare_output(output.path(), OsStr::new("first")).is_ok());
        assert!(matches!(prepare_output(output.path(), OsStr::new("second")), Err(Error::OtherRun(_))));
    }
}
