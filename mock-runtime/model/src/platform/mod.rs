//! What the simulated machine is made of and what is stored on it: agents, memory and loaded code.
//!
//! Nothing here knows of time or of pending work.

pub mod loader;
pub mod memory;
pub mod profile;
mod registry;
pub mod reservations;
pub mod sharing;
pub mod svm;
pub mod sysfs;
pub mod topology;
pub mod virtual_memory;
mod visibility;

use hsalab_abi::Release;
use hsalab_abi::sys::{hsa_agent_t, hsa_amd_coherency_type_t};
use hsalab_mock_config::Machine;
use rustc_hash::FxHashMap;

use self::loader::Loader;
use self::memory::{Block, Memory};
pub use self::topology::Agent;
use self::topology::Topology;
use self::virtual_memory::{MemoryHandles, VirtualMemory};
use crate::Result;
use crate::host_memory::AddressSpace;
use crate::misuse::{Caller, Reports};
use crate::object::{Object, ObjectKind};

/// The size and alignment that allocations are rounded to.
pub const GRANULE: usize = 4096;

/// The machine between `hsa_init` and the last `hsa_shut_down`. Dropping it frees all its memory.
#[derive(Debug)]
pub struct Platform {
    pub release: Release,
    pub topology: Topology,
    pub memory: Memory,
    memory_handles: MemoryHandles,
    pub loader: Loader,
    /// The coherency types that the program has set. They change nothing, as on every recent GPU.
    pub coherency: FxHashMap<hsa_agent_t, hsa_amd_coherency_type_t>,
}

impl Platform {
    pub fn new(machine: &Machine, space: Box<dyn AddressSpace>) -> Self {
        Self {
            release: machine.rocm,
            topology: Topology::of(machine),
            memory: Memory::new(space),
            memory_handles: MemoryHandles::default(),
            loader: Loader::default(),
            coherency: FxHashMap::default(),
        }
    }

    pub fn virtual_memory(&mut self) -> VirtualMemory<'_> {
        VirtualMemory { release: self.release, memory: &mut self.memory, handles: &mut self.memory_handles }
    }

    /// The agents that the program sees, CPUs first.
    pub fn agents(&self) -> &[Agent] {
        self.topology.agents()
    }

    pub fn agent(&self, caller: &Caller, handle: hsa_agent_t) -> Result<&Agent> {
        self.topology.agent(caller, handle)
    }

    /// The object that a block lasts as long as: an allocation, a locked range, a mapping or an executable.
    pub(crate) fn owner_of(&self, block: &Block) -> Option<Object> {
        let code = || self.loader.code_at(block.address);
        block.object().or_else(|| Some(ObjectKind::Executable.object(code()?.executable)))
    }

    /// Where an address lies, if it is reserved and in no mapping.
    pub(crate) fn describe_unmapped(&self, address: usize, reports: &Reports) -> Option<String> {
        let range = self.memory.reservations.holding(address, 1)?;
        let (offset, name) = (address - range.addresses.start, reports.name(range.object()));
        Some(format!("offset {offset} of {name}, where nothing is mapped"))
    }

    /// A block as reports name it.
    pub(crate) fn describe(&self, block: &Block, reports: &Reports) -> String {
        self.owner_of(block).map_or_else(|| "a loaded code object".to_owned(), |object| reports.name(object))
    }
}
