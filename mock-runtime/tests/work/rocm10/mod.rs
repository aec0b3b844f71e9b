//! What ROCm 10 adds. Expected answers are those of ROCr's source.

mod attributes;
pub mod batch_copies;
mod counted_queues;
mod described_queues;
mod extended_dispatch;

use std::ffi::c_void;

use crate::child::in_child;
use crate::program::{hsa_status_t as Status, *};

const INVALID: Status = Status::HSA_STATUS_ERROR_INVALID_ARGUMENT;
const NORMAL: hsa_amd_queue_priority_t = hsa_amd_queue_priority_t::HSA_AMD_QUEUE_PRIORITY_NORMAL;

/// Runs a program under `--rocm 10` with more variables, and gives what the mock said.
#[track_caller]
fn on_rocm_10(variables: &[(&str, &str)], body: impl FnOnce(Program)) -> String {
    in_child(&[&[("HSALAB_ROCM", "10")], variables].concat(), || body(Program::start())).passed()
}

/// The value that a `*_get_info` function writes.
fn ask<T: Default>(get_info: impl FnOnce(*mut c_void) -> Status) -> Result<T, Status> {
    let mut value = T::default();
    get_info((&raw mut value).cast()).result().map(|()| value)
}

fn queue_info<T: Default>(queue: Queue, attribute: hsa_queue_info_attribute_t) -> Result<T, Status> {
    ask(|value| unsafe { hsa_amd_queue_get_info(queue.0, attribute, value) })
}

fn completes_a_barrier(queue: Queue) -> bool {
    let done = signal(1);
    queue.submit(barrier(done));
    settled(done) == 0
}
