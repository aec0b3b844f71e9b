//! Options that several subcommands share. The libraries read each one's variable, and a flag overrides it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use clap::{Args, ValueHint};
use hsalab::{
    Chaos, Clock, CollectionPeriod, Config, Gpu, GpuCount, InvalidSelection, KernelThreadCount, Kernels,
    Launch, Machine, Pattern, RangePattern, Release, Sanitize, Sdk, Selection, Suppressions, Threads,
};
use hsalab_tracer_config::parse_list;

use super::Failure;
use super::choice::Choice;

#[derive(Args)]
#[command(next_help_heading = "Machine")]
pub(super) struct MachineOptions {
    /// The model of every GPU [default: mi210] [env: HSALAB_GPU]
    #[arg(long, value_name = "MODEL", value_parser = Choice::among(Gpu::ALL, Gpu::name))]
    gpu: Option<Gpu>,
    /// How many GPUs, up to 64 [default: 1] [env: HSALAB_GPUS]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    gpus: Option<GpuCount>,
    /// Picks the durations of work and the order of threads; the same seed replays a run [default: 0] [env: HSALAB_SEED]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    seed: Option<u64>,
    /// The ROCm release to present, 5.2 to 7.0, 7.2 or 10 [default: 7.2] [env: HSALAB_ROCM]
    #[arg(long, value_name = "RELEASE", value_parser = Choice::among(Release::ALL, Release::name), hide_possible_values = true)]
    rocm: Option<Release>,
    /// run, skip (only take time) or auto (run where supported, and say so where not) [default: auto]
    /// [env: HSALAB_KERNELS]
    #[arg(long, value_name = "MODE", value_parser = Choice::among(Kernels::ALL, Kernels::name), hide_possible_values = true)]
    kernels: Option<Kernels>,
    /// How many of the host's threads run a kernel; with more than 1, races within a kernel do not replay [default: 1]
    /// [env: HSALAB_KERNEL_THREADS]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    kernel_threads: Option<KernelThreadCount>,
    /// virtual, or host for tools that mix host and device times (nothing replays) [default: virtual]
    /// [env: HSALAB_CLOCK]
    #[arg(long, value_parser = Choice::among(Clock::ALL, Clock::name), hide_possible_values = true)]
    clock: Option<Clock>,
    /// seeded (one at a time, in virtual time), fine (also interleaved inside tools) or parallel (faster; threads do not
    /// replay) [default: seeded] [env: HSALAB_THREADS]
    #[arg(long, value_name = "MODE", value_parser = Choice::among(Threads::ALL, Threads::name), hide_possible_values = true)]
    threads: Option<Threads>,
    /// on has the seed fill fresh memory with garbage, and pick the order of workgroups and wavefronts
    /// [default: off, and on for explore] [env: HSALAB_CHAOS]
    #[arg(long, value_name = "MODE", value_parser = Choice::among(Chaos::ALL, Chaos::name), hide_possible_values = true)]
    chaos: Option<Chaos>,
    /// Look for races and unwritten memory, and exit with 1 if there are any. The checks are work-race, host-race,
    /// use-after-free, unwritten-memory, unwritten-lds, lds-race, global-race and missing-waitcnt [env: HSALAB_SANITIZE]
    #[arg(long, value_name = "CHECK,...", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    sanitize: Option<Sanitize>,
    /// Leave out the findings of --sanitize that a line CHECK:NAME of this file matches [env: HSALAB_SUPPRESSIONS]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    suppressions: Option<PathBuf>,
    /// Topology, costs, faults and misuse checks, in TOML [env: HSALAB_CONFIG]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    config: Option<OsString>,
    /// Load a library that exports rocprofiler_configure or OnLoad; may be repeated [env: HSALAB_TOOL]
    #[arg(long, value_name = "LIB")]
    tool: Vec<PathBuf>,
    /// Preload a rocprofiler-sdk: AMD's library, its ROCm folder, or hsalab for our own, which tools get by default
    #[arg(long, value_name = "PATH", value_hint = ValueHint::AnyPath, env = "HSALAB_SDK")]
    sdk: Option<PathBuf>,
}

impl MachineOptions {
    pub(super) fn on_mock(&self) -> Result<Launch, Failure> {
        Ok(self.with_tools().mock(self.machine()?))
    }

    pub(super) fn machine(&self) -> Result<Machine, Failure> {
        let mut machine = Machine::from_env()?;
        if let Some(config) = &self.config {
            machine = machine.with_config(Config::from_setting(config)?);
        }
        machine.clock = self.clock.unwrap_or(machine.clock);
        machine.threads = self.threads.unwrap_or(machine.threads);
        machine.chaos = self.chaos.unwrap_or(machine.chaos);
        machine.sanitize = self.sanitize.unwrap_or(machine.sanitize);
        if let Some(file) = &self.suppressions {
            machine.suppressions = Suppressions::load(file)?;
        }
        machine.gpu = self.gpu.unwrap_or(machine.gpu);
        machine.gpus = self.gpus.unwrap_or(machine.gpus);
        machine.seed = self.seed.unwrap_or(machine.seed);
        machine.rocm = self.rocm.unwrap_or(machine.rocm);
        machine.kernels = self.kernels.unwrap_or(machine.kernels);
        machine.kernel_threads = self.kernel_threads.unwrap_or(machine.kernel_threads);
        Ok(machine)
    }

    /// The same for a search, which leaves to the seed all that the user has not decided.
    pub(super) fn machine_to_explore(&self) -> Result<Machine, Failure> {
        let mut machine = self.machine()?;
        if self.chaos.is_none() && std::env::var_os("HSALAB_CHAOS").is_none_or(|value| value.is_empty()) {
            machine.chaos = Chaos::On;
        }
        Ok(machine)
    }

    /// Refuses the flags that only the mock could obey.
    pub(super) fn on_installed_runtime(&self) -> Result<Launch, Failure> {
        match self.first_for_the_mock() {
            Some(flag) => Err(Failure::new(format!("--{flag} describes a simulated machine; add --mock"))),
            None => Ok(self.with_tools()),
        }
    }

    /// The first flag that was given and that only the mock could obey.
    pub(super) fn first_for_the_mock(&self) -> Option<&'static str> {
        let given = [
            ("gpu", self.gpu.is_some()),
            ("gpus", self.gpus.is_some()),
            ("seed", self.seed.is_some()),
            ("rocm", self.rocm.is_some()),
            ("kernels", self.kernels.is_some()),
            ("kernel-threads", self.kernel_threads.is_some()),
            ("clock", self.clock.is_some()),
            ("threads", self.threads.is_some()),
            ("chaos", self.chaos.is_some()),
            ("sanitize", self.sanitize.is_some()),
            ("suppressions", self.suppressions.is_some()),
            ("config", self.config.is_some()),
        ];
        given.into_iter().find_map(|(flag, is_given)| is_given.then_some(flag))
    }

    pub(super) fn tools(&self) -> &[PathBuf] {
        &self.tool
    }

    pub(super) fn sdk(&self) -> Option<&Path> {
        self.sdk.as_deref()
    }

    pub(super) fn with_tools(&self) -> Launch {
        self.tool.iter().fold(self.sdk.iter().fold(Launch::new(), Launch::sdk), Launch::tool)
    }
}

/// Says which rocprofiler-sdk a launch preloads, if any.
pub(super) fn name_sdk(sdk: Option<&Sdk>) {
    if let Some(sdk) = sdk {
        say!("using {sdk}");
    }
}

#[derive(Args)]
#[command(next_help_heading = "What to trace (everything, unless narrowed)")]
pub(super) struct SelectionOptions {
    /// HSA calls [env: HSALAB_HSA_TRACE]
    #[arg(long)]
    hsa_trace: bool,
    /// Kernel dispatches and barriers [env: HSALAB_KERNEL_TRACE]
    #[arg(long)]
    kernel_trace: bool,
    /// Asynchronous copies [env: HSALAB_MEMORY_COPY_TRACE]
    #[arg(long)]
    memory_copy_trace: bool,
    /// HIP calls [env: HSALAB_HIP_TRACE]
    #[arg(long)]
    hip_trace: bool,
    /// ROCTx marks and ranges [env: HSALAB_MARKER_TRACE]
    #[arg(long)]
    marker_trace: bool,
    /// Only the functions, activities (kernel_dispatch, memory_copy, barrier) and kernels that match; may be repeated.
    /// kernel:GLOB names kernels alone. memory_allocation and code_object can match only when no --*-trace flag is
    /// given [env: HSALAB_ONLY]
    #[arg(long, value_name = "GLOB")]
    only: Vec<List<Pattern>>,
    /// Not those that match; may be repeated [env: HSALAB_EXCEPT]
    #[arg(long, value_name = "GLOB")]
    except: Vec<List<Pattern>>,
    /// Only while a ROCTx range that matches is open: a pushed one on its thread, a started one on all; may be repeated
    /// [env: HSALAB_MARKER_RANGE]
    #[arg(long, value_name = "GLOB")]
    marker_range: Vec<List<RangePattern>>,
    /// Only for DURATION, once DELAY has passed since hsa_init or the period before, as in 2s:500ms. A third part says how
    /// often, 0 for ever; may be repeated [env: HSALAB_COLLECTION_PERIOD]
    #[arg(short = 'P', long, value_name = "DELAY:DURATION", allow_hyphen_values = true)]
    collection_period: Vec<List<CollectionPeriod>>,
    /// Start paused, until the program calls roctxProfilerResume [env: HSALAB_SELECTED_REGIONS]
    #[arg(long)]
    selected_regions: bool,
    /// Also record each call's arguments [env: HSALAB_ARGS]
    #[arg(long)]
    args: bool,
}

/// The items of one option's value. Clap would also divide them at the commas of a C++ name.
#[derive(Clone)]
struct List<T>(Vec<T>);

impl<T: FromStr<Err = InvalidSelection>> FromStr for List<T> {
    type Err = InvalidSelection;

    fn from_str(text: &str) -> Result<Self, InvalidSelection> {
        let items = parse_list(text)?;
        // A blank item says for itself why it is none.
        Ok(Self(if items.is_empty() { vec!["".parse()?] } else { items }))
    }
}

/// Replaces what a variable has set, if the option was given.
fn override_with<T: Clone>(given: &[List<T>], setting: &mut Vec<T>) {
    if !given.is_empty() {
        *setting = given.iter().flat_map(|list| list.0.iter().cloned()).collect();
    }
}

impl SelectionOptions {
    pub(super) fn selection(&self) -> Result<Selection, Failure> {
        let mut selection = Selection::from_env()?;
        if self.hsa_trace
            || self.kernel_trace
            || self.memory_copy_trace
            || self.hip_trace
            || self.marker_trace
        {
            selection.hsa_trace = self.hsa_trace;
            selection.kernel_trace = self.kernel_trace;
            selection.memory_copy_trace = self.memory_copy_trace;
            selection.hip_trace = self.hip_trace;
            selection.marker_trace = self.marker_trace;
        }
        selection.args |= self.args;
        selection.selected_regions |= self.selected_regions;
        override_with(&self.only, &mut selection.only);
        override_with(&self.except, &mut selection.except);
        override_with(&self.marker_range, &mut selection.marker_ranges);
        override_with(&self.collection_period, &mut selection.collection_periods);
        selection.validate()?;
        if selection.operations().iter().next().is_none() {
            return Err(Failure::new("these options leave nothing to trace"));
        }
        Ok(selection)
    }
}

pub(super) fn time_limit(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    match seconds.map_or_else(|| humantime::parse_duration(&text.to_lowercase()), Ok) {
        Ok(Duration::ZERO) => Err("no run could finish in no time".into()),
        limit => limit.map_err(|error| error.to_string()),
    }
}

pub(super) fn assignment(text: OsString) -> Result<(OsString, OsString), &'static str> {
    let mut parts = text.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    match (parts.next(), parts.next()) {
        (Some(name), Some(value)) if !name.is_empty() => Ok((name.into(), value.into())),
        _ => Err("give a name, = and a value"),
    }
}
