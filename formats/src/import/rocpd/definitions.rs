//! The `rocpd_info_*` tables: processes, threads, agents, queues, streams, code objects and kernels.

use serde_json::Value;

use super::{Numbered, Reader, json, narrow, ours};
use crate::import::builder::ProcessId;
use crate::import::database::Row;
use crate::import::refusal;
use crate::trace::{
    Agent, AgentKind, CodeObject, CodeObjectEvent, Kernel, Label, Stream, StreamKind, Subject,
};
use crate::{
    Address, AgentId, CorrelationId, Error, Handle, Header, KernelId, Name, Nanos, NodeId, ThreadId, header,
    job, rocprofiler,
};

/// The most bytes that a set's symbols take in memory, and about what one takes besides its names.
const MAX_SYMBOLS: usize = 96 << 20;
const OVERHEAD: usize = 160;
/// The most threads, queues and streams that a set lists.
const MAX_LISTED: usize = 1 << 20;

impl Reader<'_> {
    pub(super) fn definitions(&mut self) -> Result<(), Error> {
        let tables = self.tables;
        let query = format!(
            "SELECT p.*, n.hostname FROM {} p LEFT JOIN {} n ON n.id = p.nid",
            tables.select("info_process", "id pid command? environment? extdata? nid?")?,
            tables.select("info_node", "id hostname?")?
        );
        tables.joined("info_process", &query, &mut |row| self.process(row))?;
        tables.each("info_thread", "id pid? tid name? extdata?", &mut |row| self.thread(row))?;
        let columns = "id pid? type? absolute_index? type_index? name? product_name? extdata?";
        tables.each("info_agent", columns, &mut |row| self.agent_row(row))?;
        tables.each("info_queue", "id extdata?", &mut |row| {
            self.renumber(Numbered::Queue, row, &ours(row, 1))
        })?;
        tables.each("info_stream", "id pid? extdata?", &mut |row| self.stream(row))?;
        let columns = "id pid? agent_id? uri? load_base? load_size? extdata?";
        tables.each("info_code_object", columns, &mut |row| self.code_object(row))?;
        let columns = "id kernel_name? display_name? code_object_id? kernarg_segment_size? group_segment_size? \
                       private_segment_size? sgpr_count? arch_vgpr_count? accum_vgpr_count? extdata?";
        let mut size = 0;
        tables.each("info_kernel_symbol", columns, &mut |row| self.symbol(row, &mut size))
    }

    fn process(&mut self, row: Row<'_>) -> Result<(), Error> {
        let (environment, ours) = (json(row, 3), ours(row, 4));
        let place = job::rank_among(&|name| Some(environment[name].as_str()?.to_owned()));
        let texts = |key: &str| {
            Some(Vec::from_iter(ours[key].as_array()?.iter().filter_map(Value::as_str).map(Name::from)))
        };
        let words = || {
            row.text(2).split(|&byte| byte == b' ').filter(|word| !word.is_empty()).map(Name::from).collect()
        };
        let header = Header {
            host: row.name(6),
            pid: row.narrow(1)?.unwrap_or(0),
            command: header::shorten(texts("command").unwrap_or_else(words)),
            rank: place.map(|place| place.rank),
            world_size: place.and_then(|place| place.size),
            simulated: ours["simulated"] == true,
            ..Header::default()
        };
        let process = self.builder.add_process(self.source, header)?;
        self.builder.process(process).states_parents = !ours.is_null();
        self.known.processes.insert(row.number(0)?, process);
        texts("warnings")
            .into_iter()
            .flatten()
            .try_for_each(|line| self.builder.exported_warning(process, line))
    }

    fn thread(&mut self, row: Row<'_>) -> Result<(), Error> {
        let (process, thread) = (self.known.process(row.optional(1)?)?, row.narrow(2)?.unwrap_or(0));
        self.known.threads.insert(row.number(0)?, ThreadId(thread));
        self.limit_listed()?;
        self.label(process, Subject::Thread, thread.into(), row.name(3))
    }

    fn agent_row(&mut self, row: Row<'_>) -> Result<(), Error> {
        let (process, more) = (self.known.process(row.optional(1)?)?, json(row, 7));
        let (kind, [units, clock]) = match &*row.text(2) {
            b"CPU" => (AgentKind::Cpu, ["cpu_cores_count", "max_engine_clk_ccompute"]),
            b"GPU" => (AgentKind::Gpu, ["cu_count", "max_engine_clk_fcompute"]),
            _ => (AgentKind::Unknown, ["cu_count", "max_engine_clk_fcompute"]),
        };
        let number = |key: &str| narrow(&more[key]).unwrap_or(0);
        let banks = more["mem_banks"].as_array().into_iter().flatten();
        let definitions = self.builder.definitions(process);
        definitions.charge(&[&row.text(5), &row.text(6)])?;
        let agent = definitions.agent(row.number(0)?)?;
        *agent = Agent {
            id: agent.id,
            kind,
            node: NodeId(narrow(&more["node_id"]).or(row.narrow(3)?).unwrap_or(0)),
            index: row.narrow(4)?.unwrap_or(0),
            uuid: more["hsalab"]["uuid"].as_str().unwrap_or_default().into(),
            name: row.name(5),
            product: row.name(6),
            memory: banks.filter_map(|bank| bank["size_in_bytes"].as_u64()).fold(0, u64::saturating_add),
            compute_units: number(units),
            simds_per_unit: number("simd_per_cu"),
            waves_per_unit: number("max_waves_per_cu"),
            wavefront_size: number("wave_front_size"),
            max_workgroup_size: number("workgroup_max_size"),
            lds_size: number("lds_size_in_kb").saturating_mul(1024),
            clock_mhz: number(clock),
        };
        let id = agent.id.0.into();
        self.label(process, Subject::Agent, id, more["hsalab"]["label"].as_str().unwrap_or_default().into())
    }

    fn stream(&mut self, row: Row<'_>) -> Result<(), Error> {
        let ours = ours(row, 2);
        self.renumber(Numbered::Stream, row, &ours)?;
        let Some(id) = self.known.id(Numbered::Stream, row.optional(0)?) else { return Ok(()) };
        let process = self.known.process(row.optional(1)?)?;
        let kinds = [StreamKind::Null, StreamKind::PerThread, StreamKind::Created];
        if let Some(kind) = kinds.into_iter().find(|kind| ours["kind"] == kind.to_string()) {
            let (handle, thread) =
                (ours["handle"].as_u64().map(Handle), narrow(&ours["thread"]).map(ThreadId));
            self.builder.push(process, Stream { id: Handle(id), kind, handle, thread })?;
        }
        self.label(process, Subject::Stream, id, ours["label"].as_str().unwrap_or_default().into())
    }

    fn code_object(&mut self, row: Row<'_>) -> Result<(), Error> {
        let ours = ours(row, 6);
        self.renumber(Numbered::CodeObject, row, &ours)?;
        let Some(id) = self.known.id(Numbered::CodeObject, row.optional(0)?) else { return Ok(()) };
        // An export lists each code object that a kernel names, whether or not its loading was recorded.
        if row.optional(5)?.is_none() {
            return Ok(());
        }
        let process = self.known.process(row.optional(1)?)?;
        let loaded = CodeObject {
            handle: Handle(id),
            parent: ours["parent"].as_u64().map(CorrelationId),
            thread: ThreadId(narrow(&ours["thread"]).unwrap_or(0)),
            event: CodeObjectEvent::Load,
            time: Nanos(ours["time"].as_u64().unwrap_or(0)),
            agent: row.optional(2)?.map(|agent| self.agent(process, agent, AgentKind::Gpu)).transpose()?,
            uri: row.name(3),
            address: Address(row.number(4)?),
            bytes: row.number(5)?,
        };
        self.builder.push(process, loaded)
    }

    fn symbol(&mut self, row: Row<'_>, size: &mut usize) -> Result<(), Error> {
        let (name, readable) = (row.text(1), row.text(2));
        *size += OVERHEAD + name.len() + readable.len();
        if *size > MAX_SYMBOLS {
            return Err(refusal(format!(
                "its kernels' symbols take over the limit of {} MiB",
                MAX_SYMBOLS >> 20
            )));
        }
        // AMD's `extdata` repeats the names, and is long.
        if row.text(10).starts_with(br#"{"hsalab""#) {
            self.renumber(Numbered::Kernel, row, &ours(row, 10))?;
        }
        let name = rocprofiler::kernel_name(&name);
        let readable = if *readable == *name { name } else { rocprofiler::kernel_name(&readable) };
        let kernel = Kernel {
            id: KernelId(self.known.id(Numbered::Kernel, row.optional(0)?).unwrap_or(0)),
            name: if name.is_empty() { readable } else { name }.into(),
            demangled: if readable == name { Name::default() } else { readable.into() },
            code_object: self.known.id(Numbered::CodeObject, row.optional(3)?).map(Handle),
            kernarg_size: row.narrow(4)?.unwrap_or(0),
            lds_size: row.narrow(5)?.unwrap_or(0),
            scratch_size: row.narrow(6)?.unwrap_or(0),
            sgprs: row.narrow(7)?,
            vgprs: row.narrow(8)?,
            agprs: row.narrow(9)?,
        };
        self.known.kernels.insert(row.number(0)?, kernel);
        Ok(())
    }

    /// The agent in this row. One that is not listed is taken to be of `kind`.
    pub(super) fn agent(&mut self, process: ProcessId, row: u64, kind: AgentKind) -> Result<AgentId, Error> {
        let agent = self.builder.definitions(process).agent(row)?;
        if *agent == Agent::default().id(agent.id) {
            (agent.kind, agent.index) = (kind, if kind == AgentKind::Gpu { row as u32 } else { 0 });
        }
        Ok(agent.id)
    }

    /// The kernel in this row, which is defined now if this is its first use.
    pub(super) fn kernel(&mut self, process: ProcessId, row: u64) -> Result<KernelId, Error> {
        let id = KernelId(self.known.id(Numbered::Kernel, Some(row)).unwrap_or(0));
        let definitions = self.builder.definitions(process);
        if definitions.has_kernel(id) {
            return Ok(id);
        }
        let unknown = || Kernel::default().id(id).name(format!("<kernel {id}>").into());
        let symbol = self.known.kernels.get(&row).cloned().unwrap_or_else(unknown);
        definitions.charge(&[symbol.demangled.as_bytes()])?;
        let kernel = definitions.numbered_kernel(id, symbol.name.as_bytes())?;
        *kernel = symbol;
        Ok(id)
    }

    fn renumber(&mut self, kind: Numbered, row: Row<'_>, ours: &Value) -> Result<(), Error> {
        if let Some(id) = ours.get("id") {
            self.known.renumbered.insert((kind, row.number(0)?), id.as_u64());
        }
        self.limit_listed()
    }

    fn limit_listed(&self) -> Result<(), Error> {
        if self.known.threads.len() + self.known.renumbered.len() > MAX_LISTED {
            return Err(refusal(format!("lists over the limit of {MAX_LISTED} threads, queues and streams")));
        }
        Ok(())
    }

    fn label(&mut self, process: ProcessId, subject: Subject, id: u64, name: Name) -> Result<(), Error> {
        if name.is_empty() {
            return Ok(());
        }
        self.builder.definitions(process).charge(&[name.as_bytes()])?;
        self.builder.push(process, Label { subject, id, name })
    }
}
