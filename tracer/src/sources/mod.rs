//! Where records come from. Each source reports to the core, and knows nothing of a tool's life.

pub(crate) mod callback;
pub(crate) mod calls;
pub(crate) mod device;
pub(crate) mod handlers;
pub(crate) mod hip;
pub(crate) mod hooks;
pub(crate) mod hsa;
mod memory_owner;
pub(crate) mod roctx;
