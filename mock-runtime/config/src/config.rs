//! The configuration file: topology, costs, limits, faults, and what to do about misuse.

#[cfg(test)]
mod tests;

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use crate::choices::KernelThreadCount;
use crate::costs::CostSettings;
use crate::kernels::{self, Interpreter, KernelCheck};
use crate::sanitize::{Sanitize, SanitizeSettings};
use crate::table::{Problem, Table};
use crate::topology::TopologySettings;
use crate::{Fault, Misuse, Response, misuse, source};

/// Everything about a simulated machine that has no flag of its own.
///
/// ```
/// use std::time::Duration;
/// use hsalab_mock_config::{Config, Fault, Machine};
///
/// let config: Config = "[costs.kernels]\n'gemm*' = '5 ms'".parse()?;
/// let config = config.with_fault(&Fault::LateHandlers { delay: Duration::from_micros(50) })?;
/// let machine = Machine::default().with_config(config);
/// assert_eq!(machine.config.faults().len(), 1);
/// # Ok::<(), hsalab_mock_config::InvalidConfig>(())
/// ```
#[derive(Clone, Default)]
pub struct Config {
    /// The TOML that the settings were read from, which is also how they reach a program.
    text: Arc<str>,
    /// The file that holds just that text.
    file: Option<Arc<Path>>,
    settings: Arc<Settings>,
}

#[derive(Debug, Default, PartialEq)]
struct Settings {
    topology: TopologySettings,
    costs: CostSettings,
    kernels: kernels::KernelSettings,
    faults: Vec<Fault>,
    responses: misuse::Responses,
    sanitize: SanitizeSettings,
}

impl Settings {
    fn read(text: &str) -> Result<Self, Problem> {
        let document = toml::de::DeTable::parse(text)?;
        let mut root = Table::root(document.get_ref());
        let settings = Self {
            topology: root.section("topology", TopologySettings::read)?,
            costs: root.section("costs", CostSettings::read)?,
            kernels: root.section("kernels", kernels::KernelSettings::read)?,
            faults: [root.sections("fault", Fault::read)?, root.sections("faults", Fault::read)?].concat(),
            responses: root.section("misuse", misuse::Responses::read)?,
            sanitize: root.section("sanitize", SanitizeSettings::read)?,
        };
        root.finish().map(|()| settings)
    }
}

impl Config {
    /// Reads a TOML file of at most 1 MiB, in UTF-8, or in UTF-16 with a byte-order mark.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, InvalidConfig> {
        let path = path.as_ref();
        let name = format!("{path:?}");
        let text =
            source::read(path).map_err(|cause| InvalidConfig(format!("cannot read {name}: {cause}")))?;
        // A pipe cannot be read again, and a long text does not fit in a variable.
        let file = hsalab_os::file::real_path(path).ok().filter(|file| file.is_file()).map(Arc::from);
        Self::named(&name, &text, file)
    }

    /// Reads the value of `--config` or `HSALAB_CONFIG`: a file's path, or TOML text of several lines.
    #[doc(hidden)]
    pub fn from_setting(value: &OsStr) -> Result<Self, InvalidConfig> {
        match value.to_str() {
            Some(text) if text.trim_end().contains('\n') => text.parse(),
            _ => Self::load(value),
        }
    }

    /// Adds a fault, unless one of its values is impossible.
    pub fn with_fault(self, fault: &Fault) -> Result<Self, InvalidConfig> {
        format!("{}\n{fault}", self.text).parse()
    }

    /// The faults to inject.
    pub fn faults(&self) -> &[Fault] {
        &self.settings.faults
    }

    /// What the mock does when a program misuses it in this way.
    pub fn response(&self, misuse: Misuse) -> Response {
        self.settings.responses.to(misuse)
    }

    #[doc(hidden)]
    pub fn kernel_response(&self, check: KernelCheck) -> Response {
        self.settings.kernels.response(check)
    }

    #[doc(hidden)]
    pub fn text(&self) -> &str {
        &self.text
    }

    #[doc(hidden)]
    pub fn topology(&self) -> &TopologySettings {
        &self.settings.topology
    }

    #[doc(hidden)]
    pub fn costs(&self) -> &CostSettings {
        &self.settings.costs
    }

    /// How kernels are run. The environment has the last word.
    #[doc(hidden)]
    pub fn interpreter(&self) -> Result<Interpreter, String> {
        self.settings.kernels.interpreter()
    }

    pub(crate) fn kernel_threads(&self) -> Option<KernelThreadCount> {
        self.settings.kernels.threads
    }

    pub(crate) fn sanitize(&self) -> Option<Sanitize> {
        self.settings.sanitize.checks
    }

    /// The value from which [`from_setting`](Self::from_setting) gives this configuration, or none for the default.
    pub(crate) fn setting(&self) -> OsString {
        match &self.file {
            _ if *self.settings == Settings::default() => OsString::new(),
            Some(file) => file.as_os_str().to_owned(),
            None => format!("\n{}", self.text.trim()).into(),
        }
    }

    fn named(name: &str, text: &str, file: Option<Arc<Path>>) -> Result<Self, InvalidConfig> {
        let text = text.trim_start_matches('\u{feff}');
        let limit = if file.is_some() { source::MAX_FILE } else { source::MAX_TEXT };
        if text.len() > limit {
            return Err(InvalidConfig(format!("{name} is longer than {} KiB", limit >> 10)));
        }
        let settings = Settings::read(text).map_err(|Problem { offset, message }| {
            let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
            InvalidConfig(format!("{name}, line {line}: {message}"))
        })?;
        Ok(Self { text: text.into(), file, settings: settings.into() })
    }
}

/// Reads TOML text of at most 100 KiB.
impl FromStr for Config {
    type Err = InvalidConfig;

    fn from_str(text: &str) -> Result<Self, InvalidConfig> {
        Self::named("the configuration", text, None)
    }
}

impl PartialEq for Config {
    fn eq(&self, other: &Self) -> bool {
        self.settings == other.settings
    }
}

/// No setting can be NaN.
impl Eq for Config {}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Config").field(&self.text).finish()
    }
}

/// A configuration that cannot be used. Its message gives the line, and the nearest valid choice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidConfig(String);

impl fmt::Display for InvalidConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for InvalidConfig {}
