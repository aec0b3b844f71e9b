//! Puts each process's slices on named rows, with flows from calls to their work.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::flow_ids::FlowIds;
use super::order::{self, Entry, Role, Track};
use super::overlap::{Nesting, SubRows};
use super::slice::Describer;
use super::{MAX_PID, Painter, Row, Source};
use crate::sort::Sorted;
use crate::trace::{AllocationKind, Record, Subject};
use crate::{AgentId, Error, Nanos};

/// The layout of all processes.
pub(super) struct Layout<'a> {
    painter: &'a mut dyn Painter,
    real_pids: BTreeSet<u64>,
    last_invented: u64,
    flow_ids: FlowIds,
}

/// The groups of the process being drawn.
struct Groups {
    host: u64,
    devices: BTreeMap<AgentId, u64>,
    /// Device tracks are numbered from 1 in each process, after the streams that keep their numbers.
    last_stream: u64,
}

/// The track being drawn.
struct Canvas {
    track: Track,
    name: String,
    stream: u64,
    sub_rows: SubRows,
    /// The tid of each sub-row that has been used.
    tids: Vec<u64>,
    /// The row of the latest slice.
    row: Row,
    bytes_in_use: u64,
}

impl<'a> Layout<'a> {
    pub(super) fn new(painter: &'a mut dyn Painter) -> Self {
        Self { painter, real_pids: BTreeSet::new(), last_invented: MAX_PID, flow_ids: FlowIds::default() }
    }

    /// Draws one process, with `base` as time zero.
    pub(super) fn draw(
        &mut self,
        process: usize,
        source: &Source,
        base: Nanos,
        by_call: &mut Sorted<3, Record>,
    ) -> Result<(), Error> {
        let mut groups = Groups { host: self.host(source)?, devices: BTreeMap::new(), last_stream: 0 };
        let mut describer = Describer::new(&source.scanned.catalogue);
        let (mut current, mut details, mut slot) = (None::<Canvas>, None, None);
        let mut entries = order::entries(process, source, base, by_call, &mut self.flow_ids)?;
        while let Some(Entry { track, span, role, flow }) = entries.key().map(Entry::of) {
            let canvas = match &mut current {
                Some(canvas) if canvas.track == track => canvas,
                current => current.insert(self.canvas(track, &mut groups, source)?),
            };
            let start = span.start.0.saturating_sub(base.0);
            if role == Role::Submitted {
                entries.advance()?;
                canvas.sub_rows.anchor(span.start);
            } else {
                match entries.read(&mut slot)? {
                    Record::CallDetails(found) => details = Some(std::mem::take(found)),
                    Record::Allocation(change) => {
                        canvas.bytes_in_use = match change.kind {
                            AllocationKind::Allocate => canvas.bytes_in_use.saturating_add(change.bytes),
                            AllocationKind::Free => canvas.bytes_in_use.saturating_sub(change.bytes),
                            AllocationKind::Unknown => continue,
                        };
                        self.painter.memory_in_use(canvas.row.pid, start, canvas.bytes_in_use)?;
                    }
                    record => {
                        let slice = describer.describe(record, details.take().as_ref(), canvas.stream);
                        let Some(slice) = slice else { continue };
                        let sub_row = match role {
                            Role::SliceApart => canvas.sub_rows.place_apart(span),
                            _ => canvas.sub_rows.place(span, record),
                        };
                        self.move_to(canvas, sub_row)?;
                        self.painter.slice(canvas.row, start, span.duration().unwrap_or(0), slice)?;
                    }
                }
            }
            if let Some(flow) = flow {
                self.painter.flow(canvas.row, start, flow)?;
            }
        }
        self.flow_ids.end_process();
        Ok(())
    }

    fn canvas(&mut self, track: Track, groups: &mut Groups, source: &Source) -> io::Result<Canvas> {
        let kept = match track {
            Track::Stream(_, stream) => source.kineto_stream(Some(stream)).map(|stream| stream.0),
            _ => None,
        };
        let (pid, nesting) = match track {
            Track::Thread(_) => (groups.host, Nesting::Allowed),
            Track::Memory(agent) => (self.device(groups, source, agent)?, Nesting::Never),
            Track::Stream(agent, _) | Track::Queue(agent, _) | Track::Copies(agent) => {
                groups.last_stream = kept.map_or(groups.last_stream + 1, |kept| kept.max(groups.last_stream));
                (self.device(groups, source, agent)?, Nesting::Never)
            }
        };
        let (sub_rows, row) = (SubRows::new(nesting), Row { pid, tid: 0 });
        let name = track.name(&source.scanned.catalogue);
        Ok(Canvas {
            track,
            name,
            stream: kept.unwrap_or(groups.last_stream),
            sub_rows,
            tids: Vec::new(),
            row,
            bytes_in_use: 0,
        })
    }

    /// Makes a sub-row's row the current one. Sub-rows come into use in order.
    fn move_to(&mut self, canvas: &mut Canvas, sub_row: usize) -> io::Result<()> {
        if let Some(&tid) = canvas.tids.get(sub_row) {
            canvas.row.tid = tid;
            return Ok(());
        }
        canvas.row.tid = match canvas.track {
            // To viewers, thread 0 is the kernel's idle task, whatever its process.
            Track::Thread(thread) if sub_row == 0 && thread.0 != 0 => thread.0.into(),
            _ => self.invent(),
        };
        canvas.tids.push(canvas.row.tid);
        let overlap = if sub_row > 0 { format!(" (overlap {sub_row})") } else { String::new() };
        self.painter.row(canvas.row, &format!("{}{overlap}", canvas.name))
    }

    /// The host side's pid: the real one, unless it is unknown or another process has taken it.
    fn host(&mut self, source: &Source) -> io::Result<u64> {
        let (header, gaps) = (&source.scanned.header, &source.scanned.gaps);
        let real = u64::from(header.pid);
        let is_free = (1..=MAX_PID).contains(&real) && self.real_pids.insert(real);
        let pid = if is_free { real } else { self.invent() };
        self.painter.group(
            pid,
            &header.title(),
            if gaps.is_empty() { "CPU" } else { "CPU, see warnings" },
        )?;
        gaps.iter().try_for_each(|gap| self.painter.warning(pid, gap))?;
        Ok(pid)
    }

    fn device(&mut self, groups: &mut Groups, source: &Source, id: AgentId) -> io::Result<u64> {
        if let Some(&pid) = groups.devices.get(&id) {
            return Ok(pid);
        }
        let (pid, catalogue) = (self.invent(), &source.scanned.catalogue);
        groups.devices.insert(id, pid);
        let device = catalogue.titled(Subject::Agent, id.0.into(), catalogue.agent_name(id));
        let name = format!("{device} of {}", source.scanned.header.title());
        let label = catalogue.agent(id).map(|agent| format!("{} {}", agent.kind, agent.index).to_uppercase());
        self.painter.group(pid, &name, &label.unwrap_or_default())?;
        Ok(pid)
    }

    fn invent(&mut self) -> u64 {
        self.last_invented += 1;
        self.last_invented
    }
}
