//! The queues that ROCr makes for itself, of which a tool can ask to be told.

use hsalab_mock_model::host_memory::QueueRef;
use hsalab_mock_model::platform::Agent;
use hsalab_mock_model::{Caller, Result};

use super::lock::Locked;

impl Locked {
    /// Marks a copy or fill that ROCr does with a kernel, if the memory at `address` is a GPU's.
    pub(crate) fn use_own_queue_for(&mut self, caller: &Caller, address: usize) -> Result {
        let owner = self.platform.memory.block(address).map(|block| block.pool.owner);
        owner.map_or(Ok(()), |agent| self.use_own_queue(caller, agent))
    }

    /// Marks a point at which ROCr needs its own queue on a GPU, and creates it if it is the first. The mock
    /// puts no work on that queue, so it makes one only for a notifier to be shown.
    pub(crate) fn use_own_queue(&mut self, caller: &Caller, agent: Agent) -> Result {
        if !self.queues.first_use_of_own_queue(agent) || self.host.runtime().queue_notifier.is_none() {
            return Ok(());
        }
        let queue = self.create_own_queue(caller, agent)?;
        self.announce_queue(queue, agent)
    }

    /// Gives a GPU's cooperative queue one more user, and creates it for the first.
    pub(crate) fn join_cooperative_queue(&mut self, caller: &Caller, agent: Agent) -> Result<QueueRef> {
        self.use_own_queue(caller, agent)?;
        if let Some(queue) = self.shared_queues.join_cooperative(agent.node) {
            return Ok(queue);
        }
        let queue = self.create_cooperative_queue(caller, agent)?;
        self.announce_queue(queue, agent).map(|()| queue)
    }

    /// Shows a queue to whoever has asked to hear of the runtime's own.
    pub(crate) fn announce_queue(&mut self, queue: QueueRef, agent: Agent) -> Result {
        let Some(notifier) = self.host.runtime().queue_notifier else { return Ok(()) };
        self.host.unlocked(|| notifier.call(queue, agent.handle))
    }
}
