//! The model behind hsalab's mock HSA runtime: GPUs, queues, copies, signals, faults and misuse checks as a plain value.
//!
//! A [`Model`] is one runtime, from `hsa_init` to the last `hsa_shut_down`. It has no threads, no globals and no clock
//! but its own, so the same calls always give the same result, and any number of models can run side by side.
//!
//! | The model | Through |
//! |---|---|
//! | Learns whose call it serves | A [`Caller`] argument |
//! | Reaches the memory that it shares with a program | [`HostMemory`] |
//! | Asks for a thread to be woken or a callback to be run | An [`Effect`], from [`Model::next_effect`] |
//! | Asks for a kernel to be interpreted | [`Model::due_kernel`] |
//! | Writes the ground truth, and messages | [`Log`] |
//! | Sees the program's stack and its accesses, for the sanitizer | [`Inspector`] |
//!
//! Time moves only in [`Model::run_event`] and [`Model::idle_until`]. When to call them is the scheduler's decision, in
//! `hsalab-mock-runtime`.
//!
//! Each module is one part with its own state, and none of them knows [`Model`]. That type only owns the parts, and
//! sequences the operations that cross several.

#![forbid(unsafe_code)]
#![allow(
    missing_docs,
    reason = "the crate is internal, and an item whose name says everything has no comment"
)]

mod call_site;
mod clock_skew;
pub mod copies;
mod cost_patterns;
mod costs;
pub mod deadlock;
mod effect;
mod events;
#[cfg(any(test, feature = "fake"))]
pub mod fake;
pub mod faults;
mod handlers;
pub mod host_memory;
mod id_map;
mod inspector;
mod job;
pub mod kernels;
mod misuse;
mod model;
mod object;
pub mod packet;
mod packet_processor;
pub mod platform;
mod process;
pub mod queues;
mod sanitize;
mod seed;
mod signals;
mod source;
#[cfg(test)]
mod tests;
mod time;
mod tool_usage;
mod truth;
mod work_id;

pub use call_site::{CallSite, CallerKind};
pub use effect::{Effect, Notice, RingReason};
pub use events::{Comparison, Condition, Dependency, Need, Observed, SignalId, SignalValues, WatchId};
pub use handlers::{Handler, ReadyHandler};
pub use host_memory::HostMemory;
pub use hsalab_abi::sys::hsa_status_t as Status;
pub use hsalab_sanitizer::Direction;
pub use inspector::{Announcement, HostFrame, Inspector};
pub use misuse::Caller;
pub use model::{Doorbell, Model, Prefetch};
pub use object::{Object, ObjectKind};
pub use packet_processor::{HandlerCall, Marker, PacketProcessor};
pub use process::Process;
pub use sanitize::{Sanitizing, StreamEvent};
pub use seed::mix;
pub use time::Nanos;
pub use truth::{Log, Truth};

/// A failure is the status that ROCr gives for it.
pub type Result<T = ()> = std::result::Result<T, Status>;
