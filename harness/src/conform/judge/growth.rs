//! Nothing leaks per operation.
//!
//! What a tool holds at the end proves nothing, because it may keep a pool of any size. What it holds after
//! many rounds beyond what it holds after a few does.

use hsalab_formats::truth::Census;

use crate::conform::check::{Check, Finding};

/// A few rounds and many.
pub(in crate::conform) const ROUNDS: [u64; 2] = [128, 512];
const ADDED: u64 = ROUNDS[1] - ROUNDS[0];

/// From a few rounds to many.
#[derive(Clone, Copy, Default)]
pub(in crate::conform) struct Growth {
    objects: [(&'static str, u64); 4],
    heap_bytes: u64,
}

impl Growth {
    pub(in crate::conform) fn between(few: Census, many: Census) -> Self {
        let growth = |count: fn(Census) -> u64| count(many).saturating_sub(count(few));
        Self {
            objects: [
                ("signals", growth(|census| census.signals)),
                ("queues", growth(|census| census.queues)),
                ("allocations", growth(|census| census.allocations)),
                ("handlers", growth(|census| census.handlers)),
            ],
            heap_bytes: growth(|census| census.heap_bytes.unwrap_or(0)),
        }
    }
}

/// `baseline` is the growth without any tool.
pub(in crate::conform) fn leak(growth: Growth, baseline: Growth, heap_per_round: u64) -> Option<Finding> {
    let heap = ("bytes of heap", growth.heap_bytes.saturating_sub(baseline.heap_bytes));
    let objects = growth.objects.into_iter().find(|&(_, count)| count >= ADDED / 2);
    let (what, count) = objects.or((heap.1 > ADDED.saturating_mul(heap_per_round)).then_some(heap))?;
    Some(Check::Leak.failed(format!(
        "the tool holds {count} more {what} after {} rounds than after {}",
        ROUNDS[1], ROUNDS[0]
    )))
}
