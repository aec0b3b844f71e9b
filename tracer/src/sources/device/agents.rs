//! The attached runtime's agents.

use std::ffi::c_void;
use std::sync::Mutex;

use super::locking::lock;
use crate::abi::sys::hsa_agent_t;
use crate::sources::memory_owner;
use crate::{Agent, AgentKind, Endpoint, NodeId};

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

    pub(super) fn by_node(&self, node: NodeId) -> Option<(NodeId, AgentKind)> {
        self.find(|agent| agent.node == node)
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
        let agents = |owner: Endpoint| owner.among(&lock(&self.0)).map(|agent| (agent.node, agent.kind));
        memory_owner::of(address).and_then(agents)
    }

    fn find(&self, wanted: impl Fn(&Agent) -> bool) -> Option<(NodeId, AgentKind)> {
        lock(&self.0).iter().find(|agent| wanted(agent)).map(|agent| (agent.node, agent.kind))
    }
}
