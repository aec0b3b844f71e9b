//! Queues, from creation to destruction.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use hsalab_abi::sys::{hsa_queue_feature_t, hsa_queue_t, hsa_queue_type_t, hsa_signal_t};
use hsalab_formats::truth as record;
use hsalab_formats::{NodeId, QueueId};

use super::device_ring::DeviceRing;
use super::faults::MemoryFault;
use super::intercept::Interceptor;
use super::intercept_queue::Interception;
use super::originals::Originals;
use super::scratch::Scratch;
use super::{Locked, Runtime, signals};
use crate::api::{Result, Status};
use crate::boundary::callback::{QueueErrorCallback, QueueNotifier};
use crate::id_map::IdMap;
use crate::misuse::{Object, Site};
use crate::os::queue_block::{self, QueueBlock};
use crate::os::ring::Ring;
use crate::os::signal_block::block;
use crate::platform::profile::limits::QUEUE_MIN_SIZE;
use crate::platform::{Agent, handle};
use crate::sim::{Lane, SignalId};
use crate::truth;

/// Ids go on across a shutdown, so that none is used twice in a process.
static NEXT_ID: AtomicU64 = AtomicU64::new(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Plain,
    Intercept,
}

/// What a queue on a GPU is created with.
pub(crate) struct Request {
    pub(crate) size: u32,
    pub(crate) type_: u32,
    pub(crate) kind: Kind,
    /// Bytes of scratch for each work-item, or `u32::MAX` for none until a dispatch needs it.
    pub(crate) private_segment_size: u32,
    pub(crate) on_error: Option<QueueErrorCallback>,
}

pub(crate) struct Queue {
    pub(crate) block: &'static QueueBlock,
    pub(super) ring: Ring,
    /// A soft queue has none: the program is its packet processor.
    pub(crate) processor: Option<Processor>,
}

/// The device's side of a queue.
pub(crate) struct Processor {
    pub(crate) agent: Agent,
    pub(crate) kind: Kind,
    pub(crate) doorbell: SignalId,
    /// In the order of registration. The last is called first.
    pub(crate) interceptors: Arc<[Interceptor]>,
    /// One bit for each compute unit that the queue may use.
    pub(crate) compute_units: Vec<u32>,
    pub(super) on_error: Option<QueueErrorCallback>,
    pub(super) scratch: Scratch,
    pub(super) active: bool,
    /// The error that stopped it.
    pub(super) error: Option<Status>,
    /// The memory fault that stopped it.
    pub(crate) memory_fault: Option<MemoryFault>,
    /// The index of the next packet to take from the ring.
    pub(super) next_packet: u64,
    /// How many packets have reached the device.
    pub(super) written: u64,
    /// Only an intercept queue has it.
    pub(super) interception: Option<Box<Interception>>,
    pub(super) originals: Originals,
    /// The call that rang last, whoever made it.
    pub(super) rung_by: Site,
    /// Its place among the queues that the application has used. Unlike the id, no tool can shift it.
    pub(super) ordinal: Option<u64>,
}

#[derive(Default)]
pub(crate) struct Queues {
    pub(super) by_id: IdMap<Queue>,
    /// How many queues the application has used.
    pub(super) used: u64,
    /// Who has asked to hear of the runtime's own queues.
    pub(crate) notifier: Option<QueueNotifier>,
    /// The nodes on which ROCr would by now have a queue of its own.
    nodes_with_own_queue: BTreeSet<u32>,
}

/// What reports call the queue that a handle is taken for.
pub(crate) fn object(queue: *const hsa_queue_t) -> Object {
    handle::Kind::Queue.object(queue as u64)
}

impl Queues {
    /// The queue that a handle stands for.
    pub(crate) fn get(&mut self, handle: *const hsa_queue_t) -> Result<&mut Queue> {
        let queue = queue_block::find(handle).and_then(|block| self.by_id.get_mut(block.id()));
        queue.ok_or_else(|| object(handle).refuse())
    }

    /// The processor of the queue that a handle stands for. A soft queue is invalid here.
    pub(crate) fn processor(&mut self, handle: *const hsa_queue_t) -> Result<&mut Processor> {
        self.get(handle)?.processor.as_mut().ok_or(Status::HSA_STATUS_ERROR_INVALID_QUEUE)
    }

    /// The processor of the queue with an id, while it takes packets.
    #[inline]
    pub(super) fn active(&mut self, id: u64) -> Option<&mut Processor> {
        self.by_id.get_mut(id)?.processor.as_mut().filter(|processor| processor.active)
    }

    /// Moves the device's read index, and tells whether an intercept queue's doorbell must now ring again.
    #[inline]
    pub(super) fn free_slots_before(&mut self, id: u64, index: u64) -> bool {
        let Some(queue) = self.by_id.get_mut(id) else { return false };
        if let Some(interception) = queue.processor.as_mut().and_then(|it| it.interception.as_mut()) {
            return interception.device.free_slots_before(index);
        }
        // Only the device writes it, under the lock.
        let read_index = queue.block.read_index();
        read_index.store(read_index.load(Ordering::Relaxed).max(index), Ordering::Release);
        false
    }

    /// Adds a queue with no processor. The ring and the id are filled into `public`.
    pub(crate) fn add(&mut self, public: hsa_queue_t, compute_units: u32) -> Result<&mut Queue> {
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        let room = queue_block::vacant(id).zip(Ring::new(public.size).ok());
        let (block, ring) = room.ok_or(Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES)?;
        block.create(hsa_queue_t { id, base_address: ring.base_address(), ..public }, compute_units);
        object(block.handle()).created_as(id);
        Ok(self.by_id.get_or_insert_with(id, || Queue { block, ring, processor: None }))
    }
}

impl Drop for Queues {
    fn drop(&mut self) {
        self.by_id.values().for_each(|queue| queue.block.destroy());
    }
}

impl Processor {
    /// The index of the oldest packet whose slot has not been emptied.
    pub(super) fn oldest_in_ring(&self) -> u64 {
        self.interception.as_ref().map_or(self.next_packet, |interception| interception.oldest)
    }

    /// Lets the queue use the compute units in a mask, or all of them if the mask is empty.
    pub(crate) fn set_compute_units(&mut self, mask: &[u32]) {
        let count = compute_unit_count(&self.agent);
        let word = |index: u32| {
            let present = u32::MAX >> 32_u32.saturating_sub(count - 32 * index);
            present & if mask.is_empty() { u32::MAX } else { mask.get(index as usize).copied().unwrap_or(0) }
        };
        self.compute_units = (0..count.div_ceil(32)).map(word).collect();
    }
}

fn compute_unit_count(agent: &Agent) -> u32 {
    agent.gpu().map_or(0, |gpu| gpu.profile.compute_units)
}

impl Runtime {
    /// Creates a queue on a GPU.
    pub(crate) fn create_queue(&mut self, agent: Agent, request: Request) -> Result<&'static QueueBlock> {
        let Request { size, type_, kind, private_segment_size, on_error } = request;
        let device = (kind == Kind::Intercept).then(|| DeviceRing::new(size)).transpose()?;
        let doorbell = self.signals.create(-1)?;
        let doorbell_signal: hsa_signal_t = block(doorbell).handle();
        let features = hsa_queue_feature_t::HSA_QUEUE_FEATURE_KERNEL_DISPATCH.0;
        let public = hsa_queue_t { type_, features, doorbell_signal, size, ..Default::default() };
        let queue = match self.queues.add(public, compute_unit_count(&agent)) {
            Ok(queue) => queue,
            Err(status) => {
                self.destroy_signal(doorbell);
                return Err(status);
            }
        };
        let interception = device.map(|device| Interception::new(device.of(queue.block)));
        let processor = queue.processor.insert(Processor {
            agent,
            kind,
            doorbell,
            interceptors: Arc::new([]),
            compute_units: Vec::new(),
            on_error,
            scratch: Scratch::reserved(agent, private_segment_size),
            memory_fault: None,
            active: true,
            error: None,
            next_packet: 0,
            written: 0,
            interception,
            originals: Originals::default(),
            rung_by: Site::Runtime,
            ordinal: None,
        });
        processor.set_compute_units(&[]);
        let (id, handle) = (queue.block.id(), queue.block.handle());
        if kind == Kind::Plain {
            block(doorbell).make_doorbell(handle as u64);
        }
        self.signals[doorbell].doorbell_of = Some(id);
        signals::object(doorbell).make_internal();
        truth::record(|| {
            record::Queue::default().id(QueueId(id)).node(NodeId(agent.node)).size(queue.ring.size())
        });
        Ok(queue.block)
    }

    /// Stops a queue's processor for good, and abandons its work.
    pub(super) fn halt_queue(&mut self, id: u64) {
        self.queues.active(id).into_iter().for_each(|processor| processor.active = false);
        self.sim.close(Lane::Queue(id));
        self.executor.abandon(id);
        self.in_flight.release_queue(id);
        self.predecessors.forget(id);
    }

    pub(crate) fn inactivate_queue(&mut self, handle: *const hsa_queue_t) -> Result {
        let id = self.queues.get(handle)?.block.id();
        self.halt_queue(id);
        Ok(())
    }

    pub(crate) fn destroy_queue(&mut self, handle: *const hsa_queue_t) -> Result {
        // The device's queue behind an intercept queue has the same id.
        let is_listed = |block: &&QueueBlock| {
            self.queues.by_id.get(block.id()).is_some_and(|it| std::ptr::eq(it.block, *block))
        };
        let block =
            queue_block::find(handle).filter(is_listed).ok_or_else(|| object(handle).refuse_to_destroy())?;
        self.in_flight.check_unused(object(handle));
        self.halt_queue(block.id());
        object(handle).destroyed();
        let id = block.id();
        block.destroy();
        if let Some(processor) = self.queues.by_id.remove(id).and_then(|queue| queue.processor) {
            self.destroy_signal(processor.doorbell);
        }
        Ok(())
    }
}

impl Locked {
    /// Marks a copy or fill that ROCr does with a kernel, if the memory at `address` is a GPU's.
    pub(crate) fn use_own_queue_for(&mut self, address: usize) -> Result {
        let owner = self.platform.memory.block(address).map(|block| block.pool.owner);
        owner.map_or(Ok(()), |agent| self.use_own_queue(agent))
    }

    /// Marks a point at which ROCr needs its own queue on a GPU, and creates it if it is the first. The mock
    /// puts no work on that queue, so it makes one only for a notifier to be shown.
    pub(crate) fn use_own_queue(&mut self, agent: Agent) -> Result {
        let is_first = agent.is_gpu() && self.queues.nodes_with_own_queue.insert(agent.node);
        if !is_first || self.queues.notifier.is_none() {
            return Ok(());
        }
        let request = Request {
            size: QUEUE_MIN_SIZE,
            type_: hsa_queue_type_t::HSA_QUEUE_TYPE_MULTI.0,
            kind: Kind::Plain,
            private_segment_size: 0,
            on_error: None,
        };
        let queue = self.create_queue(agent, request)?;
        object(queue.handle()).make_internal();
        self.announce_queue(queue, agent)
    }

    /// Shows a queue to whoever has asked to hear of the runtime's own.
    pub(crate) fn announce_queue(&mut self, queue: &'static QueueBlock, agent: Agent) -> Result {
        let Some(notifier) = self.queues.notifier else { return Ok(()) };
        self.unlocked(|| notifier.call(queue, agent.handle))
    }
}
