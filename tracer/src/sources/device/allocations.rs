//! Allocations and frees.

use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::Mutex;

use super::SUCCESS;
use super::submitter::Submitter;
use crate::abi::Operation;
use crate::abi::sys::*;
use crate::sources::device::locking::lock;
use crate::sources::device::tracker::Tracker;
use crate::{ActivityKind, Block, Work};

/// The functions that allocate or free.
pub(super) const SUBMITTERS: &[Operation] = &[
    Operation::hsa_memory_allocate,
    Operation::hsa_memory_free,
    Operation::hsa_amd_memory_pool_allocate,
    Operation::hsa_amd_memory_pool_free,
];

/// The live blocks by address. They are noted even while nothing records, so that any free has its size.
#[derive(Default)]
pub(super) struct Allocations(Mutex<HashMap<u64, Block>>);

impl Allocations {
    /// Allocates through `forward`.
    ///
    /// # Safety
    /// If `forward` succeeds, it must have written to `address`.
    pub(super) unsafe fn allocate(
        &self,
        bytes: usize,
        address: *mut *mut c_void,
        tracker: &Tracker,
        forward: impl FnOnce() -> hsa_status_t,
    ) -> hsa_status_t {
        let submitter = Submitter::here(SUBMITTERS);
        let (status, times) = submitter.time(ActivityKind::MemoryAllocation, forward);
        if status == SUCCESS {
            // SAFETY: the caller's promise.
            let address = unsafe { *address };
            let agent = tracker.agents.owner(address).map(|(node, _)| node);
            let block = Block { agent, address: address as u64, bytes: bytes as u64 };
            lock(&self.0).insert(block.address, block);
            submitter.record_done(Work::Allocate(block), times, tracker.recorder);
        }
        status
    }

    /// Frees through `forward`.
    pub(super) fn free(
        &self,
        address: *mut c_void,
        tracker: &Tracker,
        forward: impl FnOnce() -> hsa_status_t,
    ) -> hsa_status_t {
        // Taken out first, since another thread may be given the same address at once.
        let Some(block) = lock(&self.0).remove(&(address as u64)) else { return forward() };
        let submitter = Submitter::here(SUBMITTERS);
        let (status, times) = submitter.time(ActivityKind::MemoryAllocation, forward);
        if status == SUCCESS {
            submitter.record_done(Work::Free(block), times, tracker.recorder);
        } else {
            lock(&self.0).insert(block.address, block);
        }
        status
    }

    pub(super) fn forget(&self) {
        lock(&self.0).clear();
    }
}
