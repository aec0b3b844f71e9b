//! Counting what tools hold, and the work that goes through them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hsalab_abi::Operation;
use hsalab_formats::truth::{Census, Occasion};

use super::{Runtime, clock, lock};
use crate::boundary::caller;
use crate::misuse::ledger;
use crate::os::heap;
use crate::platform::handle::Kind;
use crate::truth;

static PACKETS: AtomicU64 = AtomicU64::new(0);
static BATCHES: AtomicU64 = AtomicU64::new(0);
static CALLS: AtomicU64 = AtomicU64::new(0);
static COPIES: AtomicU64 = AtomicU64::new(0);

/// Counts packets that go through a tool together: in a call of intercept handlers, or at a wrapped doorbell.
pub(super) fn count_batch(packets: usize) {
    PACKETS.fetch_add(packets as u64, Relaxed);
    BATCHES.fetch_add(1, Relaxed);
}

/// Counts one of the application's calls that goes to a tool's wrapper.
pub(crate) fn count_call(operation: Operation) {
    use Operation::{
        hsa_amd_memory_async_copy, hsa_amd_memory_async_copy_on_engine, hsa_amd_memory_async_copy_rect,
    };
    CALLS.fetch_add(1, Relaxed);
    if matches!(
        operation,
        hsa_amd_memory_async_copy | hsa_amd_memory_async_copy_on_engine | hsa_amd_memory_async_copy_rect
    ) {
        COPIES.fetch_add(1, Relaxed);
    }
}

/// Leaves the parent's counts to the parent, in a forked child.
pub(crate) fn forget_counts() {
    [&PACKETS, &BATCHES, &CALLS, &COPIES].iter().for_each(|count| count.store(0, Relaxed));
}

/// Logs the census of a process that is exiting, with or without a runtime.
pub(crate) fn take_at_exit() {
    if !truth::is_kept() {
        return;
    }
    // A signal handler may call `exit` while its thread holds the lock.
    match lock::lock_unless_held() {
        Some(mut runtime) => runtime.take_census(Occasion::Exit),
        None => truth::record(|| of_process(Occasion::Exit)),
    }
}

impl Runtime {
    pub(crate) fn take_census(&mut self, occasion: Occasion) {
        self.record_rescue();
        truth::record(|| {
            of_process(occasion)
                .signals(ledger::held_by_tools(Kind::Signal))
                .queues(ledger::held_by_tools(Kind::Queue))
                .allocations(ledger::held_by_tools(Kind::Allocation))
                .handlers(self.handlers.of_tools())
        });
    }
}

/// The part of a census that outlasts a runtime.
fn of_process(occasion: Occasion) -> Census {
    // A handler that calls `exit` may have interrupted `malloc`, whose locks the gauge takes.
    let is_in_handler = occasion == Occasion::Exit && caller::gate().may_be_in_handler();
    Census::default()
        .time(clock::now().into())
        .occasion(occasion)
        .heap_bytes(if is_in_handler { None } else { heap::bytes_in_use() })
        .packets(PACKETS.load(Relaxed))
        .batches(BATCHES.load(Relaxed))
        .calls(CALLS.load(Relaxed))
        .copies(COPIES.load(Relaxed))
}
