//! The settings of a simulated machine, and the variables that carry them to a program.

use std::ffi::{OsStr, OsString};
use std::fmt;

use hsalab_abi::Release;
use hsalab_os::shell;

use crate::choices::{
    Chaos, Clock, Gpu, GpuCount, InvalidSetting, KernelThreadCount, Kernels, Threads, whole_number,
};
use crate::{Config, Sanitize, Suppressions};

const GPU: &str = "HSALAB_GPU";
const GPUS: &str = "HSALAB_GPUS";
const SEED: &str = "HSALAB_SEED";
const ROCM: &str = "HSALAB_ROCM";
const KERNELS: &str = "HSALAB_KERNELS";
const KERNEL_THREADS: &str = "HSALAB_KERNEL_THREADS";
const CLOCK: &str = "HSALAB_CLOCK";
const THREADS: &str = "HSALAB_THREADS";
const CONFIG: &str = "HSALAB_CONFIG";
const SANITIZE: &str = "HSALAB_SANITIZE";
const SUPPRESSIONS: &str = "HSALAB_SUPPRESSIONS";
const CHAOS: &str = "HSALAB_CHAOS";

/// What the mock simulates. The default is one MI210 under ROCm 7.2, with seed 0.
///
/// ```
/// use hsalab_mock_config::{Gpu, Machine};
///
/// let mut machine = Machine::default();
/// machine.gpu = Gpu::Mi300x;
/// machine.gpus = "4".parse()?;
/// assert!(machine.variables().contains(&("HSALAB_GPUS", "4".into())));
/// # Ok::<(), hsalab_mock_config::InvalidSetting>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Machine {
    /// The model of every GPU (`HSALAB_GPU`).
    pub gpu: Gpu,
    /// The number of GPU agents (`HSALAB_GPUS`).
    pub gpus: GpuCount,
    /// Picks the durations of simulated work, and the order of threads (`HSALAB_SEED`).
    pub seed: u64,
    /// The ROCm release to present (`HSALAB_ROCM`).
    pub rocm: Release,
    /// Whether kernels execute (`HSALAB_KERNELS`).
    pub kernels: Kernels,
    /// How many of the host's threads run a kernel. With more than one, races within a kernel do not replay.
    pub kernel_threads: KernelThreadCount,
    /// What paces simulated work (`HSALAB_CLOCK`).
    pub clock: Clock,
    /// How the program's threads run (`HSALAB_THREADS`). On the host's clock they are always parallel.
    pub threads: Threads,
    /// Topology, costs, faults and misuse checks (`HSALAB_CONFIG`). Set it with [`with_config`](Self::with_config).
    pub config: Config,
    /// The checks for races and unwritten memory that run (`HSALAB_SANITIZE`).
    pub sanitize: Sanitize,
    /// Those of their findings that are left out (`HSALAB_SUPPRESSIONS`).
    pub suppressions: Suppressions,
    /// Whether the seed picks what a GPU leaves open (`HSALAB_CHAOS`).
    pub chaos: Chaos,
}

impl Machine {
    /// Reads the `HSALAB_*` variables. One that is unset or blank keeps its default.
    pub fn from_env() -> Result<Self, InvalidSetting> {
        let machine = Self::from_variables(std::env::var_os)?;
        // The interpreter's variables are no part of a machine, but are best refused before a program starts.
        machine.config.interpreter().map_err(InvalidSetting)?;
        Ok(machine)
    }

    /// Takes a configuration, and with it the model and number of GPUs, the kernels' threads and the sanitizer's checks, if it gives them.
    #[must_use]
    pub fn with_config(self, config: Config) -> Self {
        let (gpu, gpus) = (config.topology().gpu, config.topology().gpus);
        let sanitize = config.sanitize().unwrap_or(self.sanitize);
        let kernel_threads = config.kernel_threads().unwrap_or(self.kernel_threads);
        Self {
            gpu: gpu.unwrap_or(self.gpu),
            gpus: gpus.unwrap_or(self.gpus),
            sanitize,
            kernel_threads,
            config,
            ..self
        }
    }

    /// The variables that make a program's mock simulate this machine.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        let settings: [(_, &dyn fmt::Display); 10] = [
            (GPU, &self.gpu),
            (GPUS, &self.gpus),
            (SEED, &self.seed),
            (ROCM, &self.rocm),
            (KERNELS, &self.kernels),
            (KERNEL_THREADS, &self.kernel_threads),
            (CLOCK, &self.clock),
            (THREADS, &self.threads),
            (SANITIZE, &self.sanitize),
            (CHAOS, &self.chaos),
        ];
        let settings = settings.into_iter().map(|(name, value)| (name, value.to_string().into()));
        settings
            .chain([(SUPPRESSIONS, self.suppressions.setting()), (CONFIG, self.config.setting())])
            .collect()
    }

    /// The shell command that runs a program on this machine, under these tools and this value of `--sdk`.
    #[doc(hidden)]
    pub fn replay_command(
        &self,
        tools: &[impl AsRef<OsStr>],
        sdk: Option<&OsStr>,
        program: &[impl AsRef<OsStr>],
    ) -> String {
        // A flag is needed where a default would not do, or where this shell's variable would take its place.
        let (defaults, inherited) =
            (Self::default().with_config(self.config.clone()).variables(), |name| std::env::var_os(name));
        let mut words = vec!["hsalab run".to_owned()];
        for ((name, value), (_, default)) in self.variables().into_iter().zip(defaults) {
            let is_implied = if name == CONFIG || name == SUPPRESSIONS {
                value.is_empty()
            } else {
                value == default && inherited(name).is_none_or(|other| other == value)
            };
            if name == SEED || !is_implied {
                words.push(format!(
                    "--{}{}{}",
                    name.trim_start_matches("HSALAB_").replace('_', "-").to_lowercase(),
                    // That flag also stands alone.
                    if name == SANITIZE { '=' } else { ' ' },
                    shell::display(&value)
                ));
            }
        }
        words.extend(tools.iter().map(|tool| format!("--tool {}", shell::display(tool.as_ref()))));
        words.extend(sdk.map(|sdk| format!("--sdk {}", shell::display(sdk))));
        words.push("--".to_owned());
        words.extend(program.iter().map(|word| shell::display(word.as_ref())));
        words.join(" ")
    }

    fn from_variables(get: impl Fn(&'static str) -> Option<OsString>) -> Result<Self, InvalidSetting> {
        let config = get(CONFIG).filter(|value| !value.is_empty()).map(|value| Config::from_setting(&value));
        let config = config.transpose().map_err(|cause| InvalidSetting(format!("{CONFIG}: {cause}")))?;
        let base = Self::default().with_config(config.unwrap_or_default());
        let suppressions =
            get(SUPPRESSIONS).filter(|path| !path.is_empty()).map(Suppressions::load).transpose();
        Ok(Self {
            gpu: setting(GPU, &get, str::parse)?.unwrap_or(base.gpu),
            gpus: setting(GPUS, &get, str::parse)?.unwrap_or(base.gpus),
            seed: setting(SEED, &get, |text| whole_number("seed", text, u64::MAX))?.unwrap_or(base.seed),
            rocm: setting(ROCM, &get, str::parse)?.unwrap_or(base.rocm),
            kernels: setting(KERNELS, &get, str::parse)?.unwrap_or(base.kernels),
            kernel_threads: setting(KERNEL_THREADS, &get, str::parse)?.unwrap_or(base.kernel_threads),
            clock: setting(CLOCK, &get, str::parse)?.unwrap_or(base.clock),
            threads: setting(THREADS, &get, str::parse)?.unwrap_or(base.threads),
            sanitize: setting(SANITIZE, &get, str::parse)?.unwrap_or(base.sanitize),
            suppressions: suppressions
                .map_err(|cause| InvalidSetting(format!("{SUPPRESSIONS}: {cause}")))?
                .unwrap_or_default(),
            chaos: setting(CHAOS, &get, str::parse)?.unwrap_or(base.chaos),
            config: base.config,
        })
    }
}

fn setting<T, E: fmt::Display>(
    name: &'static str,
    get: impl Fn(&'static str) -> Option<OsString>,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>, InvalidSetting> {
    match get(name).unwrap_or_default().to_string_lossy().trim() {
        "" => Ok(None),
        text => parse(text).map(Some).map_err(|cause| InvalidSetting(format!("{name}: {cause}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, value: &str) -> Result<Machine, String> {
        Machine::from_variables(|wanted| (wanted == name).then(|| value.into())).map_err(|e| e.to_string())
    }

    #[test]
    fn a_machine_survives_the_trip_through_its_variables() {
        let machine = Machine {
            gpu: Gpu::Mi300x,
            gpus: GpuCount::new(8).unwrap(),
            seed: u64::MAX,
            rocm: Release::V5_2,
            kernels: Kernels::Skip,
            kernel_threads: KernelThreadCount::new(3).unwrap(),
            clock: Clock::Host,
            threads: Threads::Parallel,
            sanitize: "lds-race,work-race".parse().unwrap(),
            suppressions: Suppressions::default(),
            chaos: Chaos::On,
            config: "[topology]\ngpus = 2".parse().unwrap(),
        };
        let variables: std::collections::BTreeMap<_, _> = machine.variables().into_iter().collect();
        assert_eq!(Machine::from_variables(|name| variables.get(name).cloned()), Ok(machine));
    }

    #[test]
    fn the_kernels_threads_come_from_the_configuration_and_are_replayed_if_they_differ() {
        let mut machine = Machine::default().with_config("[kernels]\nthreads = 4".parse().unwrap());
        assert_eq!(machine.kernel_threads.get(), 4);
        let replay = |machine: &Machine| machine.replay_command(&[""; 0], None, &["app"]);
        assert!(!replay(&machine).contains("--kernel-threads"));
        machine.kernel_threads = KernelThreadCount::default();
        assert!(replay(&machine).contains(" --kernel-threads 1 "));
        assert!("[kernels]\nthreads = 0".parse::<Config>().is_err());
    }

    #[test]
    fn names_are_read_as_people_type_them_and_blanks_keep_the_default() {
        assert_eq!(with(GPU, " RX 7900 XTX\r").unwrap().gpu, Gpu::Rx7900xtx);
        assert_eq!(with(GPUS, " "), Ok(Machine::default()));
    }

    #[test]
    fn a_bad_value_is_refused_with_its_variable_and_the_valid_ones() {
        assert_eq!(
            with(GPU, "mi300").unwrap_err(),
            "HSALAB_GPU: unknown GPU \"mi300\" (did you mean mi300x?); choose from mi210, mi250, mi300x, rx7900xtx, mi355x"
        );
        assert!(with(GPUS, "65").unwrap_err().ends_with("\"65\"; give a whole number from 0 to 64"));
        assert!(with(SEED, "-1").unwrap_err().starts_with("HSALAB_SEED: invalid seed \"-1\""));
        assert!(!with(KERNELS, "\x1b[2J").unwrap_err().contains('\x1b'));
    }
}
