//! The live queues, by id and by handle.

use std::collections::VecDeque;
use std::sync::Arc;

use hsalab_abi::sys::{hsa_queue_feature_t, hsa_queue_t, hsa_signal_t};
use rustc_hash::{FxHashMap, FxHashSet};

use super::device_ring::DeviceRing;
use super::originals::Originals;
use super::scratch::Scratch;
use super::{Interception, OUT_OF_RESOURCES, Queue, QueueKind, QueueRequest, compute_unit_count, object};
use crate::call_site::CallSite;
use crate::events::SignalId;
use crate::faults::timestamps::PreviousKernel;
use crate::host_memory::{QueueMemory, QueueRef, Ring};
use crate::id_map::IdMap;
use crate::misuse::Caller;
use crate::platform::Agent;
use crate::{Result, Status};

/// Every live queue.
pub struct Queues<M: QueueMemory> {
    pub(crate) memory: M,
    pub(crate) on_gpus: IdMap<Queue<M::Ring>>,
    /// Soft queues are only memory: the program is their packet processor.
    soft: FxHashMap<u64, M::Ring>,
    /// How many queues the application has used.
    pub(crate) used: u64,
    /// The nodes on which ROCr would by now have a queue of its own.
    nodes_with_own_queue: FxHashSet<u32>,
}

impl<M: QueueMemory> Queues<M> {
    pub(crate) fn new(memory: M) -> Self {
        let (on_gpus, soft, used, nodes_with_own_queue) = Default::default();
        Self { memory, on_gpus, soft, used, nodes_with_own_queue }
    }

    /// The id and the ring of the queue that a handle stands for.
    pub fn find(&self, caller: &Caller, handle: u64) -> Result<(u64, &M::Ring)> {
        let found = self.memory.find_queue(handle).and_then(|queue| Some((queue.id, self.ring(queue.id)?)));
        found.ok_or_else(|| caller.refuse(object(handle)))
    }

    /// The queue on a GPU that a handle stands for. A soft queue is invalid here.
    pub fn find_on_gpu(&mut self, caller: &Caller, handle: u64) -> Result<&mut Queue<M::Ring>> {
        let (id, _) = self.find(caller, handle)?;
        self.on_gpus.get_mut(id).ok_or(Status::HSA_STATUS_ERROR_INVALID_QUEUE)
    }

    /// The queue on a GPU with an id, even if it has stopped.
    pub fn get(&self, id: u64) -> Option<&Queue<M::Ring>> {
        self.on_gpus.get(id)
    }

    /// The queue on a GPU with an id, while it takes packets.
    #[inline]
    pub fn active(&mut self, id: u64) -> Option<&mut Queue<M::Ring>> {
        self.on_gpus.get_mut(id).filter(|queue| queue.is_active)
    }

    /// The state of an intercept queue, while that takes packets.
    pub fn interception(&mut self, id: u64) -> Option<&mut Interception<M::Ring>> {
        self.active(id)?.interception.as_deref_mut()
    }

    /// Empties the slots of the packets that an intercept queue's handlers have just been offered.
    pub(crate) fn vacate(&mut self, id: u64, slots: u64) {
        let Some(queue) = self.on_gpus.get_mut(id) else { return };
        let oldest = queue.oldest_in_ring();
        queue.empty_slots(oldest..oldest + slots);
        queue.interception.iter_mut().for_each(|interception| interception.oldest += slots);
    }

    /// Marks a point at which ROCr needs a queue of its own on a GPU, and tells whether it is the first.
    pub fn first_use_of_own_queue(&mut self, agent: Agent) -> bool {
        agent.is_gpu() && self.nodes_with_own_queue.insert(agent.node)
    }

    fn ring(&self, id: u64) -> Option<&M::Ring> {
        self.on_gpus.get(id).map(|queue| &queue.ring).or_else(|| self.soft.get(&id))
    }

    fn create_ring(&self, caller: &Caller, public: hsa_queue_t, compute_units: u32) -> Result<M::Ring> {
        let ring = self.memory.create_queue(public, compute_units).ok_or(OUT_OF_RESOURCES)?;
        caller.created_as(object(ring.handle()), public.id);
        Ok(ring)
    }

    /// Adds a soft queue, and gives its handle.
    pub(crate) fn add_soft(&mut self, caller: &Caller, public: hsa_queue_t) -> Result<u64> {
        let ring = self.create_ring(caller, public, 0)?;
        Ok(self.soft.entry(public.id).or_insert(ring).handle())
    }

    pub(crate) fn add(
        &mut self,
        caller: &Caller,
        id: u64,
        agent: Agent,
        request: QueueRequest,
        (doorbell, doorbell_signal): (SignalId, hsa_signal_t),
    ) -> Result<QueueRef> {
        let QueueRequest { size, type_, kind, private_segment_size, on_error } = request;
        let device_ring = || self.memory.create_device_queue(size).ok_or(OUT_OF_RESOURCES);
        let device = (kind == QueueKind::Intercept).then(device_ring).transpose()?;
        let features = hsa_queue_feature_t::HSA_QUEUE_FEATURE_KERNEL_DISPATCH.0;
        let public = hsa_queue_t { id, type_, features, doorbell_signal, size, ..Default::default() };
        let ring = self.create_ring(caller, public, compute_unit_count(&agent))?;
        let interception = device.map(|device| {
            device.mirror(&ring);
            let (device, rung) = (DeviceRing::new(device), VecDeque::new());
            Box::new(Interception { device, ringer: None, rung, oldest: 0, is_rebatched: false })
        });
        let queue = self.on_gpus.get_or_insert_with(id, || Queue {
            id,
            ring,
            agent,
            doorbell,
            interceptors: Arc::new([]),
            compute_units: Vec::new(),
            memory_fault: None,
            interception,
            on_error,
            scratch: Scratch::reserved(agent, private_segment_size),
            is_active: true,
            error: None,
            next_packet: 0,
            arrivals: 0,
            originals: Originals::default(),
            rung_by: CallSite::Runtime,
            ordinal: None,
            previous_kernel: PreviousKernel::default(),
        });
        queue.set_compute_units(&[]);
        Ok(queue.reference())
    }

    /// The id of the queue that `hsa_queue_destroy` may destroy through a handle. The device's queue behind an intercept
    /// queue has the same id, and is not the program's to destroy.
    pub(crate) fn find_to_destroy(&self, caller: &Caller, handle: u64) -> Result<u64> {
        let is_listed =
            |queue: &QueueRef| self.ring(queue.id).is_some_and(|ring| ring.handle() == queue.handle);
        let queue = self.memory.find_queue(handle).filter(is_listed);
        queue.map(|queue| queue.id).ok_or_else(|| caller.refuse_to_destroy(object(handle)))
    }

    /// Removes a queue, and gives its doorbell if the runtime made that.
    pub(crate) fn remove(&mut self, id: u64) -> Option<SignalId> {
        self.soft.remove(&id);
        self.on_gpus.remove(id).map(|queue| queue.doorbell)
    }
}
