//! What a context's own code does, besides reporting what it sees.

use serde::{Deserialize, Serialize};

/// A place where the tracer runs a tool's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Hook {
    /// The callback before a call.
    Enter,
    /// The callback after it.
    Exit,
    /// The sink, with a batch.
    Delivery,
    /// The finaliser that runs when the runtime unloads the tool.
    Detached,
    /// The finaliser that runs when the process exits.
    Finished,
}

/// Something that a tool does in a [`Hook`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reaction {
    /// Calls `hsa_system_get_info` through the runtime's export.
    CallHsa,
    /// Flushes the context's buffer.
    Flush,
    /// Stops the context.
    Stop,
    /// Sleeps for a few milliseconds.
    Dawdle,
    /// Panics.
    Panic,
}

/// How many records a context's buffer holds, and what happens when it is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Capacity {
    /// The program waits for room.
    Lossless(usize),
    /// Records are dropped and counted.
    Discarding(usize),
}
