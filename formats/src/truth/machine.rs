//! The simulated machine.

use std::collections::BTreeMap;

use super::Record;
use crate::{Name, NodeId, OperationId, QueueId};

structures! {
    /// The settings that replay the run.
    pub struct Machine {
        /// The device profile, as `--gpu` takes it.
        pub gpu: Name,
        /// How many GPUs.
        pub gpus: u32,
        /// The seed.
        pub seed: u64,
        /// The ROCm release presented, as `--rocm` takes it.
        pub rocm: Name,
        /// Any other settings, each as `HSALAB_NAME=value`.
        pub settings: Vec<Name>,
    }

    /// A simulated CPU or GPU.
    pub struct Agent {
        /// Its node.
        pub node: NodeId,
        /// What it is.
        pub kind: AgentKind,
        /// The agent's name, such as `gfx90a`.
        pub name: Name,
        /// Its UUID.
        pub uuid: Name,
    }

    /// A queue was created.
    #[derive(Copy)]
    pub struct Queue {
        /// Its id.
        pub id: QueueId,
        /// The agent that runs its packets.
        pub node: NodeId,
        /// How many packets it holds.
        pub size: u32,
    }
}

kinds! {
    /// What an [`Agent`] is.
    pub enum AgentKind {
        /// A simulated host processor.
        Cpu = 1 as "cpu",
        /// A simulated GPU.
        Gpu = 2 as "gpu",
    }
}

/// Looks up what a ground-truth record refers to by id.
#[derive(Debug, Clone, Default)]
pub struct Catalogue {
    machine: Option<Machine>,
    agents: BTreeMap<NodeId, Agent>,
    queues: BTreeMap<QueueId, Queue>,
    operations: BTreeMap<OperationId, Name>,
}

impl Catalogue {
    pub(super) fn define(&mut self, record: &Record) {
        match record {
            Record::Machine(new) => self.machine = Some(new.clone()),
            Record::Agent(new) => _ = self.agents.insert(new.node, new.clone()),
            Record::Queue(new) => _ = self.queues.insert(new.id, *new),
            Record::Operation(new) => _ = self.operations.insert(new.id, new.name.clone()),
            _ => {}
        }
    }

    /// The machine.
    pub fn machine(&self) -> Option<&Machine> {
        self.machine.as_ref()
    }

    /// The agent on this node.
    pub fn agent(&self, node: NodeId) -> Option<&Agent> {
        self.agents.get(&node)
    }

    /// The queue with this id.
    pub fn queue(&self, id: QueueId) -> Option<&Queue> {
        self.queues.get(&id)
    }

    /// The operation's name, or words that say that it was never defined.
    pub fn operation_name(&self, id: OperationId) -> Name {
        self.operations.get(&id).cloned().unwrap_or_else(|| format!("<operation {id}>").into())
    }
}
