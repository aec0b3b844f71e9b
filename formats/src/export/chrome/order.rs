//! Joins device work to its calls and sorts both into the order of the timeline, on disk if need be.

use std::path::Path;

use crate::sort::Sorter;
use crate::trace::{Call, CallDetails, Marker, Reader, Record};
use crate::{AgentId, Error, Nanos, QueueId, Span, ThreadId};

/// A track of the timeline, before it is spread over lanes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Track {
    Thread(ThreadId),
    Queue(AgentId, QueueId),
    Copies(AgentId),
}

/// What an [`Entry`]'s record is to the slice at its place. They come in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// The details of the call that follows.
    Details,
    /// The slice itself.
    Slice,
    /// Work that the slice submitted.
    Submitted,
}

/// A record at a place in the timeline.
pub(super) struct Entry {
    pub(super) track: Track,
    /// Where the slice is drawn, which is where it was measured unless its times are flawed.
    pub(super) span: Span,
    pub(super) role: Role,
    /// The flow that starts or ends here, or 0.
    pub(super) flow: u64,
    pub(super) record: Record,
}

#[derive(Clone, Copy)]
struct Place {
    track: Track,
    span: Span,
    id: u64,
}

impl Place {
    fn key(self, role: Role, flow: u64) -> [u64; 7] {
        let (owner, queue) = match self.track {
            Track::Thread(thread) => (u64::from(thread.0) << 2, 0),
            Track::Queue(agent, queue) => (u64::from(agent.0) << 2 | 1, queue.0),
            Track::Copies(agent) => (u64::from(agent.0) << 2 | 2, 0),
        };
        [owner, queue, self.span.start.0, !self.span.end.0, self.id, role as u64, flow]
    }
}

fn entry(([owner, queue, start, end, _, role, flow], record): ([u64; 7], Record)) -> Entry {
    let number = (owner >> 2) as u32;
    let track = match owner & 3 {
        0 => Track::Thread(ThreadId(number)),
        1 => Track::Queue(AgentId(number), QueueId(queue)),
        _ => Track::Copies(AgentId(number)),
    };
    let role = [Role::Details, Role::Slice, Role::Submitted][role as usize];
    Entry { track, span: Span::new(start, !end), role, flow, record }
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

/// The slices of `file` by track and time. Flows are numbered after `last_flow`.
pub(super) fn timeline(
    file: &Path,
    base: Nanos,
    last_flow: &mut u64,
) -> Result<impl Iterator<Item = Result<Entry, Error>> + use<>, Error> {
    let mut timeline = Sorter::default();
    let mut latest_call = None;
    for item in by_call(file)?.finish()? {
        let ([id, _], record) = item?;
        let call = latest_call.filter(|call: &Place| call.id == id);
        if let Record::Call(Call { thread, span, .. }) | Record::Marker(Marker { thread, span, .. }) = record
        {
            let place = Place { track: Track::Thread(thread), span: drawn(span, base), id };
            timeline.push(place.key(Role::Slice, 0), &record)?;
            latest_call = Some(place);
        } else if let (Some(work), Some(agent)) = (record.work(), record.agent()) {
            let mut flow = 0;
            if let Some(call) = call {
                *last_flow += 1;
                flow = *last_flow;
                timeline.push(call.key(Role::Submitted, flow), &record)?;
            }
            let track =
                record.packet().map_or(Track::Copies(agent), |packet| Track::Queue(agent, packet.queue));
            let span = drawn(work.span, call.map_or(base, |call| call.span.end));
            timeline.push(Place { track, span, id: work.id.0 }.key(Role::Slice, flow), &record)?;
        } else if let Some(call) = call {
            timeline.push(call.key(Role::Details, 0), &record)?;
        }
    }
    Ok(timeline.finish()?.map(|item| item.map(entry)))
}

/// Each call or marker, followed by its details and the work that it submitted.
fn by_call(file: &Path) -> Result<Sorter<2, Record>, Error> {
    let mut sorter = Sorter::default();
    for record in Reader::open(file)? {
        let record = record?;
        let key = match (&record, record.work()) {
            (Record::Call(Call { id, .. }) | Record::Marker(Marker { id, .. }), _) => [id.0, 0],
            (Record::CallDetails(CallDetails { call, .. }), _) => [call.0, 1],
            (_, Some(work)) => [work.parent.map_or(0, |parent| parent.0), 1],
            _ => continue,
        };
        sorter.push(key, &record)?;
    }
    Ok(sorter)
}
