//! Runs a dispatch: wavefronts, their workgroups, and the order in which they take turns.
//!
//! What one instruction does belongs in [`crate::instruction`].

#[allow(unsafe_code, reason = "only assembly reaches the control registers")]
mod arithmetic;
mod clock;
mod dispatch;
mod fault;
mod launch;
#[allow(unsafe_code, reason = "kernels work on the host's own memory")]
pub(crate) mod memory;
mod program;
#[allow(unsafe_code, reason = "registers are aligned by hand")]
mod registers;
pub(crate) mod wave;
mod workgroup;

pub use dispatch::{Dispatch, Progress};
pub(crate) use fault::Stop;
pub use fault::{Cause, Fault};
pub use launch::Launch;
pub use memory::{Access, Device, Region};
pub use program::Program;

use self::clock::Clock;
use self::memory::Global;

/// Everything outside a wavefront that its instructions can reach.
pub(crate) struct Context<'a, 'b> {
    pub(crate) global: &'a mut Global<'b>,
    pub(crate) lds: &'a mut [u8],
    pub(crate) shared: &'a mut Shared,
}

/// What the wavefronts of a dispatch have in common besides memory.
#[derive(Debug, Default)]
pub(crate) struct Shared {
    pub(crate) clock: Clock,
    pub(crate) grid_barrier: GridBarrier,
    pub(crate) simd: crate::Simd,
    /// Room for the offsets of an access.
    pub(crate) offsets: wave::Aligned<wave::Lanes>,
}

/// The barrier of the global wave sync unit, with which cooperative groups wait for a whole grid.
#[derive(Debug, Default)]
pub(crate) struct GridBarrier {
    pub(crate) arrived: u32,
    /// How many times it has opened.
    pub(crate) round: u64,
}
