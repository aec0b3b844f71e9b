//! What the tracer reports, turned into the SDK's callbacks and records.

mod allocations;
pub(crate) mod buffered_hsa;
pub(crate) mod calls;
pub(crate) mod code_objects;
mod operations;
pub(crate) mod roctx;
pub(crate) mod runtimes;
mod streams;
pub(crate) mod waits;
pub(crate) mod work;
