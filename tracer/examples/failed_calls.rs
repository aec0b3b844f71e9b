//! A tool that prints every HSA call that fails, with its arguments, and a count at exit.
//!
//! ```sh
//! cargo build -p hsalab-tracer --example failed_calls
//! hsalab run --tool target/debug/examples/libfailed_calls.so -- ./program
//! ```

#![forbid(unsafe_code)]

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};

use hsalab_tracer::abi::sys::hsa_status_t;
use hsalab_tracer::{CallInfo, Callback, Domain, OperationSet, Services, Setup, SetupError, Tool};

static FAILURES: AtomicU64 = AtomicU64::new(0);

struct FailedCalls;

impl Tool for FailedCalls {
    type Error = SetupError;

    fn configure(setup: &mut Setup) -> Result<Self, SetupError> {
        setup.context(Services::new().callback(OperationSet::of(Domain::Hsa), Self))?.start();
        Ok(Self)
    }

    fn finished(&self) {
        eprintln!("failed calls: {}", FAILURES.load(Ordering::Relaxed));
    }
}

impl Callback for FailedCalls {
    fn exit(&self, call: &CallInfo<'_>, _result: u64, _user_data: u64) {
        let Some(status) = call.status().filter(|&status| is_failure(status)) else { return };
        let mut arguments = Vec::new();
        let _ = call.visit_arguments(|argument| {
            arguments.push(argument.to_string());
            ControlFlow::<()>::Continue(())
        });
        eprintln!("{}({}) = {status}", call.operation, arguments.join(", "));
        FAILURES.fetch_add(1, Ordering::Relaxed);
    }
}

fn is_failure(status: hsa_status_t) -> bool {
    !matches!(status, hsa_status_t::HSA_STATUS_SUCCESS | hsa_status_t::HSA_STATUS_INFO_BREAK)
}

hsalab_tracer::export_tool!(FailedCalls);
