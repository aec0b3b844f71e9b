//! What the simulated machine is made of and what is stored on it: agents, memory and loaded code.
//!
//! Nothing here knows of time, threads or callers' pointers. Only [`address_space`] is `unsafe`.

mod address_space;
pub(crate) mod handle;
pub(crate) mod loader;
pub(crate) mod memory;
pub(crate) mod profile;
pub(crate) mod topology;
mod visibility;

use std::collections::BTreeMap;

use hsalab_abi::Release;
use hsalab_abi::sys::{hsa_agent_t, hsa_amd_coherency_type_t, hsa_status_t};

pub(crate) use self::loader::Kernel;
use self::loader::Loader;
use self::memory::Memory;
pub(crate) use self::topology::Agent;
use self::topology::Topology;
use crate::Machine;

/// A failure is the status that ROCr gives for it.
type Result<T> = std::result::Result<T, hsa_status_t>;

/// The machine between `hsa_init` and the last `hsa_shut_down`. Dropping it frees all its memory.
#[derive(Debug)]
pub(crate) struct Platform {
    pub(crate) release: Release,
    pub(crate) topology: Topology,
    pub(crate) memory: Memory,
    pub(crate) loader: Loader,
    /// The coherency types that the program has set. They change nothing, as on every recent GPU.
    pub(crate) coherency: BTreeMap<hsa_agent_t, hsa_amd_coherency_type_t>,
}

impl Platform {
    pub(crate) fn new(machine: &Machine) -> Self {
        Self {
            release: machine.rocm,
            topology: Topology::of(machine),
            memory: Memory::default(),
            loader: Loader::default(),
            coherency: BTreeMap::new(),
        }
    }

    /// The agents that the program sees, CPUs first.
    pub(crate) fn agents(&self) -> &[Agent] {
        self.topology.agents()
    }

    pub(crate) fn agent(&self, handle: hsa_agent_t) -> Result<&Agent> {
        self.topology.agent(handle)
    }

    /// The kernel that a dispatch packet names, while its executable lives.
    pub(crate) fn kernel(&self, kernel_object: u64) -> Option<&Kernel> {
        self.loader.kernel(kernel_object)
    }

    /// Where the host finds the bytes that an agent sees at `address`. Memory that the runtime knows
    /// nothing about is the host's own. A range that overruns the runtime's memory, or lies in memory
    /// that it has freed, has no address.
    pub(crate) fn host_address(&self, address: usize, size: usize) -> Option<usize> {
        self.memory.host_address(address, size)
    }
}
