//! Refusing a call because of a fault: `fail-call`, and running out of memory, signals or queues.

use std::fmt::Display;
use std::ptr::with_exposed_provenance;

use hsalab_abi::Operation;
use hsalab_mock_model::faults::Injection;
use hsalab_mock_model::faults::calls::CallFailure;
use hsalab_mock_model::faults::quotas::{Exhausted, Resource};
use hsalab_mock_model::host_memory::QueueRef;
use hsalab_mock_model::{Result, Status};
use hsalab_os::attach_log;

use super::call::Call;
use super::lock::lock;
use crate::process::entry::Entry;
use crate::process::state::process;

/// What a call does to a resource.
enum Change {
    /// It makes an object, whose handle it writes at the address `out`.
    Take {
        amount: u64,
        out: u64,
    },
    Release {
        handle: u64,
    },
}

fn change(operation: Operation, arguments: &[u64]) -> Option<(Resource, Change)> {
    use Operation::*;
    let take = |amount| Change::Take { amount, out: arguments[arguments.len() - 1] };
    let release = || Change::Release { handle: arguments[0] };
    Some(match operation {
        // The model gives back the share of a memory handle, since only it knows when that memory is freed.
        hsa_memory_allocate | hsa_amd_memory_pool_allocate | hsa_amd_vmem_handle_create => {
            (Resource::Memory, take(arguments[1]))
        }
        hsa_memory_free | hsa_amd_memory_pool_free => (Resource::Memory, release()),
        hsa_signal_create | hsa_amd_signal_create => (Resource::Signals, take(1)),
        hsa_signal_destroy => (Resource::Signals, release()),
        hsa_queue_create
        | hsa_amd_queue_intercept_create
        | hsa_soft_queue_create
        | hsa_amd_counted_queue_acquire => (Resource::Queues, take(1)),
        hsa_queue_destroy | hsa_amd_counted_queue_release => (Resource::Queues, release()),
        _ => return None,
    })
}

/// Serves a call with `function`, unless a fault refuses it. `entry` is absent for a tool's call.
///
/// # Safety
/// `function` must be the operation's, given these arguments.
pub(crate) unsafe fn serve_or_refuse(
    operation: Operation,
    arguments: &[u64],
    entry: Option<&Entry>,
    function: &mut dyn FnMut() -> Result,
) -> Result {
    let entry = entry.filter(|entry| entry.counts_toward_faults);
    if let Some(entry) = entry {
        // A tracer whose `hsa_amd_queue_intercept_create` fails goes on to try `hsa_queue_create`.
        entry.refused.get().map_or(Ok(()), Err)?;
        if let Some(CallFailure { injection, status }) = entry.failure {
            return refuse(entry, injection, status, "");
        }
    }
    let limited = change(operation, arguments).filter(|&(resource, _)| process().faults.limits(resource));
    match (limited, entry) {
        (Some((resource, Change::Take { amount, out })), Some(entry)) => {
            reserve(entry, resource, amount)?;
            let result = function();
            // SAFETY: the function has just written a handle there.
            let read = |()| unsafe { with_exposed_provenance::<u64>(out as usize).read_unaligned() };
            lock()?.quotas.settle(resource, amount, result.ok().map(read));
            result
        }
        // Whoever releases the object. It goes first, since another thread may get its handle at once.
        (Some((resource, Change::Release { handle })), _) => {
            let Some(amount) = lock()?.quotas.withdraw(resource, handle) else { return function() };
            let result = function();
            lock()?.quotas.settle(resource, amount, result.err().map(|_| handle));
            result
        }
        _ => function(),
    }
}

impl Call<'_> {
    /// Makes one of several queues of a call, unless a fault limits the application to fewer. Call it without the lock.
    pub(crate) fn within_queue_limit(&self, create: impl FnOnce() -> Result<QueueRef>) -> Result<QueueRef> {
        let is_limited =
            |entry: &&Entry| entry.counts_toward_faults && process().faults.limits(Resource::Queues);
        let Some(entry) = self.entry.filter(is_limited) else { return create() };
        reserve(entry, Resource::Queues, 1)?;
        let queue = create();
        lock()?.quotas.settle(Resource::Queues, 1, queue.ok().map(|queue| queue.handle));
        queue
    }
}

fn reserve(entry: &Entry, resource: Resource, amount: u64) -> Result {
    let reserved = lock()?.quotas.reserve(&process().faults, resource, amount);
    reserved.or_else(|Exhausted { injection, limit, held }| {
        let why =
            format_args!(": the program holds {held} of {limit} {} and asks for {amount}", resource.unit());
        refuse(entry, injection, Status::HSA_STATUS_ERROR_OUT_OF_RESOURCES, why)
    })
}

fn refuse(entry: &Entry, injection: &Injection, status: Status, why: impl Display) -> Result {
    if entry.operation == Operation::hsa_init {
        // Or the command would say that the program never reached the mock.
        attach_log::announce(attach_log::Library::Mock);
    }
    injection.record(format_args!("{} returns {status}{why}", entry.operation), Some(entry.reference));
    entry.refused.set(Some(status));
    Err(status)
}
