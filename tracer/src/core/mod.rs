//! Takes records from any source to the sinks that want them.

pub(crate) mod buffer;
pub(crate) mod clock;
pub(crate) mod context;
pub(crate) mod delivery;
pub(crate) mod failure;
pub(crate) mod functions;
pub(crate) mod ring;
pub(crate) mod route;
pub(crate) mod thread;
