//! The agents, their memory pools and the links between them. None of it changes while a program runs.

use hsalab_abi::Release;
use hsalab_abi::sys::{hsa_agent_t, hsa_amd_memory_pool_access_t};
use hsalab_isa::Target;
use hsalab_mock_config::Machine;

use super::GRANULE;
use super::profile::{self, CpuProfile, GpuProfile, Interconnect};
use super::visibility::{self, EmptyEntry};
use crate::Result;
use crate::misuse::Caller;
use crate::object::ObjectKind;

#[derive(Clone, Copy, Debug)]
pub struct Agent {
    pub handle: hsa_agent_t,
    /// The driver's node id, which hiding other GPUs does not change.
    pub node: u32,
    pub device: Device,
    /// Bytes of memory, which all its global pools share.
    pub memory: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Device {
    Cpu(&'static CpuProfile),
    Gpu(GpuDevice),
}

#[derive(Clone, Copy, Debug)]
pub struct GpuDevice {
    /// Its place among the GPUs.
    pub index: u32,
    pub profile: &'static GpuProfile,
    pub target: Target,
    pub nearest_cpu: hsa_agent_t,
}

impl GpuDevice {
    /// Its PCI bus. Each GPU of a machine has its own.
    pub fn pci_bus(&self) -> u32 {
        0x26 + self.index % 4 * 0x20 + self.index / 4
    }

    /// The driver's `gpu_id`.
    pub fn driver_id(&self) -> u32 {
        1001 + self.index
    }

    /// The number in its UUID.
    pub fn unique_id(&self) -> u64 {
        u64::from(self.index) + 1
    }
}

impl Agent {
    #[inline]
    pub fn gpu(&self) -> Option<&GpuDevice> {
        match &self.device {
            Device::Cpu(_) => None,
            Device::Gpu(gpu) => Some(gpu),
        }
    }

    /// Bytes of LDS per workgroup. A CPU has none.
    pub fn lds_size(&self) -> u32 {
        self.gpu().map_or(0, |gpu| gpu.profile.lds_size)
    }

    pub fn is_gpu(&self) -> bool {
        self.gpu().is_some()
    }

    /// A GPU's processor, such as `gfx90a`, or a CPU's product name.
    pub fn name(&self) -> &'static str {
        match self.device {
            Device::Cpu(cpu) => cpu.name,
            Device::Gpu(gpu) => gpu.target.processor(),
        }
    }

    pub fn product(&self) -> &'static str {
        self.gpu().map_or(self.name(), |gpu| gpu.profile.product)
    }

    pub fn uuid(&self) -> String {
        self.gpu().map_or_else(|| "CPU-XX".to_owned(), |gpu| format!("GPU-{:016x}", gpu.unique_id()))
    }

    /// Cache sizes from L1 outwards.
    pub fn cache_kib(&self) -> &'static [u32] {
        match self.device {
            Device::Cpu(cpu) => cpu.cache_kib,
            Device::Gpu(gpu) => gpu.profile.cache_kib,
        }
    }

    /// The way to another agent. There is none to itself.
    pub fn link_to(&self, other: &Self) -> Option<Link> {
        let link = match (self.gpu(), other.gpu()) {
            _ if self.node == other.node => return None,
            (None, None) => Link::Socket,
            (Some(gpu), Some(_)) if gpu.profile.interconnect == Interconnect::Xgmi => Link::Xgmi,
            (Some(_), Some(_)) => Link::PciePeer,
            _ => Link::Pcie,
        };
        Some(link)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// Between CPUs.
    Socket,
    /// Between a CPU and a GPU.
    Pcie,
    /// Between GPUs, by way of the host.
    PciePeer,
    Xgmi,
}

impl Link {
    /// The least and the most that the driver reports.
    pub fn megabytes_per_second(self) -> [u32; 2] {
        match self {
            Self::Socket => [0, 0],
            Self::Pcie | Self::PciePeer => [312, 32_000],
            Self::Xgmi => [50_000, 50_000],
        }
    }

    /// The NUMA distance, which the driver calls its weight.
    pub fn distance(self) -> u32 {
        match self {
            Self::Socket => 32,
            Self::Pcie => 20,
            Self::PciePeer => 40,
            Self::Xgmi => 15,
        }
    }
}

/// A memory pool, which is also a region.
#[derive(Clone, Copy, Debug)]
pub struct Pool {
    pub handle: u64,
    pub owner: Agent,
    pub kind: PoolKind,
    /// The largest allocation. System memory can spill over to every CPU.
    pub max_allocation: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolKind {
    Fine,
    ExtendedFine,
    Kernarg,
    Coarse,
    /// LDS, which cannot be allocated.
    Group,
}

impl Pool {
    pub fn size(&self) -> usize {
        if self.kind == PoolKind::Group { self.owner.lds_size() as usize } else { self.owner.memory }
    }

    /// The unit in which ROCr takes memory from the driver.
    pub fn driver_granule(&self) -> usize {
        match self.kind {
            PoolKind::Group => 0,
            _ if self.is_system() => GRANULE,
            _ => 2 << 20,
        }
    }

    /// Where LDS appears among a kernel's flat addresses. Global pools have no base.
    pub fn base(&self) -> usize {
        if self.kind == PoolKind::Group { 1 << 48 } else { 0 }
    }

    pub fn is_system(&self) -> bool {
        !self.owner.is_gpu()
    }

    pub fn access(&self, agent: &Agent) -> hsa_amd_memory_pool_access_t {
        use hsa_amd_memory_pool_access_t as Access;
        match (agent.link_to(&self.owner), self.kind) {
            (None | Some(Link::Socket), _) => Access::HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT,
            (_, PoolKind::Group) => Access::HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED,
            (Some(Link::Pcie), PoolKind::Fine | PoolKind::ExtendedFine) if self.is_in_hive() => {
                Access::HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED
            }
            _ => Access::HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT,
        }
    }

    fn is_in_hive(&self) -> bool {
        self.owner.gpu().is_some_and(|gpu| gpu.profile.interconnect == Interconnect::Xgmi)
    }
}

#[derive(Debug)]
pub struct Topology {
    /// Never empty, and begins with a CPU.
    agents: Vec<Agent>,
    pools: Vec<Pool>,
}

impl Topology {
    pub(super) fn of(machine: &Machine) -> Self {
        let profile = GpuProfile::of(machine.gpu);
        let settings = machine.config.topology();
        let memory = |given: Option<u64>, default| given.map_or(default, |bytes| bytes as usize);
        let cpu = (&profile::CPU, memory(settings.cpu_memory, profile::CPU.memory));
        let gpu = (profile, memory(settings.gpu_memory, profile.memory));
        let (cpus, gpus) = (settings.cpus.unwrap_or(1), machine.gpus.get());
        Self::new(&vec![cpu; cpus as usize], &vec![gpu; gpus as usize], machine.rocm)
    }

    /// Builds a machine from devices and their memory sizes. The GPUs are spread evenly over the CPUs.
    pub(super) fn new(
        cpus: &[(&'static CpuProfile, usize)],
        gpus: &[(&'static GpuProfile, usize)],
        release: Release,
    ) -> Self {
        let handle = |node| hsa_agent_t { handle: ObjectKind::Agent.handle(node) };
        let cpu_devices = cpus.iter().map(|&(profile, memory)| (Device::Cpu(profile), memory));
        let gpu_devices = gpus.iter().enumerate().map(|(index, &(profile, memory))| {
            let target = Target::from_name(profile.isa).expect("every profile names a known ISA");
            let nearest_cpu = handle(index * cpus.len() / gpus.len());
            (Device::Gpu(GpuDevice { index: index as u32, profile, target, nearest_cpu }), memory)
        });
        let agents: Vec<_> = (cpu_devices.chain(gpu_devices).enumerate())
            .map(|(node, (device, memory))| Agent { handle: handle(node), node: node as u32, device, memory })
            .collect();

        let system_memory = cpus.iter().map(|&(_, memory)| memory).sum();
        let mut pools = Vec::new();
        for &owner in &agents {
            for kind in pool_kinds(owner.device, release) {
                let max_allocation = match kind {
                    PoolKind::Group => 0,
                    _ if owner.is_gpu() => owner.memory,
                    _ => system_memory,
                };
                pools.push(Pool {
                    handle: ObjectKind::Pool.handle(pools.len()),
                    owner,
                    kind,
                    max_allocation,
                });
            }
        }
        Self { agents, pools }
    }

    /// Keeps the GPUs that a `ROCR_VISIBLE_DEVICES` list names, in its order.
    pub fn show_only(&mut self, list: &str) -> std::result::Result<(), EmptyEntry> {
        let gpus: Vec<_> = self.agents.extract_if(.., |agent| agent.is_gpu()).collect();
        let chosen = visibility::select(list, &Vec::from_iter(gpus.iter().map(Agent::uuid)))?;
        self.agents.extend(chosen.into_iter().map(|position| gpus[position]));
        self.pools.retain(|pool| self.agents.iter().any(|agent| agent.node == pool.owner.node));
        Ok(())
    }

    pub fn node(&self, node: usize) -> Option<&Agent> {
        self.agents.iter().find(|agent| agent.node as usize == node)
    }

    pub fn agents(&self) -> &[Agent] {
        &self.agents
    }

    pub fn agent(&self, caller: &Caller, agent: hsa_agent_t) -> Result<&Agent> {
        caller.find(ObjectKind::Agent, agent.handle, |node| self.node(node))
    }

    pub fn pool(&self, caller: &Caller, handle: u64) -> Result<&Pool> {
        caller.find(ObjectKind::Pool, handle, |_| self.pools.iter().find(|pool| pool.handle == handle))
    }

    pub fn pools_of(&self, agent: &Agent) -> impl Iterator<Item = &Pool> {
        self.pools.iter().filter(move |pool| pool.owner.node == agent.node)
    }

    /// The agent's own coarse-grained pool.
    pub fn coarse_pool(&self, agent: &Agent) -> &Pool {
        self.pools_of(agent).find(|pool| pool.kind == PoolKind::Coarse).expect("every agent has one")
    }

    /// The first CPU's coarse-grained pool.
    pub fn system_pool(&self) -> &Pool {
        self.coarse_pool(&self.agents[0])
    }

    /// What the core API calls an agent's regions: system memory, after a GPU's own pools. Before 7.0 only the
    /// first GPU lists its own.
    pub fn regions_of(&self, agent: &Agent, release: Release) -> impl Iterator<Item = &Pool> {
        let is_first_gpu =
            self.agents.iter().find(|agent| agent.is_gpu()).is_some_and(|gpu| gpu.node == agent.node);
        let lists_its_own = is_first_gpu || (agent.is_gpu() && release >= Release::V7_0);
        let system = self.pools.iter().filter(|pool| pool.is_system());
        let (fine, others): (Vec<_>, Vec<_>) =
            system.partition(|pool| matches!(pool.kind, PoolKind::Fine | PoolKind::Kernarg));
        self.pools_of(agent).filter(move |_| lists_its_own).chain(fine).chain(others)
    }
}

/// The pools that a release shows for a device, in its order.
fn pool_kinds(device: Device, release: Release) -> impl Iterator<Item = PoolKind> {
    use PoolKind::{Coarse, ExtendedFine, Fine, Group, Kernarg};
    let kinds = match device {
        Device::Cpu(_) => {
            [(Fine, true), (ExtendedFine, release >= Release::V6_3), (Kernarg, true), (Coarse, true)]
        }
        Device::Gpu(gpu) => [
            (Coarse, true),
            (ExtendedFine, release >= Release::V5_7),
            (Fine, gpu.profile.interconnect == Interconnect::Xgmi),
            (Group, true),
        ],
    };
    kinds.into_iter().filter_map(|(kind, is_shown)| is_shown.then_some(kind))
}

#[cfg(test)]
mod tests {
    use hsalab_abi::sys::hsa_status_t;
    use hsalab_mock_config::Gpu;

    use super::PoolKind::*;
    use super::*;
    use crate::fake;

    fn two_sockets(gpu: Gpu, release: Release) -> Topology {
        Topology::new(&[(&profile::CPU, 100), (&profile::CPU, 200)], &[(GpuProfile::of(gpu), 50); 4], release)
    }

    #[test]
    fn cpus_come_first_and_share_the_gpus_evenly() {
        let process = fake::process("");
        for &gpu in Gpu::ALL {
            let topology = two_sockets(gpu, Release::NEWEST);
            let nearest = |agent: &Agent| {
                Some(topology.agent(&fake::caller(&process), agent.gpu()?.nearest_cpu).unwrap().node)
            };
            let nodes: Vec<_> = topology.agents().iter().map(nearest).collect();
            assert_eq!(nodes, [None, None, Some(0), Some(0), Some(1), Some(1)]);
            assert_eq!(topology.system_pool().max_allocation, 300);
        }
    }

    #[test]
    fn pools_depend_on_the_release_and_the_interconnect() {
        let kinds = |gpu, release, node: usize| {
            let topology = two_sockets(gpu, release);
            topology.pools_of(&topology.agents()[node]).map(|pool| pool.kind).collect::<Vec<_>>()
        };
        assert_eq!(kinds(Gpu::Mi210, Release::V5_2, 0), [Fine, Kernarg, Coarse]);
        assert_eq!(kinds(Gpu::Mi210, Release::V6_3, 0), [Fine, ExtendedFine, Kernarg, Coarse]);
        assert_eq!(kinds(Gpu::Mi210, Release::V5_2, 2), [Coarse, Group]);
        assert_eq!(kinds(Gpu::Mi300x, Release::V6_0, 2), [Coarse, ExtendedFine, Fine, Group]);
    }

    #[test]
    fn a_wild_handle_or_one_of_another_kind_is_no_agent() {
        let topology = two_sockets(Gpu::Mi210, Release::NEWEST);
        let process = fake::process("");
        for handle in [0, 0x1234, u64::MAX, ObjectKind::Agent.handle(6), topology.system_pool().handle] {
            let status = topology.agent(&fake::caller(&process), hsa_agent_t { handle }).unwrap_err();
            assert_eq!(status, hsa_status_t::HSA_STATUS_ERROR_INVALID_AGENT);
        }
    }
}
