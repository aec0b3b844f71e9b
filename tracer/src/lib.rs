//! A Rust API for writing HSA tools, and a lossless file tracer built on it.
//!
//! The concepts follow rocprofiler-sdk's. A [`Tool`] configures [`Context`]s when the runtime first loads
//! it, and starts and stops them at any time. A context has [`Services`]: a *callback* at the entry and
//! exit of calls, *buffered* records of calls, and *activity* records of what devices did. Records reach a
//! [`Buffer`]'s [`Sink`] on one delivery thread.
//!
//! ```standalone_crate
//! use hsalab_tracer::{Batch, BufferOptions, Domain, OperationSet, Services, Setup, SetupError, Tool};
//!
//! struct KernelTimes;
//!
//! impl Tool for KernelTimes {
//!     type Error = SetupError;
//!
//!     fn configure(setup: &mut Setup) -> Result<Self, SetupError> {
//!         let buffer = setup.buffer(BufferOptions::default(), |batch: &Batch<'_>| {
//!             for activity in batch.activities {
//!                 eprintln!("{}: {:?}", activity.kind(), activity.times);
//!             }
//!         })?;
//!         let services = Services::new().activity(OperationSet::of(Domain::Activity), buffer);
//!         setup.context(services)?.start();
//!         Ok(Self)
//!     }
//! }
//!
//! // In a `cdylib` crate, named in `HSA_TOOLS_LIB`:
//! hsalab_tracer::export_tool!(KernelTimes);
//! ```
//!
//! # Design
//!
//! - A library holds one tool, configured once per process. It outlives `hsa_shut_down`, so ids and
//!   contexts carry over to the next `hsa_init`. A forked child starts afresh.
//! - Only the slots that the configured services need are swapped. A stopped operation costs one check.
//! - HSA calls made by a callback or a sink are forwarded and not traced. Libraries built on this crate
//!   can be loaded together, and none sees the calls that another's services make.

mod core;
pub mod file;
mod lifecycle;
mod sources;
mod types;

pub use hsalab_abi as abi;
#[doc(inline)]
pub use hsalab_tracer_config::{ActivityKind, Domain, HipFunction, MarkerKind, Operation, OperationSet};

pub use crate::core::admission::Admission;
pub use crate::core::buffer::{Batch, BufferOptions, Policy, Sink};
pub use crate::core::clock::now;
pub use crate::core::context::Context;
pub use crate::core::flush::{Buffer, Flushed};
pub use crate::lifecycle::services::Services;
pub use crate::lifecycle::setup::Setup;
pub use crate::lifecycle::setup_error::SetupError;
pub use crate::lifecycle::tool::Tool;
pub use crate::sources::callback::{CallInfo, Callback};
pub use crate::sources::hip::Hip;
pub use crate::types::arguments::{Argument, Arguments, Endpoint, MemoryRequest, Value};
pub use crate::types::blind_spot::BlindSpot;
pub use crate::types::ending::Ending;
pub use crate::types::hip_call::HipCall;
pub use crate::types::marker::Marker;
pub use crate::types::record::{
    AbandonedCall, Abandonment, Activity, Barrier, BarrierKind, Block, Call, CodeObject, CorrelationId,
    Direction, Dispatch, Kernel, MemoryCopy, QueueSlot, Registers, Storage, Times, Timestamp, Transfer, Work,
};
pub use crate::types::request::{Named, RangeEdge, Request, Threads};
pub use crate::types::runtime::{Agent, AgentKind, NodeId, Properties, Runtime};
pub use crate::types::stream::{Stream, StreamId, StreamKind};
pub use crate::types::thread::ThreadId;

/// What [`export_tool!`] expands to. Not part of the API.
#[doc(hidden)]
pub mod __export {
    pub use hsalab_os::{export_exit_hooks, export_signal_functions, private_heap};

    pub use crate::lifecycle::exit::interposers::{on_exit_call, sigaction, signal};
    pub use crate::lifecycle::hooks::link_below;
    pub use crate::lifecycle::layer;
    pub use crate::lifecycle::process::{on_library_end, on_load, on_unload};
    pub use crate::sources::hip::{Hub, hub};
    pub use crate::sources::roctx::interposers as roctx;
}
