//! Counts of the calls, packets and copies that go through tools, for the ground truth's census records.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use hsalab_abi::Operation;
use hsalab_formats::truth::Census;

#[derive(Default)]
pub struct ToolUsage {
    packets: AtomicU64,
    batches: AtomicU64,
    calls: AtomicU64,
    copies: AtomicU64,
}

impl ToolUsage {
    /// Counts packets that go through a tool together: in a call of intercept handlers, or at a wrapped doorbell.
    pub fn count_batch(&self, packets: usize) {
        self.packets.fetch_add(packets as u64, Relaxed);
        self.batches.fetch_add(1, Relaxed);
    }

    /// Counts one of the application's calls that goes to a tool's wrapper.
    pub fn count_call(&self, operation: Operation) {
        self.calls.fetch_add(1, Relaxed);
        if matches!(
            operation,
            Operation::hsa_amd_memory_async_copy
                | Operation::hsa_amd_memory_async_copy_on_engine
                | Operation::hsa_amd_memory_async_copy_rect
                | Operation::hsa_amd_memory_async_batch_copy
        ) {
            self.copies.fetch_add(1, Relaxed);
        }
    }

    /// Leaves the parent's counts to the parent, in a forked child.
    pub(crate) fn forget_counts(&self) {
        [&self.packets, &self.batches, &self.calls, &self.copies]
            .iter()
            .for_each(|count| count.store(0, Relaxed));
    }

    /// A record with the counts so far.
    pub fn census(&self) -> Census {
        Census::default()
            .packets(self.packets.load(Relaxed))
            .batches(self.batches.load(Relaxed))
            .calls(self.calls.load(Relaxed))
            .copies(self.copies.load(Relaxed))
    }
}
