//! Starts the record of each packet, and says which completion signal its device must get.

use std::sync::MutexGuard;

use crate::abi::aql::{Body, Packet};
use crate::abi::sys::*;
use crate::core::thread;
use crate::sources::device::built_in::BuiltIn;
use crate::sources::device::completion::relay::Sequence;
use crate::sources::device::completion::{Signalled, State, WorkListId};
use crate::sources::device::copy;
use crate::sources::device::kernels::RecentKernels;
use crate::sources::device::launch::{Launch, Origin, Shape};
use crate::sources::device::pending::PendingRecord;
use crate::sources::device::signals::Engine;
use crate::sources::device::submitter::Submitter;
use crate::sources::device::tracker::Tracker;
use crate::sources::hip;
use crate::{ActivityKind, Barrier, BarrierKind, BlindSpot, Dispatch, NodeId, QueueSlot, Transfer, Work};

/// Follows the packets of one queue.
pub(super) struct Packets {
    id: u64,
    size: u32,
    agent: hsa_agent_t,
    node: NodeId,
    /// For the next packet's record. It is fetched while the last packet is followed, under the same lock.
    spare: Option<Box<PendingRecord>>,
    recent_kernels: RecentKernels,
}

/// Serves the [launches](crate::sources::device::launch) of one submitter. Those in a row take the lock of the work in
/// flight once.
pub(super) struct Launches<'a> {
    origin: Option<Origin>,
    /// Whether the calling thread is in the submitter's HIP call, and that wants to know its kernel.
    tells_kernel: bool,
    tracker: &'a Tracker,
    state: Option<MutexGuard<'a, State>>,
}

impl<'a> Launches<'a> {
    #[inline(always)]
    pub(super) fn of(submitter: &Submitter, tracker: &'a Tracker) -> Self {
        let origin = submitter.origin(tracker.recorder);
        let tells_kernel = origin.and_then(|origin| origin.hip_call).is_some_and(hip::is_launching_in);
        Self { origin, tells_kernel, tracker, state: None }
    }

    /// This must come before any other work is followed.
    #[inline(always)]
    pub(super) fn unlock(&mut self) {
        self.state = None;
    }
}

impl Packets {
    pub(super) fn new(queue: &hsa_queue_t, agent: hsa_agent_t, node: NodeId) -> Self {
        Self {
            id: queue.id,
            size: queue.size,
            agent,
            node,
            spare: None,
            recent_kernels: RecentKernels::default(),
        }
    }

    #[inline(always)]
    fn slot(&self, index: u64, batch_ordinal: u32) -> QueueSlot {
        QueueSlot { agent: self.node, queue: self.id, queue_size: self.size, index, batch_ordinal }
    }

    /// As [`follow`](Self::follow) for a launch. For any other packet it does nothing, and gives `None`.
    #[inline(always)]
    pub(super) fn launch(
        &mut self,
        packet: &Packet,
        index: u64,
        batch_ordinal: u32,
        launches: &mut Launches<'_>,
    ) -> Option<hsa_signal_t> {
        let (Some(origin), Body::Dispatch(dispatch), 0) =
            (&launches.origin, packet.body(), packet.completion_signal().handle)
        else {
            return None;
        };
        let (tracker, slot) = (launches.tracker, self.slot(index, batch_ordinal));
        let loaded = tracker.kernels.find_again(dispatch.kernel_object, &mut self.recent_kernels);
        let loaded = loaded.filter(|loaded| loaded.built_in.is_none())?;
        let state = launches.state.get_or_insert_with(|| tracker.completions.state_under_queue_lock());
        let proxy = state.follow_launch(
            self.id,
            self.agent,
            loaded,
            tracker.recorder,
            #[inline(always)]
            || {
                let id = thread::with(|local| local.new_id());
                Launch { origin: *origin, id, slot, shape: Shape::of(&dispatch) }
            },
        )?;
        if launches.tells_kernel {
            hip::note_kernel(&loaded.kernel);
        }
        Some(proxy)
    }

    /// Follows a packet that is about to be submitted. Gives the signal to put in place of its own, if any.
    /// The caller holds its queue's lock.
    #[inline(never)]
    pub(super) fn follow(
        &mut self,
        packet: &Packet,
        index: u64,
        batch_ordinal: u32,
        submitter: &Submitter,
        tracker: &Tracker,
    ) -> Option<hsa_signal_t> {
        let slot = self.slot(index, batch_ordinal);
        let mut barrier = |kind| {
            submitter.record(ActivityKind::Barrier, &mut self.spare, || Work::Barrier(Barrier { slot, kind }))
        };
        let mut record = match packet.body() {
            Body::Dispatch(dispatch) => self.record_dispatch(&dispatch, slot, submitter, tracker),
            Body::ExtendedDispatch(extended) if let Some(dispatch) = extended.to_plain() => {
                self.record_extended_dispatch(&dispatch, slot, submitter, tracker)
            }
            Body::BarrierAnd(_) => barrier(BarrierKind::And),
            Body::BarrierOr(_) => barrier(BarrierKind::Or),
            Body::BarrierValue(_) => barrier(BarrierKind::Value),
            _ => {
                self.note_unknown(packet, submitter, tracker);
                return None;
            }
        };
        record.iter_mut().for_each(|record| record.announce(tracker.recorder));
        if packet.completion_signal().handle != 0 {
            return self.follow_signalled(packet, record, tracker);
        }
        let (record, mut state) = (record?, tracker.completions.state_under_queue_lock());
        if self.spare.is_none() {
            self.spare = state.spare_records.pop().inspect(|record| record.prefetch());
        }
        state.follow_unsignalled(
            WorkListId::queue(self.id),
            Engine::PacketProcessor(self.agent),
            record,
            tracker.recorder,
        )
    }

    #[inline(never)]
    fn follow_signalled(
        &mut self,
        packet: &Packet,
        record: Option<Box<PendingRecord>>,
        tracker: &Tracker,
    ) -> Option<hsa_signal_t> {
        let list = WorkListId::queue(self.id);
        let work = Signalled {
            signal: packet.completion_signal(),
            list,
            engine: Engine::PacketProcessor(self.agent),
            sequence: Sequence::Queue(list),
            is_ordered: packet.header().has_barrier(),
            may_meet_unseen_copies: tracker.copy_profiling.has_unseen_stamps(),
            gpu: Some(self.agent),
        };
        let mut state = tracker.completions.state();
        let plan = state.plan(&work, record, tracker.recorder);
        let signal = plan.signal(&work);
        state.confirm(&work, plan, tracker.recorder);
        if self.spare.is_none() {
            self.spare = state.spare_records.pop();
        }
        Some(signal).filter(|&signal| signal != work.signal)
    }

    #[inline(never)]
    fn record_extended_dispatch(
        &mut self,
        packet: &hsa_kernel_dispatch_packet_t,
        slot: QueueSlot,
        submitter: &Submitter,
        tracker: &Tracker,
    ) -> Option<Box<PendingRecord>> {
        self.record_dispatch(packet, slot, submitter, tracker)
    }

    /// Those who want copies also get the dispatches that make one.
    #[inline(always)]
    fn record_dispatch(
        &mut self,
        packet: &hsa_kernel_dispatch_packet_t,
        slot: QueueSlot,
        submitter: &Submitter,
        tracker: &Tracker,
    ) -> Option<Box<PendingRecord>> {
        let of_dispatches = submitter.contexts(ActivityKind::KernelDispatch);
        let of_either = of_dispatches.union(submitter.contexts(ActivityKind::MemoryCopy));
        if of_either.is_empty() {
            return None;
        }
        let loaded = tracker.kernels.find_again(packet.kernel_object, &mut self.recent_kernels);
        let kernel = loaded.map(|loaded| loaded.kernel.clone());
        let built_in = loaded.and_then(|loaded| loaded.built_in.as_deref());
        let transfer = built_in.and_then(|built_in| transfer_by(built_in, packet, submitter, tracker));
        let is_copy = matches!(transfer, Some(Transfer::Copy(_)));
        let contexts = if is_copy { of_either } else { of_dispatches };
        submitter.record_for(contexts, ActivityKind::KernelDispatch, &mut self.spare, || {
            Work::Dispatch(Dispatch { transfer, ..Shape::of(packet).dispatch(slot, kernel) })
        })
    }

    /// A packet whose layout we do not know goes to its device untouched.
    #[cold]
    fn note_unknown(&self, packet: &Packet, submitter: &Submitter, tracker: &Tracker) {
        let packet_type = packet.header().packet_type();
        let vendor_format = Some(packet.setup() as u8)
            .filter(|_| packet_type == hsa_packet_type_t::HSA_PACKET_TYPE_VENDOR_SPECIFIC);
        // A marker asks the runtime for a call, and never reaches a device.
        if vendor_format.map(u32::from) == Some(AMD_AQL_FORMAT_INTERCEPT_MARKER) {
            return;
        }
        let spot =
            BlindSpot::UnknownPacket { queue: self.id, packet_type: packet_type.0 as u8, vendor_format };
        let contexts =
            submitter.contexts(ActivityKind::KernelDispatch).union(submitter.contexts(ActivityKind::Barrier));
        tracker.recorder.note_blind_spot(contexts, spot, 1);
    }
}

/// The fill or copy that a packet is submitting. If that cannot be told, those who would have got it have it counted.
#[inline(never)]
fn transfer_by(
    built_in: &BuiltIn,
    packet: &hsa_kernel_dispatch_packet_t,
    submitter: &Submitter,
    tracker: &Tracker,
) -> Option<Transfer> {
    // SAFETY: the packet is being submitted.
    let operands = unsafe { built_in.operands(packet) };
    let transfer = operands.and_then(|operands| copy::by_kernel(&tracker.agents, operands));
    if transfer.is_none() {
        let mut contexts = submitter.contexts(ActivityKind::KernelDispatch);
        if built_in.copies {
            contexts = contexts.union(submitter.contexts(ActivityKind::MemoryCopy));
        }
        tracker.recorder.note_blind_spot(contexts, built_in.blind_spot(), 1);
    }
    transfer
}
