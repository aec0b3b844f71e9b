//! Calls of the HSA API: the hot path.
//!
//! A call that one service of one context wants takes a [`fast_path`], and any other the [`general_path`]. Only the start of a
//! [`Recording`](fast_path::Recording) is inlined into each of the [`wrappers`]; the rest is there once.

mod fast_path;
mod general_path;
mod unwinding;
mod wrappers;

pub(crate) use unwinding::abandon_interrupted;
pub(crate) use wrappers::wrapper;

use crate::{Arguments, abi};

/// A wrapped function.
struct Wrapped {
    function: abi::Operation,
    /// Passes a call on to what lies below the wrapper, and gives its result's bits.
    forward: unsafe fn(&Arguments) -> u64,
}
