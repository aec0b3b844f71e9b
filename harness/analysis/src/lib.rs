//! Checks traces, summarises them as reports, and compares them.
//!
//! This crate is internal to hsalab. Use it through `hsalab::check`, `hsalab::diff` and `hsalab::report`.
//!
//! It holds all of the harness that reads every record of a trace, and is optimised for that. It starts no process.
#![forbid(unsafe_code)]

mod calls;
pub mod check;
pub mod diff;
pub mod report;
#[cfg(test)]
mod sample;
