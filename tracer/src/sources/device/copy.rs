//! Asynchronous copies.

use super::SUCCESS;
use super::agents::Agents;
use super::completion::relay::Sequence;
use super::completion::{Plan, Signalled, WorkListId};
use super::pending::PendingRecord;
use super::submitter::Submitter;
use crate::abi::Operation;
use crate::abi::batch_copy::{CopyOp, Kind};
use crate::abi::sys::*;
use crate::sources::device::tracker::Tracker;
use crate::sources::hip::Operands;
use crate::{ActivityKind, AgentKind, BlindSpot, Direction, MemoryCopy, NodeId, Transfer, Work};

/// The functions that submit a copy.
pub(super) const SUBMITTERS: &[Operation] = &[
    Operation::hsa_amd_memory_async_copy,
    Operation::hsa_amd_memory_async_copy_on_engine,
    Operation::hsa_amd_memory_async_copy_rect,
    Operation::hsa_amd_memory_async_batch_copy,
];

/// A plain copy, unless the runtime will refuse its agents.
pub(super) fn linear(
    agents: &Agents,
    source: hsa_agent_t,
    destination: hsa_agent_t,
    bytes: usize,
) -> Option<MemoryCopy> {
    Some(between(agents.by_handle(source)?, agents.by_handle(destination)?, bytes as u64))
}

/// A copy of a box of bytes. The call names only the copying agent, so each side's agent is its memory's owner.
/// Failing that, it is the copying agent or the first CPU.
pub(super) fn rectangular(
    agents: &Agents,
    agent: hsa_agent_t,
    direction: hsa_amd_copy_direction_t,
    range: &hsa_dim3_t,
    [from, to]: [&hsa_pitched_ptr_t; 2],
) -> Option<MemoryCopy> {
    let (device, host) = (agents.by_handle(agent)?, agents.first_cpu()?);
    let bytes = (u64::from(range.x) * u64::from(range.y)).saturating_mul(range.z.into());
    let (source, destination) = match direction {
        hsa_amd_copy_direction_t::hsaHostToDevice => (host, device),
        hsa_amd_copy_direction_t::hsaDeviceToHost => (device, host),
        _ => (device, device),
    };
    let side = |memory: &hsa_pitched_ptr_t, named: (NodeId, AgentKind)| {
        agents.owner(memory.base).filter(|&(_, kind)| kind == named.1).unwrap_or(named)
    };
    let copy = between(side(from, source), side(to, destination), bytes);
    Some(MemoryCopy { rectangle: Some([range.x, range.y, range.z]), ..copy })
}

/// What one of HIP's built-in kernels does. Memory that the runtime knows no owner of is the host's.
pub(super) fn by_kernel(agents: &Agents, operands: Operands) -> Option<Transfer> {
    let side = |address: u64| {
        agents.owner(std::ptr::without_provenance(address as usize)).or_else(|| agents.first_cpu())
    };
    Some(match operands {
        Operands::Fill { bytes } => Transfer::Fill(bytes),
        Operands::Copy { source, destination, bytes, rectangle } => {
            Transfer::Copy(MemoryCopy { rectangle, ..between(side(source)?, side(destination)?, bytes) })
        }
    })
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
    MemoryCopy { direction, source, destination, bytes, engine: None, rectangle: None }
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
        copies: &[MemoryCopy],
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
        let mut records = copies
            .iter()
            .map_while(|&copy| submitter.record(ActivityKind::MemoryCopy, &mut spare, || Work::Copy(copy)));
        let mut record = records.next();
        record.iter_mut().for_each(|first| first.companions.extend(records.by_ref().map(|each| *each)));
        let announcement = record.as_ref().filter(|record| record.has_listeners(tracker.recorder)).cloned();

        let gpu = tracker.agents.gpu_among([copies[0].source, copies[0].destination]);
        let engine = copy_profiling.engine(&copies[0]);
        // HSA promises no order, but one engine does the copies between two agents, and programs come to rely on it.
        let is_ordered = matches!(sequence, Sequence::Engine { source, destination, .. } if source != destination)
            && copies[0].direction != Direction::HostToHost;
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
    copy: Option<MemoryCopy>,
    dependencies: &[hsa_signal_t],
    signal: hsa_signal_t,
    tracker: &Tracker,
    forward: impl FnOnce(hsa_signal_t) -> hsa_status_t,
) -> hsa_status_t {
    // A copy of nothing succeeds without ever touching its signal.
    let Some(copy) = copy.filter(|copy| copy.bytes > 0) else { return forward(signal) };
    let submitter = Submitter::here(SUBMITTERS);
    let MemoryCopy { direction, source, destination, engine, rectangle, .. } = copy;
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
        let copies =
            entries.map(|it| linear(&tracker.agents, it.source_agent, it.destination_agent, it.bytes));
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
