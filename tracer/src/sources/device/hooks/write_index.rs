//! The hooks of a queue's write index. For a traced queue they use its shadow, and the call goes no further.

use std::sync::atomic::Ordering::SeqCst;

use crate::abi::sys::hsa_queue_t;
use crate::sources::device::devices;
use crate::sources::hooks::hooks;

/// Each function comes in several memory orders, and the strongest serves for all.
macro_rules! write_index_hooks {
    (load: $($load:ident),*; store: $($store:ident),*; add: $($add:ident),*; cas: $($cas:ident),*;) => {
        hooks! {
            with devices::CURRENT;

            $(fn $load(queue: *const hsa_queue_t) -> u64 = |devices, forward| {
                // SAFETY: the caller is using the queue.
                unsafe { devices.queues.write_index(queue) }.map_or_else(forward, |index| index.load(SeqCst))
            };)*

            $(fn $store(queue: *const hsa_queue_t, value: u64) = |devices, forward| {
                // SAFETY: the caller is using the queue.
                let index = unsafe { devices.queues.write_index(queue) };
                index.map_or_else(forward, |index| index.store(value, SeqCst))
            };)*

            $(fn $add(queue: *const hsa_queue_t, value: u64) -> u64 = |devices, forward| {
                // SAFETY: the caller is using the queue.
                let index = unsafe { devices.queues.write_index(queue) };
                index.map_or_else(forward, |index| index.fetch_add(value, SeqCst))
            };)*

            $(fn $cas(queue: *const hsa_queue_t, expected: u64, value: u64) -> u64 = |devices, forward| {
                // SAFETY: the caller is using the queue.
                let Some(index) = (unsafe { devices.queues.write_index(queue) }) else { return forward() };
                index.compare_exchange(expected, value, SeqCst, SeqCst).unwrap_or_else(|found| found)
            };)*
        }
    };
}

write_index_hooks! {
    load: hsa_queue_load_write_index_relaxed, hsa_queue_load_write_index_scacquire;
    store: hsa_queue_store_write_index_relaxed, hsa_queue_store_write_index_screlease;
    add: hsa_queue_add_write_index_relaxed, hsa_queue_add_write_index_scacquire,
        hsa_queue_add_write_index_screlease, hsa_queue_add_write_index_scacq_screl;
    cas: hsa_queue_cas_write_index_relaxed, hsa_queue_cas_write_index_scacquire,
        hsa_queue_cas_write_index_screlease, hsa_queue_cas_write_index_scacq_screl;
}
