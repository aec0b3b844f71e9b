//! Where C meets the mock. A call comes in by an [`export`], goes through the API table, where tools may have put their
//! wrappers, and reaches one of the functions in [`serve`].

mod enter;
pub(crate) mod exit_hooks;
pub(crate) mod export;
mod fixed_addresses;
mod internal_calls;
pub mod interpose;
pub(crate) mod main_stack;
pub(crate) mod malloc;
pub mod paths;
mod queue_observer;
mod rocminfo;
pub mod sanitizer_hooks;
pub mod sanitizer_preload;
mod serve;
mod surroundings;

use std::ffi::c_void;

use hsalab_abi::{Operation, Release, Table};
use hsalab_formats::variables;
use hsalab_os::process::addresses_are_random;
use hsalab_os::signal_gate::{self, Library};

use crate::host::heap_start;
use crate::message;
use crate::process::{calling_thread, state, tool_list, truth_file};
use crate::runtime;
use crate::tools::table::{self, OwnFunctions, Tables};

pub(crate) const OWN_FUNCTIONS: OwnFunctions =
    OwnFunctions { address: serve::address, invalidate_code_caches: internal_calls::invalidate_code_caches };

/// The API tables. The first HSA call makes them, and starts the rest of what the process needs.
#[inline]
fn tables() -> &'static Tables {
    table::get_or_make(|| {
        if malloc::is_in_front_of_glibc() && !addresses_are_random() {
            heap_start::level();
        }
        // The tracer says it itself.
        if !tool_list::has_tracer() {
            variables::warnings().into_iter().for_each(message::say);
        }
        signal_gate::enable(Library { gate: calling_thread::gate, on_handler_left: || {} });
        // A process that makes no HSA call, and only sleeps or forks, leaves no file.
        let machine = state::machine().inspect(|machine| truth_file::open(machine));
        runtime::start_scheduler(&state::process().machine);
        Tables::new(machine.map_or(Release::NEWEST, |machine| machine.rocm), OWN_FUNCTIONS)
    })
}

/// The function that an operation's export calls now.
#[inline]
fn target_of(tables: &Tables, operation: Operation) -> *mut c_void {
    if bypasses_table(operation) { serve::address(operation) } else { tables.function(operation) }
}

/// Whether an operation's export calls a tool's function.
#[inline]
fn is_wrapped(operation: Operation) -> bool {
    target_of(tables(), operation) != serve::address(operation)
}

/// Whether ROCr's export goes straight to the function, whatever a tool has put in its slot.
#[inline]
fn bypasses_table(operation: Operation) -> bool {
    matches!(operation.table(), Table::Finalizer | Table::PcSampling)
}
