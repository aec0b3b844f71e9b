//! The hooks of the functions that load code and allocate memory.

use std::ffi::{c_char, c_void};

use crate::abi::sys::*;
use crate::sources::device::devices;
use crate::sources::hooks::hooks;

hooks! {
    with devices::CURRENT;

    fn hsa_executable_freeze(executable: hsa_executable_t, options: *const c_char) -> hsa_status_t =
        |devices, forward| devices.code_objects.freeze(executable, &devices.tracker, forward);

    fn hsa_executable_destroy(executable: hsa_executable_t) -> hsa_status_t = |devices, forward| {
        let destroy = || devices.code_objects.destroy(executable, &devices.tracker, forward);
        devices.tracker.kernels.remove(executable, destroy)
    };

    fn hsa_memory_allocate(region: hsa_region_t, size: usize, address: *mut *mut c_void) -> hsa_status_t =
        // SAFETY: the runtime writes the address when it succeeds.
        |devices, forward| unsafe { devices.allocations.allocate(size, address, &devices.tracker, forward) };

    fn hsa_amd_memory_pool_allocate(
        pool: hsa_amd_memory_pool_t, size: usize, flags: u32, address: *mut *mut c_void
    ) -> hsa_status_t =
        // SAFETY: the runtime writes the address when it succeeds.
        |devices, forward| unsafe { devices.allocations.allocate(size, address, &devices.tracker, forward) };

    fn hsa_memory_free(address: *mut c_void) -> hsa_status_t =
        |devices, forward| devices.allocations.free(address, &devices.tracker, forward);

    fn hsa_amd_memory_pool_free(address: *mut c_void) -> hsa_status_t =
        |devices, forward| devices.allocations.free(address, &devices.tracker, forward);
}
