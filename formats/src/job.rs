//! Which run a process belongs to, and its rank, as launchers tell it in the environment.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::parent_id;
use std::time::SystemTime;

/// Holds the run's id, which goes into each file's header.
#[doc(hidden)]
pub const RUN_VARIABLE: &str = "HSALAB_RUN";

/// The variables for rank and size of torchrun, Open MPI, MPICH, PMIx and Slurm. Launchers nest,
/// so the innermost comes first.
const RANK_VARIABLES: [(&str, &str); 5] = [
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// Variables that all ranks of one launch share, and that together differ between launches.
const JOB_IDS: [&str; 6] = [
    "PMIX_NAMESPACE",
    "OMPI_MCA_ess_base_jobid",
    "PMI_KVSNAME",
    "TORCHELASTIC_RUN_ID",
    "SLURM_JOB_ID",
    "SLURM_STEP_ID",
];

/// A process's place in a parallel job.
#[derive(Debug, Clone, Copy)]
pub(crate) struct JobRank {
    pub(crate) rank: u32,
    pub(crate) size: Option<u32>,
}

pub(crate) fn rank() -> Option<JobRank> {
    rank_among(&|name| env::var(name).ok())
}

/// The place that an environment gives, which may be another process's.
pub(crate) fn rank_among(variable: &dyn Fn(&str) -> Option<String>) -> Option<JobRank> {
    let number = |name| variable(name)?.trim().parse().ok();
    RANK_VARIABLES
        .into_iter()
        .find_map(|(rank, size)| Some(JobRank { rank: number(rank)?, size: number(size) }))
}

/// The run that this process was started in: the one named, or else the parallel job's.
pub(crate) fn inherited_run() -> Option<OsString> {
    env::var_os(RUN_VARIABLE).filter(|run| !run.is_empty()).or_else(|| job().map(OsString::from))
}

fn job() -> Option<String> {
    // A job of one may be an interactive shell, in which each command is a run of its own.
    rank().filter(|place| place.size != Some(1))?;
    // "none" is what torchrun calls a job that the user did not name.
    let ids = JOB_IDS.into_iter().filter_map(|name| env::var(name).ok()).filter(|id| id != "none");
    let id = ids.collect::<Vec<_>>().join("-");
    Some(if id.is_empty() { format!("launcher-{}", parent_id()) } else { format!("job-{id}") })
}

/// The value for [`RUN_VARIABLE`] in a program that is about to be started.
///
/// It is this process's own run if it has one, one that all ranks arrive at under a parallel
/// launcher, and otherwise new.
pub fn run_id() -> OsString {
    inherited_run().unwrap_or_else(|| format!("{:x}-{:x}", now(), std::process::id()).into())
}

/// The wall clock, in nanoseconds since 1970.
pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_nanos() as u64)
}
