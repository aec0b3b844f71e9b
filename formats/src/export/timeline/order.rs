//! Joins device work to its calls and sorts both into the order of the timeline, on disk if need be.

use rustc_hash::FxHashMap;

use super::flow_ids::FlowIds;
use super::process_ranges::ProcessRanges;
use super::{Memory, Source};
use crate::sort::{Sorted, Sorter};
use crate::trace::{
    Allocation, AllocationKind, Call, CallDetails, Catalogue, Domain, Marker, MarkerKind, Record, Subject,
};
use crate::{AgentId, CorrelationId, Error, Handle, Nanos, QueueId, Span, ThreadId};

/// A track of the timeline, before it is spread over sub-rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Track {
    Thread(ThreadId),
    Stream(AgentId, Handle),
    /// Barriers, and the packets that belong to no stream.
    Queue(AgentId, QueueId),
    /// The other copies that belong to no stream.
    Copies(AgentId),
    Memory(AgentId),
}

impl Track {
    pub(super) fn name(self, catalogue: &Catalogue) -> String {
        match self {
            Self::Thread(thread) => {
                catalogue.titled(Subject::Thread, thread.0.into(), format!("thread {thread}"))
            }
            Self::Stream(_, stream) => catalogue.stream_name(stream),
            Self::Queue(_, queue) => format!("queue {queue}"),
            Self::Copies(_) => "copies".into(),
            Self::Memory(_) => "memory".into(),
        }
    }
}

/// What an [`Entry`]'s record is to the slice at its place. They come in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The details of the call that follows.
    Details,
    /// The slice itself.
    Slice,
    /// Work that the slice submitted. It comes without its record.
    Submitted,
    /// The slice itself, which would cut through another on its track's first row.
    SliceApart,
}

/// The place of a record in the timeline.
pub(super) struct Entry {
    pub(super) track: Track,
    /// Where the slice is drawn, which is where it was measured unless its times are flawed.
    pub(super) span: Span,
    pub(super) role: Role,
    pub(super) flow: Option<Flow>,
}

/// One end of the arrow between a call and its work.
#[derive(Debug, Clone, Copy)]
pub(in crate::export) struct Flow {
    pub(in crate::export) id: u64,
    pub(in crate::export) is_start: bool,
    pub(in crate::export) is_at_call: bool,
}

#[derive(Clone, Copy)]
struct Place {
    track: Track,
    span: Span,
    id: u64,
}

impl Place {
    /// Threads come first: of a flow's two ends at one time, viewers need the start first.
    fn key(self, role: Role, flow: Option<Flow>) -> [u64; 7] {
        let flow =
            flow.map_or(0, |flow| flow.id << 2 | u64::from(flow.is_at_call) << 1 | u64::from(flow.is_start));
        let (owner, within) = match self.track {
            Track::Thread(thread) => (thread.0.into(), 0),
            Track::Stream(agent, stream) => (1 << 32 | u64::from(agent.0), stream.0),
            Track::Queue(agent, queue) => (2 << 32 | u64::from(agent.0), queue.0),
            Track::Copies(agent) => (3 << 32 | u64::from(agent.0), 0),
            Track::Memory(agent) => (4 << 32 | u64::from(agent.0), 0),
        };
        [owner, within, self.span.start.0, !self.span.end.0, self.id, role as u64, flow]
    }
}

impl Entry {
    pub(super) fn of(&[owner, within, start, end, _, role, flow]: &[u64; 7]) -> Self {
        let number = owner as u32;
        let track = match owner >> 32 {
            0 => Track::Thread(ThreadId(number)),
            1 => Track::Stream(AgentId(number), Handle(within)),
            2 => Track::Queue(AgentId(number), QueueId(within)),
            3 => Track::Copies(AgentId(number)),
            _ => Track::Memory(AgentId(number)),
        };
        let role = [Role::Details, Role::Slice, Role::Submitted, Role::SliceApart][role as usize];
        let flow =
            (flow != 0).then_some(Flow { id: flow >> 2, is_start: flow & 1 != 0, is_at_call: flow & 2 != 0 });
        Self { track, span: Span::new(start, !end), role, flow }
    }
}

/// The earliest time in `span` that was really taken.
pub(super) fn first_time(span: Span) -> Option<Nanos> {
    [span.start, span.end].into_iter().find(|time| time.0 != 0)
}

/// A flawed span is drawn as an instant: at a time that it has, or else at `fallback`.
fn drawn(span: Span, fallback: Nanos) -> Span {
    let at = first_time(span).unwrap_or(fallback);
    if span.flaw().is_some() { Span { start: at, end: at } } else { span }
}

/// Where an allocation changes its agent's memory in use. A block counts from the return of the
/// call that takes it to the entry of the call that frees it, so a reused one never counts twice.
fn memory_change(allocation: &Allocation, fallback: Nanos) -> Option<Place> {
    let Span { start, end } = drawn(allocation.span, fallback);
    let at = if allocation.kind == AllocationKind::Free { start } else { end };
    Some(Place { track: Track::Memory(allocation.agent?), span: Span { start: at, end: at }, id: 0 })
}

/// What there is to draw of a process, by track and time.
pub(super) fn entries(
    process: usize,
    source: &Source,
    base: Nanos,
    by_call: &mut Sorted<3, Record>,
    flow_ids: &mut FlowIds,
) -> Result<Sorted<7, Record>, Error> {
    let (catalogue, mut timeline) = (&source.scanned.catalogue, Sorter::default());
    let (mut latest_call, mut hip_calls, mut hip_parent) = (None, HipCalls::default(), None);
    let (mut ranges, mut slot) = (ProcessRanges::default(), None);
    while let Some(&[_, id, _]) = by_call.key().filter(|key| key[0] == process as u64) {
        let record = by_call.read(&mut slot)?;
        let call = latest_call.filter(|call: &Place| call.id == id);
        if let Record::Call(Call { thread, span, .. }) | Record::Marker(Marker { thread, span, .. }) = *record
        {
            let place = Place { track: Track::Thread(thread), span: drawn(span, base), id };
            latest_call = Some(place);
            hip_parent = match record {
                Record::Call(call) => hip_calls.enclosing(call, place, catalogue),
                _ => None,
            };
            if matches!(record, Record::Marker(Marker { kind: MarkerKind::ProcessRange, .. })) {
                if let Some((range, marker)) = ranges.hold(thread, place.span, (place, record.clone())) {
                    timeline.push(range.key(Role::Slice, None), &marker)?;
                }
                continue;
            }
            timeline.push(place.key(Role::Slice, None), record)?;
            while let Some(((range, marker), is_cut)) = ranges.release(thread, place.span) {
                timeline
                    .push(range.key(if is_cut { Role::SliceApart } else { Role::Slice }, None), &marker)?;
            }
        } else if let (Some(&work), Some(agent)) = (record.work(), record.agent()) {
            // Whoever looks at a HIP program thinks of the launch as the cause, and not of its doorbell.
            let call = call.map(|call| hip_parent.unwrap_or(call));
            call.inspect(|call| reparent(record, CorrelationId(call.id)));
            let track =
                match (source.kineto_stream(work.stream).or(catalogue.row_stream(record)), record.packet()) {
                    (Some(stream), _) => Track::Stream(agent, stream),
                    (None, Some(packet)) => Track::Queue(agent, packet.queue),
                    (None, None) => Track::Copies(agent),
                };
            let span = drawn(work.span, call.map_or(base, |call| call.span.end));
            let mut flow = None;
            if let Some(call) = call {
                // Viewers drop a flow that runs back in time, so it starts at whichever is earlier.
                let call_is_first = call.span.start <= span.start;
                let thread = if let Track::Thread(thread) = call.track { thread } else { work.thread };
                let id = flow_ids.next(call.id, thread, record);
                let at_call = Flow { id, is_start: call_is_first, is_at_call: true };
                timeline.push_key(call.key(Role::Submitted, Some(at_call)))?;
                flow = Some(Flow { is_start: !call_is_first, is_at_call: false, id });
            }
            timeline.push(Place { track, span, id: work.id.0 }.key(Role::Slice, flow), record)?;
        } else if let Record::Allocation(allocation) = record {
            if let Some(place) = memory_change(allocation, base) {
                timeline.push(place.key(Role::Slice, None), record)?;
            }
        } else if let Some(call) = call {
            timeline.push(call.key(Role::Details, None), record)?;
        }
    }
    ranges.rest().try_for_each(|(range, marker)| timeline.push(range.key(Role::Slice, None), &marker))?;
    timeline.finish()
}

/// Each thread's HIP calls that may still be in progress. Calls come by id, and a thread's ids rise with time.
#[derive(Default)]
struct HipCalls(FxHashMap<ThreadId, Vec<Place>>);

impl HipCalls {
    /// The HIP call that an HSA call was made in.
    fn enclosing(&mut self, call: &Call, place: Place, catalogue: &Catalogue) -> Option<Place> {
        let (open, parent) = (self.0.entry(call.thread).or_default(), call.parent.map_or(0, |id| id.0));
        while open.pop_if(|hip| hip.id > parent).is_some() {}
        if catalogue.operation(call.operation).is_some_and(|operation| operation.domain == Domain::Hip) {
            open.push(place);
            return None;
        }
        open.last().copied().filter(|hip| hip.id == parent)
    }
}

fn reparent(record: &mut Record, parent: CorrelationId) {
    let work = match record {
        Record::Dispatch(dispatch) => &mut dispatch.work,
        Record::Copy(copy) => &mut copy.work,
        Record::Barrier(barrier) => &mut barrier.work,
        Record::Memset(memset) => &mut memset.work,
        _ => return,
    };
    work.parent = Some(parent);
}

/// For each process, each call or marker, followed by its details and the work that it submitted. Allocations keep
/// the order of the file.
pub(super) struct ByCall {
    sorter: Sorter<3, Record>,
    memory: Memory,
}

impl ByCall {
    pub(super) fn new(memory: Memory) -> Self {
        Self { sorter: Sorter::default(), memory }
    }

    pub(super) fn add(&mut self, process: usize, record: &Record) -> Result<(), Error> {
        let (id, rank) = match (record, record.work()) {
            (Record::Call(Call { id, .. }) | Record::Marker(Marker { id, .. }), _) => (id.0, 0),
            (Record::CallDetails(CallDetails { call, .. }), _) => (call.0, 1),
            (_, Some(work)) => (work.parent.map_or(0, |parent| parent.0), 1),
            (Record::Allocation(_), _) if self.memory == Memory::Shown => (0, 0),
            _ => return Ok(()),
        };
        self.sorter.push([process as u64, id, rank], record)
    }

    pub(super) fn finish(self) -> Result<Sorted<3, Record>, Error> {
        self.sorter.finish()
    }
}
