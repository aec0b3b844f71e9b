//! rocprofiler-sdk's tracing interface, version 1, on hsalab's tracer.
//!
//! A profiler that was written for AMD's library runs on this one unchanged. `docs/reference/sdk.md` says what it gets.
//!
//! # Design
//!
//! - A *client* is such a profiler. It may configure itself long before `hsa_init`, and the tracer is configured only
//!   in `OnLoad`. So contexts and buffers are this crate's own, and `bridge` gives them to the tracer when there is one.
//! - Buffered HSA calls take the tracer's own path through the thread's ring. Every other record is made in a callback
//!   of the tracer's, and goes straight into its buffer.
//! - A buffer delivers at its watermark and at a flush, as AMD's does, and at no other time. A client that forgets to
//!   flush loses its last records here too, which is what its tests should find.
//! - What a process must not inherit through `fork` is kept in a `PerProcess`.

mod abi;
mod agents;
mod bridge;
mod buffer;
mod callback_thread;
mod clients;
mod context;
mod external;
mod ffi;
mod functions;
mod kind;
mod list;
mod per_process;
mod retirement;
mod sources;
mod span;
mod uncaught;

/// What [`export_sdk!`] expands to. Not part of the API.
#[doc(hidden)]
pub mod __export {
    pub use hsalab_tracer as tracer;

    pub use crate::ffi::runtime::{Markers, on_library_start};
}

/// Makes a `cdylib` the library. The SDK's functions come with the crate, and this adds the tracer's exports.
#[macro_export]
macro_rules! export_sdk {
    () => {
        $crate::__export::tracer::__export_tool_links!();
        $crate::__export::tracer::export_markers!($crate::__export::Markers);
        $crate::__export::tracer::__export::private_heap!();

        #[used]
        #[unsafe(link_section = ".init_array")]
        static LIBRARY_START: extern "C" fn() = $crate::__export::on_library_start;
    };
}
