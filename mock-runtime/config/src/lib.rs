//! The settings of hsalab's simulated machine.
//!
//! A [`Machine`] says what the mock simulates, and travels to a program in `HSALAB_*` variables. Its [`Config`] is
//! read from TOML, and holds the topology, the costs, each [`Fault`] to inject and the response to each [`Misuse`].
//! The harness needs nothing else of the mock, so this crate depends on neither the simulator nor the interpreter.

#![forbid(unsafe_code)]

mod choices;
mod config;
mod costs;
mod fault;
mod kernels;
mod machine;
mod misuse;
mod quantity;
mod sanitize;
mod source;
mod table;
#[doc(hidden)]
pub mod tool_lists;
mod topology;

pub use choices::{Chaos, Clock, Gpu, GpuCount, InvalidSetting, KernelThreadCount, Kernels, Threads};
pub use config::{Config, InvalidConfig};
pub use fault::{Fault, KernelPattern, When};
pub use machine::Machine;
pub use misuse::{Misuse, Response};
pub use sanitize::{Sanitize, Suppressions};

/// The sections of a [`Config`], as the mock reads them. Any release may change them.
#[doc(hidden)]
pub mod settings {
    pub use crate::costs::{Bandwidths, CostSettings};
    pub use crate::kernels::{INSTRUCTION_LIMIT, Interpreter, KernelCheck, available_simd};
    pub use crate::topology::{CACHE_VARIABLE, TopologySettings};
}
