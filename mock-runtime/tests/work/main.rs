//! Signals, queues and copies, driven through the library's entry points.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each test is an HSA program that keeps the API's contract"
)]

mod child;
mod code_objects;
mod cooperative_queues;
mod copies;
mod device_errors;
mod injected_faults;
mod kernels;
mod messages;
mod misuse;
mod program;
mod queues;
mod rocm10;
mod svm;
mod threads;
mod timing;
mod tool_hooks;
mod virtual_memory;
