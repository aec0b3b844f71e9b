//! What a tool is told about the runtime that loaded it.

use std::path::PathBuf;

use crate::OperationSet;
use crate::abi::Release;
use crate::abi::sys::hsa_agent_t;

/// The driver's number for an agent. CPUs count too, so it is not a device index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

/// What kind of processor an agent is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AgentKind {
    /// The host.
    Cpu,
    /// A GPU.
    Gpu,
    /// Another accelerator.
    Other,
}

/// A processor that the program can see.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Agent {
    /// Its handle, until the runtime shuts down.
    pub handle: hsa_agent_t,
    /// Its node, by which records name it.
    pub node: NodeId,
    /// Its kind.
    pub kind: AgentKind,
    /// Its position among the visible agents of its kind. For a GPU, HIP's device number.
    pub index: u32,
    /// Its name, such as `gfx90a`.
    pub name: String,
    /// Its product name.
    pub product: String,
    /// Its UUID.
    pub uuid: String,
    /// Its size and limits.
    pub properties: Properties,
}

/// An [`Agent`]'s size and limits. What the runtime does not tell is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Properties {
    /// Its own memory, in bytes.
    pub memory: u64,
    /// Its compute units, or a CPU's cores.
    pub compute_units: u32,
    /// The SIMDs of a compute unit.
    pub simds_per_unit: u32,
    /// How many wavefronts a compute unit can hold.
    pub waves_per_unit: u32,
    /// Work-items in a wavefront.
    pub wavefront_size: u32,
    /// The most work-items in a workgroup.
    pub max_workgroup_size: u32,
    /// The most LDS for a workgroup, in bytes.
    pub lds_size: u32,
    /// Its top clock rate, in MHz.
    pub clock_mhz: u32,
}

/// The runtime, from one `hsa_init` to the last `hsa_shut_down`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Runtime {
    /// The file that holds the runtime's table, if the loader knows it.
    pub library: Option<PathBuf>,
    /// The oldest known release with the runtime's tables.
    pub release: Option<Release>,
    /// Its agents, in the order of `hsa_iterate_agents`.
    pub agents: Vec<Agent>,
    /// The functions whose slots this library swapped.
    pub swapped: OperationSet,
    /// How many functions the runtime has that hsalab does not know. Work can pass through them unseen.
    pub unknown_functions: usize,
    /// How many of those are in tables that submit no work: those of images, the finalizer, tools' events and sampling.
    pub harmless_functions: usize,
}
