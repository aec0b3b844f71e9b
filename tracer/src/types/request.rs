//! What a program asks of its profiler through ROCTx.

use std::sync::Arc;

use crate::abi::sys::hsa_agent_t;
use crate::{StreamId, ThreadId};

/// A request to a tool's [handler](crate::Setup::on_request). The library itself does nothing about it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Request {
    /// `roctxProfilerPause`.
    Pause(Threads),
    /// `roctxProfilerResume`.
    Resume(Threads),
    /// One of the `roctxName*` functions. The text is kept as a [marker's](crate::Marker::text) is.
    Name(Named, Arc<[u8]>),
}

/// The threads that a pause is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Threads {
    /// Those of the whole process.
    All,
    /// The one whose `roctxGetThreadId` gave this id.
    One(ThreadId),
}

/// What a program has named.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Named {
    /// The thread that asked.
    Thread(ThreadId),
    /// An agent, by its [handle](crate::Agent::handle).
    Agent(hsa_agent_t),
    /// A GPU, by HIP's number for it.
    HipDevice(i32),
    /// A HIP stream.
    Stream(StreamId),
}

impl Request {
    /// Whether an earlier request makes no difference once this one has been made.
    pub(crate) fn overrides(&self, earlier: &Self) -> bool {
        match (self, earlier) {
            (Self::Pause(new) | Self::Resume(new), Self::Pause(old) | Self::Resume(old)) => {
                new == old || *new == Threads::All
            }
            (Self::Name(new, _), Self::Name(old, _)) => new == old,
            _ => false,
        }
    }
}

/// Which end of a range a thread has reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RangeEdge {
    /// It is pushed or started.
    Begin,
    /// It is popped or stopped.
    End,
}
