//! HIP's calls, through its dispatch tables where it has them, and otherwise through the hook for its vendor's tracer.
//!
//! HIP initialises HSA before it reports its first call to the hook. So looking for it at every `hsa_init` finds it
//! in time, however it and this library were loaded. Device work is still seen at the HSA level, and HIP submits it
//! on the calling thread, so the call in progress is the one that caused it.

mod hook;
mod hook_switch;
mod layouts;
mod library;
mod listeners;
mod machine;
mod report;
mod stack;
pub(crate) mod stream_callbacks;
pub(crate) mod streams;
mod table;
mod table_search;

use std::sync::Once;

use hsalab_os::loader::LoadedLibrary;
pub use library::Hip;
pub(crate) use library::find;
pub use listeners::{Hub, hub};
pub(crate) use stack::{is_launching_in, note_kernel, note_work};

use crate::CorrelationId;
use crate::core::failure::report;
use crate::core::thread::ThreadState;

/// Learns the functions of the library that [`find`] gave. Says once if they cannot be traced.
pub(crate) fn examine(library: &'static LoadedLibrary) -> Option<&'static Hip> {
    static SAID: Once = Once::new();
    let hip = library::examine(library);
    let say = |what: &str| SAID.call_once(|| report(format_args!("{:?} {what}", library.path())));
    match hip {
        None => {
            say("has neither HIP's tracing hook nor its dispatch table; it is traced at the HSA level only")
        }
        Some(hip) if hip.runtime_table.is_none() && hip.hook_size.is_none() => {
            say(
                "is a HIP release whose arguments hsalab cannot read; its calls have none, and its work no stream",
            );
        }
        Some(_) => {}
    }
    hip
}

/// Has HIP report its calls from now on.
pub(crate) fn listen(hip: &Hip) {
    static BEGUN: Once = Once::new();
    BEGUN.call_once(|| {
        if listeners::join() {
            hip.runtime_table.into_iter().for_each(|slots| table::swap(hip, layouts::Table::Runtime, slots));
            hip.compiler_table
                .into_iter()
                .for_each(|slots| table::swap(hip, layouts::Table::Compiler, slots));
            hip.registration.into_iter().for_each(|registration| hook::install(hip, registration));
        }
        // The call that is initialising HIP has passed its slot.
        if hip.registration.is_none() {
            stack::lose();
        }
        warn_of_worker_threads();
    });
}

/// Ends the HIP calls that began after the call `outer`, which a jump out of a signal handler passes over.
pub(crate) fn abandon_calls_after(outer: Option<CorrelationId>, local: &ThreadState) {
    stack::abandon_calls_after(outer, local);
    if !stack::is_in_call() {
        table::forget_calls();
    }
}

fn warn_of_worker_threads() {
    // HIP takes any other value as false.
    let is_true =
        |value: &str| value == "true" || value.trim().parse::<i64>().is_ok_and(|number| number != 0);
    if std::env::var("AMD_DIRECT_DISPATCH").is_ok_and(|value| !value.is_empty() && !is_true(&value)) {
        report(
            "with AMD_DIRECT_DISPATCH off, HIP submits work from threads of its own, so the work is not \
             joined to its HIP call and stream",
        );
    }
}
