//! The calls that ROCr makes through its own API table, where tools see them.
//!
//! They enter as an export does. So inside one of the application's calls, the ground truth has them as
//! nested calls, which is how a tracer records them.

use std::ptr;

use hsalab_abi::Release;
use hsalab_abi::sys::{hsa_signal_condition_t, hsa_signal_t, hsa_wait_state_t};

use super::{export, serve};
use crate::api::Status;
use crate::process::state::process;

/// From 6.0, ROCr waits on a signal while a GPU drops its caches for a newly frozen code object.
/// The runtime's lock must be free.
pub(super) fn invalidate_code_caches() {
    if process().machine.rocm < Release::V6_0 {
        return;
    }
    let mut signal = hsa_signal_t::default();
    // SAFETY: there are no consumers to read, and the signal is used only while it exists.
    unsafe {
        if export::hsa_signal_create(1, 0, ptr::null(), &raw mut signal) != Status::HSA_STATUS_SUCCESS {
            return;
        }
        // This store is the device's, so it goes past the table.
        serve::hsa_signal_store_screlease(signal, 0);
        export::hsa_signal_wait_scacquire(
            signal,
            hsa_signal_condition_t::HSA_SIGNAL_CONDITION_LT,
            1,
            u64::MAX,
            hsa_wait_state_t::HSA_WAIT_STATE_ACTIVE,
        );
        let _ = export::hsa_signal_destroy(signal);
    }
}
