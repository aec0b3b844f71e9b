//! Suites with real HIP and OpenMP programs. `tests/hip/setup` installs their toolchains.

mod call_list;
mod computing;
mod copies;
mod examples;
mod faults;
mod hip_trace;
mod interruptions;
mod ipc;
mod limits;
#[path = "../support/manual.rs"]
mod manual;
mod markers;
mod new_releases;
mod pressure;
mod profilers;
mod running;
#[path = "../support/sandbox.rs"]
#[allow(dead_code, reason = "this suite links nothing against the mock")]
mod sandbox;
mod sanitize;
mod sdk;
#[path = "../support/sdk_log.rs"]
#[allow(dead_code, reason = "this suite reads only some of a line")]
mod sdk_log;
mod streams;
mod threads;
mod timing;
mod toolchain;
mod virtual_memory;
