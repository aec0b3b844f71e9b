//! Checks traces, and summarises them as reports.
//!
//! This crate is internal to hsalab. Use it through `hsalab::check` and `hsalab::report`.
//!
//! It holds all of the harness that reads every record of a trace, and is optimised for that. It starts no process.
#![forbid(unsafe_code)]

pub mod check;
pub mod report;
