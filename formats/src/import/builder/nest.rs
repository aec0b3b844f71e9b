//! Puts a process's records in the order of a trace file: each thread's calls as they returned,
//! then the rest by time.

use std::collections::HashMap;

use super::UNNUMBERED;
use super::join::Cause;
use crate::sort::Sorter;
use crate::trace::{
    Allocation, AllocationKind, Barrier, Call, Copy, Dispatch, Marker, MarkerKind, Memset, Record,
};
use crate::{Address, AgentId, CorrelationId, Error, QueueId, Span};

/// Calls and ranges that lie deeper than this get no children.
const MAX_DEPTH: usize = 256;
/// How many live blocks are remembered for their frees.
const MAX_BLOCKS: usize = 900_000;
/// In place of a thread in the key of what happens on none.
const NO_THREAD: u64 = u64::MAX;

/// Where the parents of calls and markers come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Parents {
    Stated,
    FromTimes,
}

/// Records by thread and start, the longest first.
#[derive(Default)]
pub(super) struct Timeline(Sorter<4, Record>);

impl Timeline {
    pub(super) fn push(&mut self, record: &Record, cause: Option<Cause>) -> Result<(), Error> {
        let (thread, span, rank) = match (record, cause) {
            (Record::CallDetails(_), Some(call)) => (call.thread.0.into(), call.span, call.id.0 << 1),
            (
                Record::Call(Call { thread, span, id, .. }) | Record::Marker(Marker { thread, span, id, .. }),
                _,
            ) => (thread.0.into(), *span, id.0 << 1 | 1),
            (Record::Allocation(allocation), _) => (NO_THREAD, Span::new(allocation.span.start.0, 0), 0),
            _ => (NO_THREAD, Span::new(record.span().unwrap_or_default().start.0, 0), 0),
        };
        self.0.push([thread, span.start.0, !span.end.0, rank], record)
    }

    pub(super) fn drain(
        self,
        parents: Parents,
        mut write: impl FnMut(&Record) -> Result<(), Error>,
    ) -> Result<(), Error> {
        // What has begun on the current thread and may enclose what follows, the outermost first.
        let mut open: Vec<(u64, CorrelationId, Span, Option<Call>)> = Vec::new();
        let (mut packets, mut blocks) = (HashMap::new(), HashMap::new());
        for item in self.0.finish()? {
            let ([thread, start, end, _], mut record) = item?;
            let span = Span::new(start, !end);
            let is_left = |outer: &mut (u64, _, Span, _)| outer.0 != thread || !encloses(outer.2, span);
            while let Some((.., call)) = open.pop_if(is_left) {
                call.map_or(Ok(()), |call| write(&call.into()))?;
            }
            let enclosing = open.last().map(|outer| outer.1).filter(|_| parents == Parents::FromTimes);
            let has_room = open.len() < MAX_DEPTH && span.flaw().is_none();
            match &mut record {
                Record::Call(call) => {
                    call.parent = call.parent.or(enclosing);
                    if has_room {
                        open.push((thread, call.id, span, Some(*call)));
                        continue;
                    }
                }
                Record::Marker(marker) => {
                    marker.parent = marker.parent.or(enclosing);
                    if has_room && marker.kind == MarkerKind::ThreadRange {
                        open.push((thread, marker.id, span, None));
                    }
                }
                Record::Allocation(allocation) => size_free(allocation, &mut blocks),
                work => number_packet(work, &mut packets),
            }
            write(&record)?;
        }
        open.into_iter().rev().filter_map(|(.., call)| call).try_for_each(|call| write(&call.into()))
    }
}

/// What takes no time at the very end of another thing is taken to follow it.
fn encloses(outer: Span, inner: Span) -> bool {
    outer.contains(inner) && inner.start < outer.end
}

fn size_free(allocation: &mut Allocation, blocks: &mut HashMap<Address, (u64, Option<AgentId>)>) {
    if allocation.kind != AllocationKind::Free {
        if blocks.len() < MAX_BLOCKS {
            blocks.insert(allocation.address, (allocation.bytes, allocation.agent));
        }
    } else if let Some((bytes, agent)) = blocks.remove(&allocation.address) {
        allocation.agent = allocation.agent.or(agent);
        if allocation.bytes == 0 {
            allocation.bytes = bytes;
        }
    }
}

fn number_packet(record: &mut Record, counts: &mut HashMap<QueueId, u64>) {
    if let Record::Dispatch(Dispatch { packet, .. })
    | Record::Barrier(Barrier { packet, .. })
    | Record::Memset(Memset { packet, .. })
    | Record::Copy(Copy { packet: Some(packet), .. }) = record
        && packet.index == UNNUMBERED
    {
        let count = counts.entry(packet.queue).or_default();
        packet.index = *count;
        *count += 1;
    }
}
