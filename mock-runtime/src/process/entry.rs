//! One of the application's calls, from an export's entry to its exit.

use std::cell::Cell;

use hsalab_abi::Operation;
use hsalab_formats::truth::CallRef;
use hsalab_mock_model::faults::calls::CallFailure;
use hsalab_mock_model::{Nanos, Status};

/// A call that came in by an export, outside any tool.
pub(crate) struct Entry<'a> {
    pub(crate) operation: Operation,
    /// As the application gave them, whatever a tool forwards.
    pub(crate) arguments: &'a [u64],
    pub(crate) reference: CallRef,
    /// From when until when the mock served it.
    pub(crate) served: Cell<Option<(Nanos, Nanos)>>,
    /// False for a call that the runtime makes for itself.
    pub(crate) counts_toward_faults: bool,
    /// The `fail-call` fault that has chosen it at the export, where no tool has had a say yet.
    pub(crate) failure: Option<CallFailure<'static>>,
    /// What a fault has answered it with. A tool that forwards it again gets the same.
    pub(crate) refused: Cell<Option<Status>>,
}

impl Entry<'_> {
    /// Whether a call that reaches the mock is this one, forwarded. A wrapper may call the same function
    /// for itself, as one that reads the time does, and may swap later arguments such as a copy's signal.
    /// The first two name the object and tell the cases apart.
    #[inline]
    pub(crate) fn is(&self, operation: Operation, arguments: &[u64]) -> bool {
        // A tracer forwards `hsa_queue_create` as its twin that intercepts.
        let is_twin = (self.operation, operation)
            == (Operation::hsa_queue_create, Operation::hsa_amd_queue_intercept_create);
        let naming = match operation {
            // A tracer keeps profiling on, whatever the application asks for.
            Operation::hsa_amd_profiling_async_copy_enable => 0,
            Operation::hsa_amd_profiling_set_profiler_enabled => 1,
            // It forwards copies of these arrays, to change them. A batch's operations are told apart later.
            Operation::hsa_amd_memory_async_batch_copy => 0,
            Operation::hsa_amd_queue_create => 1,
            // A tool that wraps the write index rings the doorbell with an index of its own.
            Operation::hsa_signal_store_relaxed
            | Operation::hsa_signal_store_screlease
            | Operation::hsa_signal_silent_store_relaxed
            | Operation::hsa_signal_silent_store_screlease => 1,
            _ => 2,
        };
        (self.operation == operation || is_twin)
            && (self.served.get().is_none() || self.refused.get().is_some())
            && (0..naming.min(arguments.len()))
                .all(|index| self.arguments.get(index) == Some(&arguments[index]))
    }
}
