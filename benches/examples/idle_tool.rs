//! A tool with callbacks that do nothing, to measure what the tracer's API costs by itself.
//!
//! `IDLE_TOOL` says what becomes of `hsa_signal_load_relaxed`: its callbacks are `started` or `stopped`, or they
//! are started `elsewhere`, for another function.

use hsalab_tracer::abi::Operation::{hsa_signal_create, hsa_signal_load_relaxed};
use hsalab_tracer::{CallInfo, Callback, Operation, Runtime, Services, Setup, SetupError, Tool};

struct Idle;

impl Callback for Idle {
    fn exit(&self, _: &CallInfo<'_>, _: u64, _: u64) {}
}

impl Tool for Idle {
    type Error = SetupError;

    fn configure(setup: &mut Setup) -> Result<Self, SetupError> {
        let mode = std::env::var("IDLE_TOOL").unwrap_or_default();
        let function = if mode == "elsewhere" { hsa_signal_create } else { hsa_signal_load_relaxed };
        let context = setup
            .context(Services::new().callback([Operation::from(function)].into_iter().collect(), Self))?;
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
