//! The ways in which a program may make a queue and put packets into it.

use serde::{Deserialize, Serialize};

/// What a queue is created as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum QueueType {
    /// `HSA_QUEUE_TYPE_MULTI`.
    #[default]
    Multi,
    /// `HSA_QUEUE_TYPE_COOPERATIVE`, whose size the runtime may change.
    Cooperative,
}

/// How a submission reserves its slots, and publishes its packets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Producer {
    /// Adds to the write index, publishes in order and rings once.
    #[default]
    Adds,
    /// Loads the write index, and moves it by compare-and-swap.
    Swaps,
    /// Loads the write index and stores the new one, which only a lone producer may.
    Stores,
    /// Adds, and then loads the write index to see that it covers the slots.
    ReadsBack,
    /// Adds, publishes the last packet first, and rings after each, as racing producers may.
    Reverses,
}
