//! The host's vector instructions, chosen at run time.
//!
//! What works on all lanes is written once, over [`Vectors`], and compiled for each implementation. A value of such a
//! type is the proof that the processor has its instructions.

mod choice;
mod portable;
mod transpose;
mod vectors;
#[cfg(target_arch = "x86_64")]
pub(super) mod x86;

pub(super) use choice::Extension;
pub use choice::Simd;
pub(super) use portable::Portable;
pub(super) use transpose::transposed;
pub(super) use vectors::Vectors;
