//! The application's calls, from an export's entry to its exit.

use std::cell::Cell;

use hsalab_abi::Operation;
use hsalab_formats::ThreadId;
use hsalab_formats::trace::Abandonment;
use hsalab_formats::truth::{self as record, CallRef};
use hsalab_os::long_jump;

use super::call::charge;
use super::caller::{self, Caller, Origin, Scope};
use super::refusal::Failure;
use super::stores::Store;
use super::{producer, table, tools};
use crate::api::Status;
use crate::runtime::{census, clock, injection};
use crate::sim::Nanos;
use crate::truth;

/// A call that came in by an export, outside any tool.
pub(super) struct Entry<'a> {
    pub(super) operation: Operation,
    /// As the application gave them, whatever a tool forwards.
    pub(super) arguments: &'a [u64],
    pub(super) reference: CallRef,
    /// From when until when the mock served it.
    pub(super) served: Cell<Option<(Nanos, Nanos)>>,
    /// False for a call that the runtime makes for itself.
    pub(super) counts_toward_faults: bool,
    pub(super) failure: Option<Failure>,
    /// What a fault has answered it with. A tool that forwards it again gets the same.
    pub(super) refused: Cell<Option<Status>>,
}

impl<'a> Entry<'a> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(caller: &Caller, operation: Operation, arguments: &'a [u64]) -> Self {
        let ordinal = caller.calls.replace(caller.calls.get() + 1);
        let reference = CallRef::default().thread(ThreadId(caller.thread().0)).ordinal(ordinal);
        let counts_toward_faults = !caller.is_runtime.get();
        caller.yielded.set(false);
        let (served, failure, refused) = Default::default();
        Self { operation, arguments, reference, served, counts_toward_faults, failure, refused }
    }

    /// Counts the call for the ground truth's census, and among the stores in progress.
    #[inline(never)]
    fn count(&self, tools_loaded: bool) -> Option<Store> {
        if tools_loaded && table::tables().is_swapped(self.operation) {
            census::count_call(self.operation);
        }
        Store::begin(self.operation, self.arguments)
    }

    /// The call's record, as it stands.
    #[inline(never)]
    fn describe(&self, tools_loaded: bool, enclosing: Option<u64>, start: Nanos) -> record::Call {
        record::Call::default()
            .thread(self.reference.thread)
            .ordinal(self.reference.ordinal)
            .enclosing(enclosing)
            .operation(truth::operation_id(self.operation))
            .outer(truth::span(start, clock::now()))
            .inner(self.served.get().map(|(start, end)| truth::span(start, end)))
            .tools_loaded(tools_loaded)
    }

    /// Whether a call that reaches the mock is this one, forwarded. A wrapper may call the same function
    /// for itself, as one that reads the time does, and may swap later arguments such as a copy's signal.
    /// The first two name the object and tell the cases apart.
    #[inline]
    pub(super) fn is(&self, operation: Operation, arguments: &[u64]) -> bool {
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
            // One that wraps the write index rings for the packets that it has passed on.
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

/// The bits of a C argument or result. Of a larger structure, they are its first word.
#[inline]
pub(super) fn bits<T>(value: &T) -> u64 {
    let mut bytes = [0; 8];
    // SAFETY: both sides are this long, and no type in the API has padding in its first word.
    unsafe {
        std::ptr::copy_nonoverlapping(
            std::ptr::from_ref(value).cast(),
            bytes.as_mut_ptr(),
            size_of::<T>().min(8),
        )
    };
    u64::from_le_bytes(bytes)
}

/// Runs a part of a call, and `on_leave` if the program leaves that by `longjmp` or an exception.
#[inline]
pub(super) fn watch<T>(operation: Operation, on_leave: impl FnOnce(), body: impl FnOnce() -> T) -> T {
    let on_leave = || {
        let _closed = caller::gate().close();
        // A panic may have left the runtime locked, and ends the process.
        if !std::thread::panicking() {
            on_leave();
        }
    };
    if operation.may_be_left() { long_jump::watch(on_leave, body) } else { body() }
}

/// Makes a call through the table, and logs it if it is the application's.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn enter<R>(operation: Operation, arguments: &[u64], through_table: impl FnOnce() -> R) -> R {
    let caller = Caller::current();
    let scope = caller.scope.get();
    if scope.origin == Origin::Tool {
        return through_table();
    }
    let _closed = caller.gate.close();
    let mut entry = Entry::new(caller, operation, arguments);
    if entry.counts_toward_faults && !injection::configured().is_empty() {
        entry.failure = Failure::choose(operation);
    }
    let tools_loaded = tools::are_loaded() && !table::bypasses_table(operation);
    // A forked child's `hsa_init` opens the ground truth, so the question is asked again afterwards.
    let _store = if truth::is_kept() { entry.count(tools_loaded) } else { None };
    let start = clock::now();
    let describe = || entry.describe(tools_loaded, scope.enclosing, start);
    // Before the call's packets are logged, since another thread may end the process at any moment.
    if truth::is_kept() {
        truth::begin_call(describe());
    }
    if tools_loaded {
        producer::enter(caller, &entry);
    }
    caller.scope.set(Scope { origin: Origin::Tool, entry: std::ptr::from_ref(&entry).cast(), ..scope });
    let on_leave = || {
        caller.scope.set(scope);
        truth::end_call(describe().abandoned(Some(Abandonment::Unwound)));
    };
    let result = watch(operation, on_leave, through_table);
    caller.scope.set(scope);
    if tools_loaded {
        producer::leave(&entry, bits(&result));
    }
    if truth::is_kept() {
        truth::end_call(describe().result(bits(&result)));
    }
    // A tool has answered it alone, and the program must run as if the mock had.
    if entry.served.get().is_none() {
        caller.streaks.iter().for_each(|streak| streak.begin_call());
        charge(operation, caller.role.get());
    }
    result
}
