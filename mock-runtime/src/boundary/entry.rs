//! The application's calls, from an export's entry to its exit.

use std::cell::Cell;

use hsalab_abi::Operation;
use hsalab_formats::truth::{self as record, CallRef};
use hsalab_formats::{Span, ThreadId};

use super::call::charge;
use super::caller::{CALLER, Origin, Scope};
use super::refusal::Failure;
use super::stores::Store;
use super::table;
use super::tools;
use crate::api::Status;
use crate::runtime::{census, clock};
use crate::truth;

/// A call that came in by an export, outside any tool.
pub(super) struct Entry<'a> {
    pub(super) operation: Operation,
    /// As the application gave them, whatever a tool forwards.
    pub(super) arguments: &'a [u64],
    pub(super) reference: CallRef,
    /// When the mock served it.
    pub(super) served: Cell<Option<Span>>,
    /// False for a call that the runtime makes for itself.
    pub(super) counts_toward_faults: bool,
    pub(super) failure: Option<Failure>,
    /// What a fault has answered it with. A tool that forwards it again gets the same.
    pub(super) refused: Cell<Option<Status>>,
}

impl Entry<'_> {
    /// Whether a call that reaches the mock is this one, forwarded. A wrapper may call the same function
    /// for itself, as one that reads the time does, and may swap later arguments such as a copy's signal.
    /// The first two name the object and tell the cases apart.
    #[inline]
    pub(super) fn is(&self, operation: Operation, arguments: &[u64]) -> bool {
        // A tracer forwards `hsa_queue_create` as its twin that intercepts.
        let is_twin = (self.operation, operation)
            == (Operation::hsa_queue_create, Operation::hsa_amd_queue_intercept_create);
        // A tracer keeps profiling on, whatever the application asks for.
        let naming = match operation {
            Operation::hsa_amd_profiling_async_copy_enable => 0,
            Operation::hsa_amd_profiling_set_profiler_enabled => 1,
            _ => 2,
        };
        (self.operation == operation || is_twin)
            && (self.served.get().is_none() || self.refused.get().is_some())
            && self.arguments.iter().zip(arguments).take(naming).all(|(given, forwarded)| given == forwarded)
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

/// Makes a call through the table, and logs it if it is the application's.
#[inline]
pub(super) fn enter<R>(operation: Operation, arguments: &[u64], through_table: impl FnOnce() -> R) -> R {
    let mut through_table = Some(through_table);
    let mut result = None;
    // Through `dyn`, so that there is one copy of the bookkeeping and not one for each function.
    attribute(operation, arguments, &mut || {
        result = through_table.take().map(|call| call());
        result.as_ref().map_or(0, bits)
    });
    result.expect("the call was made")
}

fn attribute(operation: Operation, arguments: &[u64], through_table: &mut dyn FnMut() -> u64) {
    CALLER.with(|caller| {
        let scope = caller.scope.get();
        if scope.origin == Origin::Tool {
            through_table();
            return;
        }
        let ordinal = caller.calls.replace(caller.calls.get() + 1);
        let reference = CallRef::default().thread(ThreadId(caller.thread().0)).ordinal(ordinal);
        let counts_toward_faults = !caller.is_runtime.get();
        let failure = counts_toward_faults.then(|| Failure::choose(operation)).flatten();
        let (served, refused) = Default::default();
        let entry = Entry { operation, arguments, reference, served, counts_toward_faults, failure, refused };
        caller.yielded.set(false);
        let _store = Store::begin(operation, arguments);

        let tools_loaded = tools::are_loaded() && !table::bypasses_table(operation);
        if tools_loaded && truth::is_kept() && table::tables().is_swapped(operation) {
            census::count_call(operation);
        }
        let start = clock::now();
        let wrappers = Scope { origin: Origin::Tool, entry: std::ptr::from_ref(&entry).cast(), ..scope };
        let result = caller.within(wrappers, through_table);
        truth::record(|| {
            record::Call::default()
                .thread(reference.thread)
                .ordinal(ordinal)
                .enclosing(scope.enclosing)
                .operation(truth::operation_id(operation))
                .result(result)
                .outer(truth::span(start, clock::now()))
                .inner(entry.served.get())
                .tools_loaded(tools_loaded)
        });
        if entry.served.get().is_none() {
            charge(operation, caller.role.get());
        }
    });
}
