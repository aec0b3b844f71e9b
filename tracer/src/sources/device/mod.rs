//! Device work: timing dispatches, barriers and copies without the application noticing.
//!
//! [`queue`] and [`copy`] see the work as it is submitted, and [`completion`] learns when it ran. Neither adds a packet
//! to the program's queues, and no work waits for a thread of ours.

mod agents;
mod allocations;
mod attach;
mod built_in;
mod code_objects;
mod completion;
mod copy;
mod copy_profiling;
mod devices;
mod hooks;
mod kernels;
mod launch;
mod loader;
mod locking;
mod pending;
mod queue;
mod registers;
mod ring;
mod signal_filter;
mod signals;
mod submitter;
mod tracker;

pub(crate) use attach::attach;
pub(crate) use devices::{CURRENT, Devices};
pub(crate) use hooks::hook;

use crate::abi::sys::hsa_status_t;

const SUCCESS: hsa_status_t = hsa_status_t::HSA_STATUS_SUCCESS;
