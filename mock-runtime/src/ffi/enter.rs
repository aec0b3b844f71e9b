//! One of the application's calls on its way through the API table: its record, and the fault that hits it.

use std::ffi::c_void;

use hsalab_abi::Operation;
use hsalab_formats::trace::Abandonment;
use hsalab_formats::truth as record;
use hsalab_mock_model::{CallerKind, Nanos};
use hsalab_os::long_jump;

use super::{bypasses_table, is_wrapped, queue_observer, tables, target_of};
use crate::host::doorbell_stores::Store;
use crate::process::calling_thread::{self, CallingThread, Scope};
use crate::process::entry::Entry;
use crate::process::state::process;
use crate::process::{clock, truth_file};
use crate::runtime::call::charge;
use crate::runtime::steps;
use crate::tools::loading;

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
        let _closed = calling_thread::gate().close();
        // A panic may have left the runtime locked, and ends the process.
        if !std::thread::panicking() {
            on_leave();
        }
    };
    if operation.may_be_left() { long_jump::watch(on_leave, body) } else { body() }
}

/// Makes a call through the table, and logs it if it is the application's. `call` takes the function in the slot.
///
/// It is compiled once for each return type, and not for each of the 240 functions, which would double the crate's
/// build time.
#[inline(never)]
pub(super) fn enter<R>(operation: Operation, arguments: &[u64], call: &dyn Fn(*mut c_void) -> R) -> R {
    let tables = tables();
    let through_table = || call(target_of(tables, operation));
    let thread = CallingThread::current();
    let scope = thread.scope.get();
    if scope.kind == CallerKind::Tool {
        return through_table();
    }
    steps::before_call(thread);
    let closed = thread.gate.close();
    let mut entry = thread.new_entry(operation, arguments);
    if entry.counts_toward_faults && !process().faults.is_empty() {
        entry.failure = process().faults.hit_call(operation);
    }
    let tools_loaded = loading::are_loaded() && !bypasses_table(operation);
    // A forked child's `hsa_init` opens the ground truth, so the question is asked again afterwards.
    let _store = if truth_file::is_kept() { count(&entry, tools_loaded) } else { None };
    let start = clock::now();
    let describe = || describe(&entry, tools_loaded, scope.enclosing, start);
    // Before the call's packets are logged, since another thread may end the process at any moment.
    if truth_file::is_kept() {
        truth_file::begin_call(describe());
    }
    if tools_loaded {
        queue_observer::enter(thread, &entry);
    }
    thread.scope.set(Scope { kind: CallerKind::Tool, entry: std::ptr::from_ref(&entry).cast(), ..scope });
    let on_leave = || {
        thread.scope.set(scope);
        truth_file::end_call(describe().abandoned(Some(Abandonment::Unwound)));
    };
    let result = watch(operation, on_leave, through_table);
    thread.scope.set(scope);
    if tools_loaded {
        queue_observer::leave(&entry, bits(&result));
    }
    if truth_file::is_kept() {
        truth_file::end_call(describe().result(bits(&result)));
    }
    // A tool has answered it alone, and the program must run as if the mock had.
    if entry.served.get().is_none() {
        charge(thread, operation);
    }
    drop(closed);
    steps::after_waking(thread);
    result
}

/// Counts the call for the ground truth's census, and among the stores in progress.
#[inline(never)]
fn count(entry: &Entry, tools_loaded: bool) -> Option<Store> {
    if tools_loaded && is_wrapped(entry.operation) {
        process().tool_usage.count_call(entry.operation);
    }
    Store::begin(entry.operation, entry.arguments)
}

/// The call's record, as it stands.
#[inline(never)]
fn describe(entry: &Entry, tools_loaded: bool, enclosing: Option<u64>, start: Nanos) -> record::Call {
    record::Call::default()
        .thread(entry.reference.thread)
        .ordinal(entry.reference.ordinal)
        .enclosing(enclosing)
        .operation(truth_file::operation_id(entry.operation))
        .outer(process().truth.span(start, clock::now()))
        .inner(entry.served.get().map(|(start, end)| process().truth.span(start, end)))
        .tools_loaded(tools_loaded)
}
