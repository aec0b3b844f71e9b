//! Runs a dispatch.
//!
//! [`dispatch`] decides which workgroup runs, and [`workgroup`] which of its wavefronts. A wavefront runs a block of
//! instructions at a time from the [`block_cache`]. There each instruction has been decoded once and turned by
//! [`lower`] into [steps](step): functions with their operands, chosen so that little is left to decide while they run.
//! The steps themselves are in [`scalar`], [`vector`], [`matrix`] and [`vector_memory`]. With AVX-512, a block that has run
//! often is translated into [`native`] code. With several threads, workgroups [`run_ahead`] of their turn.

mod access;
mod bits;
mod block_cache;
mod clock;
mod compute_units;
mod context;
mod dispatch;
mod exit;
mod fault;
mod float;
#[allow(unsafe_code, reason = "only assembly reaches the control registers")]
mod float_environment;
mod grid;
mod half_precision;
mod launch;
mod lower;
mod matrix;
#[allow(unsafe_code, reason = "kernels work on the host's own memory")]
mod memory;
mod mode;
#[allow(unsafe_code, reason = "it makes machine code, and runs it")]
mod native;
mod observer;
mod overrun;
mod program;
mod progress;
#[allow(unsafe_code, reason = "registers are aligned by hand")]
mod registers;
mod run_ahead;
mod scalar;
mod scalar_input;
mod scramble;
#[allow(unsafe_code, reason = "vector instructions are chosen at run time")]
mod simd;
mod small_float;
#[allow(unsafe_code, reason = "a step hides its operands' type, and may need the host's vector instructions")]
mod step;
mod step_list;
mod table;
mod transcendental;
mod vector;
mod vector_memory;
mod wave;
mod workgroup;

pub use access::{Access, AddressSpace};
pub use compute_units::ComputeUnits;
pub use dispatch::Dispatch;
pub use fault::{Cause, Fault};
pub use launch::Launch;
pub use memory::{Device, Region};
pub use observer::{MemoryAccess, Observer, Registers, Site, WaveId};
pub use overrun::Overrun;
pub use program::Program;
pub use progress::Progress;
pub use run_ahead::Threads;
pub use scramble::{Scramble, split_mix};
pub use simd::Simd;
