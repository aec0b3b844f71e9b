//! The hooks of the functions that no device takes part in.

use std::ffi::{c_char, c_void};

use crate::abi::sys::*;
use crate::core::functions::BELOW_HOOKS;
use crate::sources::hip::stream_callbacks;

hooks! {
    fn hsa_init() -> hsa_status_t = |session, forward| {
        let status = session.devices.init(forward);
        session.look_for_hip();
        status
    };

    fn hsa_shut_down() -> hsa_status_t = |session, forward| session.devices.shut_down(session, forward);

    fn hsa_signal_load_relaxed(signal: hsa_signal_t) -> i64 =
        |_session, forward| stream_callbacks::loaded(signal, forward());

    fn hsa_amd_signal_async_handler(
        signal: hsa_signal_t, condition: hsa_signal_condition_t, value: i64, handler: hsa_amd_signal_handler,
        argument: *mut c_void
    ) -> hsa_status_t = |_session, _| {
        // SAFETY: the handler and its argument are the caller's, or stand in for them.
        stream_callbacks::register((signal, condition, value), handler, argument, |handler, argument| unsafe {
            BELOW_HOOKS.hsa_amd_signal_async_handler(signal, condition, value, handler, argument)
        })
    };

    fn hsa_executable_freeze(executable: hsa_executable_t, options: *const c_char) -> hsa_status_t =
        |session, forward| session.devices.code_objects.freeze(executable, session, forward);

    fn hsa_executable_destroy(executable: hsa_executable_t) -> hsa_status_t = |session, forward| {
        let destroy = || session.devices.code_objects.destroy(executable, session, forward);
        session.devices.kernels.remove(executable, destroy)
    };

    fn hsa_memory_allocate(region: hsa_region_t, size: usize, address: *mut *mut c_void) -> hsa_status_t =
        // SAFETY: the runtime writes the address when it succeeds.
        |session, forward| unsafe { session.devices.allocations.allocate(size, address, session, forward) };

    fn hsa_amd_memory_pool_allocate(
        pool: hsa_amd_memory_pool_t, size: usize, flags: u32, address: *mut *mut c_void
    ) -> hsa_status_t =
        // SAFETY: the runtime writes the address when it succeeds.
        |session, forward| unsafe { session.devices.allocations.allocate(size, address, session, forward) };

    fn hsa_memory_free(address: *mut c_void) -> hsa_status_t =
        |session, forward| session.devices.allocations.free(address, session, forward);

    fn hsa_amd_memory_pool_free(address: *mut c_void) -> hsa_status_t =
        |session, forward| session.devices.allocations.free(address, session, forward);
}
