//! Asynchronous copies.

use std::ffi::c_void;

use super::SUCCESS;
use super::agents::Agents;
use super::built_in::Operands;
use super::completion::relay::Sequence;
use super::completion::{Plan, Signalled, WorkListId};
use super::pending::PendingRecord;
use super::submitter::Submitter;
use crate::abi::Operation;
use crate::abi::batch_copy::{CopyOp, Kind};
use crate::abi::sys::*;
use crate::sources::device::tracker::Tracker;
use crate::{ActivityKind, AgentKind, BlindSpot, Direction, MemoryCopy, NodeId, Transfer, Work};

/// The functions that submit a copy.
pub(super) const SUBMITTERS: &[Operation] = &[
    Operation::hsa_amd_memory_async_copy,
    Operation::hsa_amd_memory_async_copy_on_engine,
    Operation::hsa_amd_memory_async_copy_rect,
    Operation::hsa_amd_memory_async_batch_copy,
];

/// A copy as the program asks for it.
#[derive(Clone, Copy)]
pub(super) struct Request {
    /// Between the agents that the call names. Those decide which engine does it, and so in which order.
    named: MemoryCopy,
}

impl Request {
    /// A plain copy between two addresses, unless the runtime will refuse their agents.
    pub(super) fn linear(
        agents: &Agents,
        (source, from): (*const c_void, hsa_agent_t),
        (destination, to): (*const c_void, hsa_agent_t),
        bytes: usize,
    ) -> Option<Self> {
        let named = between(agents.by_handle(from)?, agents.by_handle(to)?, bytes as u64);
        Some(Self { named: at([source as u64, destination as u64], named) })
    }

    /// A copy of a box of bytes. The call names only the copying agent, and a direction.
    pub(super) fn rectangular(
        agents: &Agents,
        agent: hsa_agent_t,
        direction: hsa_amd_copy_direction_t,
        range: &hsa_dim3_t,
        [from, to]: [&hsa_pitched_ptr_t; 2],
    ) -> Option<Self> {
        let (device, host) = (agents.by_handle(agent)?, agents.first_cpu()?);
        let bytes = (u64::from(range.x) * u64::from(range.y)).saturating_mul(range.z.into());
        let copy = match direction {
            hsa_amd_copy_direction_t::hsaHostToDevice => between(host, device, bytes),
            hsa_amd_copy_direction_t::hsaDeviceToHost => between(device, host, bytes),
            _ => between(device, device, bytes),
        };
        let named = MemoryCopy { rectangle: Some([range.x, range.y, range.z]), ..copy };
        Some(Self { named: at([from.base as u64, to.base as u64], named) })
    }

    pub(super) fn on_engine(self, mask: u32) -> Self {
        Self { named: MemoryCopy { engine: Some(mask), ..self.named } }
    }

    /// The copy between its memory's owners. An end that the runtime does not know stays as it was named.
    fn between_owners(&self, agents: &Agents) -> MemoryCopy {
        let MemoryCopy { source, destination, source_address, destination_address, bytes, .. } = self.named;
        let end = |address, named| owner(agents, address).or_else(|| agents.by_node(named));
        let ends = end(source_address, source).zip(end(destination_address, destination));
        ends.map_or(self.named, |(from, to)| {
            let MemoryCopy { direction, source, destination, .. } = between(from, to, bytes);
            MemoryCopy { direction, source, destination, ..self.named }
        })
    }
}

/// What one of HIP's built-in kernels does. Memory that the runtime knows no owner of is the host's.
pub(super) fn by_kernel(agents: &Agents, operands: Operands) -> Option<Transfer> {
    let side = |address| owner(agents, address).or_else(|| agents.first_cpu());
    Some(match operands {
        Operands::Fill { bytes } => Transfer::Fill(bytes),
        Operands::Copy { source, destination, bytes, rectangle } => {
            let copy = at([source, destination], between(side(source)?, side(destination)?, bytes));
            Transfer::Copy(MemoryCopy { rectangle, ..copy })
        }
    })
}

fn owner(agents: &Agents, address: u64) -> Option<(NodeId, AgentKind)> {
    agents.owner(std::ptr::without_provenance(address as usize))
}

fn at([source_address, destination_address]: [u64; 2], copy: MemoryCopy) -> MemoryCopy {
    MemoryCopy { source_address, destination_address, ..copy }
}

fn between(
    (source, from): (NodeId, AgentKind),
    (destination, to): (NodeId, AgentKind),
    bytes: u64,
) -> MemoryCopy {
    let direction = match (from, to) {
        (AgentKind::Cpu, AgentKind::Cpu) => Direction::HostToHost,
        (AgentKind::Cpu, _) => Direction::HostToDevice,
        (_, AgentKind::Cpu) => Direction::DeviceToHost,
        _ => Direction::DeviceToDevice,
    };
    let (source_address, destination_address, engine, rectangle) = Default::default();
    MemoryCopy {
        direction,
        source,
        destination,
        source_address,
        destination_address,
        bytes,
        engine,
        rectangle,
    }
}

/// Work of a copy engine that is on its way to the runtime.
struct Submission {
    work: Signalled,
    plan: Plan,
    /// A copy of its record for the contexts that hear of submissions. The record itself may be delivered at any time.
    announcement: Option<Box<PendingRecord>>,
}

impl Submission {
    /// Starts to follow `copies`, which are not empty and end by counting `signal` down once.
    fn begin(
        copies: &[Request],
        signal: hsa_signal_t,
        sequence: Sequence,
        submitter: &Submitter,
        tracker: &Tracker,
    ) -> Self {
        let Tracker { completions, copy_profiling, .. } = tracker;
        let contexts = submitter.contexts(ActivityKind::MemoryCopy);
        let mut spare = None;
        if !contexts.is_empty() {
            tracker.recorder.wait_for_room(contexts);
            copy_profiling.require();
            spare = completions.state().spare_records.pop();
        }
        let mut records = copies.iter().map_while(|copy| {
            let work = || Work::Copy(copy.between_owners(&tracker.agents));
            submitter.record(ActivityKind::MemoryCopy, &mut spare, work)
        });
        let mut record = records.next();
        record.iter_mut().for_each(|first| first.companions.extend(records.by_ref().map(|each| *each)));
        let announcement = record.as_ref().filter(|record| record.has_listeners(tracker.recorder)).cloned();

        let named = &copies[0].named;
        let gpu = tracker.agents.gpu_among([named.source, named.destination]);
        let engine = copy_profiling.engine(named);
        // HSA promises no order, but one engine does the copies between two agents, and programs come to rely on it.
        let is_ordered = matches!(sequence, Sequence::Engine { source, destination, .. } if source != destination)
            && named.direction != Direction::HostToHost;
        let work = Signalled {
            signal,
            list: WorkListId::COPIES,
            engine,
            sequence,
            is_ordered,
            may_meet_unseen_copies: false,
            gpu,
        };
        Self { plan: completions.state().plan(&work, record, tracker.recorder), work, announcement }
    }

    fn signal(&self) -> hsa_signal_t {
        self.plan.signal(&self.work)
    }

    fn end(self, status: hsa_status_t, tracker: &Tracker) {
        let completions = &tracker.completions;
        if status != SUCCESS {
            return completions.state().cancel(&self.work, self.plan);
        }
        if let Some(mut record) = self.announcement {
            record.announce(tracker.recorder);
            record.companions.iter_mut().for_each(|companion| companion.announce(tracker.recorder));
        }
        completions.state().confirm(&self.work, self.plan, tracker.recorder);
    }
}

/// Submits a copy that has `dependencies` through `forward`, which takes the completion signal to use.
pub(super) fn submit(
    copy: Option<Request>,
    dependencies: &[hsa_signal_t],
    signal: hsa_signal_t,
    tracker: &Tracker,
    forward: impl FnOnce(hsa_signal_t) -> hsa_status_t,
) -> hsa_status_t {
    // A copy of nothing succeeds without ever touching its signal.
    let Some(copy) = copy.filter(|copy| copy.named.bytes > 0) else { return forward(signal) };
    let submitter = Submitter::here(SUBMITTERS);
    let MemoryCopy { direction, source, destination, engine, rectangle, .. } = copy.named;
    let sequence = match (direction, dependencies) {
        // Each of these has a thread of its own, so one that waits holds up no other.
        (Direction::HostToHost, &[signal]) => Sequence::After(signal),
        (Direction::HostToHost, [_, ..]) => Sequence::Call(submitter.call()),
        _ => Sequence::Engine { source, destination, engine, is_rectangular: rectangle.is_some() },
    };
    let submission = Submission::begin(&[copy], signal, sequence, &submitter, tracker);
    let status = forward(submission.signal());
    submission.end(status, tracker);
    status
}

/// Submits a batch through `forward`, which takes the operations to use. A device times each operation as a whole, so
/// all its entries get the same times.
///
/// # Safety
/// The operations' lists must be as `hsa_amd_memory_async_batch_copy` requires.
pub(super) unsafe fn submit_batch(
    operations: &[hsa_amd_memory_copy_op_t],
    tracker: &Tracker,
    forward: impl FnOnce(&[hsa_amd_memory_copy_op_t]) -> hsa_status_t,
) -> hsa_status_t {
    let copies_of = |operation| {
        // SAFETY: the caller's promise.
        let operation = unsafe { CopyOp::new(operation) }.ok()?;
        // As with a plain copy, one of nothing never touches its signal.
        let entries = operation.entries().filter(|entry| entry.bytes > 0 || operation.kind() != Kind::Linear);
        let copies = entries.map(|it| {
            let (from, to) = (
                (it.source.cast_const(), it.source_agent),
                (it.destination.cast_const(), it.destination_agent),
            );
            Request::linear(&tracker.agents, from, to, it.bytes)
        });
        copies.collect::<Option<Vec<_>>>()
    };
    let submitter = Submitter::here(SUBMITTERS);
    let Some(copies) = operations.iter().map(copies_of).collect::<Option<Vec<_>>>() else {
        // The runtimes that we know refuse such a batch.
        let status = forward(operations);
        if status == SUCCESS {
            let contexts = submitter.contexts(ActivityKind::MemoryCopy);
            tracker.recorder.note_blind_spot(contexts, BlindSpot::UnknownCopy, operations.len() as u64);
        }
        return status;
    };
    let (mut operations, mut submissions) = (operations.to_vec(), Vec::new());
    for (operation, copies) in operations.iter_mut().zip(copies).filter(|(_, copies)| !copies.is_empty()) {
        let sequence = Sequence::Call(submitter.call());
        let submission =
            Submission::begin(&copies, operation.completion_signal, sequence, &submitter, tracker);
        operation.completion_signal = submission.signal();
        submissions.push(submission);
    }
    let status = forward(&operations);
    submissions.into_iter().for_each(|submission| submission.end(status, tracker));
    status
}
