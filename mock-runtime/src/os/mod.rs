//! What the runtime needs from Linux: memory that clients read directly, and a view of threads.

pub(crate) mod arena;
pub(crate) mod heap;
pub(crate) mod host_clock;
pub(crate) mod log;
pub(crate) mod outside;
pub(crate) mod queue_block;
pub(crate) mod ring;
pub(crate) mod signal_block;
pub(crate) mod task;
