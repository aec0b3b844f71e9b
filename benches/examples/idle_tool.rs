//! A tool with callbacks that do nothing, to measure what the tracer's API costs by itself.
//!
//! `IDLE_TOOL` says what becomes of `hsa_signal_load_relaxed`: its callbacks are `started` or `stopped`, or they
//! are started `elsewhere`, for another function, or it is `buffered` for a sink that adds up its times.

use hsalab_tracer::abi::Operation::{hsa_signal_create, hsa_signal_load_relaxed};
use hsalab_tracer::{
    Batch, BufferOptions, CallInfo, Callback, Operation, Runtime, Services, Setup, SetupError, Tool,
};

struct Idle;

impl Callback for Idle {
    fn exit(&self, _: &CallInfo<'_>, _: u64, _: u64) {}
}

fn add_up(batch: &Batch<'_>) {
    std::hint::black_box(batch.calls.iter().map(|call| call.times.end.0 - call.times.start.0).sum::<u64>());
}

impl Tool for Idle {
    type Error = SetupError;

    fn configure(setup: &mut Setup) -> Result<Self, SetupError> {
        let mode = std::env::var("IDLE_TOOL").unwrap_or_default();
        let function = if mode == "elsewhere" { hsa_signal_create } else { hsa_signal_load_relaxed };
        let operations = [Operation::from(function)].into_iter().collect();
        let services = match &*mode {
            "buffered" => {
                Services::new().buffered(operations, setup.buffer(BufferOptions::default(), add_up)?)
            }
            _ => Services::new().callback(operations, Self),
        };
        let context = setup.context(services)?;
        if mode != "stopped" {
            context.start();
        }
        Ok(Self)
    }

    /// The runtime goes on without a tool that fails to load, which would then seem to cost nothing.
    fn attached(&self, _: &Runtime) {
        eprintln!("idle tool attached");
    }
}

hsalab_tracer::export_tool!(Idle);
