//! `[topology]`: the machine's processors and memory.

use crate::quantity;
use crate::table::{Problem, Table};
use crate::{Gpu, GpuCount};

/// Names the folder in which the mock keeps the files that it shows in `/sys`, and its lock file. Without it, `/sys` is the host's.
pub const CACHE_VARIABLE: &str = "HSALAB_INTERNAL_CACHE";

const MAX_CPUS: u32 = 16;

/// What is absent comes from the flags and the device profiles.
#[derive(Debug, Default, PartialEq)]
pub struct TopologySettings {
    /// The model of every GPU.
    pub gpu: Option<Gpu>,
    /// The number of GPU agents.
    pub gpus: Option<GpuCount>,
    /// The number of CPU agents.
    pub cpus: Option<u32>,
    /// Of each GPU, in bytes.
    pub gpu_memory: Option<u64>,
    /// Of each CPU, in bytes.
    pub cpu_memory: Option<u64>,
}

impl TopologySettings {
    pub(crate) fn read(table: &mut Table) -> Result<Self, Problem> {
        Ok(Self {
            gpu: table.optional("gpu", |text| text.parse::<Gpu>().map_err(|error| error.to_string()))?,
            gpus: table
                .optional("gpus", |text| quantity::count(text, 0..=GpuCount::MAX))?
                .and_then(GpuCount::new),
            cpus: table.optional("cpus", |text| quantity::count(text, 1..=MAX_CPUS))?,
            gpu_memory: table.optional("gpu-memory", quantity::memory)?,
            cpu_memory: table.optional("cpu-memory", quantity::memory)?,
        })
    }
}
