//! The names of hsalab's environment variables, and what is said of a name that is none of them.

use std::env;

use crate::{short_sort, spelling};

/// Every variable that a user may set. A test compares it with the code that reads them and with the manual.
pub const NAMES: &[&str] = &[
    "HSALAB_ARGS",
    "HSALAB_CASES",
    "HSALAB_CHAOS",
    "HSALAB_CLOCK",
    "HSALAB_COLLECTION_PERIOD",
    "HSALAB_CONFIG",
    "HSALAB_DEADLOCK",
    "HSALAB_DELIVERY",
    "HSALAB_DENY_DEFECTS",
    "HSALAB_EXCEPT",
    "HSALAB_FORMAT",
    "HSALAB_GPU",
    "HSALAB_GPUS",
    "HSALAB_HEAP_PER_ROUND",
    "HSALAB_HIP_TRACE",
    "HSALAB_HSA_TRACE",
    "HSALAB_INSTRUCTION_LIMIT",
    "HSALAB_JOBS",
    "HSALAB_KERNELS",
    "HSALAB_KERNEL_THREADS",
    "HSALAB_KERNEL_TRACE",
    "HSALAB_MARKER_RANGE",
    "HSALAB_MARKER_TRACE",
    "HSALAB_MEMORY_COPY_TRACE",
    "HSALAB_MOCK",
    "HSALAB_ONLY",
    "HSALAB_OUTPUT",
    "HSALAB_ROCM",
    "HSALAB_RUN",
    "HSALAB_SANITIZE",
    "HSALAB_SCENARIO",
    "HSALAB_SDK",
    "HSALAB_SEED",
    "HSALAB_SEEDS",
    "HSALAB_SELECTED_REGIONS",
    "HSALAB_SHARD",
    "HSALAB_SKIP_UNSUPPORTED",
    "HSALAB_SUPPRESSIONS",
    "HSALAB_THREADS",
    "HSALAB_SIMD",
    "HSALAB_TIMEOUT",
    "HSALAB_TOOL",
];

const PREFIX: &str = "HSALAB_";

/// What may follow the prefix besides: in names between the command and its libraries, in those of hsalab's own tests
/// and benchmarks, and in those that the manual's CI job uses.
const RESERVED_STARTS: [&str; 3] = ["INTERNAL_", "TEST_", "BENCH_"];
const RESERVED: [&str; 2] = ["GIT", "REV"];

/// Lists the unknown names that the command has reported already, so that its programs do not. `=` divides them.
pub const REPORTED_VARIABLE: &str = "HSALAB_INTERNAL_REPORTED";

/// The names in this process's environment that start like hsalab's and are not, in order. A blank one counts as unset.
pub fn unknown() -> Vec<String> {
    let is_known = |name: &str| {
        name.strip_prefix(PREFIX).is_none_or(|rest| {
            NAMES.contains(&name)
                || RESERVED.contains(&rest)
                || RESERVED_STARTS.iter().any(|it| rest.starts_with(it))
        })
    };
    let set = env::vars_os().filter(|(_, value)| !value.as_encoded_bytes().trim_ascii().is_empty());
    let mut names = Vec::from_iter(
        set.map(|(name, _)| name.to_string_lossy().into_owned()).filter(|name| !is_known(name)),
    );
    short_sort::sort(&mut names);
    names
}

/// A warning for each [`unknown`] name that has not been reported.
pub fn warnings() -> Vec<String> {
    let reported = env::var(REPORTED_VARIABLE).unwrap_or_default();
    unknown()
        .iter()
        .filter(|name| reported.split('=').all(|other| other != *name))
        .map(|name| warning(name))
        .collect()
}

fn warning(name: &str) -> String {
    let rest = |name: &str| name[PREFIX.len()..].to_uppercase();
    let nearest = spelling::nearest(&rest(name), NAMES.iter().copied(), rest).unwrap_or_default();
    format!("unknown variable {} is ignored; the nearest is {nearest}", name.escape_debug())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_of_a_name_or_a_slip_in_any_case_leads_to_it() {
        for (given, meant) in
            [("PERIOD", "COLLECTION_PERIOD"), ("confg", "CONFIG"), ("KERNELTRACE", "KERNEL_TRACE")]
        {
            assert!(
                warning(&format!("{PREFIX}{given}")).ends_with(&format!("the nearest is {PREFIX}{meant}"))
            );
        }
    }
}
