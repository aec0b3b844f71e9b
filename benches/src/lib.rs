//! What the benchmarks share.
//!
//! - [`targets`] lists each speed target with its limit, and [`table`] judges and prints them.
//! - A [`rig::Rig`] measures them with C and HIP programs, which need a real ROCr and its headers.
//! - [`scenarios`] times the same things inside the scenario driver, which needs no ROCm.

mod callgrind;
pub mod process;
pub mod programs;
pub mod rig;
mod rocr;
pub mod scenarios;
pub mod synthetic;
pub mod table;
pub mod targets;

/// A failure is only ever shown.
pub type Fallible<T> = Result<T, Box<dyn std::error::Error>>;
