//! Suites with real HIP and OpenMP programs. `tests/clients/setup` installs their toolchains.

mod computing;
mod faults;
mod hip_trace;
mod markers;
mod running;
#[path = "../command/sandbox.rs"]
mod sandbox;
mod timing;
mod toolchain;
