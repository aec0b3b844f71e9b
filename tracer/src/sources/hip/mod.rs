//! HIP's calls, through the hook that HIP has for its vendor's tracer.
//!
//! HIP initialises HSA before it reports its first call. So looking for it at every `hsa_init` finds it in time,
//! however it and this library were loaded. Device work is still seen at the HSA level, and HIP submits it on the
//! calling thread, so the call in progress is the one that caused it.

mod hook;
mod library;
mod release;
mod stack;
pub(crate) mod stream_callbacks;
pub(crate) mod streams;

use std::sync::Once;

pub use hook::{Listener, listener};
pub use library::Hip;
pub(crate) use library::find;
pub(crate) use stack::{abandon_calls_after, note_work};

use crate::core::failure::report;

/// Whether any HIP has been found, even one whose calls cannot be traced.
pub(crate) fn is_loaded() -> bool {
    library::FOUND.get().is_some()
}

/// Has HIP report its calls, if it has been found and can.
pub(crate) fn listen() -> Option<&'static Hip> {
    static BEGUN: Once = Once::new();
    let found = library::FOUND.get()?;
    BEGUN.call_once(|| match found {
        Ok(hip) => {
            hook::install(hip);
            warn_of_worker_threads();
        }
        Err(library) => report(format_args!(
            "{library} is not a HIP release that hsalab knows ({}); it is traced at the HSA level only",
            release::versions().join(", ")
        )),
    });
    found.as_ref().ok()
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
