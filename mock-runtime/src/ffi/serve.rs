//! The functions that fill the API table. They are private, because an exported one could be interposed.

use std::ffi::*;
use std::sync::atomic::Ordering::Relaxed;

use hsalab_abi::Operation;
use hsalab_abi::sys::*;
use hsalab_mock_model::CallerKind;
use hsalab_os::long_jump;

use super::enter::{bits, watch};
use super::is_wrapped;
use crate::api::registry::route;
use crate::api::{Result, Status};
use crate::message;
use crate::process::calling_thread::{self, CallingThread, TOOLS_TAKE_STEPS};
use crate::process::state::process;
use crate::process::truth_file;
use crate::runtime::call::Call;
use crate::runtime::{self, call_faults, complete_at_exit, steps};

/// A C return type.
pub(super) trait Answer: Sized {
    /// What the API function returns on success.
    type Value: Default;

    /// As in ROCr, only a function with a status checks that the runtime is initialised.
    const IS_STATUS: bool = false;

    fn new(operation: Operation, result: Result<Self::Value>) -> Self;
}

impl Answer for Status {
    type Value = ();

    const IS_STATUS: bool = true;

    #[inline]
    fn new(_: Operation, result: Result) -> Self {
        result.err().unwrap_or(Self::HSA_STATUS_SUCCESS)
    }
}

macro_rules! answers_without_status {
    ($($ty:ty),*) => {$(
        impl Answer for $ty {
            type Value = Self;

            #[inline]
            fn new(operation: Operation, result: Result<Self>) -> Self {
                result.unwrap_or_else(|status| {
                    message::stop(format_args!("{operation} failed with {status}, which it cannot return"))
                })
            }
        }
    )*};
}

answers_without_status!((), i64, u32, u64);

/// As with [`enter`](super::enter::enter), there is one copy for each return type.
#[inline(never)]
fn serve<A: Answer>(
    operation: Operation,
    arguments: &[u64],
    function: &dyn Fn(&Call) -> Result<A::Value>,
) -> A {
    let needs_runtime =
        A::IS_STATUS && !matches!(operation, Operation::hsa_init | Operation::hsa_status_string);
    let _closed = calling_thread::gate().close();
    let served = stopping_at_panic(operation, || {
        let process = process();
        let has_faults = !process.faults.is_empty();
        if has_faults {
            complete_at_exit::step();
        }
        let (call, outer) = Call::begin(process, operation, arguments);
        if TOOLS_TAKE_STEPS.load(Relaxed) && (call.entry.is_none() || is_wrapped(operation)) {
            steps::take(CallingThread::current());
        }
        let answer = || {
            if needs_runtime && !runtime::is_initialised() {
                Err(Status::HSA_STATUS_ERROR_NOT_INITIALIZED)
            } else if has_faults && A::IS_STATUS {
                let mut attempt = || function(&call).map(drop);
                // SAFETY: each table function gives its own operation, arguments and route.
                let outcome =
                    unsafe { call_faults::serve_or_refuse(operation, arguments, call.entry, &mut attempt) };
                outcome.map(|()| Default::default())
            } else {
                function(&call)
            }
        };
        let result = watch(operation, || call.abandon(outer), answer);
        call.end(outer);
        result
    });
    A::new(operation, served)
}

/// Keeps a panic out of C, and lets a callback's exception or a cancellation through, at which `catch_unwind` would abort.
#[inline(always)]
fn stopping_at_panic<T>(operation: Operation, body: impl FnOnce() -> T) -> T {
    let on_leave = || {
        if std::thread::panicking() {
            stop_at_bug(operation)
        }
    };
    long_jump::watch_unwinding(on_leave, body)
}

/// Serves the application's call at its export, if nothing could tell that from a way through the table: no
/// tool wraps it, no fault is set and no ground truth is kept. This is for the functions of signals' values and
/// queues' indices, which are most of a program's calls, and the ones that have no status.
#[cfg_attr(not(debug_assertions), inline(always))]
pub(super) fn serve_directly<A: Answer>(
    operation: Operation,
    arguments: &[u64],
    function: impl FnOnce(&Call) -> Result<A::Value>,
) -> Option<A> {
    if is_wrapped(operation) || truth_file::is_kept() {
        return None;
    }
    let (process, thread) = (process(), CallingThread::current());
    if !process.faults.is_empty() || thread.scope.get().kind == CallerKind::Tool {
        return None;
    }
    steps::before_call(thread);
    let closed = thread.gate.close();
    let entry = thread.new_entry(operation, arguments);
    let served = stopping_at_panic(operation, || Call::serve_unobserved(process, thread, &entry, function));
    let answer = A::new(operation, served);
    drop(closed);
    steps::after_waking(thread);
    Some(answer)
}

/// The runtime's state may be half changed, so going on could only give wrong answers.
#[cold]
fn stop_at_bug(operation: Operation) -> ! {
    message::stop(format_args!("{operation} hit a bug in the mock runtime; please report it"))
}

macro_rules! table_functions {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        $(
            #[allow(unused_unsafe, reason = "only the functions that follow pointers are unsafe")]
            pub(super) unsafe extern "C-unwind" fn $name($($arg: $ty),*) -> $ret {
                serve(Operation::$name, &[$(bits(&$arg)),*], &|call| {
                    // SAFETY: the caller keeps the function's contract in the HSA specification.
                    unsafe { route!($name, call $(, $arg)*) }
                })
            }
        )*

        /// The mock's own function for an operation.
        #[inline]
        pub(super) fn address(operation: Operation) -> *mut c_void {
            match operation {
                $(Operation::$name => $name as *mut c_void,)*
                _ => std::ptr::null_mut(),
            }
        }
    };
}

hsalab_abi::for_each_function!(table_functions);
