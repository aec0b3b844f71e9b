//! The functions that fill the API table. They are private, because an exported one could be interposed.

use std::ffi::*;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hsalab_abi::Operation;
use hsalab_abi::sys::*;

use super::call::Call;
use super::entry::bits;
use super::{finale, refusal};
use crate::api::registry::route;
use crate::api::{Result, Status};
use crate::message;
use crate::runtime::{self, injection};

/// A C return type.
trait Answer: Sized {
    /// What the API function returns on success.
    type Value;

    /// As in ROCr, only a function with a status checks that the runtime is initialised.
    const IS_STATUS: bool = false;

    fn new(operation: Operation, result: Result<Self::Value>) -> Self;
}

impl Answer for Status {
    type Value = ();

    const IS_STATUS: bool = true;

    fn new(_: Operation, result: Result) -> Self {
        result.err().unwrap_or(Self::HSA_STATUS_SUCCESS)
    }
}

macro_rules! answers_without_status {
    ($($ty:ty),*) => {$(
        impl Answer for $ty {
            type Value = Self;

            fn new(operation: Operation, result: Result<Self>) -> Self {
                result.unwrap_or_else(|status| {
                    message::stop(format_args!("{operation} failed with {status}, which it cannot return"))
                })
            }
        }
    )*};
}

answers_without_status!((), i64, u32, u64);

#[inline]
fn serve<A: Answer>(
    operation: Operation,
    arguments: &[u64],
    function: impl Fn(&Call) -> Result<A::Value>,
) -> A {
    let needs_runtime =
        A::IS_STATUS && !matches!(operation, Operation::hsa_init | Operation::hsa_status_string);
    let mut result = Err(Status::HSA_STATUS_ERROR_NOT_INITIALIZED);
    let served = catch_unwind(AssertUnwindSafe(|| {
        let has_faults = !injection::configured().is_empty();
        if has_faults {
            finale::step();
        }
        Call::serve(operation, arguments, &mut |call| {
            if needs_runtime && !runtime::is_initialised() {
                return;
            }
            let mut attempt = || {
                result = function(call);
                result.as_ref().map(drop).map_err(|&status| status)
            };
            let outcome = if has_faults && A::IS_STATUS {
                // SAFETY: each table function gives its own operation, arguments and route.
                unsafe { refusal::serve_or_refuse(operation, arguments, call.entry, &mut attempt) }
            } else {
                attempt()
            };
            if let Err(status) = outcome {
                result = Err(status);
            }
        });
    }));
    if served.is_err() {
        // The runtime's state may be half changed, so going on could only give wrong answers.
        message::stop(format_args!("{operation} hit a bug in the mock runtime; please report it"));
    }
    A::new(operation, result)
}

macro_rules! table_functions {
    ($($id:literal $table:ident $since:ident $linkage:ident
        fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
        $(
            #[allow(unused_unsafe, reason = "only the functions that follow pointers are unsafe")]
            pub(super) unsafe extern "C" fn $name($($arg: $ty),*) -> $ret {
                serve(Operation::$name, &[$(bits(&$arg)),*], |call| {
                    // SAFETY: the caller keeps the function's contract in the HSA specification.
                    unsafe { route!($name, call $(, $arg)*) }
                })
            }
        )*

        /// The mock's own function for an operation.
        pub(super) fn address(operation: Operation) -> *mut c_void {
            match operation {
                $(Operation::$name => $name as *mut c_void,)*
                _ => std::ptr::null_mut(),
            }
        }
    };
}

hsalab_abi::for_each_function!(table_functions);
