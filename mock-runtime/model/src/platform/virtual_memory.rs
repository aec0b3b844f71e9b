//! Virtual memory management: memory that has no address of its own, and its mappings into reserved address ranges.
//!
//! Each mapping is a [`Block`], so kernels and copies find it as they find an allocation.

use std::collections::BTreeMap;

use hsalab_abi::Release;
use hsalab_abi::sys::{hsa_access_permission_t as Permission, hsa_amd_memory_type_t};
use hsalab_mock_config::Misuse;

use super::GRANULE;
use super::memory::{Block, BlockKind, Memory};
use super::reservations::Reservation;
use super::topology::{Agent, Pool};
use crate::host_memory::{Exported, HostAccess, IpcHandle, Mapping, Placement, SharedId};
use crate::misuse::Caller;
use crate::object::ObjectKind;
use crate::{Result, Status};

const INVALID_ALLOCATION: Status = Status::HSA_STATUS_ERROR_INVALID_ALLOCATION;
const INVALID_ARGUMENT: Status = Status::HSA_STATUS_ERROR_INVALID_ARGUMENT;
const OUT_OF_RESOURCES: Status = Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES;

/// The memory behind a handle. It lasts while the program holds the handle or has it mapped.
#[derive(Debug)]
pub struct PhysicalMemory {
    pub pool: Pool,
    pub memory_type: hsa_amd_memory_type_t,
    size: usize,
    /// How often the program has yet to release the handle.
    references: usize,
    mappings: usize,
    pages: Box<dyn Mapping>,
    /// It then counts against its exporter's pool alone.
    is_imported: bool,
}

impl PhysicalMemory {
    fn new(pool: &Pool, memory_type: hsa_amd_memory_type_t, size: usize, pages: Box<dyn Mapping>) -> Self {
        Self {
            pool: *pool,
            memory_type,
            size,
            references: 1,
            mappings: 0,
            is_imported: pages.is_shared(),
            pages,
        }
    }
}

/// The memory handles of a machine.
#[derive(Debug, Default)]
pub struct MemoryHandles {
    live: BTreeMap<u64, PhysicalMemory>,
    created: usize,
}

impl MemoryHandles {
    pub(super) fn shared_id(&self, handle: u64) -> Option<SharedId> {
        self.live.get(&handle)?.pages.shared_id()
    }

    fn add(&mut self, caller: &Caller, physical: PhysicalMemory) -> u64 {
        let handle = ObjectKind::MemoryHandle.handle(self.created);
        self.created += 1;
        caller.created_memory(ObjectKind::MemoryHandle.object(handle), physical.size);
        self.live.insert(handle, physical);
        handle
    }
}

/// The parts of a machine that virtual memory management acts on.
pub struct VirtualMemory<'a> {
    pub(super) release: Release,
    pub(super) memory: &'a mut Memory,
    pub(super) handles: &'a mut MemoryHandles,
}

impl VirtualMemory<'_> {
    /// Reserves addresses, and gives the first.
    pub fn reserve(&mut self, caller: &Caller, placement: Placement, access: HostAccess) -> Result<usize> {
        let Placement { size, alignment, .. } = placement;
        let is_whole = size.is_multiple_of(GRANULE) || access == HostAccess::ReadWrite;
        if !is_whole || !alignment.is_power_of_two() || alignment < GRANULE {
            return Err(OUT_OF_RESOURCES);
        }
        let range = self.memory.space.reserve(placement, access).ok_or(OUT_OF_RESOURCES)?;
        let start = range.start();
        let reservation = Reservation { addresses: start..start + size, access, range };
        caller.created_memory(reservation.object(), size);
        self.memory.reservations.0.insert(start, reservation);
        Ok(start)
    }

    /// Gives back a whole reservation, in which nothing is mapped.
    pub fn free_addresses(&mut self, caller: &Caller, start: usize, size: usize) -> Result {
        let object = ObjectKind::Reservation.object(start as u64);
        let reservation = self.memory.reservations.0.get(&start);
        if reservation.ok_or_else(|| caller.refuse_to_destroy(object))?.addresses.len() != size {
            return Err(INVALID_ARGUMENT);
        }
        if self.memory.overlaps_block(start..start + size) {
            return Err(Status::HSA_STATUS_ERROR_RESOURCE_FREE);
        }
        self.memory.reservations.0.remove(&start);
        self.memory.svm.forget(start, size);
        caller.destroyed(object);
        Ok(())
    }

    /// Takes zeroed memory from a GPU's pool, and gives its handle.
    pub fn create_handle(
        &mut self,
        caller: &Caller,
        pool: &Pool,
        size: usize,
        memory_type: hsa_amd_memory_type_t,
    ) -> Result<u64> {
        let is_refused_group = pool.max_allocation == 0 && self.release < Release::V6_1;
        if !size.is_multiple_of(GRANULE) || pool.is_system() || is_refused_group {
            return Err(INVALID_ARGUMENT);
        }
        let pages = self.memory.take_from(pool, size, |space, size| space.map_shareable(size))?;
        Ok(self.handles.add(caller, PhysicalMemory::new(pool, memory_type, size, pages)))
    }

    /// Lets other processes import a handle's memory. Its mappings stay as they are.
    pub fn export_handle(&mut self, caller: &Caller, handle: u64) -> Result<IpcHandle> {
        let object = ObjectKind::MemoryHandle.object(handle);
        let PhysicalMemory { pool, size, pages, .. } =
            self.handles.live.get_mut(&handle).ok_or_else(|| caller.refuse(object))?;
        pages.export(Exported::Memory { pool: pool.handle, size: *size }).ok_or(OUT_OF_RESOURCES)
    }

    /// Gives a new handle on exported memory.
    pub fn import_handle(
        &mut self,
        caller: &Caller,
        export: IpcHandle,
        pool: &Pool,
        size: usize,
    ) -> Result<u64> {
        let size = size.next_multiple_of(GRANULE);
        let mut pages = self.memory.space.map_shareable(size).ok_or(OUT_OF_RESOURCES)?;
        pages.import(export).ok_or(OUT_OF_RESOURCES)?;
        let physical = PhysicalMemory::new(pool, hsa_amd_memory_type_t::MEMORY_TYPE_NONE, size, pages);
        Ok(self.handles.add(caller, physical))
    }

    pub fn physical_memory(&self, caller: &Caller, handle: u64) -> Result<&PhysicalMemory> {
        self.handles.live.get(&handle).ok_or_else(|| caller.refuse(ObjectKind::MemoryHandle.object(handle)))
    }

    /// Gives the handle of the mapping that starts at an address, which the program must then release once more.
    pub fn retain_handle(&mut self, address: usize) -> Result<u64> {
        let handle = self.mapping_at(address).and_then(Block::memory_handle).ok_or(INVALID_ALLOCATION)?;
        self.handles.live.get_mut(&handle).ok_or(INVALID_ALLOCATION)?.references += 1;
        Ok(handle)
    }

    /// Gives the handle back if its memory is now freed.
    pub fn release_handle(&mut self, caller: &Caller, handle: u64) -> Result<Option<u64>> {
        let object = ObjectKind::MemoryHandle.object(handle);
        let physical = self.handles.live.get_mut(&handle).ok_or_else(|| caller.refuse_to_destroy(object))?;
        let Some(references) = physical.references.checked_sub(1) else {
            let (site, name) = (caller.site, caller.reports.name(object));
            let what =
                format_args!("{site} was given {name}, which is already released and only still mapped");
            caller.report(Misuse::DoubleFree, what);
            return Err(INVALID_ALLOCATION);
        };
        physical.references = references;
        Ok(self.free_if_unused(caller, handle))
    }

    fn free_if_unused(&mut self, caller: &Caller, handle: u64) -> Option<u64> {
        let mut unused =
            self.handles.live.extract_if(handle..=handle, |_, it| it.references + it.mappings == 0);
        let (_, physical) = unused.next()?;
        if !physical.is_imported {
            self.memory.give_back(&physical.pool, physical.size);
        }
        caller.destroyed(ObjectKind::MemoryHandle.object(handle));
        Some(handle)
    }

    /// Maps the first bytes of a handle's memory at reserved addresses. No agent has access to them yet.
    pub fn map(&mut self, caller: &Caller, address: usize, size: usize, handle: u64) -> Result {
        let reservation = self.memory.reservations.holding(address, size).ok_or(INVALID_ARGUMENT)?;
        if self.memory.overlaps_block(address..address + size) {
            return Err(INVALID_ARGUMENT);
        }
        let Some(physical) = self.handles.live.get_mut(&handle) else {
            let _ = caller.refuse(ObjectKind::MemoryHandle.object(handle));
            return Err(INVALID_ARGUMENT);
        };
        if size > physical.size {
            return Err(if self.release >= Release::V7_0 { INVALID_ARGUMENT } else { OUT_OF_RESOURCES });
        }
        if !address.is_multiple_of(GRANULE) {
            return Err(Status::HSA_STATUS_ERROR);
        }
        let offset = address - reservation.addresses.start;
        let mapping = reservation.range.attach(offset, size, &*physical.pages).ok_or(OUT_OF_RESOURCES)?;
        physical.mappings += 1;
        self.memory.svm.forget(address, size);
        self.memory
            .insert(caller, mapping, None, size, &physical.pool, BlockKind::Mapped { handle })
            .gpus
            .clear();
        Ok(())
    }

    /// The addresses of the mappings that an unmap of these bytes would remove.
    pub(crate) fn mappings_to_unmap(
        &self,
        caller: &Caller,
        address: usize,
        size: usize,
    ) -> Result<Vec<usize>> {
        let object = ObjectKind::Mapping.object(address as u64);
        let first = self.mapping_at(address).ok_or_else(|| caller.refuse_to_destroy(object))?;
        if self.release < Release::V7_0 && first.size != size {
            return Err(INVALID_ARGUMENT);
        }
        let mappings = self.mappings_covering(address, size)?;
        let is_exact = mappings.iter().map(|block| block.size).sum::<usize>() == size;
        is_exact.then(|| mappings.iter().map(|block| block.address).collect()).ok_or(INVALID_ALLOCATION)
    }

    /// Removes the mapping that starts at an address. Gives its handle if that memory is now freed.
    pub(crate) fn unmap(&mut self, caller: &Caller, address: usize) -> Option<u64> {
        let handle = self.memory.remove(caller, address)?.memory_handle()?;
        self.handles.live.get_mut(&handle)?.mappings -= 1;
        self.free_if_unused(caller, handle)
    }

    /// Sets what some agents may do with every mapping in a range. The last one may reach past its end.
    pub fn set_access(&mut self, address: usize, size: usize, grants: &[(Agent, Permission)]) -> Result {
        if self.release < Release::V6_1 && self.mapping_at(address).is_none_or(|block| block.size != size) {
            return Err(INVALID_ALLOCATION);
        }
        self.memory.reservations.holding(address, size).ok_or(INVALID_ARGUMENT)?;
        let mappings = self.mappings_covering(address, size)?.iter().map(|block| block.address).collect();
        self.grant(mappings, grants);
        Ok(())
    }

    /// Serves `hsa_amd_agents_allow_access`: it opens the mapping around an address, and all that directly follow.
    pub fn allow_access(&mut self, address: usize, agents: &[Agent]) {
        let mappings = self.memory.adjoining_mappings(address).map(|block| block.address).collect();
        let grants = agents.iter().map(|&agent| (agent, Permission::HSA_ACCESS_PERMISSION_RW));
        self.grant(mappings, &Vec::from_iter(grants));
    }

    fn grant(&mut self, mappings: Vec<usize>, grants: &[(Agent, Permission)]) {
        for address in mappings {
            let Some(block) = self.memory.block_mut(address) else { continue };
            // Older releases take away the access of the agents that are not named.
            if self.release < Release::V6_3 {
                block.permissions.clear();
                block.gpus.clear();
            }
            grants.iter().for_each(|(agent, permission)| block.set_permission(agent, *permission));
        }
    }

    /// The mapping that `hsa_amd_vmem_get_access` describes. ROCr counts the byte behind a mapping as part of it.
    pub fn mapping_up_to(&self, address: usize) -> Result<&Block> {
        let around = |address| self.memory.block(address).filter(|block| block.is_mapped());
        around(address).or_else(|| around(address.checked_sub(1)?)).ok_or(INVALID_ALLOCATION)
    }

    fn mapping_at(&self, address: usize) -> Option<&Block> {
        self.memory.reachable(address).filter(|block| block.is_mapped() && block.address == address)
    }

    /// The mappings that cover some bytes without a gap, if the first starts where they do.
    fn mappings_covering(&self, address: usize, size: usize) -> Result<Vec<&Block>> {
        let mappings = Vec::from_iter(self.memory.mappings_under(address, size));
        let covered = mappings.iter().map(|block| block.size).sum::<usize>();
        let is_covered = size == 0 || (covered >= size && mappings[0].address == address);
        is_covered.then_some(mappings).ok_or(INVALID_ALLOCATION)
    }
}
