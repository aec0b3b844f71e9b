//! What the writer and the reader of `.atp` files, the traces of the Radeon Compute Profiler, agree on.

pub(crate) mod entities;
pub(crate) mod functions;
pub(crate) mod memory;

/// What stands on both sides of a section's name.
pub(crate) const RULE: &str = "=====";
/// Each thread's calls, with their results and arguments.
pub(crate) const CALLS: &str = "hsa API Trace Output";
/// The times of those calls and of their copies, in the same order.
pub(crate) const TIMES: &str = "hsa Timestamp Output";
/// The packets of all queues.
pub(crate) const PACKETS: &str = "hsa Kernel Timestamp Output";
/// Each thread's nested ranges.
pub(crate) const MARKERS: &str = "Perfmarker Output";
/// The type of a packet that runs a kernel.
pub(crate) const DISPATCH: &str = "HSA_PACKET_TYPE_KERNEL_DISPATCH";
/// Stands for an argument that was not recorded. The others are found by their places.
pub(crate) const UNRECORDED: &str = "?";
