//! HIP's calls, through the hook that HIP has for its vendor's tracer.
//!
//! HIP initialises HSA before it reports its first call. So looking for it at every `hsa_init` finds it in time,
//! however it and this library were loaded. Device work is still seen at the HSA level, and HIP submits it on the
//! calling thread, so the call in progress is the one that caused it.

mod built_in;
mod hook;
mod release;
mod stack;
pub(crate) mod stream_callbacks;

use std::sync::{Once, OnceLock};

use hsalab_os::loader::LoadedLibrary;

pub(crate) use built_in::{Operands, operands};
pub use hook::{Listener, listener};
pub use release::Hip;
pub(crate) use stack::{Cause, Stack, abandon_calls_after};

use crate::core::failure::report;

/// The process's HIP library, once one has been seen: `Err` says which it is, if its release is not known.
static FOUND: OnceLock<Result<Hip, String>> = OnceLock::new();

/// The process's HIP library, if [`find`] has found one that it knows.
pub(crate) fn known() -> Option<&'static Hip> {
    FOUND.get()?.as_ref().ok()
}

/// Looks for HIP among the loaded libraries.
pub(crate) fn find() {
    if FOUND.get().is_none()
        && let Some(library) = LoadedLibrary::all().into_iter().find(is_hip)
    {
        library.keep_loaded();
        let path = || library.path().canonicalize().unwrap_or_else(|_| library.path());
        let _ = FOUND.set(Hip::recognise(&library).ok_or_else(|| format!("{:?}", path())));
    }
}

fn is_hip(library: &LoadedLibrary) -> bool {
    library.path().file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libamdhip64"))
}

/// Has HIP report its calls, if it has been found and can.
pub(crate) fn listen() -> Option<&'static Hip> {
    static BEGUN: Once = Once::new();
    let found = FOUND.get()?;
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
