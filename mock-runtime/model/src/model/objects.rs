//! Creating and destroying queues, and destroying the other objects that pending work may need.

use hsalab_abi::Release;
use hsalab_abi::sys::{hsa_amd_queue_priority_t, hsa_queue_t, hsa_queue_type_t};
use hsalab_formats::{NodeId, QueueId, truth as record};

use super::Model;
use crate::events::{Channel, SignalId};
use crate::faults::quotas::Resource;
use crate::host_memory::{HostMemory, QueueRef, Ring};
use crate::misuse::Caller;
use crate::object::ObjectKind;
use crate::platform::Agent;
use crate::platform::memory::{Block, BlockKind};
use crate::platform::profile::limits::QUEUE_MIN_SIZE;
use crate::queues::{ErrorCallback, PoolSettings, QueueKind, QueueRequest, object};
use crate::{Result, Status};

impl<M: HostMemory> Model<M> {
    /// Destroys a live signal, with its handlers.
    pub fn destroy_signal(&mut self, caller: &Caller, id: SignalId) {
        self.in_flight.check_unused(caller, self.signals.object(id));
        for watch in self.events.watches_on(id) {
            if self.handlers.armed.remove(&watch).is_some() {
                self.events.unwatch(watch);
            }
        }
        self.sanitizing.iter_mut().for_each(|sanitizing| sanitizing.forget_signal(id));
        self.signals.destroy(caller, id);
    }

    /// Forgets the allocation that starts at `address`. Its pages last until the result is dropped.
    pub fn free_memory(&mut self, caller: &Caller, address: usize) -> Result<Block> {
        self.in_flight.check_unused(caller, ObjectKind::Allocation.object(address as u64));
        self.sanitize_free(address, |block| block.address == address && block.kind == BlockKind::Allocated);
        self.platform.memory.free(caller, address, BlockKind::Allocated)
    }

    /// Removes the attachment that starts at `address`.
    pub fn detach_memory(&mut self, caller: &Caller, address: usize) -> Result {
        self.in_flight.check_unused(caller, ObjectKind::Attachment.object(address as u64));
        self.sanitize_free(address, |block| {
            block.address == address && matches!(block.kind, BlockKind::Attached(_))
        });
        self.platform.detach(caller, address)
    }

    /// Undoes the latest lock at one of the host's addresses.
    pub fn unlock_memory(&mut self, caller: &Caller, host: usize) {
        self.sanitize_free(host, |block| {
            block.host_address == host && block.kind == BlockKind::Locked { times: 1 }
        });
        if let Some(range) = self.platform.memory.unlock(caller, host) {
            self.in_flight.check_unused(caller, range);
        }
    }

    /// Removes the mappings that fill a range of addresses.
    pub fn unmap_memory(&mut self, caller: &Caller, address: usize, size: usize) -> Result {
        for start in self.platform.virtual_memory().mappings_to_unmap(caller, address, size)? {
            self.in_flight.check_unused(caller, ObjectKind::Mapping.object(start as u64));
            self.sanitize_free(start, Block::is_mapped);
            let freed = self.platform.virtual_memory().unmap(caller, start);
            freed.into_iter().for_each(|handle| self.quotas.release(Resource::Memory, handle));
        }
        Ok(())
    }

    /// The handle's memory counts against the quotas for as long as it is mapped, too.
    pub fn release_memory_handle(&mut self, caller: &Caller, handle: u64) -> Result {
        let freed = self.platform.virtual_memory().release_handle(caller, handle)?;
        freed.into_iter().for_each(|handle| self.quotas.release(Resource::Memory, handle));
        Ok(())
    }

    pub fn destroy_executable(&mut self, caller: &Caller, executable: u64) -> Result {
        self.in_flight.check_unused(caller, ObjectKind::Executable.object(executable));
        let images = self.platform.loader.destroy(caller, executable, &mut self.platform.memory)?;
        if let Some(fault) = self.process.faults.reused_code_addresses().filter(|_| !images.is_empty()) {
            fault.record_once("an unloaded code object's addresses go to the next of its size");
            self.platform.memory.keep_for_code(images);
        }
        Ok(())
    }

    /// Creates a queue on a GPU, with its doorbell.
    pub fn create_queue(&mut self, caller: &Caller, agent: Agent, request: QueueRequest) -> Result<QueueRef> {
        let (size, kind) = (request.size, request.kind);
        let doorbell = self.signals.create(caller, -1)?;
        let (id, handle) = (self.process.queue_ids.next(), self.signals.memory.signal_handle(doorbell));
        let queue = self.queues.add(caller, id, agent, request, (doorbell, handle));
        let queue = queue.inspect_err(|_| self.destroy_signal(caller, doorbell))?;
        if kind == QueueKind::Plain {
            self.signals.memory.make_doorbell(doorbell, queue.handle);
        }
        self.signals[doorbell].doorbell_of = Some(id);
        caller.make_internal(self.signals.object(doorbell));
        self.process
            .truth
            .record(|| record::Queue::default().id(QueueId(id)).node(NodeId(agent.node)).size(size));
        Ok(queue)
    }

    /// Creates a queue whose packets the program processes itself, and gives its handle.
    pub fn create_soft_queue(&mut self, caller: &Caller, public: hsa_queue_t) -> Result<u64> {
        self.queues.add_soft(caller, hsa_queue_t { id: self.process.queue_ids.next(), ..public })
    }

    /// Creates the queue that ROCr keeps on a GPU for its own packets. The mock puts no work on it.
    pub fn create_own_queue(&mut self, caller: &Caller, agent: Agent) -> Result<QueueRef> {
        let request = QueueRequest::plain(QUEUE_MIN_SIZE, hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI);
        self.create_queue(caller, agent, request).inspect(|queue| caller.make_internal(object(queue.handle)))
    }

    /// Creates a GPU's cooperative queue for its first user. It is the runtime's own, so no user chooses its size or
    /// hears of its errors.
    pub fn create_cooperative_queue(&mut self, caller: &Caller, agent: Agent) -> Result<QueueRef> {
        let size =
            if self.platform.release < Release::V6_3 { QUEUE_MIN_SIZE } else { PoolSettings::DEFAULT.size };
        let request = QueueRequest::plain(size, hsa_queue_type_t::HSA_QUEUE_TYPE_COOPERATIVE);
        let queue = self.create_queue(caller, agent, request)?;
        self.shared_queues.add_cooperative(agent.node, queue);
        Ok(queue)
    }

    /// Makes a new handle on a queue of a pool. Check the [settings](PoolSettings::check) first.
    pub fn acquire_counted_queue(
        &mut self,
        caller: &Caller,
        agent: Agent,
        priority: hsa_amd_queue_priority_t,
        on_error: Option<ErrorCallback>,
    ) -> Result<u64> {
        let pool = (agent.node, priority.0);
        let queue = match self.shared_queues.least_used_if_full(pool) {
            Some(queue) => queue,
            None => {
                let request = QueueRequest::plain(
                    self.shared_queues.settings.size,
                    hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI,
                );
                let queue = self.create_queue(caller, agent, QueueRequest { on_error, ..request })?;
                self.queues.find(caller, queue.handle)?.1.set_profiled(true);
                caller.make_internal(object(queue.handle));
                self.shared_queues.add_to_pool(pool, queue);
                queue
            }
        };
        self.shared_queues.acquire(caller, queue, self.queues.find(caller, queue.handle)?.1)
    }

    pub fn inactivate_queue(&mut self, caller: &Caller, handle: u64) -> Result {
        self.halt_queue(self.queues.find(caller, handle)?.0);
        Ok(())
    }

    /// Serves `hsa_queue_destroy`. A cooperative queue lasts until its last user calls it.
    pub fn destroy_queue(&mut self, caller: &Caller, handle: u64) -> Result {
        if let Some(queue) = self.queues.memory.find_queue(handle) {
            if self.shared_queues.use_count(queue).is_some() {
                self.process.truth.say(format_args!(
                    "{} is refused: queue {} is counted, and ROCr would destroy it for all who share it; call \
                     hsa_amd_counted_queue_release",
                    caller.site, queue.id
                ));
                return Err(Status::HSA_STATUS_ERROR_INVALID_QUEUE);
            }
            if self.shared_queues.leave_cooperative(queue) {
                return Ok(());
            }
        }
        let id = self.queues.find_to_destroy(caller, handle)?;
        self.in_flight.check_unused(caller, object(handle));
        self.halt_queue(id);
        caller.destroyed(object(handle));
        if let Some(doorbell) = self.queues.remove(id) {
            self.destroy_signal(caller, doorbell);
        }
        Ok(())
    }

    /// Stops a queue for good, and abandons its work.
    pub(super) fn halt_queue(&mut self, id: u64) {
        self.queues.active(id).into_iter().for_each(|queue| queue.is_active = false);
        self.events.close(Channel::Queue(id));
        self.kernels.abandon_queue(id);
        self.sanitizing.iter_mut().for_each(|sanitizing| sanitizing.abandon_queue(id));
        self.in_flight.release_queue(id);
    }

    /// Sets how much scratch memory a GPU's queues may keep, and gives those that held more and have lost it.
    pub fn limit_scratch(&mut self, agent: Agent, limit: u64) -> Result<Vec<QueueRef>> {
        self.scratch_limits.set(agent, limit)?;
        let queues = self.queues.on_gpus.values_mut().filter(|queue| queue.agent.node == agent.node);
        Ok(queues.filter_map(|queue| queue.scratch.reclaim(limit).then(|| queue.reference())).collect())
    }
}
