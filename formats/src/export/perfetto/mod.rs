//! Perfetto's native trace format: protobuf packets of track events.

mod event;
mod interner;
mod messages;

use std::borrow::Cow;
use std::io::{self, Write};

use event::{AnnotationValue, Event, EventType, Lists};
use interner::{Interner, Table};
use messages::*;
use prost::Message;
use rustc_hash::FxHashMap;

use super::Exported;
use super::timeline::{Flow, MAX_PID, Memory, Painter, Row, Slice, Timeline, Value};
use crate::{Error, Folder};

/// How many bytes are written at once.
const BLOCK: usize = 64 << 10;

/// Writes all processes as one timeline in Perfetto's own format, with each agent's memory in use.
///
/// It shows what [`chrome`](super::chrome()) shows in a fraction of the size, so it suits large traces.
/// Memory is bounded, and a corrupt trace is refused before anything is written.
///
/// ```
/// use hsalab_formats::{Folder, export, trace};
///
/// let output = tempfile::tempdir()?;
/// trace::Writer::create(output.path())?.write(&trace::End::default().into())?;
///
/// let file = std::fs::File::create(output.path().join("timeline.pftrace"))?;
/// assert!(export::perfetto(&Folder::open(output.path())?, file)?.warnings.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn perfetto(folder: &Folder, mut out: impl Write) -> Result<Exported, Error> {
    export(folder, &mut out)
}

fn export(folder: &Folder, out: &mut dyn Write) -> Result<Exported, Error> {
    let timeline = Timeline::scan(folder, Memory::Shown)?;
    let mut packets = Packets::new(out)?;
    let exported = timeline.draw(&mut packets)?;
    packets.write_pending()?;
    packets.out.write_all(&packets.encoded)?;
    packets.out.flush()?;
    Ok(exported)
}

/// What a track shows, within its group.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Track {
    Group,
    Row { tid: u64 },
    Memory,
}

/// A slice that waits for its flows, which go in the event that begins it.
struct PendingSlice {
    begin: Event,
    start: u64,
    length: u64,
}

struct Packets<W> {
    out: W,
    /// What is yet to be written.
    encoded: Vec<u8>,
    interner: Interner,
    /// Tracks are numbered from 1, since every event carries that number.
    uuids: FxHashMap<(u64, Track), u64>,
    pending: Option<PendingSlice>,
    /// The pending slice's.
    lists: Lists,
}

impl<W: Write> Packets<W> {
    fn new(out: W) -> io::Result<Self> {
        let (encoded, interner, uuids, pending, lists) = Default::default();
        let mut packets = Self { out, encoded, interner, uuids, pending, lists };
        packets.forget_texts()?;
        Ok(packets)
    }

    fn write(&mut self, mut packet: TracePacket) -> io::Result<()> {
        packet.trusted_packet_sequence_id = SEQUENCE;
        Trace { packet }.encode(&mut self.encoded)?;
        self.write_if_full()
    }

    fn write_if_full(&mut self) -> io::Result<()> {
        if self.encoded.len() >= BLOCK {
            self.out.write_all(&self.encoded)?;
            self.encoded.clear();
        }
        Ok(())
    }

    fn forget_texts(&mut self) -> io::Result<()> {
        self.interner = Interner::default();
        self.write(TracePacket { sequence_flags: SEQ_INCREMENTAL_STATE_CLEARED, ..Default::default() })
    }

    fn declare(&mut self, pid: u64, track: Track, mut descriptor: TrackDescriptor) -> io::Result<()> {
        descriptor.uuid = self.uuids.len() as u64 + 1;
        self.uuids.insert((pid, track), descriptor.uuid);
        self.write(TracePacket { track_descriptor: Some(descriptor.into()), ..Default::default() })
    }

    /// A named track inside a group.
    fn child(&self, pid: u64, name: &str) -> TrackDescriptor {
        let parent_uuid = self.uuids[&(pid, Track::Group)];
        TrackDescriptor { parent_uuid, name: name.into(), ..Default::default() }
    }

    /// Starts an event with a name.
    fn named(
        &mut self,
        kind: EventType,
        uuid: u64,
        category: &'static str,
        name: &[u8],
    ) -> io::Result<Event> {
        self.write_pending()?;
        if self.interner.is_full() {
            self.forget_texts()?;
        }
        let title = [self.interner.word(Table::Categories, category), self.interner.id(Table::Names, name)];
        Ok(Event { title: Some(title), ..event(kind, uuid) })
    }

    fn annotation(&mut self, value: &Value) -> AnnotationValue {
        AnnotationValue::StringIid(match value {
            Value::Number(number) => return AnnotationValue::Uint(*number),
            Value::Real(number) => return AnnotationValue::Double(*number),
            Value::True => return AnnotationValue::True,
            Value::Word(word) => self.interner.word(Table::Values, word),
            Value::Text(name) | Value::Json(name) => self.interner.id(Table::Values, name.as_bytes()),
            Value::Extent(extent) => self.interner.extent(*extent),
        })
    }

    fn write_event(&mut self, time: u64, event: Event) -> io::Result<()> {
        event.put(time, &mut self.lists, self.interner.take_unwritten(), &mut self.encoded);
        self.write_if_full()
    }

    /// Perfetto sorts events by time and keeps ties in order, so an end can follow its begin at
    /// once, ahead of the slices that lie inside.
    fn write_pending(&mut self) -> io::Result<()> {
        let Some(PendingSlice { begin, start, length }) = self.pending.take() else { return Ok(()) };
        let end = event(EventType::SliceEnd, begin.track_uuid);
        self.write_event(start, begin)?;
        self.write_event(start.saturating_add(length), end)
    }
}

fn event(kind: EventType, track_uuid: u64) -> Event {
    Event { kind, track_uuid, ..Default::default() }
}

impl<W: Write> Painter for Packets<W> {
    fn group(&mut self, pid: u64, name: &str, label: &str) -> io::Result<()> {
        self.write_pending()?;
        let process =
            ProcessDescriptor { pid, process_name: name.into(), process_labels: vec![label.into()] };
        self.declare(pid, Track::Group, TrackDescriptor { process: Some(process), ..Default::default() })
    }

    fn row(&mut self, Row { pid, tid }: Row, name: &str) -> io::Result<()> {
        self.write_pending()?;
        let descriptor = if tid <= MAX_PID {
            let thread = ThreadDescriptor { pid, tid, thread_name: name.into() };
            TrackDescriptor { thread: Some(thread), ..Default::default() }
        } else {
            self.child(pid, name)
        };
        self.declare(pid, Track::Row { tid }, descriptor)
    }

    fn warning(&mut self, pid: u64, text: &str) -> io::Result<()> {
        let instant =
            self.named(EventType::Instant, self.uuids[&(pid, Track::Group)], "warning", text.as_bytes())?;
        self.write_event(0, instant)
    }

    fn slice(&mut self, Row { pid, tid }: Row, start: u64, length: u64, slice: &Slice) -> io::Result<()> {
        let uuid = self.uuids[&(pid, Track::Row { tid })];
        let begin = self.named(EventType::SliceBegin, uuid, slice.category, slice.name.as_bytes())?;
        for (key, value) in &slice.args {
            let value = self.annotation(value);
            let key = match key {
                Cow::Borrowed(key) => self.interner.word(Table::Keys, key),
                Cow::Owned(key) => self.interner.id(Table::Keys, key.as_bytes()),
            };
            self.lists.annotate(key, value);
        }
        self.pending = Some(PendingSlice { begin, start, length });
        Ok(())
    }

    fn flow(&mut self, _: Row, _: u64, flow: Flow) -> io::Result<()> {
        match self.pending {
            Some(_) if flow.is_start => self.lists.start_flow(flow.id),
            Some(_) => self.lists.end_flow(flow.id),
            None => {}
        }
        Ok(())
    }

    fn memory_in_use(&mut self, pid: u64, time: u64, bytes: u64) -> io::Result<()> {
        self.write_pending()?;
        if !self.uuids.contains_key(&(pid, Track::Memory)) {
            let counter = Some(CounterDescriptor { unit: UNIT_SIZE_BYTES });
            self.declare(
                pid,
                Track::Memory,
                TrackDescriptor { counter, ..self.child(pid, "memory in use") },
            )?;
        }
        let counter_value = Some(bytes.min(i64::MAX as u64));
        let sample = event(EventType::Counter, self.uuids[&(pid, Track::Memory)]);
        self.write_event(time, Event { counter_value, ..sample })
    }
}
