//! Which of the sanitizer's checks run, and which of their findings are left out.

use std::ffi::OsString;
use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use wildmatch::WildMatch;

use crate::choices::InvalidSetting;
use crate::table::{Problem, Table, choose, quoted};
use crate::{Misuse, source};

/// A set of the checks for races and unwritten memory. They are off by default, since they slow kernels down.
///
/// ```
/// use hsalab_mock_config::{Machine, Misuse, Sanitize};
///
/// let mut machine = Machine::default();
/// machine.sanitize = "work-race, host-race".parse()?;
/// assert!(machine.sanitize.contains(Misuse::WorkRace) && machine.sanitize != Sanitize::ALL);
/// # Ok::<(), hsalab_mock_config::InvalidSetting>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sanitize(u16);

impl Sanitize {
    /// The checks that there are.
    pub const CHECKS: &[Misuse] = &[
        Misuse::WorkRace,
        Misuse::HostRace,
        Misuse::UseAfterFree,
        Misuse::UnwrittenMemory,
        Misuse::UnwrittenLds,
        Misuse::LdsRace,
        Misuse::GlobalRace,
        Misuse::MissingWaitcnt,
    ];
    /// Every check.
    pub const ALL: Self = Self((1 << Self::CHECKS.len()) - 1);
    /// No check.
    pub const NONE: Self = Self(0);

    fn only(check: Misuse) -> Self {
        Self(Self::CHECKS.iter().position(|&it| it == check).map_or(0, |index| 1 << index))
    }

    /// Whether a check runs.
    pub fn contains(self, check: Misuse) -> bool {
        self.0 & Self::only(check).0 != 0
    }

    /// Whether none does.
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    fn of_name(name: &str) -> Result<Self, String> {
        match name.trim().to_lowercase().as_str() {
            "all" | "1" | "true" | "yes" | "on" => Ok(Self::ALL),
            "none" | "0" | "false" | "no" | "off" | "" => Ok(Self::NONE),
            _ => choose(
                "check",
                name,
                &Vec::from_iter(Self::CHECKS.iter().map(|&it| (it.name(), Self::only(it)))),
            ),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        text.split(',').try_fold(Self::NONE, |all, name| Ok(Self(all.0 | Self::of_name(name)?.0)))
    }
}

/// Reads `all`, `none`, or names with commas between them.
impl FromStr for Sanitize {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        Self::parse(text).map_err(InvalidSetting)
    }
}

impl fmt::Display for Sanitize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Self::CHECKS.iter().filter(|&&check| self.contains(check)).map(|check| check.name());
        match *self {
            Self::ALL => f.write_str("all"),
            Self::NONE => f.write_str("none"),
            _ => f.write_str(&Vec::from_iter(names).join(",")),
        }
    }
}

/// `[sanitize]`.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct SanitizeSettings {
    pub(crate) checks: Option<Sanitize>,
}

impl SanitizeSettings {
    pub(crate) fn read(table: &mut Table) -> Result<Self, Problem> {
        Ok(Self { checks: Some(table.optional("checks", Sanitize::parse)?.unwrap_or(Sanitize::ALL)) })
    }
}

/// Findings of the [sanitizer](Sanitize) that are known and not to be reported.
#[derive(Clone, Debug, Default)]
pub struct Suppressions {
    file: Option<Arc<Path>>,
    rules: Vec<(Sanitize, WildMatch)>,
}

impl Suppressions {
    /// Reads a file of at most 1 MiB. Each line has a check or `all`, a colon, and a glob that matches a part of the name of a
    /// kernel, a function or a source file in the finding. `#` starts a comment line.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, InvalidSetting> {
        let path = path.as_ref();
        let unreadable = |cause: &dyn fmt::Display| InvalidSetting(format!("cannot read {path:?}: {cause}"));
        let text = source::read(path).map_err(|cause| unreadable(&cause))?;
        let file = hsalab_os::file::real_path(path).ok().filter(|file| file.is_file());
        let file =
            file.ok_or_else(|| unreadable(&"each process reads it again, so it must be a plain file"))?;
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
        let rules =
            lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).map(|(number, line)| {
                Self::rule(line).map_err(|cause| InvalidSetting(format!("{path:?}, line {number}: {cause}")))
            });
        Ok(Self { rules: rules.collect::<Result<_, _>>()?, file: Some(file.into()) })
    }

    fn rule(line: &str) -> Result<(Sanitize, WildMatch), String> {
        match line.split_once(':').map(|(checks, glob)| (checks.trim(), glob.trim())) {
            Some((checks, glob)) if !checks.is_empty() && !glob.is_empty() => {
                Ok((Sanitize::parse(checks)?, WildMatch::new(&format!("*{glob}*"))))
            }
            _ => {
                Err(format!("{} is not a check, a colon and a name, as in lds-race:my_kernel", quoted(line)))
            }
        }
    }

    /// Whether a finding with these names in it is suppressed.
    #[doc(hidden)]
    pub fn covers(&self, check: Misuse, names: &[String]) -> bool {
        self.rules
            .iter()
            .any(|(checks, glob)| checks.contains(check) && names.iter().any(|name| glob.matches(name)))
    }

    pub(crate) fn setting(&self) -> OsString {
        self.file.as_deref().map(Into::into).unwrap_or_default()
    }
}

impl PartialEq for Suppressions {
    fn eq(&self, other: &Self) -> bool {
        self.file == other.file && self.rules == other.rules
    }
}

impl Eq for Suppressions {}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str) -> Result<Suppressions, InvalidSetting> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Suppressions::load(&file)
    }

    #[test]
    fn a_rule_covers_its_checks_wherever_a_name_has_its_text() {
        let rules =
            load("\u{feff}# Known\r\n\r\n lds-race, global-race : lib::sc?n \r\nall:vendor/*.h").unwrap();
        let covers = |check, name: &str| rules.covers(check, &["main".into(), name.into()]);
        assert!(covers(Misuse::GlobalRace, "void lib::scan<int>(int*)"));
        assert!(covers(Misuse::HostRace, "/src/vendor/blas.h"));
        assert!(!covers(Misuse::HostRace, "void lib::scan<int>(int*)"));
        assert!(!covers(Misuse::LdsRace, "/src/ours.h"));
    }

    #[test]
    fn a_bad_line_is_refused_by_its_number() {
        for line in ["scan", "lds-race:", ":scan", "lds-rase:scan"] {
            let cause = load(&format!("all:fine\n{line}")).unwrap_err().to_string();
            assert!(cause.contains("line 2: "), "{cause}");
        }
    }
}
