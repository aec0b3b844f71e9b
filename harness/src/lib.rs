//! Test and trace AMD GPU software without a GPU.
//!
//! This crate carries a mock HSA runtime and a tracer inside it. [`Launch`] starts any program on the one
//! and under the other, and [`check`](check()) judges the trace that results.

pub mod check;
mod error;
mod launch;
mod libraries;
pub mod report;
pub mod scenario;

pub use check::check;
pub use error::Error;
pub use hsalab_abi::Release;
pub use hsalab_formats::Folder;
pub use hsalab_mock_runtime::{
    Clock, Config, Fault, Gpu, GpuCount, InvalidConfig, KernelPattern, Kernels, Machine, Misuse, Response,
    When,
};
pub use hsalab_tracer::file::Selection;
pub use launch::Launch;
pub use libraries::Libraries;
