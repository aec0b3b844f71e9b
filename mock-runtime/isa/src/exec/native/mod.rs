//! Translates blocks that run often into x86-64 code with AVX-512.
//!
//! Steps spend most of their time on calls, and on moving each result through memory. Translated code keeps the latest
//! results in the host's registers, and jumps from block to block. It covers only the simplest and most frequent
//! instructions, in their usual cases. For any other instruction, a NaN, or addresses that are not consecutive and in
//! bounds, it calls the steps. So those remain the definition, and they alone raise faults.
//!
//! | File | Job |
//! |---|---|
//! | [`translations`] | Goes through a block, in a version for each kind of EXEC |
//! | [`exits`] | Links it to other blocks, and passes the turn to the next wavefront |
//! | [`scalar`], [`vector`], [`memory`] | The code for each kind of instruction |
//! | [`formulas`] | What each vector opcode is in the host's instructions |
//! | [`linear`] | Arithmetic on indices and addresses, done once for all lanes |
//! | [`effects`] | Which instructions may change EXEC, and which masks nobody reads |
//! | [`builder`], [`held`] | Calls of steps, and what the host's registers hold |
//! | [`assembler`] | The bytes of the host's instructions |
//! | [`pages`], [`entry`] | Executable memory, and the way in and out of it |

mod assembler;
mod builder;
mod effects;
mod entry;
mod exits;
mod formulas;
mod held;
mod linear;
mod memory;
mod pages;
mod scalar;
mod translations;
mod vector;

pub(super) use entry::{Entry, Frame};
pub(super) use translations::{Source, Translations};
