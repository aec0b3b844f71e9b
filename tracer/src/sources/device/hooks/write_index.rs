//! The hooks of a queue's write index. For a traced queue they use its shadow, and the call goes no further.

use std::sync::atomic::AtomicU64;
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
                let add = |index: &AtomicU64| {
                    let first = index.fetch_add(value, SeqCst);
                    (first, first..first.wrapping_add(value))
                };
                // SAFETY: the caller is using the queue.
                unsafe { devices.queues.reserve(queue, add) }.unwrap_or_else(forward)
            };)*

            $(fn $cas(queue: *const hsa_queue_t, expected: u64, value: u64) -> u64 = |devices, forward| {
                let swap = |index: &AtomicU64| match index.compare_exchange(expected, value, SeqCst, SeqCst) {
                    Ok(first) => (first, first..value),
                    Err(found) => (found, 0..0),
                };
                // SAFETY: the caller is using the queue.
                unsafe { devices.queues.reserve(queue, swap) }.unwrap_or_else(forward)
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
