//! When each device and each of its streams and queues had work running.

use std::collections::BTreeMap;

use hsalab_formats::sort::Sorter;
use hsalab_formats::trace::{Catalogue, Record};
use hsalab_formats::{AgentId, Error, Handle, Name, QueueId, Span};

use super::statistics::widen;
use super::{Process, SORT_BUDGET};

/// Into how many equal parts the timeline is cut. Many widths divide this number.
pub(super) const PARTS: usize = 360;
/// How many tracks a device keeps apart. Some programs make a stream or a queue for each kernel.
const MAX_TRACKS: usize = 64;

/// A row of the timeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Track {
    Stream(Handle),
    OtherStreams,
    /// The packets that belong to no stream.
    Queue(QueueId),
    OtherQueues,
    /// The copies that belong to no stream, and went through no queue.
    Copies,
}

impl Track {
    pub(super) fn name(self, process: &Process) -> String {
        match self {
            Self::Stream(id) => {
                process.streams.get(&id).cloned().unwrap_or_else(|| Catalogue::default().stream_name(id))
            }
            Self::OtherStreams => "other streams".into(),
            Self::Queue(id) => format!("queue {id}"),
            Self::OtherQueues => "other queues".into(),
            Self::Copies => "copies".into(),
        }
    }
}

/// The kinds of track in a sort key.
const STREAM: u64 = 0;
const QUEUE: u64 = 1;
const COPIES: u64 = 2;

/// The kernels, copies and fills of all processes.
pub(super) struct Occupancy {
    /// Process, agent, start, end, and the kind and number of the track.
    work: Sorter<6>,
    /// From each process's first work to its last.
    extents: Vec<Option<Span>>,
}

impl Occupancy {
    pub(super) fn new() -> Self {
        Self { work: Sorter::with_budget(SORT_BUDGET), extents: Vec::new() }
    }

    pub(super) fn observe(
        &mut self,
        process: usize,
        record: &Record,
        catalogue: &Catalogue,
    ) -> Result<(), Error> {
        let (Some(work), Some(agent)) = (record.work(), record.agent()) else { return Ok(()) };
        // A barrier only waits.
        if work.span.flaw().is_some() || matches!(record, Record::Barrier(_)) {
            return Ok(());
        }
        self.extents.resize(process + 1, None);
        widen(&mut self.extents[process], work.span);
        let (kind, number) = match (catalogue.row_stream(record), record.packet()) {
            (Some(stream), _) => (STREAM, stream.0),
            (None, Some(packet)) => (QUEUE, packet.queue.0),
            (None, None) => (COPIES, 0),
        };
        self.work
            .push([process as u64, agent.0.into(), work.span.start.0, work.span.end.0, kind, number], &())
    }

    /// Gives each device its busy time and tracks, and returns the length of the timeline.
    pub(super) fn finish(self, processes: &mut [Process]) -> Result<u64, Error> {
        let (origins, window) = axis(&self.extents, processes);
        let (mut owner, mut whole, mut frontiers) =
            (None, CoveredUntil::default(), BTreeMap::<_, CoveredUntil>::new());
        for entry in self.work.finish()? {
            let ([process, agent, start, end, kind, number], ()) = entry?;
            if owner.replace((process, agent)) != Some((process, agent)) {
                whole = CoveredUntil::default();
                frontiers = BTreeMap::new();
            }
            let origin = origins[process as usize];
            let (start, end) = (start - origin, end - origin);
            let device = processes[process as usize].devices.entry(Some(AgentId(agent as u32))).or_default();
            device.busy += whole.advance(start, end).map_or(0, |from| end - from);

            let (own, shared) = match kind {
                STREAM => (Track::Stream(Handle(number)), Track::OtherStreams),
                QUEUE => (Track::Queue(QueueId(number)), Track::OtherQueues),
                _ => (Track::Copies, Track::Copies),
            };
            let track = if device.tracks.len() < MAX_TRACKS || device.tracks.contains_key(&own) {
                own
            } else {
                shared
            };
            let parts = device.tracks.entry(track).or_insert_with(|| vec![0; PARTS]);
            if let Some(from) = frontiers.entry(track).or_default().advance(start, end) {
                spread(parts, window, from, end);
            }
        }
        Ok(window)
    }
}

/// Each process's time 0, and the longest that a host's work lasts. Only one host's clocks are related.
fn axis(extents: &[Option<Span>], processes: &[Process]) -> (Vec<u64>, u64) {
    let mut hosts = BTreeMap::<&Name, Option<Span>>::new();
    for (process, extent) in processes.iter().zip(extents) {
        extent.inspect(|&extent| widen(hosts.entry(&process.header.host).or_default(), extent));
    }
    let origin = |process: &Process| Some(hosts.get(&process.header.host)?.as_ref()?.start.0);
    let window = hosts.values().filter_map(|extent| extent.and_then(Span::duration)).max();
    (processes.iter().map(|process| origin(process).unwrap_or(0)).collect(), window.unwrap_or(0))
}

/// How far a stream of spans, in order of start, has reached.
#[derive(Default)]
struct CoveredUntil(u64);

impl CoveredUntil {
    /// From when the span covers time that no earlier one did, if it does.
    fn advance(&mut self, start: u64, end: u64) -> Option<u64> {
        let from = start.max(self.0);
        self.0 = self.0.max(end);
        (from < end).then_some(from)
    }
}

/// When a part of the timeline begins.
pub(super) fn boundary(window: u64, part: usize) -> u64 {
    (u128::from(window) * part as u128).div_ceil(PARTS as u128) as u64
}

/// Adds the time from `from` to `to`, which lies within the window, to the parts that it falls in.
fn spread(parts: &mut [u64], window: u64, mut from: u64, to: u64) {
    while from < to {
        let part = (u128::from(from) * PARTS as u128 / u128::from(window)) as usize;
        let until = boundary(window, part + 1).min(to);
        parts[part] += until - from;
        from = until;
    }
}
