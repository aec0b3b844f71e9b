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

/// How many calls make one of criterion's iterations, so that its milliseconds read as nanoseconds for each.
/// Criterion sizes its samples by the wall clock, which for single calls would show only a process's start.
pub const CALLS: u64 = 1_000_000;
/// The same for dispatches, for which a millisecond is 10 ns each.
pub const DISPATCHES: u64 = 100_000;
/// The rounds that threads or queues share. Each of their numbers in the targets divides it.
pub const SHARED_ROUNDS: u64 = 32_000;

/// A failure is only ever shown.
pub type Fallible<T> = Result<T, Box<dyn std::error::Error>>;
