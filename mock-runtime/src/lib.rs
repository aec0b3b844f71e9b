//! A simulated HSA runtime with virtual time, replay by seed and a ground-truth log.
//!
//! [`export_runtime!`] turns it into `libhsa-runtime64.so.1`, [`Machine`] holds its settings, and
//! [`Support`] tells which functions it models. Kernels take simulated time, and an interpreter
//! executes those for gfx90a and gfx942.
//!
//! A call passes through these layers:
//!
//! - `boundary`: exports, the API table, tools, and whose call it is.
//! - `api`: the HSA functions, which check their arguments as ROCr does.
//! - `runtime`: the state behind one lock, and the threads that take turns on it.
//! - `sim` and `platform`: the pure model of time and work, and the machine with its memory and code.
//! - `misuse`: how a program's mistakes are reported, and who created and destroyed each object.
//! - `os`: memory that clients read directly, libraries and `/proc`.

mod api;
mod audit;
mod boundary;
mod id_map;
mod message;
mod misuse;
mod os;
mod platform;
mod runtime;
mod sim;
mod truth;

pub use api::Support;
pub use hsalab_mock_config::{
    Clock, Config, Fault, Gpu, GpuCount, InvalidConfig, InvalidSetting, KernelPattern, Kernels, Machine,
    Misuse, Response, When,
};

/// What [`export_runtime!`] expands to. It is no part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use hsalab_abi as abi;
    pub use hsalab_os::{export_exit_hooks, export_signal_functions, signal_gate};

    pub use crate::boundary::export::*;
    pub use crate::boundary::interpose::{ThreadBody, pthread_create, sched_yield};
    pub use crate::boundary::process::{at_exit, on_departure};
    pub use crate::boundary::sleep::{clock_nanosleep, nanosleep, sleep, timespec, usleep};

    pub mod rocminfo {
        pub use libc::FILE;

        pub use crate::boundary::rocminfo::*;
    }
}
