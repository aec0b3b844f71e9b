//! Allocations and frees, which are over by the time that the tracer tells of them.

use hsalab_tracer::{Activity, Block};

use crate::abi::{AllocationData, AllocationOperation, AllocationRecord, Phase, Record, size};
use crate::agents;
use crate::context::{self, Event};
use crate::kind::Kind;
use crate::span::Span;

/// Reports one under the correlation id `id`.
pub(super) fn report(operation: AllocationOperation, block: &Block, activity: &Activity, id: u64) {
    let (kind, is_free, operation) =
        (Kind::ALLOCATION, operation == AllocationOperation::Free, operation as i32);
    let (event, times) = (Event::here(kind, operation, id), activity.times.unwrap_or_default());
    let (start_timestamp, end_timestamp, address) = (times.start.0, times.end.0, block.address);
    // AMD's library knows only the address of what is freed, and clients add the sizes up.
    let (agent_id, allocation_size) =
        if is_free { (0, 0) } else { (block.agent.map_or(0, agents::id), block.bytes) };
    for context in context::started().filter(|context| context.wants(kind, operation)) {
        let mut data = AllocationData {
            size: size::<AllocationData>(),
            start_timestamp,
            end_timestamp,
            agent_id,
            address,
            allocation_size,
        };
        let mut span = Span::enter(context, event, &mut data);
        span.call_back(Phase::Exit, &mut data);
        let Some(buffer) = context.buffer(kind.buffer, operation) else { continue };
        let record = AllocationRecord {
            size: size::<AllocationRecord>(),
            kind: kind.buffer,
            operation,
            correlation_id: event.correlation(span.external),
            thread_id: event.thread,
            start_timestamp,
            end_timestamp,
            agent_id,
            address,
            allocation_size,
        };
        buffer.add(&[record.words()]);
    }
}
