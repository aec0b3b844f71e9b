//! Suites with real HIP and OpenMP programs. `tests/clients/setup` installs their toolchains.

mod computing;
mod examples;
mod faults;
mod hip_trace;
mod interruptions;
#[path = "../manual/mod.rs"]
mod manual;
mod markers;
mod pressure;
mod running;
#[path = "../command/sandbox.rs"]
mod sandbox;
mod timing;
mod toolchain;
