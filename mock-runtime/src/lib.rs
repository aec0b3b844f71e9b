//! A simulated HSA runtime with virtual time, replay by seed and a ground-truth log.

mod api;
mod boundary;
mod message;
mod os;
mod runtime;
mod sim;
mod truth;

pub use api::Support;

/// What [`export_runtime!`] expands to. It is no part of the public interface.
#[doc(hidden)]
pub mod __private {
    pub use hsalab_abi as abi;

    pub use crate::boundary::export::*;
    pub use crate::boundary::interpose::{ThreadBody, pthread_create, sched_yield};
    pub use crate::boundary::process::at_exit;

    pub mod rocminfo {
        pub use libc::FILE;

        pub use crate::boundary::rocminfo::*;
    }
}

mod machine;
mod platform;

pub use machine::{Gpu, GpuCount, InvalidSetting, Kernels, Machine};
