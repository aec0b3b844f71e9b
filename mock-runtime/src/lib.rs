//! A simulated HSA runtime with virtual time, replay by seed and a ground-truth log.
//!
//! [`export_runtime!`] turns it into `libhsa-runtime64.so.1`, [`Machine`] holds its settings, and
//! [`Support`] tells which functions it models. Kernels take simulated time, and an interpreter
//! executes those for gfx90a, gfx942 and gfx950.
//!
//! This crate is the shell around the model in `hsalab-mock-model`. Each module uses only those listed after it:
//!
//! - `ffi`: the exports, and the C library's functions that the mock interposes.
//! - `api`: the HSA functions, which check their arguments as ROCr does.
//! - `runtime`: the model and its scheduler behind one lock, and calls back into the program.
//! - `tools`: loading tools, and the API table that they rewrite.
//! - `process`: what outlasts a runtime: the settings, each thread's state, and the ground truth's file.
//! - `host`: signals, queues and allocations in real memory, the interpreter, and `/proc`.
//! - `scheduler`: which thread runs, and when the clock moves.

mod api;
mod ffi;
mod host;
mod message;
mod process;
mod runtime;
mod scheduler;
mod tools;

pub use api::Support;
pub use hsalab_mock_config::{
    Chaos, Clock, Config, Fault, Gpu, GpuCount, InvalidConfig, InvalidSetting, KernelPattern,
    KernelThreadCount, Kernels, Machine, Misuse, Response, Sanitize, Suppressions, Threads, When,
};

/// What [`export_runtime!`] expands to. It is no part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use hsalab_abi as abi;
    pub use hsalab_os::{export_exit_hooks, export_signal_functions};
    pub use libc::timespec;

    pub use crate::ffi::exit_hooks::{at_exit, on_exit_call};
    pub use crate::ffi::export::*;
    pub use crate::ffi::{interpose, paths, sanitizer_hooks, sanitizer_preload};
    pub use crate::host::c_library::{ThreadBody, look_up_all};
    pub use crate::runtime::unmapping::munmap;

    pub use hsalab_os::private_heap;

    pub use crate::ffi::main_stack::prepare as prepare_main_stack;

    pub mod malloc {
        pub use crate::ffi::malloc::*;
    }
}
