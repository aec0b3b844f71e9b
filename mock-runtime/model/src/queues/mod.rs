//! Queues and their state, from creation to destruction. What a queue does with its packets is in `packet_processor`.

pub mod device_ring;
pub(crate) mod originals;
pub(crate) mod scratch;
mod shared;
mod table;

use std::collections::VecDeque;
use std::sync::Arc;

use device_ring::DeviceRing;
use hsalab_abi::aql::Header;
use hsalab_abi::sys::*;
use hsalab_formats::ThreadId;
use originals::Originals;
pub use originals::{Answerer, Reservation};
use scratch::Scratch;
pub use scratch::ScratchEvent;
pub use shared::{PoolSettings, SharedQueues};
pub use table::Queues;

use crate::Status;
use crate::call_site::{CallSite, CallerKind};
use crate::events::SignalId;
use crate::faults::timestamps::PreviousKernel;
use crate::host_memory::{QueueRef, Ring};
use crate::object::{Object, ObjectKind};
use crate::packet::Submission;
use crate::platform::Agent;

const OUT_OF_RESOURCES: Status = Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueKind {
    Plain,
    /// Its packets pass through tools' intercept handlers.
    Intercept,
}

/// What a queue on a GPU is created with.
pub struct QueueRequest {
    pub size: u32,
    pub type_: u32,
    pub kind: QueueKind,
    /// Bytes of scratch for each work-item, or `u32::MAX` for none until a dispatch needs it.
    pub private_segment_size: u32,
    pub on_error: Option<ErrorCallback>,
}

impl QueueRequest {
    /// A plain queue with no scratch and no callback.
    pub fn plain(size: u32, type_: hsa_queue_type_t) -> Self {
        Self { size, type_: type_.0, kind: QueueKind::Plain, private_segment_size: 0, on_error: None }
    }
}

/// A queue's error callback. The model never calls it.
#[derive(Clone)]
pub struct ErrorCallback {
    pub owner: CallerKind,
    /// Takes the error and the queue's handle.
    pub function: Arc<dyn Fn(Status, u64) + Send + Sync>,
}

/// A registered intercept handler.
#[derive(Clone, Copy)]
pub struct Interceptor {
    pub handler: hsa_amd_queue_intercept_handler,
    /// The address of its user data.
    pub data: usize,
}

/// An access that a GPU's page tables do not allow.
#[derive(Clone, Copy)]
pub struct MemoryFault {
    pub agent: Agent,
    pub address: u64,
    pub reason: hsa_amd_memory_fault_reason_t,
}

impl MemoryFault {
    pub fn unmapped(agent: Agent, address: u64) -> Self {
        Self { agent, address, reason: hsa_amd_memory_fault_reason_t::HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT }
    }

    pub(crate) fn read_only(agent: Agent, address: u64) -> Self {
        Self { agent, address, reason: hsa_amd_memory_fault_reason_t::HSA_AMD_MEMORY_FAULT_READ_ONLY }
    }
}

/// A queue on a GPU.
pub struct Queue<R> {
    pub id: u64,
    /// The ring that the program writes to.
    pub ring: R,
    pub agent: Agent,
    pub doorbell: SignalId,
    /// In the order of registration. The last is called first.
    pub interceptors: Arc<[Interceptor]>,
    /// One bit for each compute unit that the queue may use.
    pub compute_units: Vec<u32>,
    /// The memory fault that stopped it.
    pub memory_fault: Option<MemoryFault>,
    /// Only an intercept queue has it.
    pub interception: Option<Box<Interception<R>>>,
    pub(crate) on_error: Option<ErrorCallback>,
    pub(crate) scratch: Scratch,
    /// Whether it still takes packets.
    pub(crate) is_active: bool,
    /// The error that stopped it.
    pub(crate) error: Option<Status>,
    /// The index of the next packet to take from the ring.
    pub(crate) next_packet: u64,
    /// How many packets have reached the device.
    pub(crate) arrivals: u64,
    pub(crate) originals: Originals,
    /// The call that rang last, whoever made it.
    pub(crate) rung_by: CallSite,
    /// Its place among the queues that the application has used. Unlike the id, no tool can shift it.
    pub(crate) ordinal: Option<u64>,
    pub(crate) previous_kernel: PreviousKernel,
}

/// What an intercept queue has beyond a plain one.
pub struct Interception<R> {
    pub device: DeviceRing<R>,
    /// The thread that is passing packets to the handlers. Only one may at a time.
    pub ringer: Option<ThreadId>,
    /// The packets that doorbells have rung for, and that no handler has been offered yet.
    pub(crate) rung: VecDeque<Submission>,
    /// The index of the oldest packet that is still in the program's ring.
    pub(crate) oldest: u64,
    /// A fault has given the handlers more or fewer packets in a call than the release does.
    pub(crate) is_rebatched: bool,
}

impl<R: Ring> Queue<R> {
    pub fn reference(&self) -> QueueRef {
        QueueRef { id: self.id, handle: self.ring.handle() }
    }

    /// The index of the oldest packet whose slot has not been emptied.
    pub(crate) fn oldest_in_ring(&self) -> u64 {
        self.interception.as_ref().map_or(self.next_packet, |interception| interception.oldest)
    }

    /// The first index that would share a slot with a packet that is still in the ring.
    pub(crate) fn end_of_ring(&self) -> u64 {
        self.oldest_in_ring() + u64::from(self.ring.size())
    }

    /// Marks slots as empty, which must come before the read index passes them.
    pub(crate) fn empty_slots(&self, slots: std::ops::Range<u64>) {
        slots.for_each(|index| self.ring.set_header(index, Header::INVALID));
    }

    /// Moves an intercept queue's read index past the packets that its handlers have been offered.
    pub fn publish_read_index(&self) {
        self.ring.set_read_index(self.oldest_in_ring());
    }

    /// Moves the device's read index, and tells whether an intercept queue's doorbell must now ring again.
    #[inline]
    pub(crate) fn free_slots_before(&mut self, index: u64) -> bool {
        if let Some(interception) = &mut self.interception {
            return interception.device.free_slots_before(index);
        }
        self.ring.set_read_index(self.ring.read_index().max(index));
        false
    }

    /// Notes slots that one of the application's calls has reserved.
    pub fn note_reservation(&mut self, reservation: Reservation, answerer: Answerer) {
        self.originals.reserve(reservation, answerer, self.next_packet);
    }

    /// Lets the queue use the compute units in a mask, or all of them if the mask is empty.
    pub fn set_compute_units(&mut self, mask: &[u32]) {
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

/// What reports call the queue that a handle is taken for.
#[inline]
pub fn object(handle: u64) -> Object {
    ObjectKind::Queue.object(handle)
}
