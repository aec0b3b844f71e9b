//! Allocations that other processes can map, and the attachments through which this process maps theirs.
//!
//! An attachment is a [`Block`] of the size that its exporter asked for, so kernels and copies are checked
//! on it as on an allocation. It counts against no pool of this process.

use std::collections::BTreeSet;
use std::ops::Range;

use hsalab_abi::sys::hsa_agent_t;

use super::memory::{Attachment, Block, BlockKind};
use super::topology::{Pool, PoolKind};
use super::{GRANULE, Platform};
use crate::host_memory::{Export, Exported, HostAccess, IpcHandle, SharedId};
use crate::misuse::Caller;
use crate::object::ObjectKind;
use crate::{Result, Status};

const INVALID_ARGUMENT: Status = Status::HSA_STATUS_ERROR_INVALID_ARGUMENT;
const OUT_OF_RESOURCES: Status = Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES;

/// Memory that another process may have too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backing {
    Exported(SharedId),
    /// The program's own, which it may have shared by itself. `seen` is where agents see it, which differs for each lock.
    Programs {
        host: usize,
        seen: usize,
    },
}

impl Platform {
    /// Gives all such memory behind addresses that a kernel may access.
    #[inline]
    pub fn visit_backing(&self, window: Range<usize>, mut visit: impl FnMut(Backing)) {
        let (memory, start) = (&self.memory, window.start);
        match memory.block(start) {
            Some(block) if block.is_locked() => {
                visit(Backing::Programs { host: block.host_address, seen: block.address })
            }
            Some(block) if block.is_mapped() => {
                let handles = memory.mappings_under(start, window.len()).filter_map(Block::memory_handle);
                handles
                    .filter_map(|handle| self.memory_handles.shared_id(handle))
                    .map(Backing::Exported)
                    .for_each(visit);
            }
            Some(block) => block.shared_id().map(Backing::Exported).into_iter().for_each(visit),
            None if memory.svm.holding(start).is_some() => {
                visit(Backing::Programs { host: start, seen: start })
            }
            None => {}
        }
    }

    /// Serves `hsa_amd_ipc_memory_create`, which takes only a whole allocation. HIP 5 rounds its size up.
    pub fn export_allocation(&mut self, caller: &Caller, address: usize, size: usize) -> Result<IpcHandle> {
        let Some(block) = self.memory.block_mut(address) else {
            caller.report_if_freed(address, &format_args!("{} was given", caller.site));
            return Err(INVALID_ARGUMENT);
        };
        let is_whole = block.address == address
            && [block.requested, block.requested.next_multiple_of(GRANULE)].contains(&size);
        if !is_whole || !matches!(block.kind, BlockKind::Allocated | BlockKind::Attached(_)) {
            return Err(INVALID_ARGUMENT);
        }
        block.export().ok_or(OUT_OF_RESOURCES)
    }

    /// Exports the GPU's allocation that holds some bytes, and gives their offset in it.
    pub fn export_around(
        &mut self,
        caller: &Caller,
        address: usize,
        size: usize,
    ) -> Result<(IpcHandle, usize)> {
        let block = self.memory.allocation_mut(address).filter(|it| it.host_range(address, size).is_some());
        let Some(block) = block else {
            caller.report_if_freed(address, &format_args!("{} was given", caller.site));
            return Err(Status::HSA_STATUS_ERROR_INVALID_ALLOCATION);
        };
        if block.pool.is_system() {
            return Err(Status::HSA_STATUS_ERROR_INVALID_AGENT);
        }
        Ok((block.export().ok_or(OUT_OF_RESOURCES)?, address - block.address))
    }

    /// Maps exported memory for some GPUs, and gives its address and size.
    pub fn attach(
        &mut self,
        caller: &Caller,
        export: Export,
        attachment: Attachment,
        gpus: BTreeSet<hsa_agent_t>,
    ) -> Result<(usize, usize)> {
        let (pool, size) = self.origin_of(export).ok_or(INVALID_ARGUMENT)?;
        let mapping = self.memory.space.map(size.next_multiple_of(GRANULE), HostAccess::ReadWrite);
        let mut mapping = mapping.ok_or(OUT_OF_RESOURCES)?;
        mapping.import(export.handle).ok_or(OUT_OF_RESOURCES)?;
        let block = self.memory.insert(caller, mapping, None, size, &pool, BlockKind::Attached(attachment));
        block.gpus = gpus;
        Ok((block.address, size))
    }

    /// Removes the attachment that starts at an address.
    pub(crate) fn detach(&mut self, caller: &Caller, address: usize) -> Result {
        let block = self.memory.block(address).filter(|block| block.address == address);
        if !block.is_some_and(|block| matches!(block.kind, BlockKind::Attached(_))) {
            let _ = caller.refuse_to_destroy(ObjectKind::Attachment.object(address as u64));
            return Err(INVALID_ARGUMENT);
        }
        self.memory.remove(caller, address);
        Ok(())
    }

    /// The pool and the size of exported memory. If this process cannot see that pool, its first GPU's stands in.
    pub fn origin_of(&self, export: Export) -> Option<(Pool, usize)> {
        let Exported::Memory { pool, size } = export.contents else { return None };
        let mut pools = self.agents().iter().flat_map(|agent| self.topology.pools_of(agent));
        let pool = pools.find(|it| it.handle == pool && it.kind != PoolKind::Group).unwrap_or_else(|| {
            let gpu = self.agents().iter().find(|agent| agent.is_gpu());
            gpu.map_or(self.topology.system_pool(), |gpu| self.topology.coarse_pool(gpu))
        });
        Some((*pool, size))
    }
}
