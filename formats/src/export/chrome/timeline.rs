//! Draws each process's slices on named rows, with flows from calls to their work.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use super::Source;
use super::json::{Events, Micros, Quoted, Row};
use super::lanes::{Lanes, Nesting};
use super::order::{self, Entry, Flow, Role, Track};
use super::slice::{Describer, Slice};
use crate::trace::Record;
use crate::{AgentId, Error, Nanos};

/// Linux hands out no process or thread id above this, so rows that we invent start here.
const MAX_PID: u64 = 1 << 22;

/// The timeline of all processes.
pub(super) struct Timeline<W> {
    events: Events<W>,
    real_pids: HashSet<u32>,
    last_invented: u64,
    last_flow: u64,
}

/// The track being drawn.
struct Canvas {
    track: Track,
    pid: u64,
    /// Device tracks are numbered from 1 in each process.
    stream: u64,
    lanes: Lanes,
    rows: HashMap<usize, Row>,
    /// The row of the latest slice.
    row: Row,
}

impl<W: Write> Timeline<W> {
    pub(super) fn new(out: W) -> Self {
        Self { events: Events::new(out), real_pids: HashSet::new(), last_invented: MAX_PID, last_flow: 0 }
    }

    /// Draws one process, with `base` as time zero.
    pub(super) fn draw(&mut self, source: &Source, base: Nanos) -> Result<(), Error> {
        let host = self.name_process(source)?;
        let mut describer = Describer::new(&source.scanned.catalogue);
        let (mut devices, mut streams, mut details) = (HashMap::new(), 0, None);
        let mut current: Option<Canvas> = None;
        for entry in order::timeline(source.file, &source.scanned.catalogue, base, &mut self.last_flow)? {
            let entry = entry?;
            let canvas = match &mut current {
                Some(canvas) if canvas.track == entry.track => canvas,
                current => current.insert(match entry.track {
                    Track::Thread(_) => Canvas::new(entry.track, host, 0, Nesting::Allowed),
                    Track::Queue(agent, _) | Track::Copies(agent) => {
                        streams += 1;
                        Canvas::new(
                            entry.track,
                            self.device(&mut devices, source, agent)?,
                            streams,
                            Nesting::Never,
                        )
                    }
                }),
            };
            match (entry.role, &entry.record) {
                (Role::Details, Record::CallDetails(found)) => details = Some(found.clone()),
                (Role::Submitted, _) => {
                    canvas.lanes.anchor(entry.span.start);
                    self.flow(canvas.row, &entry, base)?;
                }
                (_, record) => {
                    if let Some(slice) = describer.describe(record, details.take().as_ref(), canvas.stream) {
                        self.slice(canvas, &entry, &slice, base)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn slice(&mut self, canvas: &mut Canvas, entry: &Entry, slice: &Slice, base: Nanos) -> io::Result<()> {
        let lane = canvas.lanes.place(entry.span);
        canvas.row = match canvas.rows.get(&lane) {
            Some(&row) => row,
            None => self.add_row(canvas, lane)?,
        };
        let Slice { category, name, args } = slice;
        let (name, start) = (name.to_text(), since(base, entry));
        let (name, length) = (Quoted(&name), Micros(entry.span.duration().unwrap_or(0)));
        let members = format_args!(
            r#""cat": "{category}", "name": {name}, "ts": {start}, "dur": {length}, "args": {args}"#
        );
        self.events.event('X', canvas.row, members)?;
        self.flow(canvas.row, entry, base)
    }

    fn flow(&mut self, row: Row, entry: &Entry, base: Nanos) -> io::Result<()> {
        let Some(Flow { id, is_start }) = entry.flow else { return Ok(()) };
        let (phase, binding) = if is_start { ('s', "") } else { ('f', r#", "bp": "e""#) };
        let time = since(base, entry);
        self.events.event(
            phase,
            row,
            format_args!(r#""cat": "ac2g", "name": "ac2g", "id": {id}, "ts": {time}{binding}"#),
        )
    }

    fn add_row(&mut self, canvas: &mut Canvas, lane: usize) -> io::Result<Row> {
        let (tid, mut name) = match canvas.track {
            Track::Thread(thread) if lane == 0 => (thread.0.into(), format!("thread {thread}")),
            Track::Thread(thread) => (self.invent(), format!("thread {thread}")),
            Track::Queue(_, queue) => (self.invent(), format!("queue {queue}")),
            Track::Copies(_) => (self.invent(), "copies".to_owned()),
        };
        name.extend((lane > 0).then(|| format!(" (overlap {lane})")));
        let row = Row { pid: canvas.pid, tid };
        canvas.rows.insert(lane, row);
        self.events.metadata(row, "thread_name", "name", Quoted(&name))?;
        self.events.metadata(row, "thread_sort_index", "sort_index", tid)?;
        Ok(row)
    }

    /// The host side's pid: the real one, unless a process on another host has taken it.
    fn name_process(&mut self, source: &Source) -> io::Result<u64> {
        let header = &source.scanned.header;
        let is_free = u64::from(header.pid) <= MAX_PID && self.real_pids.insert(header.pid);
        let pid = if is_free { header.pid.into() } else { self.invent() };
        let label = if source.scanned.gaps.is_empty() { "CPU" } else { "CPU, see warnings" };
        self.name_group(pid, &header.title(), label)?;
        for gap in &source.scanned.gaps {
            let members = format_args!(r#""cat": "warning", "name": {}, "ts": 0, "s": "p""#, Quoted(gap));
            self.events.event('i', Row { pid, tid: pid }, members)?;
        }
        Ok(pid)
    }

    fn device(&mut self, pids: &mut HashMap<AgentId, u64>, source: &Source, id: AgentId) -> io::Result<u64> {
        if let Some(&pid) = pids.get(&id) {
            return Ok(pid);
        }
        let (pid, catalogue) = (self.invent(), &source.scanned.catalogue);
        pids.insert(id, pid);
        let name = format!("{} of {}", catalogue.agent_name(id), source.scanned.header.title());
        let label = catalogue.agent(id).map(|agent| format!("{} {}", agent.kind, agent.index).to_uppercase());
        self.name_group(pid, &name, &label.unwrap_or_default())?;
        Ok(pid)
    }

    fn name_group(&mut self, pid: u64, name: &str, label: &str) -> io::Result<()> {
        let row = Row { pid, tid: 0 };
        self.events.metadata(row, "process_name", "name", Quoted(name))?;
        self.events.metadata(row, "process_labels", "labels", Quoted(label))?;
        self.events.metadata(row, "process_sort_index", "sort_index", pid)
    }

    fn invent(&mut self) -> u64 {
        self.last_invented += 1;
        self.last_invented
    }
}

impl Canvas {
    fn new(track: Track, pid: u64, stream: u64, nesting: Nesting) -> Self {
        Self {
            track,
            pid,
            stream,
            lanes: Lanes::new(nesting),
            rows: HashMap::new(),
            row: Row { pid, tid: 0 },
        }
    }
}

fn since(base: Nanos, entry: &Entry) -> Micros {
    // A file that is still being written may have gained an earlier record since the base was found.
    Micros(entry.span.start.0.saturating_sub(base.0))
}
