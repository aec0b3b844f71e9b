//! The memory that the runtime knows: allocations from pools, loaded code and locked host memory.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;

use hsalab_abi::sys::{hsa_agent_t, hsa_status_t};

use super::address_space::{AddressSpace, HostAccess, Mapping};
use super::handle::Kind;
use super::topology::Pool;
use super::{Agent, Result};
use crate::misuse::Object;

/// The size and alignment that allocations are rounded to.
pub(crate) const GRANULE: usize = 4096;

const INVALID_ALLOCATION: hsa_status_t = hsa_status_t::HSA_STATUS_ERROR_INVALID_ALLOCATION;
const OUT_OF_RESOURCES: hsa_status_t = hsa_status_t::HSA_STATUS_ERROR_OUT_OF_RESOURCES;

/// A range of memory that agents can be given access to.
#[derive(Debug)]
pub(crate) struct Block {
    /// Where agents see it.
    pub(crate) address: usize,
    /// Where the host sees it. Only locked memory has two addresses.
    pub(crate) host_address: usize,
    /// The size that the runtime reports.
    pub(crate) size: usize,
    /// The size that was asked for, which older releases round up and forget.
    pub(crate) requested: usize,
    pub(crate) pool: Pool,
    pub(crate) origin: Origin,
    /// The GPUs that may reach it.
    pub(crate) gpus: BTreeSet<hsa_agent_t>,
    pub(crate) user_data: usize,
    pub(crate) watchers: Vec<Watcher>,
    mapping: Mapping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Allocated,
    /// Belongs to an executable.
    Loaded,
    Locked {
        times: usize,
    },
}

/// A function to call when a block is freed, and its arguments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Watcher {
    pub(crate) callback: unsafe extern "C" fn(*mut c_void, *mut c_void),
    pub(crate) address: usize,
    pub(crate) data: usize,
}

impl Block {
    /// The end of its last granule, which agents can reach too.
    fn end(&self) -> usize {
        (self.address + self.size).next_multiple_of(GRANULE)
    }

    pub(crate) fn is_locked(&self) -> bool {
        matches!(self.origin, Origin::Locked { .. })
    }

    /// What the program knows it as, unless it is part of an executable.
    pub(crate) fn object(&self) -> Option<Object> {
        let kind = match self.origin {
            Origin::Allocated => Kind::Allocation,
            Origin::Locked { .. } => Kind::Lock,
            Origin::Loaded => return None,
        };
        Some(kind.object(self.address as u64))
    }

    /// The host's address for a range, given by either address, that lies in the size that was asked for.
    pub(crate) fn host_range(&self, address: usize, size: usize) -> Option<usize> {
        let offsets = [self.address, self.host_address].map(|start| address.checked_sub(start));
        let offset = offsets.into_iter().flatten().find(|offset| offset.saturating_add(size) <= self.size)?;
        Some(self.host_address + offset)
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.mapping.bytes_mut()[..self.size]
    }
}

#[derive(Debug, Default)]
pub(crate) struct Memory {
    space: AddressSpace,
    /// By the address that agents see.
    blocks: BTreeMap<usize, Block>,
    /// The host and agent address of each locked block. Host ranges may overlap.
    locks: BTreeSet<(usize, usize)>,
    used: BTreeMap<Budget, usize>,
    /// The last answer of [`object_at`](Self::object_at) and where its block ends, until a block is removed.
    recent: Cell<Option<(Object, usize)>>,
}

/// What an allocation counts against: a GPU's memory, or (`None`) that of all CPUs.
type Budget = Option<hsa_agent_t>;

fn budget(owner: &Agent) -> Budget {
    owner.is_gpu().then_some(owner.handle)
}

impl Memory {
    /// Allocates zeroed memory that, of the GPUs, only the pool's owner may reach.
    pub(crate) fn allocate(&mut self, pool: &Pool, size: usize, origin: Origin) -> Result<&mut Block> {
        if size > pool.max_allocation {
            return Err(INVALID_ALLOCATION);
        }
        let charge = size.next_multiple_of(GRANULE);
        if charge > self.available(pool) {
            return Err(OUT_OF_RESOURCES);
        }
        let mapping = self.space.map(charge, HostAccess::ReadWrite).ok_or(OUT_OF_RESOURCES)?;
        *self.used.entry(budget(&pool.owner)).or_default() += charge;
        Ok(self.insert(mapping, None, size, pool, origin))
    }

    fn insert(
        &mut self,
        mapping: Mapping,
        host: Option<usize>,
        size: usize,
        pool: &Pool,
        origin: Origin,
    ) -> &mut Block {
        let address = mapping.start() + host.unwrap_or(0) % GRANULE;
        let block = self.blocks.entry(address).or_insert(Block {
            address,
            host_address: host.unwrap_or(address),
            size,
            requested: size,
            pool: *pool,
            origin,
            gpus: budget(&pool.owner).into_iter().collect(),
            user_data: 0,
            watchers: Vec::new(),
            mapping,
        });
        block.object().into_iter().for_each(|object| object.created_with(size));
        block
    }

    /// Forgets the block that starts at `address`. Its pages last until the result is dropped.
    pub(crate) fn free(&mut self, address: usize, origin: Origin) -> Result<Block> {
        self.recent.set(None);
        let mut found = self.blocks.extract_if(address..=address, |_, block| block.origin == origin);
        let (_, block) =
            found.next().ok_or_else(|| Kind::Allocation.object(address as u64).refuse_to_destroy())?;
        block.object().into_iter().for_each(Object::destroyed);
        *self.used.entry(budget(&block.pool.owner)).or_default() -= block.end() - address;
        Ok(block)
    }

    /// The bytes that can still be allocated from a pool.
    pub(crate) fn available(&self, pool: &Pool) -> usize {
        pool.max_allocation.saturating_sub(self.used.get(&budget(&pool.owner)).copied().unwrap_or(0))
    }

    pub(crate) fn starts_allocation(&self, address: usize) -> bool {
        self.blocks.get(&address).is_some_and(|block| !block.is_locked())
    }

    /// Lets these GPUs reach the allocation that starts at `address`. As in ROCr, others but its owner lose
    /// their access, unless the allocation shares a granule of the driver's.
    pub(crate) fn allow_access(
        &mut self,
        address: usize,
        gpus: impl Iterator<Item = hsa_agent_t>,
    ) -> Result<()> {
        let block =
            self.blocks.get_mut(&address).filter(|block| !block.is_locked()).ok_or(INVALID_ALLOCATION)?;
        if block.size.is_multiple_of(block.pool.driver_granule()) {
            block.gpus.retain(|&gpu| gpu == block.pool.owner.handle);
        }
        block.gpus.extend(gpus);
        Ok(())
    }

    /// Lets GPUs reach the program's own memory, and gives the address at which they see it.
    pub(crate) fn lock(
        &mut self,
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
                self.insert(mapping, Some(host), size, pool, Origin::Locked { times: 0 })
            }
        };
        if let Origin::Locked { times } = &mut block.origin {
            *times += 1;
        }
        block.gpus.extend(gpus);
        let address = block.address;
        self.locks.insert((host, address));
        Ok(address)
    }

    /// Undoes the latest lock at a host address. Like ROCr, it ignores memory that is not locked. Gives
    /// the range if that was its last lock.
    pub(crate) fn unlock(&mut self, host: usize) -> Option<Object> {
        let address = self.locks_at(host).next_back()?;
        if let Some(Block { origin: Origin::Locked { times: times @ 2.. }, .. }) =
            self.blocks.get_mut(&address)
        {
            *times -= 1;
            return None;
        }
        self.locks.remove(&(host, address));
        self.recent.set(None);
        self.blocks.remove(&address)?.object().inspect(|range| range.destroyed())
    }

    fn locks_at(&self, host: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.locks.range((host, 0)..=(host, usize::MAX)).map(|&(_, address)| address)
    }

    /// The block that holds an address, as agents or as the host see it.
    pub(crate) fn block(&self, address: usize) -> Option<&Block> {
        let mut candidates = self.reachable(address).into_iter().chain(self.locked_from_below(address));
        candidates.find(|block| block.host_range(address, 1).is_some())
    }

    /// The locked blocks that start at a host address or below it, nearest first.
    pub(crate) fn locked_from_below(&self, host: usize) -> impl Iterator<Item = &Block> {
        self.locks.range(..=(host, usize::MAX)).rev().map(|(_, start)| &self.blocks[start])
    }

    /// The nearest blocks on either side of an address, each with its start as seen from there.
    pub(crate) fn neighbours(&self, address: usize) -> impl Iterator<Item = (usize, &Block)> {
        let (mut below, mut above) = (self.blocks.range(..=address), self.blocks.range(address..));
        let mapped = below.next_back().into_iter().chain(above.next()).map(|(&start, block)| (start, block));
        mapped.chain(self.locked_from_below(address).take(1).map(|block| (block.host_address, block)))
    }

    pub(crate) fn block_mut(&mut self, address: usize) -> Option<&mut Block> {
        let start = self.block(address)?.address;
        self.blocks.get_mut(&start)
    }

    /// The allocation in whose granules an address lies.
    pub(crate) fn allocation_mut(&mut self, address: usize) -> Option<&mut Block> {
        let start = self.reachable(address).filter(|block| !block.is_locked())?.address;
        self.blocks.get_mut(&start)
    }

    /// Whether the address is one that the runtime has handed out, or lies between such.
    pub(crate) fn is_in_address_space(&self, address: usize) -> bool {
        self.space.has_given(address)
    }

    /// The block in whose granules agents see an address.
    pub(crate) fn reachable(&self, address: usize) -> Option<&Block> {
        self.blocks
            .range(..=address)
            .next_back()
            .map(|(_, block)| block)
            .filter(|block| address < block.end())
    }

    /// What reports call the [reachable](Self::reachable) block. Dispatches ask for the same one again and again.
    #[inline]
    pub(crate) fn object_at(&self, address: usize) -> Option<Object> {
        let covers = |&(object, end): &(Object, usize)| (object.handle as usize..end).contains(&address);
        if !self.recent.get().as_ref().is_some_and(covers) {
            self.recent.set(self.reachable(address).and_then(|block| Some((block.object()?, block.end()))));
        }
        self.recent.get().map(|(object, _)| object)
    }

    pub(super) fn host_address(&self, address: usize, size: usize) -> Option<usize> {
        let end = address.checked_add(size)?;
        match self.reachable(address) {
            Some(block) => (end <= block.end()).then(|| block.host_address + (address - block.address)),
            None => (!self.space.has_given(address)).then_some(address),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::Platform;
    use super::*;
    use crate::Machine;

    /// An empty machine's memory, its system pool and its GPU's pool.
    fn machine() -> (Memory, Pool, Pool) {
        let Platform { topology, memory, .. } = Platform::new(&Machine::default());
        (memory, *topology.system_pool(), *topology.coarse_pool(&topology.agents()[1]))
    }

    fn allocate(memory: &mut Memory, pool: &Pool, size: usize) -> Result<usize> {
        memory.allocate(pool, size, Origin::Allocated).map(|block| block.address)
    }

    #[test]
    fn a_pool_runs_out_and_freeing_makes_room_again() {
        let (mut memory, system, vram) = machine();
        assert_eq!(allocate(&mut memory, &vram, vram.size() + 1), Err(INVALID_ALLOCATION));
        let nearly_all = allocate(&mut memory, &vram, vram.size() - 1).unwrap();
        assert_eq!(allocate(&mut memory, &vram, 1), Err(OUT_OF_RESOURCES));
        allocate(&mut memory, &system, 1).unwrap();
        memory.free(nearly_all, Origin::Allocated).unwrap();
        assert_eq!(memory.available(&vram), vram.size());
    }

    #[test]
    fn only_the_start_of_a_live_allocation_can_be_freed() {
        let (mut memory, system, _) = machine();
        let code = memory.allocate(&system, 64, Origin::Loaded).unwrap().address;
        let address = allocate(&mut memory, &system, 64).unwrap();
        let frees =
            [code, address + 8, address, address].map(|at| memory.free(at, Origin::Allocated).is_ok());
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
        let (mut memory, system, vram) = machine();
        let (host, gpus) = (0x1_0123, [vram.owner.handle]);
        let address = memory.lock(host, 64, &system, &gpus).unwrap();
        assert_ne!(address, host);
        assert_eq!(address % GRANULE, 0x123);
        assert_eq!(memory.lock(host, 64, &system, &gpus), Ok(address));
        memory.unlock(host);
        assert_eq!(memory.host_address(address + 4, 60), Some(host + 4));
        assert_eq!(memory.block(host + 63).map(|block| block.address), Some(address));
        memory.unlock(host);
        assert!(memory.block(host).is_none() && memory.block(address).is_none());
    }
}
