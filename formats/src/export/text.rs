//! The canonical text form, for snapshots and diffs.

use std::collections::HashMap;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use super::ordinals::Labels;
use super::{Exported, Scanned};
use crate::trace::*;
use crate::{
    AgentId, CorrelationId, Error, ExternalId, Folder, Handle, Name, Nanos, Span, ThreadId, short_sort,
};

/// How much the text export shows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Detail {
    /// All that one seed makes the same in every run.
    #[default]
    Full,
    /// Only what the mock and real hardware agree on: no times, no device or runtime details.
    Portable,
}

/// Writes one line per record, sorted, with ordinals in place of ids, pointers and handles.
///
/// This is the one export that holds a process's records in memory.
pub fn text(folder: &Folder, detail: Detail, mut out: impl Write) -> Result<Exported, Error> {
    export(folder, detail, &mut out)
}

fn export(folder: &Folder, detail: Detail, out: &mut dyn Write) -> Result<Exported, Error> {
    let (mut out, mut exported) = (BufWriter::new(out), Exported::new(folder));
    for (index, file) in folder.trace_files()?.into_iter().enumerate() {
        let mut records = Vec::new();
        let scanned = exported.scan(folder, file, &mut |record| {
            records.push(record.clone());
            Ok(())
        })?;
        write_process(&mut out, index + 1, &scanned, &records, detail)?;
    }
    out.flush()?;
    Ok(exported)
}

fn write_process(
    out: &mut impl Write,
    ordinal: usize,
    Scanned { header, catalogue, gaps, flaws }: &Scanned,
    records: &[Record],
    detail: Detail,
) -> io::Result<()> {
    let rank = header.rank.map(|rank| format!(" rank={rank}")).unwrap_or_default();
    writeln!(out, "process {ordinal}{rank}")?;
    let flaws = flaws.iter().filter(|_| detail == Detail::Full);
    gaps.iter().chain(flaws).try_for_each(|gap| writeln!(out, "  warning {gap}"))?;

    let mut labels = Labels::new(ThreadId(header.pid), records);
    catalogue.queues().for_each(|queue| _ = labels.queues.of(queue.id));
    let details = records.iter().filter_map(|record| match record {
        Record::CallDetails(details) => Some((details.call, details)),
        _ => None,
    });
    let mut sorted: Vec<_> =
        records.iter().filter_map(|record| Some((position(record, &labels)?, record))).collect();
    short_sort::by_key(&mut sorted, |&(position, _)| position);

    let mut line = Line { text: String::new(), catalogue, detail, labels, details: details.collect() };
    for (_, record) in sorted {
        line.text.clear();
        line.record(record);
        if !line.text.is_empty() {
            writeln!(out, " {}", line.text)?;
        }
    }
    Ok(())
}

/// Where a record's line goes, by what the program did and never by when a buffer was delivered.
/// Ties keep the file's order. Records with no line of their own have no position.
fn position(record: &Record, labels: &Labels) -> Option<(u8, u64, u64, u64)> {
    let by_call = |section, call: Option<CorrelationId>, tie| {
        let (thread, place) = call.and_then(|id| labels.places.get(&id).copied()).unwrap_or_default();
        (section, thread as u64, place as u64, tie)
    };
    let by_work = |work: &Work, packet: Option<&Packet>| match packet {
        Some(packet) => (5, packet.queue.0, packet.index, 0),
        None => by_call(6, work.parent, work.id.0),
    };
    Some(match record {
        Record::Runtime(_) => (0, 0, 0, 0),
        Record::Agent(agent) => (1, agent.kind as u64, agent.index.into(), 0),
        Record::Queue(queue) => (2, queue.id.0, 0, 0),
        Record::Enablement(_) | Record::EnablementChange(_) | Record::Label(_) => (3, 0, 0, 0),
        Record::Call(Call { id, .. }) | Record::Marker(Marker { id, .. }) => by_call(4, Some(*id), 0),
        Record::Unfinished(unfinished) => by_work(&unfinished.work, unfinished.packet.as_ref()),
        Record::Allocation(Allocation { parent, .. }) | Record::CodeObject(CodeObject { parent, .. }) => {
            by_call(7, *parent, parent.map_or(0, |id| id.0))
        }
        Record::End(_) => (8, 0, 0, 0),
        _ => by_work(record.work()?, record.packet()),
    })
}

/// Builds the line of one record after another.
struct Line<'a> {
    text: String,
    catalogue: &'a Catalogue,
    detail: Detail,
    labels: Labels,
    details: HashMap<CorrelationId, &'a CallDetails>,
}

impl Line<'_> {
    fn record(&mut self, record: &Record) {
        let is_full = self.detail == Detail::Full;
        match record {
            Record::Runtime(runtime) if is_full => {
                self.word("runtime").word(&runtime.release).time(runtime.time)
            }
            Record::Agent(agent) if is_full => self.agent(agent),
            Record::Queue(queue) => self.queue(queue),
            Record::Enablement(Enablement { change: Some(change), .. })
            | Record::EnablementChange(change) => self.change(change),
            Record::Enablement(enablement) => self.enablement(enablement),
            Record::Label(label) => self.label(label),
            Record::Call(call) => self.call(call),
            Record::Marker(marker) => self.marker(marker),
            Record::Dispatch(dispatch) => self.dispatch(dispatch),
            Record::Copy(copy) => self.copy(copy),
            Record::Barrier(it) => self.word("barrier").word(it.kind).packet(Some(it.packet)).work(&it.work),
            Record::Memset(it) => {
                self.word("memset").field("bytes", it.bytes).packet(Some(it.packet)).work(&it.work)
            }
            Record::Unfinished(it) => {
                self.word("unfinished").word(it.activity).packet(it.packet).origin(&it.work)
            }
            Record::Allocation(allocation) => self.allocation(allocation),
            Record::CodeObject(code) => self.code_object(code),
            Record::End(end) => self.word("end").word(end.reason).optional("signal", end.signal),
            _ => self,
        };
    }

    fn agent(&mut self, agent: &Agent) -> &mut Self {
        let name = self.catalogue.agent_name(agent.id);
        self.word("agent").word(name).word(format_args!("{:?}", agent.name));
        self.field("node", agent.node).field("compute-units", agent.compute_units)
    }

    fn queue(&mut self, queue: &Queue) -> &mut Self {
        let ordinal = self.labels.queues.of(queue.id);
        let agent = self.catalogue.agent_name(queue.agent);
        self.word(format_args!("queue q{ordinal}")).field("agent", agent).particular("size", Some(queue.size))
    }

    fn enablement(&mut self, enablement: &Enablement) -> &mut Self {
        let mut activities = enablement.activities.clone();
        short_sort::sort(&mut activities);
        self.word("enabled");
        activities.into_iter().for_each(|activity| _ = self.word(activity));
        self.particular("operations", Some(enablement.operations.len())).time(enablement.time)
    }

    fn change(&mut self, change: &EnablementChange) -> &mut Self {
        let thread = change.thread.map(|thread| format!("t{}", self.labels.threads.of(thread)));
        self.word("recording").word(change.state).optional("thread", thread);
        self.field("cause", change.cause).time(change.time)
    }

    fn label(&mut self, label: &Label) -> &mut Self {
        let named = match label.subject {
            Subject::Thread => format!("t{}", self.labels.threads.of(ThreadId(label.id as u32))),
            Subject::Agent => self.catalogue.agent_name(AgentId(label.id as u32)),
            _ => self.labels.stream(Handle(label.id)),
        };
        self.word("name").field(label.subject, named).word(format_args!("{:?}", label.name))
    }

    fn call(&mut self, call: &Call) -> &mut Self {
        let label = self.labels.call(call.id);
        let name = self.catalogue.operation_name(call.operation);
        self.word(label).word(name);
        if let Some(details) = self.details.get(&call.id).copied() {
            self.call_details(details);
        }
        let abandoned = self.details.get(&call.id).and_then(|details| details.abandoned);
        match self.catalogue.operation(call.operation).map(|operation| operation.returns) {
            _ if abandoned.is_some() => self.optional("abandoned", abandoned),
            Some(Returns::Nothing) => &mut *self,
            Some(Returns::Status) => self.optional("status", self.catalogue.status(call)),
            Some(Returns::Opaque) => self.opaque("result", Some(call.result)),
            // What a load or a wait sees depends on how far the device has come.
            Some(Returns::Signed) => self.particular("result", Some(call.result as i64)),
            _ => self.particular("result", Some(call.result)),
        };
        self.lineage(call.parent, call.external).span(call.span)
    }

    fn call_details(&mut self, details: &CallDetails) -> &mut Self {
        for argument in &details.arguments {
            let value = match argument.kind {
                ArgumentKind::Opaque => self.labels.opaque_within(&argument.value),
                _ => argument.value.clone(),
            };
            self.field(format_args!(".{}", argument.name), one_word(&value));
        }
        let catalogue = self.catalogue;
        self.optional("kernel", details.kernel.map(|id| format!("{:?}", catalogue.kernel_name(id))))
            .optional("bytes", details.bytes)
            .optional("from", details.source.map(|id| catalogue.agent_name(id)))
            .optional("to", details.destination.map(|id| catalogue.agent_name(id)))
            .stream(details.stream)
    }

    fn marker(&mut self, marker: &Marker) -> &mut Self {
        let label = self.labels.call(marker.id);
        self.word(label).word(marker.kind).word(format_args!("{:?}", marker.text));
        if marker.left_open {
            self.word("left-open");
        }
        self.lineage(marker.parent, marker.external).span(marker.span)
    }

    fn dispatch(&mut self, dispatch: &Dispatch) -> &mut Self {
        let kernel = self.catalogue.kernel(dispatch.kernel);
        let name = self.catalogue.kernel_name(dispatch.kernel);
        self.word(format_args!("dispatch {name:?}"));
        self.field("grid", extent(dispatch.grid))
            .field("workgroup", extent(dispatch.workgroup))
            .particular("lds", Some(dispatch.lds_size))
            .particular("scratch", Some(dispatch.scratch_size))
            .particular("sgprs", kernel.and_then(|kernel| kernel.sgprs))
            .particular("vgprs", kernel.and_then(|kernel| kernel.vgprs))
            .particular("agprs", kernel.and_then(|kernel| kernel.agprs))
            .packet(Some(dispatch.packet))
            .work(&dispatch.work)
    }

    fn copy(&mut self, copy: &Copy) -> &mut Self {
        let [from, to] = [copy.source, copy.destination].map(|id| self.catalogue.agent_name(id));
        self.word("copy").word(copy.direction).field("from", from).field("to", to).field("bytes", copy.bytes);
        self.optional("rectangle", copy.rectangle.map(extent)).particular("engine", copy.engine);
        self.packet(copy.packet).work(&copy.work)
    }

    fn allocation(&mut self, allocation: &Allocation) -> &mut Self {
        let agent = allocation.agent.map(|id| self.catalogue.agent_name(id));
        self.word(allocation.kind)
            .opaque("address", Some(allocation.address.0))
            .field("bytes", allocation.bytes);
        self.optional("agent", agent).lineage(allocation.parent, None).span(allocation.span)
    }

    fn code_object(&mut self, code: &CodeObject) -> &mut Self {
        let agent = code.agent.map(|id| self.catalogue.agent_name(id));
        self.word(code.event)
            .opaque("code-object", Some(code.handle.0))
            .particular("bytes", Some(code.bytes));
        self.optional("agent", agent).lineage(code.parent, None).time(code.time)
    }

    fn packet(&mut self, packet: Option<Packet>) -> &mut Self {
        let Some(packet) = packet else { return self };
        let queue = self.labels.queues.of(packet.queue);
        self.field("agent", self.catalogue.agent_name(packet.agent));
        self.field("packet", format_args!("q{queue}.{}", packet.index))
            .particular("in-batch", Some(packet.batch_ordinal))
    }

    fn work(&mut self, work: &Work) -> &mut Self {
        self.origin(work).span(work.span)
    }

    fn origin(&mut self, work: &Work) -> &mut Self {
        let thread = self.labels.threads.of(work.thread);
        self.stream(work.stream);
        self.field("thread", format_args!("t{thread}")).lineage(work.parent, work.external)
    }

    /// A stream that is not defined goes by its handle.
    fn stream(&mut self, stream: Option<Handle>) -> &mut Self {
        let defined = stream.filter(|&id| self.catalogue.stream(id).is_some());
        match defined.map(|id| self.labels.stream(id)) {
            Some(label) => self.field("stream", label),
            None => self.opaque("stream", stream.map(|handle| handle.0)),
        }
    }

    fn lineage(&mut self, parent: Option<CorrelationId>, external: Option<ExternalId>) -> &mut Self {
        let parent = parent.map(|id| self.labels.call(id));
        self.optional("parent", parent).optional("external", external)
    }

    fn span(&mut self, span: Span) -> &mut Self {
        self.particular("time", Some(format_args!("{}..{}", span.start, span.end)))
            .particular("flaw", span.flaw())
    }

    fn time(&mut self, time: Nanos) -> &mut Self {
        self.particular("time", Some(time))
    }

    fn opaque(&mut self, key: &str, value: Option<u64>) -> &mut Self {
        let label = value.map(|value| self.labels.opaque(value));
        self.optional(key, label)
    }

    /// A field that depends on the machine.
    fn particular(&mut self, key: &str, value: Option<impl Display>) -> &mut Self {
        self.optional(key, value.filter(|_| self.detail == Detail::Full))
    }

    fn optional(&mut self, key: &str, value: Option<impl Display>) -> &mut Self {
        match value {
            Some(value) => self.field(key, value),
            None => self,
        }
    }

    fn field(&mut self, key: impl Display, value: impl Display) -> &mut Self {
        self.word(format_args!("{key}={value}"))
    }

    fn word(&mut self, word: impl Display) -> &mut Self {
        self.append(&word)
    }

    fn append(&mut self, word: &dyn Display) -> &mut Self {
        std::fmt::Write::write_fmt(&mut self.text, format_args!(" {word}")).expect("a string takes any text");
        self
    }
}

/// A formatted value as it is, unless it could pass for several fields or disturb a terminal.
fn one_word(value: &Name) -> String {
    let is_quoted = value.as_bytes().starts_with(b"\"");
    let is_safe = |byte: &u8| byte.is_ascii_graphic() || (is_quoted && *byte == b' ');
    if value.as_bytes().iter().all(is_safe) { value.to_text().into_owned() } else { format!("{value:?}") }
}

fn extent([x, y, z]: [u32; 3]) -> String {
    format!("{x}x{y}x{z}")
}
