//! Dispatches, copies and allocations.

use super::{Numbered, Reader, ours};
use crate::import::builder::{ProcessId, UNNUMBERED};
use crate::import::database::Row;
use crate::trace::{AgentKind, Allocation, AllocationKind, Copy, Direction, Dispatch, Memset, Packet, Work};
use crate::{Address, Error, Handle, QueueId, rocprofiler};

type Visit<R> = fn(&mut R, Row<'_>, ProcessId, Work) -> Result<(), Error>;

/// The place of the first column that is a table's own.
const OWN: usize = 7;

impl Reader<'_> {
    pub(super) fn device(&mut self) -> Result<(), Error> {
        let columns = "agent_id? queue_id? dispatch_id? kernel_id grid_size_x? grid_size_y? grid_size_z? workgroup_size_x? \
                       workgroup_size_y? workgroup_size_z? group_segment_size? private_segment_size? extdata?";
        self.each_work("kernel_dispatch", columns, Self::dispatch)?;
        self.each_work(
            "memory_copy",
            "src_agent_id? dst_agent_id? size? queue_id? extdata? name_id?",
            Self::copy,
        )?;
        self.each_work("memory_allocate", "type? level? agent_id? address? size?", Self::allocation)
    }

    /// A `name_id` among `columns` is replaced by its string.
    fn each_work(&mut self, table: &str, columns: &str, visit: Visit<Self>) -> Result<(), Error> {
        let tables = self.tables;
        let rows = tables.select(table, &format!("pid? tid? start end stream_id? event_id? {columns}"))?;
        let own = Vec::from_iter(
            columns.split_whitespace().map(|column| format!("w.{}", column.trim_end_matches('?'))),
        )
        .join(", ");
        let (own, names) = match own.strip_suffix("w.name_id") {
            Some(others) => (
                format!("{others} n.string"),
                format!("LEFT JOIN {} n ON n.id = w.name_id", tables.strings()?),
            ),
            None => (own, String::new()),
        };
        let query = format!(
            "SELECT w.pid, w.tid, w.start, w.end, e.stack_id, e.correlation_id, w.stream_id, {own}
             FROM {rows} w LEFT JOIN {} e ON e.id = w.event_id {names}",
            tables.events()?
        );
        tables.joined(table, &query, &mut |row| {
            let (process, work) = self.common(row)?;
            let stream = self.known.id(Numbered::Stream, row.optional(6)?).map(Handle);
            visit(self, row, process, Work { stream, ..work })
        })
    }

    fn queue(&self, row: Option<u64>) -> QueueId {
        QueueId(self.known.id(Numbered::Queue, row).unwrap_or(0))
    }

    fn dispatch(&mut self, row: Row<'_>, process: ProcessId, work: Work) -> Result<(), Error> {
        let ours = ours(row, OWN + 12);
        let packet = Packet {
            agent: self.agent(process, row.number(OWN)?, AgentKind::Gpu)?,
            queue: self.queue(row.optional(OWN + 1)?),
            index: ours["packet"].as_u64().or(row.optional(OWN + 2)?).unwrap_or(UNNUMBERED),
            batch_ordinal: 0,
        };
        if let Some(bytes) = ours["memset_size"].as_u64() {
            return self.builder.push(process, Memset { work, packet, bytes });
        }
        let dispatch = Dispatch {
            work,
            packet,
            kernel: self.kernel(process, row.number(OWN + 3)?)?,
            grid: row.extent(OWN + 4)?,
            workgroup: row.extent(OWN + 7)?,
            lds_size: row.narrow(OWN + 10)?.unwrap_or(0),
            scratch_size: row.narrow(OWN + 11)?.unwrap_or(0),
        };
        self.builder.push(process, dispatch)
    }

    fn copy(&mut self, row: Row<'_>, process: ProcessId, work: Work) -> Result<(), Error> {
        let (name, ours) = (row.text(OWN + 5), ours(row, OWN + 4));
        let named = rocprofiler::copy_ends(&name);
        let (from, to) = named.unwrap_or_default();
        let source = self.agent(process, row.number(OWN)?, from)?;
        let destination = self.agent(process, row.number(OWN + 1)?, to)?;
        let agents = self.builder.definitions(process).agents();
        let direction = match named {
            None if *name != *rocprofiler::copy_name(Direction::Unknown).as_bytes() => {
                Direction::between(agents[source.0 as usize].kind, agents[destination.0 as usize].kind)
            }
            _ => Direction::between(from, to),
        };
        let mut copy =
            Copy { work, direction, source, destination, bytes: row.number(OWN + 2)?, ..Copy::default() };
        if let Some((index, agent)) = ours["packet"].as_u64().zip(ours["agent_id"].as_u64()) {
            let (agent, queue) =
                (self.agent(process, agent, AgentKind::Gpu)?, self.queue(row.optional(OWN + 3)?));
            copy.packet = Some(Packet { agent, queue, index, batch_ordinal: 0 });
        }
        self.builder.push(process, copy)
    }

    fn allocation(&mut self, row: Row<'_>, process: ProcessId, work: Work) -> Result<(), Error> {
        // These have no address, by which a free could be matched.
        if *row.text(OWN + 1) == *b"SCRATCH" {
            self.builder.skip(self.source, "changes of scratch memory");
            return Ok(());
        }
        let allocation = Allocation {
            parent: work.parent,
            thread: work.thread,
            kind: match &*row.text(OWN) {
                b"ALLOC" => AllocationKind::Allocate,
                b"FREE" => AllocationKind::Free,
                _ => AllocationKind::Unknown,
            },
            span: work.span,
            agent: row
                .optional(OWN + 2)?
                .map(|agent| self.agent(process, agent, AgentKind::Unknown))
                .transpose()?,
            address: Address(row.number(OWN + 3)?),
            bytes: row.number(OWN + 4)?,
        };
        self.builder.push(process, allocation)
    }
}
