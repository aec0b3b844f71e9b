//! The memory that the runtime knows: allocations from pools, loaded code, locked host memory, mappings and attachments.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use hsalab_abi::sys::{
    hsa_access_permission_t as Permission, hsa_agent_t, hsa_amd_deallocation_callback_t, hsa_status_t,
};
use hsalab_isa::Scramble;
use rustc_hash::FxHashMap;

use super::GRANULE;
use super::reservations::Reservations;
use super::svm::SvmRanges;
use super::topology::{Agent, Pool};
use crate::Result;
use crate::host_memory::{AddressSpace, Exported, HostAccess, IpcHandle, Mapping, SharedId};
use crate::misuse::Caller;
use crate::object::{Object, ObjectKind};
use crate::seed::mix;

const INVALID_ALLOCATION: hsa_status_t = hsa_status_t::HSA_STATUS_ERROR_INVALID_ALLOCATION;
const OUT_OF_RESOURCES: hsa_status_t = hsa_status_t::HSA_STATUS_ERROR_OUT_OF_RESOURCES;

/// A range of memory that agents can be given access to.
#[derive(Debug)]
pub struct Block {
    /// Where agents see it.
    pub address: usize,
    /// Where the host sees it. Only locked memory has two addresses.
    pub host_address: usize,
    /// The size that the runtime reports.
    pub size: usize,
    /// The size that was asked for, which older releases round up and forget.
    pub requested: usize,
    pub pool: Pool,
    pub kind: BlockKind,
    /// The GPUs that may reach it.
    pub gpus: BTreeSet<hsa_agent_t>,
    /// What each agent, of any kind, was last told that it may do. Only a mapping has any.
    pub permissions: BTreeMap<hsa_agent_t, Permission>,
    pub user_data: usize,
    pub free_callbacks: Vec<FreeCallback>,
    mapping: Box<dyn Mapping>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Allocated,
    /// Belongs to an executable.
    Loaded,
    Locked {
        times: usize,
    },
    /// The memory of a handle, in a reserved range. It may directly follow another mapping.
    Mapped {
        handle: u64,
    },
    /// Memory that a process has exported.
    Attached(Attachment),
}

/// What exported memory was attached by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    Ipc,
    Dmabuf,
}

/// A function to call when a block is freed, and its arguments.
#[derive(Clone, Copy, Debug)]
pub struct FreeCallback {
    pub callback: hsa_amd_deallocation_callback_t,
    pub address: usize,
    pub data: usize,
}

impl Block {
    /// The end of its last granule, which agents can reach too.
    fn end(&self) -> usize {
        (self.address + self.size).next_multiple_of(GRANULE)
    }

    pub fn is_locked(&self) -> bool {
        matches!(self.kind, BlockKind::Locked { .. })
    }

    fn is_allocation(&self) -> bool {
        matches!(self.kind, BlockKind::Allocated | BlockKind::Loaded)
    }

    pub fn is_mapped(&self) -> bool {
        self.memory_handle().is_some()
    }

    pub(super) fn memory_handle(&self) -> Option<u64> {
        if let BlockKind::Mapped { handle } = self.kind { Some(handle) } else { None }
    }

    /// Whether a GPU may read it, write it, or do both.
    pub(crate) fn allows(&self, gpu: hsa_agent_t, needed: Permission) -> bool {
        self.gpus.contains(&gpu)
            && self.permissions.get(&gpu).is_none_or(|given| given.0 & needed.0 == needed.0)
    }

    /// The words that follow its name in a report, when it has not [allowed](Self::allows) an access.
    pub(crate) fn refusal(&self, gpu: &Agent) -> String {
        let node = gpu.node;
        match self.permissions.get(&gpu.handle).copied() {
            Some(Permission::HSA_ACCESS_PERMISSION_RO) => format!("which GPU node {node} may only read"),
            Some(Permission::HSA_ACCESS_PERMISSION_WO) => format!("which GPU node {node} may only write"),
            _ => format!("to which GPU node {node} has no access"),
        }
    }

    /// ROCr keeps any number as a permission, and gives no access for those that it does not know.
    pub(super) fn set_permission(&mut self, agent: &Agent, permission: Permission) {
        self.permissions.insert(agent.handle, permission);
        let known = Permission::HSA_ACCESS_PERMISSION_RO.0..=Permission::HSA_ACCESS_PERMISSION_RW.0;
        if agent.is_gpu() && known.contains(&permission.0) {
            self.gpus.insert(agent.handle);
        } else {
            self.gpus.remove(&agent.handle);
        }
    }

    /// What the program knows it as, unless it is part of an executable.
    pub fn object(&self) -> Option<Object> {
        let kind = match self.kind {
            BlockKind::Allocated => ObjectKind::Allocation,
            BlockKind::Locked { .. } => ObjectKind::Lock,
            BlockKind::Mapped { .. } => ObjectKind::Mapping,
            BlockKind::Attached(_) => ObjectKind::Attachment,
            BlockKind::Loaded => return None,
        };
        Some(kind.object(self.address as u64))
    }

    /// The host's address for a range, given by either address, that lies within [`size`](Self::size).
    pub fn host_range(&self, address: usize, size: usize) -> Option<usize> {
        let offsets = [self.address, self.host_address].map(|start| address.checked_sub(start));
        let offset = offsets.into_iter().flatten().find(|offset| offset.saturating_add(size) <= self.size)?;
        Some(self.host_address + offset)
    }

    /// Whether a range, given by either address, lies in the size that was asked for.
    pub(crate) fn was_asked_for(&self, address: usize, size: usize) -> bool {
        self.host_range(address, size).is_some_and(|host| host + size <= self.host_address + self.requested)
    }

    pub(super) fn export(&mut self) -> Option<IpcHandle> {
        self.mapping.export(Exported::Memory { pool: self.pool.handle, size: self.requested })
    }

    pub(super) fn shared_id(&self) -> Option<SharedId> {
        self.mapping.shared_id()
    }

    pub(crate) fn has_shared_pages(&self) -> bool {
        self.shared_id().is_some()
    }

    /// Fills the start of a GPU's fresh memory with garbage. Touching all of a large allocation would take too long.
    pub fn scramble(&mut self, seed: u64) {
        const SCRAMBLED: usize = 64 << 20;
        if self.pool.owner.is_gpu() {
            let bytes = self.size.min(SCRAMBLED);
            Scramble(mix(seed ^ self.size as u64)).fill([0; 3], &mut self.bytes_mut()[..bytes]);
        }
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.mapping.bytes_mut()[..self.size]
    }
}

#[derive(Debug)]
pub struct Memory {
    pub(super) space: Box<dyn AddressSpace>,
    pub reservations: Reservations,
    pub svm: SvmRanges,
    /// By the address that agents see.
    blocks: BTreeMap<usize, Block>,
    /// The host and agent address of each locked block. Host ranges may overlap.
    locks: BTreeSet<(usize, usize)>,
    used: FxHashMap<Budget, usize>,
    /// Freed code whose addresses are to be used again.
    kept_for_code: Vec<Block>,
    /// The last answer of [`object_at`](Self::object_at) and where its block ends, until a block is removed.
    recent: Cell<Option<(Object, usize)>>,
}

/// What an allocation counts against: a GPU's memory, or (`None`) that of all CPUs.
type Budget = Option<hsa_agent_t>;

fn budget(owner: &Agent) -> Budget {
    owner.is_gpu().then_some(owner.handle)
}

impl Memory {
    pub(super) fn new(space: Box<dyn AddressSpace>) -> Self {
        let (reservations, svm, blocks, locks, used, kept_for_code, recent) = Default::default();
        Self { space, reservations, svm, blocks, locks, used, kept_for_code, recent }
    }

    /// Allocates zeroed memory that, of the GPUs, only the pool's owner may reach.
    pub fn allocate(
        &mut self,
        caller: &Caller,
        pool: &Pool,
        size: usize,
        kind: BlockKind,
    ) -> Result<&mut Block> {
        let mut mapping = self.take_from(pool, size, |space, size| space.map(size, HostAccess::ReadWrite))?;
        let fits =
            |old: &Block| (old.kind, old.requested, old.pool.owner.handle) == (kind, size, pool.owner.handle);
        if let Some(at) = self.kept_for_code.iter().rposition(fits) {
            mapping = self.kept_for_code.remove(at).mapping;
            mapping.bytes_mut().fill(0);
        }
        Ok(self.insert(caller, mapping, None, size, pool, kind))
    }

    /// Keeps the addresses of freed code for later code of the same size on the same agent.
    pub(crate) fn keep_for_code(&mut self, freed: Vec<Block>) {
        self.kept_for_code.extend(freed);
    }

    /// Maps whole granules, and counts them against a pool.
    pub(super) fn take_from(
        &mut self,
        pool: &Pool,
        size: usize,
        map: fn(&mut dyn AddressSpace, usize) -> Option<Box<dyn Mapping>>,
    ) -> Result<Box<dyn Mapping>> {
        if size > pool.max_allocation {
            return Err(INVALID_ALLOCATION);
        }
        let charge = size.next_multiple_of(GRANULE);
        if charge > self.available(pool) {
            return Err(OUT_OF_RESOURCES);
        }
        let mapping = map(&mut *self.space, charge).ok_or(OUT_OF_RESOURCES)?;
        *self.used.entry(budget(&pool.owner)).or_default() += charge;
        Ok(mapping)
    }

    pub(super) fn give_back(&mut self, pool: &Pool, size: usize) {
        *self.used.entry(budget(&pool.owner)).or_default() -= size.next_multiple_of(GRANULE);
    }

    pub(super) fn remove(&mut self, caller: &Caller, address: usize) -> Option<Block> {
        self.recent.set(None);
        let block = self.blocks.remove(&address)?;
        block.object().into_iter().for_each(|object| caller.destroyed(object));
        Some(block)
    }

    pub(super) fn insert(
        &mut self,
        caller: &Caller,
        mapping: Box<dyn Mapping>,
        host: Option<usize>,
        size: usize,
        pool: &Pool,
        kind: BlockKind,
    ) -> &mut Block {
        let address = mapping.start() + host.unwrap_or(0) % GRANULE;
        let block = self.blocks.entry(address).or_insert(Block {
            address,
            host_address: host.unwrap_or(address),
            size,
            requested: size,
            pool: *pool,
            kind,
            gpus: budget(&pool.owner).into_iter().collect(),
            permissions: BTreeMap::new(),
            user_data: 0,
            free_callbacks: Vec::new(),
            mapping,
        });
        block.object().into_iter().for_each(|object| caller.created_memory(object, size));
        block
    }

    /// Forgets the block that starts at `address`. Its pages last until the result is dropped.
    pub fn free(&mut self, caller: &Caller, address: usize, kind: BlockKind) -> Result<Block> {
        let is_known = self.blocks.get(&address).is_some_and(|block| block.kind == kind);
        let block = is_known
            .then(|| self.remove(caller, address))
            .flatten()
            .ok_or_else(|| caller.refuse_to_destroy(ObjectKind::Allocation.object(address as u64)))?;
        self.give_back(&block.pool, block.size);
        Ok(block)
    }

    /// The bytes that can still be allocated from a pool.
    pub fn available(&self, pool: &Pool) -> usize {
        pool.max_allocation.saturating_sub(self.used.get(&budget(&pool.owner)).copied().unwrap_or(0))
    }

    pub fn starts_allocation(&self, address: usize) -> bool {
        self.blocks.get(&address).is_some_and(Block::is_allocation)
    }

    /// Lets these GPUs reach the allocation that starts at `address`. As in ROCr, others but its owner lose
    /// their access, unless the allocation shares a granule of the driver's.
    pub fn allow_access(&mut self, address: usize, gpus: impl Iterator<Item = hsa_agent_t>) -> Result<()> {
        let block =
            self.blocks.get_mut(&address).filter(|block| block.is_allocation()).ok_or(INVALID_ALLOCATION)?;
        if block.size.is_multiple_of(block.pool.driver_granule()) {
            block.gpus.retain(|&gpu| gpu == block.pool.owner.handle);
        }
        block.gpus.extend(gpus);
        Ok(())
    }

    /// Lets GPUs reach the program's own memory, and gives the address at which they see it.
    pub fn lock(
        &mut self,
        caller: &Caller,
        host: usize,
        size: usize,
        pool: &Pool,
        gpus: &[hsa_agent_t],
    ) -> Result<usize> {
        if gpus.is_empty() {
            return Ok(host);
        }
        if host.checked_add(size).is_none() || self.allocation_mut(host).is_some() {
            return Err(hsa_status_t::HSA_STATUS_ERROR);
        }
        let same = self.locks_at(host).find(|address| self.blocks[address].size == size);
        let block = match same.and_then(|address| self.blocks.get_mut(&address)) {
            Some(block) => block,
            None => {
                let mapping =
                    self.space.map(size.saturating_add(GRANULE), HostAccess::None).ok_or(OUT_OF_RESOURCES)?;
                self.insert(caller, mapping, Some(host), size, pool, BlockKind::Locked { times: 0 })
            }
        };
        if let BlockKind::Locked { times } = &mut block.kind {
            *times += 1;
        }
        block.gpus.extend(gpus);
        let address = block.address;
        self.locks.insert((host, address));
        Ok(address)
    }

    /// Undoes one lock of the newest range at a host address. Like ROCr, it ignores memory that is not locked.
    /// Gives the range if that was its last lock.
    pub fn unlock(&mut self, caller: &Caller, host: usize) -> Option<Object> {
        let address = self.locks_at(host).next_back()?;
        if let Some(Block { kind: BlockKind::Locked { times: times @ 2.. }, .. }) =
            self.blocks.get_mut(&address)
        {
            *times -= 1;
            return None;
        }
        self.locks.remove(&(host, address));
        self.remove(caller, address)?.object()
    }

    fn locks_at(&self, host: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.locks.range((host, 0)..=(host, usize::MAX)).map(|&(_, address)| address)
    }

    /// The block that holds an address, as agents or as the host see it.
    pub fn block(&self, address: usize) -> Option<&Block> {
        let mut candidates = self.reachable(address).into_iter().chain(self.locked_from_below(address));
        candidates.find(|block| block.host_range(address, 1).is_some())
    }

    /// The locked blocks that start at a host address or below it, nearest first.
    pub fn locked_from_below(&self, host: usize) -> impl Iterator<Item = &Block> {
        self.locks.range(..=(host, usize::MAX)).rev().map(|(_, start)| &self.blocks[start])
    }

    /// The nearest blocks on either side of an address, each with its start as seen from there.
    pub fn neighbours(&self, address: usize) -> impl Iterator<Item = (usize, &Block)> {
        let (mut below, mut above) = (self.blocks.range(..=address), self.blocks.range(address..));
        let mapped = below.next_back().into_iter().chain(above.next()).map(|(&start, block)| (start, block));
        mapped.chain(self.locked_from_below(address).take(1).map(|block| (block.host_address, block)))
    }

    pub fn block_mut(&mut self, address: usize) -> Option<&mut Block> {
        let start = self.block(address)?.address;
        self.blocks.get_mut(&start)
    }

    /// The allocation in whose granules an address lies.
    pub fn allocation_mut(&mut self, address: usize) -> Option<&mut Block> {
        let start = self.reachable(address).filter(|block| block.is_allocation())?.address;
        self.blocks.get_mut(&start)
    }

    /// Whether the address is one that the runtime has handed out, or lies between such.
    pub fn is_in_address_space(&self, address: usize) -> bool {
        match self.reservations.holding(address, 1) {
            Some(reservation) => reservation.access == HostAccess::None,
            None => self.space.has_given(address),
        }
    }

    /// Whether pages are the program's own memory, as those of SVM must be.
    pub fn can_be_svm(&self, pages: &Range<usize>) -> bool {
        let is_runtimes = self.overlaps_block(pages.clone())
            || [pages.start, pages.end - GRANULE]
                .into_iter()
                .any(|address| self.is_in_address_space(address));
        !is_runtimes && self.space.is_mapped(pages)
    }

    pub(super) fn overlaps_block(&self, addresses: Range<usize>) -> bool {
        let last = self.blocks.range(..addresses.end).next_back();
        last.is_some_and(|(start, block)| start + block.size > addresses.start)
    }

    /// The mapping around an address, if there is one, and those that follow it without a gap.
    pub(crate) fn adjoining_mappings(&self, address: usize) -> impl Iterator<Item = &Block> {
        let first = self.reachable(address).filter(|block| block.is_mapped());
        std::iter::successors(first, |block| {
            self.blocks.get(&(block.address + block.size)).filter(|next| next.is_mapped())
        })
    }

    /// Those of the [adjoining mappings](Self::adjoining_mappings) that hold some of these bytes.
    pub(crate) fn mappings_under(&self, address: usize, size: usize) -> impl Iterator<Item = &Block> {
        self.adjoining_mappings(address).take_while(move |block| block.address < address.saturating_add(size))
    }

    /// The block that holds an address, and the further mappings that the bytes from there on run into.
    pub(crate) fn blocks_under(&self, address: usize, size: usize) -> impl Iterator<Item = &Block> {
        let first = self.block(address);
        let further =
            first.filter(|block| block.is_mapped()).map(|_| self.mappings_under(address, size).skip(1));
        first.into_iter().chain(further.into_iter().flatten())
    }

    /// The block in whose granules agents see an address.
    pub fn reachable(&self, address: usize) -> Option<&Block> {
        self.blocks
            .range(..=address)
            .next_back()
            .map(|(_, block)| block)
            .filter(|block| address < block.end())
    }

    /// What reports call the [reachable](Self::reachable) block. Dispatches ask for the same one again and again.
    #[inline]
    pub fn object_at(&self, address: usize) -> Option<Object> {
        let covers = |&(object, end): &(Object, usize)| (object.handle as usize..end).contains(&address);
        if !self.recent.get().as_ref().is_some_and(covers) {
            self.recent.set(self.reachable(address).and_then(|block| Some((block.object()?, block.end()))));
        }
        self.recent.get().map(|(object, _)| object)
    }

    /// Where the host finds the bytes that an agent sees at `address`. Memory that the runtime knows nothing about is the
    /// host's own. A range that overruns the runtime's memory, or lies in memory that it has freed, has no address.
    #[inline]
    pub fn host_address(&self, address: usize, size: usize) -> Option<usize> {
        let end = address.checked_add(size)?;
        match self.reachable(address) {
            Some(block) if end <= block.end() => Some(block.host_address + (address - block.address)),
            Some(_) => (end <= self.mappings_under(address, size).last()?.end()).then_some(address),
            None if self.is_in_address_space(address) => None,
            None => self
                .reservations
                .holding(address, 1)
                .is_none_or(|it| end <= it.addresses.end)
                .then_some(address),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Platform;
    use super::*;
    use crate::fake;

    /// An empty machine's memory, its system pool and its GPU's pool.
    fn machine() -> (Memory, Pool, Pool) {
        let Platform { topology, memory, .. } = Platform::new(&Default::default(), fake::address_space());
        (memory, *topology.system_pool(), *topology.coarse_pool(&topology.agents()[1]))
    }

    fn allocate(memory: &mut Memory, pool: &Pool, size: usize) -> Result<usize> {
        memory
            .allocate(&fake::caller(&fake::process("")), pool, size, BlockKind::Allocated)
            .map(|block| block.address)
    }

    #[test]
    fn a_pool_runs_out_and_freeing_makes_room_again() {
        let process = fake::process("");
        let caller = &fake::caller(&process);
        let (mut memory, system, vram) = machine();
        assert_eq!(allocate(&mut memory, &vram, vram.size() + 1), Err(INVALID_ALLOCATION));
        let nearly_all = allocate(&mut memory, &vram, vram.size() - 1).unwrap();
        assert_eq!(allocate(&mut memory, &vram, 1), Err(OUT_OF_RESOURCES));
        allocate(&mut memory, &system, 1).unwrap();
        memory.free(caller, nearly_all, BlockKind::Allocated).unwrap();
        assert_eq!(memory.available(&vram), vram.size());
    }

    #[test]
    fn only_the_start_of_a_live_allocation_can_be_freed() {
        let process = fake::process("");
        let caller = &fake::caller(&process);
        let (mut memory, system, _) = machine();
        let code = memory.allocate(caller, &system, 64, BlockKind::Loaded).unwrap().address;
        let address = allocate(&mut memory, &system, 64).unwrap();
        let frees = [code, address + 8, address, address]
            .map(|at| memory.free(caller, at, BlockKind::Allocated).is_ok());
        assert_eq!(frees, [false, false, true, false]);
    }

    #[test]
    fn a_range_has_a_host_address_up_to_the_end_of_its_last_granule() {
        let (mut memory, _, vram) = machine();
        let address = allocate(&mut memory, &vram, 5000).unwrap();
        assert_eq!(memory.host_address(address + 8, 8184), Some(address + 8));
        assert_eq!(memory.host_address(address + 8, 8185), None);
        assert_eq!(memory.host_address(address, usize::MAX), None);
        assert!(memory.block(address + 4999).is_some() && memory.block(address + 5000).is_none());
    }

    #[test]
    fn granting_access_replaces_earlier_grants_only_for_whole_granules() {
        let (mut memory, system, vram) = machine();
        for (size, gpus_left) in [(GRANULE, 0), (GRANULE + 1, 1)] {
            let address = allocate(&mut memory, &system, size).unwrap();
            memory.allow_access(address, [vram.owner.handle].into_iter()).unwrap();
            memory.allow_access(address, std::iter::empty()).unwrap();
            assert_eq!(memory.block(address).unwrap().gpus.len(), gpus_left);
        }
    }

    #[test]
    fn locked_memory_has_a_second_address_until_its_last_unlock() {
        let process = fake::process("");
        let caller = &fake::caller(&process);
        let (mut memory, system, vram) = machine();
        let (host, gpus) = (0x1_0123, [vram.owner.handle]);
        let address = memory.lock(caller, host, 64, &system, &gpus).unwrap();
        assert_ne!(address, host);
        assert_eq!(address % GRANULE, 0x123);
        assert_eq!(memory.lock(caller, host, 64, &system, &gpus), Ok(address));
        memory.unlock(caller, host);
        assert_eq!(memory.host_address(address + 4, 60), Some(host + 4));
        assert_eq!(memory.block(host + 63).map(|block| block.address), Some(address));
        memory.unlock(caller, host);
        assert!(memory.block(host).is_none() && memory.block(address).is_none());
    }
}
