//! What the file tracer records, and the variables that say so.

use std::ffi::OsString;

use super::invalid_selection::InvalidSelection;
use super::list::{join, parse_list};
use super::pattern::{Pattern, RangePattern};
use super::period::CollectionPeriod;
use crate::{ActivityKind, Operation, OperationSet};

const HSA_TRACE: &str = "HSALAB_HSA_TRACE";
const KERNEL_TRACE: &str = "HSALAB_KERNEL_TRACE";
const MEMORY_COPY_TRACE: &str = "HSALAB_MEMORY_COPY_TRACE";
const HIP_TRACE: &str = "HSALAB_HIP_TRACE";
const MARKER_TRACE: &str = "HSALAB_MARKER_TRACE";
const ARGS: &str = "HSALAB_ARGS";
const ONLY: &str = "HSALAB_ONLY";
const EXCEPT: &str = "HSALAB_EXCEPT";
const MARKER_RANGE: &str = "HSALAB_MARKER_RANGE";
const COLLECTION_PERIOD: &str = "HSALAB_COLLECTION_PERIOD";
const SELECTED_REGIONS: &str = "HSALAB_SELECTED_REGIONS";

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
    /// If there are any, trace only the operations and kernels that match one.
    pub only: Vec<Pattern>,
    /// Leave out the operations and kernels that match one.
    pub except: Vec<Pattern>,
    /// Record the arguments of the calls that are traced.
    pub args: bool,
    /// If there are any, trace only while a ROCTx range that matches one is open. A pushed range covers its own
    /// thread, and a started one covers all.
    pub marker_ranges: Vec<RangePattern>,
    /// If there are any, trace only during these. They follow one another from the first `hsa_init` on.
    pub collection_periods: Vec<CollectionPeriod>,
    /// Start paused, and so trace nothing until the program calls `roctxProfilerResume`.
    pub selected_regions: bool,
}

impl Selection {
    /// Reads the `HSALAB_*` variables. An empty one counts as unset.
    pub fn from_env() -> Result<Self, InvalidSelection> {
        Self::from_variables(std::env::var_os)
    }

    /// Every variable, with the value from which [`from_env`](Self::from_env) gives this selection.
    pub fn variables(&self) -> Vec<(&'static str, OsString)> {
        let switch = |on| if on { "1" } else { "0" }.into();
        vec![
            (HSA_TRACE, switch(self.hsa_trace)),
            (KERNEL_TRACE, switch(self.kernel_trace)),
            (MEMORY_COPY_TRACE, switch(self.memory_copy_trace)),
            (HIP_TRACE, switch(self.hip_trace)),
            (MARKER_TRACE, switch(self.marker_trace)),
            (ONLY, join(&self.only).into()),
            (EXCEPT, join(&self.except).into()),
            (ARGS, switch(self.args)),
            (MARKER_RANGE, join(&self.marker_ranges).into()),
            (COLLECTION_PERIOD, join(&self.collection_periods).into()),
            (SELECTED_REGIONS, switch(self.selected_regions)),
        ]
    }

    /// Refuses settings that are each valid and do not go together. [`from_env`](Self::from_env) does this too.
    pub fn validate(&self) -> Result<(), InvalidSelection> {
        let mut followed = self.collection_periods.iter().rev().skip(1);
        match followed.find(|period| period.is_endless()) {
            Some(period) => Err(InvalidSelection::AfterEndlessPeriod { endless: period.to_string() }),
            None => Ok(()),
        }
    }

    /// The operations that are selected. Dispatches are, if any kernel may be.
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
        let (mut only, except) = (matches(&self.only), matches(&self.except));
        only.extend(self.only.iter().filter_map(Pattern::for_kernels).map(|_| ActivityKind::KernelDispatch));
        Operation::all()
            .filter(|&operation| everything || is_asked_for(operation))
            .filter(|&operation| (only.is_empty() || only.contains(operation)) && !except.contains(operation))
            .collect()
    }

    fn from_variables(get: impl Fn(&'static str) -> Option<OsString>) -> Result<Self, InvalidSelection> {
        let text = |variable| get(variable).unwrap_or_default().to_string_lossy().trim().to_owned();
        let blame = |variable, error| InvalidSelection::Variable { variable, error: Box::new(error) };
        let switch = |variable| match text(variable).to_ascii_lowercase().as_str() {
            "1" | "true" | "t" | "yes" | "y" | "on" => Ok(true),
            "" | "0" | "false" | "f" | "no" | "n" | "off" => Ok(false),
            other => Err(blame(variable, InvalidSelection::Switch { value: other.to_owned() })),
        };
        let patterns = |variable| parse_list(&text(variable)).map_err(|error| blame(variable, error));
        let selection = Self {
            hsa_trace: switch(HSA_TRACE)?,
            kernel_trace: switch(KERNEL_TRACE)?,
            memory_copy_trace: switch(MEMORY_COPY_TRACE)?,
            hip_trace: switch(HIP_TRACE)?,
            marker_trace: switch(MARKER_TRACE)?,
            only: patterns(ONLY)?,
            except: patterns(EXCEPT)?,
            args: switch(ARGS)?,
            marker_ranges: parse_list(&text(MARKER_RANGE)).map_err(|error| blame(MARKER_RANGE, error))?,
            collection_periods: parse_list(&text(COLLECTION_PERIOD))
                .map_err(|error| blame(COLLECTION_PERIOD, error))?,
            selected_regions: switch(SELECTED_REGIONS)?,
        };
        selection.validate().map_err(|error| blame(COLLECTION_PERIOD, error))?;
        Ok(selection)
    }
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
    fn a_hip_function_is_selected_by_its_name_in_the_source_whatever_its_revision() {
        let only = vec!["hipGetDeviceProperties".parse().unwrap()];
        let selected = Selection { only, ..Selection::default() }.operations();
        assert!(
            selected.contains(Operation::from_name("hipGetDevicePropertiesR0600").unwrap()),
            "{selected:?}"
        );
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
        assert_eq!(names(&[(ONLY, "gemm,barrier")]), ["kernel_dispatch", "barrier"]);
        assert_eq!(names(&[(KERNEL_TRACE, "1"), (EXCEPT, "gemm")]), ["kernel_dispatch", "barrier"]);
    }

    #[test]
    fn a_selection_survives_its_variables() {
        let selection = read(&[
            (MEMORY_COPY_TRACE, "1"),
            (HIP_TRACE, "1"),
            (MARKER_TRACE, "1"),
            (ONLY, "hsa_*,barrier,Gemm<float, 4>,kernel:*\\<int*,relu"),
            (MARKER_RANGE, "Step 1\\, forward,epoch*"),
            (COLLECTION_PERIOD, "1:0.5:2,3ms:"),
            (SELECTED_REGIONS, "1"),
            (EXCEPT, "hsa_init"),
            (ARGS, "1"),
        ])
        .unwrap();
        assert_eq!([selection.only.len(), selection.marker_ranges.len()], [5, 2]);
        assert_eq!(read(&selection.variables()), Ok(selection));
    }

    #[test]
    fn bad_values_are_refused_with_their_cause() {
        let message = |variable, value: &str| read(&[(variable, value)]).unwrap_err().to_string();
        assert_eq!(
            message(ONLY, "hsa_queue_craete"),
            "HSALAB_ONLY: \"hsa_queue_craete\" matches no function or activity; the nearest is hsa_queue_create \
             (for a kernel, put kernel: before it)"
        );
        assert!(message(EXCEPT, "kernel_dispatches").contains("the nearest is kernel_dispatch"));
        assert_eq!(
            message(COLLECTION_PERIOD, "1:2:0,3:4"),
            "HSALAB_COLLECTION_PERIOD: the period \"1s:2s:0\" never ends, so no other can follow it"
        );
        assert_eq!(message(HSA_TRACE, "2\x1b"), "HSALAB_HSA_TRACE: \"2\\u{1b}\" is neither 1 nor 0");
        assert_eq!(message(ONLY, &"*".repeat(5000)), "HSALAB_ONLY: a pattern is longer than 4096 bytes");
    }
}
