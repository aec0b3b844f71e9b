//! `[topology]`: the machine's processors and memory.

use super::quantity;
use super::table::{Problem, Table};
use crate::{Gpu, GpuCount};

const MAX_CPUS: u32 = 16;

/// What is absent comes from the flags and the device profiles.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct TopologySettings {
    pub(crate) gpu: Option<Gpu>,
    pub(crate) gpus: Option<GpuCount>,
    pub(crate) cpus: Option<u32>,
    /// Of each GPU, in bytes.
    pub(crate) gpu_memory: Option<u64>,
    /// Of each CPU, in bytes.
    pub(crate) cpu_memory: Option<u64>,
}

impl TopologySettings {
    pub(super) fn read(table: &mut Table) -> Result<Self, Problem> {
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
