//! The attached runtime's agents.

use std::ffi::c_void;
use std::ptr;
use std::sync::Mutex;

use super::SUCCESS;
use super::locking::lock;
use crate::abi::Operation;
use crate::abi::sys::{hsa_agent_t, hsa_amd_pointer_info_t};
use crate::core::functions::DIRECT;
use crate::{Agent, AgentKind, NodeId};

#[derive(Default)]
pub(super) struct Agents(Mutex<Vec<Agent>>);

impl Agents {
    pub(super) fn set(&self, agents: &[Agent]) {
        *lock(&self.0) = agents.to_vec();
    }

    pub(super) fn all(&self) -> Vec<Agent> {
        lock(&self.0).clone()
    }

    pub(super) fn by_handle(&self, handle: hsa_agent_t) -> Option<(NodeId, AgentKind)> {
        self.find(|agent| agent.handle == handle)
    }

    pub(super) fn first_cpu(&self) -> Option<(NodeId, AgentKind)> {
        self.find(|agent| agent.kind == AgentKind::Cpu)
    }

    /// The first GPU among these agents, or else any GPU.
    pub(super) fn gpu_among(&self, nodes: [NodeId; 2]) -> Option<hsa_agent_t> {
        let agents = lock(&self.0);
        let gpus = || agents.iter().filter(|agent| agent.kind == AgentKind::Gpu);
        let named = nodes.into_iter().find_map(|node| gpus().find(|gpu| gpu.node == node));
        named.or_else(|| gpus().next()).map(|gpu| gpu.handle)
    }

    /// The agent whose memory holds an address, if the runtime knows it.
    pub(super) fn owner(&self, address: *const c_void) -> Option<(NodeId, AgentKind)> {
        let size = size_of::<hsa_amd_pointer_info_t>() as u32;
        let mut info = hsa_amd_pointer_info_t { size, ..Default::default() };
        let is_known = DIRECT.has(Operation::hsa_amd_pointer_info)
        // SAFETY: the runtime has the function, and writes no more than `size` bytes.
        && unsafe { DIRECT.hsa_amd_pointer_info(address, &mut info, None, ptr::null_mut(), ptr::null_mut()) }
            == SUCCESS;
        is_known.then(|| self.by_handle(info.agentOwner))?
    }

    fn find(&self, wanted: impl Fn(&Agent) -> bool) -> Option<(NodeId, AgentKind)> {
        lock(&self.0).iter().find(|agent| wanted(agent)).map(|agent| (agent.node, agent.kind))
    }
}
