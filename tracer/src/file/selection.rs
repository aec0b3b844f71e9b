//! What the file tracer records, and the variables that say so.

use std::ffi::OsString;
use std::fmt;
use std::str::FromStr;

use hsalab_formats::spelling;
use wildmatch::WildMatch;

use crate::{ActivityKind, Operation, OperationSet};

const HSA_TRACE: &str = "HSALAB_HSA_TRACE";
const KERNEL_TRACE: &str = "HSALAB_KERNEL_TRACE";
const MEMORY_COPY_TRACE: &str = "HSALAB_MEMORY_COPY_TRACE";
const HIP_TRACE: &str = "HSALAB_HIP_TRACE";
const MARKER_TRACE: &str = "HSALAB_MARKER_TRACE";
const ARGS: &str = "HSALAB_ARGS";
const ONLY: &str = "HSALAB_ONLY";
const EXCEPT: &str = "HSALAB_EXCEPT";

/// The longest pattern, in bytes. No name is a quarter as long.
const MAX_PATTERN: usize = 256;

/// What to trace. The default is everything.
///
/// ```
/// use hsalab_tracer::file::Selection;
///
/// let mut selection = Selection::default();
/// selection.only = vec!["hsa_queue_create".parse()?, "kernel_*".parse()?];
/// let names: Vec<_> = selection.operations().iter().map(|operation| operation.name()).collect();
/// assert_eq!(names, ["hsa_queue_create", "kernel_dispatch"]);
/// # Ok::<(), hsalab_tracer::file::InvalidSelection>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Selection {
    /// Trace HSA calls. If none of the five kinds is asked for, all are traced.
    pub hsa_trace: bool,
    /// Trace kernel dispatches and barriers.
    pub kernel_trace: bool,
    /// Trace asynchronous copies, and those that HIP makes with kernels.
    pub memory_copy_trace: bool,
    /// Trace HIP calls.
    pub hip_trace: bool,
    /// Trace ROCTx marks and ranges.
    pub marker_trace: bool,
    /// If there are any, trace only the operations that match one.
    pub only: Vec<Pattern>,
    /// Leave out the operations that match one.
    pub except: Vec<Pattern>,
    /// Record the arguments of the calls that are traced.
    pub args: bool,
}

impl Selection {
    /// Reads the `HSALAB_*` variables. An empty one counts as unset.
    pub fn from_env() -> Result<Self, InvalidSelection> {
        Self::from_variables(std::env::var_os)
    }

    /// Every variable, with the value from which [`from_env`](Self::from_env) gives this selection.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        let switch = |on| if on { "1" } else { "0" }.into();
        let list =
            |patterns: &[Pattern]| patterns.iter().map(|each| &*each.0).collect::<Vec<_>>().join(",").into();
        vec![
            (HSA_TRACE, switch(self.hsa_trace)),
            (KERNEL_TRACE, switch(self.kernel_trace)),
            (MEMORY_COPY_TRACE, switch(self.memory_copy_trace)),
            (HIP_TRACE, switch(self.hip_trace)),
            (MARKER_TRACE, switch(self.marker_trace)),
            (ONLY, list(&self.only)),
            (EXCEPT, list(&self.except)),
            (ARGS, switch(self.args)),
        ]
    }

    /// The operations that are selected.
    pub fn operations(&self) -> OperationSet {
        let kinds =
            [self.hsa_trace, self.kernel_trace, self.memory_copy_trace, self.hip_trace, self.marker_trace];
        let everything = !kinds.contains(&true);
        let is_asked_for = |operation| match operation {
            Operation::Hsa(_) => self.hsa_trace,
            Operation::Hip(_) => self.hip_trace,
            Operation::Activity(ActivityKind::KernelDispatch | ActivityKind::Barrier) => self.kernel_trace,
            Operation::Activity(ActivityKind::MemoryCopy) => self.memory_copy_trace,
            Operation::Activity(ActivityKind::MemoryAllocation | ActivityKind::CodeObject) => false,
            Operation::Marker(_) => self.marker_trace,
        };
        let matches =
            |patterns: &[Pattern]| patterns.iter().flat_map(Pattern::operations).collect::<OperationSet>();
        let (only, except) = (matches(&self.only), matches(&self.except));
        Operation::all()
            .filter(|&operation| everything || is_asked_for(operation))
            .filter(|&operation| (only.is_empty() || only.contains(operation)) && !except.contains(operation))
            .collect()
    }

    fn from_variables(get: impl Fn(&'static str) -> Option<OsString>) -> Result<Self, InvalidSelection> {
        let text = |variable| get(variable).unwrap_or_default().to_string_lossy().trim().to_ascii_lowercase();
        let blame = |variable, error| InvalidSelection::Variable { variable, error: Box::new(error) };
        let switch = |variable| match text(variable).as_str() {
            "1" | "true" | "t" | "yes" | "y" | "on" => Ok(true),
            "" | "0" | "false" | "f" | "no" | "n" | "off" => Ok(false),
            other => Err(blame(variable, InvalidSelection::Switch { value: other.to_owned() })),
        };
        let list = |variable| {
            let text = text(variable);
            let patterns = text.split(',').filter(|pattern| !pattern.trim().is_empty()).map(str::parse);
            patterns.collect::<Result<_, _>>().map_err(|error| blame(variable, error))
        };
        Ok(Self {
            hsa_trace: switch(HSA_TRACE)?,
            kernel_trace: switch(KERNEL_TRACE)?,
            memory_copy_trace: switch(MEMORY_COPY_TRACE)?,
            hip_trace: switch(HIP_TRACE)?,
            marker_trace: switch(MARKER_TRACE)?,
            only: list(ONLY)?,
            except: list(EXCEPT)?,
            args: switch(ARGS)?,
        })
    }
}

/// A glob, with `*` and `?`, that matches the name of at least one operation. Case does not matter.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(String);

impl Pattern {
    fn operations(&self) -> impl Iterator<Item = Operation> + use<> {
        let glob = WildMatch::new(&self.0);
        Operation::all().filter(move |operation| glob.matches(&operation.name().to_ascii_lowercase()))
    }
}

impl FromStr for Pattern {
    type Err = InvalidSelection;

    fn from_str(text: &str) -> Result<Self, InvalidSelection> {
        if text.len() > MAX_PATTERN {
            return Err(InvalidSelection::TooLong);
        }
        let pattern = Self(text.trim().to_ascii_lowercase());
        if pattern.operations().next().is_some() {
            return Ok(pattern);
        }
        let plain = pattern.0.replace(['*', '?'], "");
        let names = Operation::all().map(Operation::name);
        let nearest = spelling::nearest(&plain, names, str::to_ascii_lowercase).unwrap_or_default();
        Err(InvalidSelection::NoMatch { pattern: text.to_owned(), nearest })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Why a pattern or a variable was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it")]
pub enum InvalidSelection {
    #[error("{pattern:?} matches no function or activity; the nearest is {nearest}")]
    #[non_exhaustive]
    NoMatch { pattern: String, nearest: &'static str },
    #[error("a pattern is longer than {MAX_PATTERN} bytes")]
    TooLong,
    #[error("{value:?} is neither 1 nor 0")]
    #[non_exhaustive]
    Switch { value: String },
    #[error("{variable}: {error}")]
    #[non_exhaustive]
    Variable { variable: &'static str, error: Box<InvalidSelection> },
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read<T: Into<OsString> + Clone>(variables: &[(&str, T)]) -> Result<Selection, InvalidSelection> {
        Selection::from_variables(|wanted| {
            variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.clone().into())
        })
    }

    fn names(variables: &[(&str, &str)]) -> Vec<&'static str> {
        read(variables).unwrap().operations().iter().map(Operation::name).collect()
    }

    #[test]
    fn asking_for_nothing_selects_everything() {
        assert_eq!(names(&[(HSA_TRACE, "0"), (ONLY, " ")]).len(), Operation::all().count());
    }

    #[test]
    fn kinds_and_patterns_narrow_each_other() {
        assert_eq!(names(&[(KERNEL_TRACE, "1")]), ["kernel_dispatch", "barrier"]);
        assert_eq!(names(&[(KERNEL_TRACE, "Yes"), (EXCEPT, "barrier")]), ["kernel_dispatch"]);
        assert_eq!(names(&[(MARKER_TRACE, "1"), (EXCEPT, "*range")]), ["roctx_mark"]);
        assert_eq!(
            names(&[(HIP_TRACE, "1"), (ONLY, "*memcpyPeer*")]),
            ["hipMemcpyPeer", "hipMemcpyPeerAsync"]
        );
        let patterns = [(ONLY, "HSA_signal_load_*, memory_cop?,"), (EXCEPT, "*relaxed")];
        assert_eq!(names(&patterns), ["hsa_signal_load_scacquire", "memory_copy"]);
    }

    #[test]
    fn a_selection_survives_its_variables() {
        let selection = read(&[
            (MEMORY_COPY_TRACE, "1"),
            (HIP_TRACE, "1"),
            (MARKER_TRACE, "1"),
            (ONLY, "hsa_*,barrier"),
            (EXCEPT, "hsa_init"),
            (ARGS, "1"),
        ])
        .unwrap();
        assert_eq!(read(&selection.variables()), Ok(selection));
    }

    #[test]
    fn bad_values_are_refused_with_their_cause() {
        let message = |variable, value: &str| read(&[(variable, value)]).unwrap_err().to_string();
        assert_eq!(
            message(ONLY, "hsa_queue_craete"),
            "HSALAB_ONLY: \"hsa_queue_craete\" matches no function or activity; the nearest is hsa_queue_create"
        );
        assert!(message(EXCEPT, "dispatch").ends_with("the nearest is kernel_dispatch"));
        assert_eq!(message(HSA_TRACE, "2\x1b"), "HSALAB_HSA_TRACE: \"2\\u{1b}\" is neither 1 nor 0");
        assert_eq!(message(ONLY, &"*".repeat(300)), "HSALAB_ONLY: a pattern is longer than 256 bytes");
    }
}
