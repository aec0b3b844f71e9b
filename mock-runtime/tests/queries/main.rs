//! What the host sees of the runtime, under each release and setting. The values are real ROCr's.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each test is an HSA program that keeps the API's contract, or breaks it on purpose"
)]

mod arguments;
mod attributes;
mod bad_handles;
mod child;
mod memory;
#[allow(dead_code, reason = "these tests submit no packets")]
#[path = "../work/program.rs"]
mod program;
