//! The HSA functions, in a file per object.
//!
//! Each is a plain Rust function that takes a [`Call`] and then the C arguments, and is listed in
//! [`registry`]. It returns `Result<()>` where C returns a status (any status but success is an `Err`), and
//! `Result<T>` where C returns a `T`. One that follows the caller's pointers is an `unsafe fn`, whose safety
//! contract is the HSA specification's. Panics and initialisation are dealt with before it runs.
//!
//! [`Call::lock`] gives the model. Drop it before calling back into the program. The model's methods take the call itself
//! as their `Caller`.

pub(crate) mod agent;
mod amd_loader;
mod arguments;
mod attribute;
pub(crate) mod batch_copy;
pub(crate) mod cache;
pub(crate) mod code_object;
pub(crate) mod code_symbol;
pub(crate) mod copy;
pub(crate) mod counted_queue;
pub(crate) mod described_queue;
pub(crate) mod executable;
pub(crate) mod extension;
pub(crate) mod handler;
pub(crate) mod isa;
pub(crate) mod lifecycle;
pub(crate) mod memory;
pub(crate) mod pointer;
pub(crate) mod pool;
pub(crate) mod profiling;
pub(crate) mod queue;
pub(crate) mod queue_info;
pub(crate) mod registry;
mod releases;
pub(crate) mod sharing;
pub(crate) mod signal;
pub(crate) mod status;
pub(crate) mod svm;
pub(crate) mod symbol;
pub(crate) mod system;
pub(crate) mod virtual_memory;
pub(crate) mod wait;

pub(crate) use hsalab_abi::sys::hsa_status_t as Status;
pub use registry::Support;

pub(crate) use crate::runtime::call::Call;

/// What an HSA function answers.
pub(crate) type Result<T = ()> = std::result::Result<T, Status>;
