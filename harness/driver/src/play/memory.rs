//! Allocations from memory pools.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use hsalab_abi::sys::hsa_agent_t;

use super::agents::Agent;
use crate::failure::Failure;
use crate::runtime::{Runtime, checked};

pub(super) struct Allocation {
    pub(super) start: *mut c_void,
    pub(super) bytes: usize,
    pub(super) owner: hsa_agent_t,
}

// SAFETY: the memory belongs to no thread, and a valid scenario has no race on it.
unsafe impl Sync for Allocation {}

impl Allocation {
    pub(super) fn new(runtime: &Runtime, owner: Agent, bytes: usize) -> Result<Self, Failure> {
        let mut start = null_mut();
        // SAFETY: the pool is live.
        unsafe { checked!(runtime, hsa_amd_memory_pool_allocate(owner.pool, bytes, 0, &mut start)) }?;
        Ok(Self { start, bytes, owner: owner.handle })
    }

    /// Allocates memory that other agents may use too.
    pub(super) fn shared(
        runtime: &Runtime,
        owner: Agent,
        bytes: usize,
        users: &[Agent],
    ) -> Result<Self, Failure> {
        let allocation = Self::new(runtime, owner, bytes)?;
        let users: Vec<_> = users.iter().map(|agent| agent.handle).collect();
        let (count, start) = (users.len() as u32, allocation.start);
        // SAFETY: the agents are live, and the flags are reserved.
        unsafe { checked!(runtime, hsa_amd_agents_allow_access(count, users.as_ptr(), null(), start)) }?;
        Ok(allocation)
    }

    pub(super) fn free(self, runtime: &Runtime) -> Result<(), Failure> {
        // SAFETY: the allocation is live, and a valid scenario has no work running at its end.
        unsafe { checked!(runtime, hsa_amd_memory_pool_free(self.start)) }
    }
}
