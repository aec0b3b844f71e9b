//! Calls of the HSA API: the hot path.
//!
//! A call that one service of one context wants takes a [`fast_path`], a load that repeats the last that of [`polling`], and
//! any other the [`general_path`]. Each of the [`wrappers`] only gathers its arguments; the paths are there once.

mod fast_path;
mod general_path;
mod polling;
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
