//! `hsa_amd_memory_async_batch_copy`. Each of a batch's operations is one piece of work for a DMA engine, with one
//! signal and one pair of times for all of its entries.

use std::collections::{BTreeMap, VecDeque};

use hsalab_abi::batch_copy::{CopyOp, Entry, Kind};
use hsalab_abi::sys::*;
use hsalab_formats::truth::CallRef;
use hsalab_mock_model::SignalId;
use hsalab_mock_model::copies::{AsyncCopy, CopyEngine, CopyMode, CopyRequest, CopySignals, Part, Transfer};
use hsalab_mock_model::platform::Agent;

use super::arguments::{INVALID_ARGUMENT, array, require};
use super::copy::{self, require_list};
use super::{Call, Result, Status, signal};
use crate::runtime::Locked;

const NO_GPU: Status = Status::HSA_STATUS_ERROR_INVALID_AGENT;
const SWAP_ALIGNMENT: usize = 64;

/// An operation that has passed its checks.
struct Checked {
    transfers: Vec<Transfer>,
    mode: CopyMode,
    engine: CopyEngine,
    completion: SignalId,
}

/// Nothing is submitted unless every operation is sound.
pub(crate) unsafe fn submit(
    call: &Call,
    operations: *const hsa_amd_memory_copy_op_t,
    count: u32,
    dependency_count: u32,
    dependencies: *const hsa_signal_t,
) -> Result {
    require(count > 0)?;
    // SAFETY: the caller gives this many operations.
    let operations = unsafe { array(operations, count) }?;
    require_list(dependency_count, dependencies)?;
    let mut runtime = call.lock()?;
    // SAFETY: the caller gives this many signals.
    let after = unsafe { copy::dependencies(call, dependency_count, dependencies) }?;
    // SAFETY: the caller gives each operation its lists.
    let checked = operations.iter().filter_map(|raw| unsafe { check(call, &runtime, raw) }.transpose());
    let checked: Vec<_> = checked.collect::<Result<_>>()?;

    let mut originals = Originals::of(call);
    for Checked { transfers, mode, engine, completion } in checked {
        let mut parts =
            Vec::from_iter(transfers.into_iter().map(|transfer| Part { transfer, request: None }));
        originals.iter_mut().for_each(|originals| originals.claim(&mut parts));
        let signals = CopySignals { after: after.clone(), completion };
        // SAFETY: the caller keeps the memory until the operation completes.
        unsafe { copy::start(call, &mut runtime, &AsyncCopy { parts: &parts, mode, engine, signals }) };
    }
    Ok(())
}

/// Gives nothing for a single copy of no bytes. As in ROCr, its signal never changes.
///
/// # Safety
/// Each list of the operation must be null, or as long as it says.
unsafe fn check(call: &Call, runtime: &Locked, raw: &hsa_amd_memory_copy_op_t) -> Result<Option<Checked>> {
    // SAFETY: the caller vouches for the lists.
    let operation = unsafe { CopyOp::new(raw) }.map_err(|_| INVALID_ARGUMENT)?;
    let completion = signal::find(call, operation.completion_signal())?;
    let (kind, is_single) = (operation.kind(), raw.num_entries == 0);
    require(has_sound_extras(raw, kind))?;
    let transfer = |Entry { source, source_agent, destination, destination_agent, bytes, .. }| {
        copy::row(call, runtime, (source, source_agent), (destination, destination_agent), bytes)
    };
    let transfers: Vec<_> = operation.entries().map(transfer).collect::<Result<_>>()?;
    let first = transfers[0];
    // ROCr cannot swap regions of two sizes.
    let second_size = if kind == Kind::Swap && is_single { first.shape[0] } else { 0 };
    require(operation.second_size() == second_size)?;
    match kind {
        Kind::Linear if is_single && first.bytes() == 0 => return Ok(None),
        Kind::Broadcast if !first.source.agent.is_gpu() => return Err(NO_GPU),
        Kind::Broadcast => {}
        Kind::Linear
            if !transfers.iter().all(|it| it.source.agent.is_gpu() || it.destination.agent.is_gpu()) =>
        {
            return Err(NO_GPU);
        }
        _ => require(transfers.iter().all(|transfer| transfer.bytes() > 0))?,
    }
    let gpu = copy::copying_gpu(first.source.agent, first.destination.agent).map_err(|_| NO_GPU)?;
    let mode = match kind {
        Kind::Linear | Kind::Broadcast => CopyMode::Copy,
        Kind::Swap if transfers.iter().all(|transfer| can_swap(gpu, transfer)) => CopyMode::Swap,
        // ROCr serves indirect operations only on gfx1250.
        _ => return Err(INVALID_ARGUMENT),
    };
    // The first engine waits for, and times, every operation but a single copy.
    let engine = match kind {
        Kind::Linear if is_single => copy::usual_engine(gpu, first.source.agent, first.destination.agent),
        _ => 0,
    };
    Ok(Some(Checked { transfers, mode, engine: CopyEngine::Dma(gpu, engine), completion }))
}

fn can_swap(gpu: Agent, transfer: &Transfer) -> bool {
    ["gfx94", "gfx95"].iter().any(|family| gpu.name().starts_with(family))
        && [transfer.source, transfer.destination]
            .iter()
            .all(|side| side.address.is_multiple_of(SWAP_ALIGNMENT))
}

/// An operation can ask to wait for a word in memory, and to change another. ROCr checks both, and then ignores them.
fn has_sound_extras(raw: &hsa_amd_memory_copy_op_t, kind: Kind) -> bool {
    const LAST_COMPARISON: u32 = hsa_amd_memory_copy_wait_function_t::HSA_AMD_MEMORY_COPY_WAIT_GT.0;
    const LAST_CHANGE: u32 = hsa_amd_memory_copy_signal_op_t::HSA_AMD_MEMORY_COPY_SIGNAL_SUB.0;
    const LAST_SCOPE: u32 = hsa_fence_scope_t::HSA_FENCE_SCOPE_SYSTEM.0;
    let (wait, signal) = (&raw.wait, &raw.signal);
    let is_direct = matches!(kind, Kind::Linear | Kind::Broadcast | Kind::Swap);
    let wait_is_sound = match u32::from(wait.function) {
        0 => wait.addr.is_null() && (wait.value, wait.mask) == (0, 0) && (wait.scope == 0 || !is_direct),
        comparison => comparison <= LAST_COMPARISON && !wait.addr.is_null(),
    };
    let signal_is_sound = match u32::from(signal.operation) {
        0 => signal.addr.is_null() && (signal.data, signal.scope) == (0, 0),
        change => change <= LAST_CHANGE && !signal.addr.is_null(),
    };
    (raw.reserved1, wait.reserved, signal.reserved) == ([0], 0, 0)
        && u32::from(wait.scope.max(signal.scope)) <= LAST_SCOPE
        && wait_is_sound
        && signal_is_sound
}

/// The operations as the application gave them. A tool may have forwarded others, or the same with other signals.
struct Originals<'a> {
    call: CallRef,
    after: &'a [hsa_signal_t],
    /// Those that no forwarded operation stands for yet, by their first destination.
    unclaimed: BTreeMap<usize, VecDeque<CopyOp<'a>>>,
}

impl<'a> Originals<'a> {
    /// `None` for a tool's call.
    fn of(call: &'a Call) -> Option<Self> {
        let list = std::ptr::with_exposed_provenance(call.original_argument("copy_ops")? as usize);
        // SAFETY: the application gave this many operations, and its call has not returned.
        let given =
            unsafe { array(list, call.original_argument("num_copy_ops")? as u32) }.unwrap_or_default();
        let mut unclaimed = BTreeMap::<_, VecDeque<_>>::new();
        // SAFETY: it gave each its lists.
        for operation in given.iter().filter_map(|raw| unsafe { CopyOp::new(raw) }.ok()) {
            let first =
                operation.entries().next().filter(|it| it.bytes > 0 || operation.kind() != Kind::Linear);
            if let Some(first) = first {
                unclaimed.entry(first.destination.addr()).or_default().push_back(operation);
            }
        }
        Some(Self { call: call.reference()?, after: copy::original_dependencies(call)?, unclaimed })
    }

    /// Finds the operation that a forwarded one stands for, and notes in each part what the application asked for.
    fn claim(&mut self, parts: &mut [Part<'a>]) {
        let candidates = self.unclaimed.get_mut(&parts[0].transfer.destination.address);
        let Some(operation) = candidates.and_then(VecDeque::pop_front) else { return };
        for (part, entry) in parts.iter_mut().zip(operation.entries()) {
            let mut transfer = part.transfer;
            (transfer.source.address, transfer.shape[0]) = (entry.source.addr(), entry.bytes);
            transfer.destination.address = entry.destination.addr();
            let completion = operation.completion_signal();
            part.request = Some(CopyRequest { call: self.call, transfer, after: self.after, completion });
        }
    }
}
