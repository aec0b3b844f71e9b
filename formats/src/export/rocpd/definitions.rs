//! The rows of the `rocpd_info_*` tables for one process. Most are written when a record first refers to them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::tables::{Cell, Tables, extdata, insert};
use crate::export::Scanned;
use crate::folder::Process;
use crate::trace::{Agent, AgentKind, Catalogue, CodeObject, Kernel, Subject};
use crate::{AgentId, Error, Handle, KernelId, Name, QueueId, Span, ThreadId};

/// The kernel as which a memset is stored, since the schema has no table for those.
const MEMSET: &str = "Memset (Device)";

pub(super) struct Definitions<'a, 'db> {
    pub(super) tables: &'a mut Tables<'db>,
    pub(super) catalogue: &'a Catalogue,
    /// The rows of the process's host, and of the process.
    pub(super) nid: u64,
    pub(super) pid: u64,
    /// The row of each thing by its table and its id in the trace. `None` is the row for records that name no such thing.
    rows: BTreeMap<(&'static str, Option<u64>), u64>,
}

impl<'a, 'db> Definitions<'a, 'db> {
    /// Writes the process, whose records span `extent`, with its host and its agents.
    pub(super) fn new(
        tables: &'a mut Tables<'db>,
        process: &Process,
        scanned: &'a Scanned,
        extent: Span,
    ) -> Result<Self, Error> {
        let (header, catalogue) = (&scanned.header, &scanned.catalogue);
        let nid = match tables.nodes.get(&header.host) {
            Some(&nid) => nid,
            None => {
                let hash =
                    u64::from(crc32fast::hash(header.host.as_bytes())) << 16 | tables.nodes.len() as u64;
                insert!(
                    tables, "info_node",
                    hash: hash, machine_id: header.host.to_string(), system_name: "Linux",
                    hostname: &header.host,
                )?
            }
        };
        tables.nodes.insert(header.host.clone(), nid);
        let words = Vec::from_iter(header.command.iter().map(Name::to_text));
        let place = [("RANK", header.rank), ("WORLD_SIZE", header.world_size)];
        let environment =
            place.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_string().into())));
        let ours = json!({ "command": words, "warnings": scanned.gaps, "simulated": process.is_simulated() });
        let (pid, Span { start, end }) = (tables.claim("info_process", header.pid.into()), extent);
        insert!(
            tables, "info_process",
            id: pid, nid: nid, ppid: 0_u32, pid: header.pid, init: start.0, fini: end.0, start: start.0,
            end: end.0, command: words.join(" "),
            environment: Value::Object(environment.collect()).to_string(), extdata: extdata(ours),
        )?;
        let mut definitions = Self { tables, catalogue, nid, pid, rows: BTreeMap::new() };
        catalogue.agents().try_for_each(|agent| definitions.agent(agent.id).map(drop))?;
        Ok(definitions)
    }

    /// The row for `id`, which `write` adds if it is new. That is given the row's id, and the `extdata` that undoes it.
    fn row(
        &mut self,
        table: &'static str,
        id: Option<u64>,
        write: &dyn Fn(&mut Self, u64, Value) -> Result<u64, Error>,
    ) -> Result<u64, Error> {
        if let Some(&row) = self.rows.get(&(table, id)) {
            return Ok(row);
        }
        let row = self.tables.claim(table, id.unwrap_or(0));
        self.rows.insert((table, id), row);
        write(self, row, if id == Some(row) { json!({}) } else { json!({ "id": id }) })
    }

    fn label(&self, subject: Subject, id: u64) -> Option<String> {
        self.catalogue.label(subject, id).map(|name| name.to_text().into())
    }

    pub(super) fn thread(&mut self, ThreadId(thread): ThreadId) -> Result<u64, Error> {
        self.row("info_thread", Some(thread.into()), &|own, row, _| {
            let name = own.label(Subject::Thread, thread.into());
            insert!(
                own.tables, "info_thread",
                id: row, nid: own.nid, ppid: 0_u32, pid: own.pid, tid: thread, name: name,
            )
        })
    }

    /// The track of a thread's marks.
    pub(super) fn track(&mut self, thread: ThreadId, category: &str) -> Result<u64, Error> {
        self.row("track", Some(thread.0.into()), &|own, row, _| {
            let (tid, name) = (own.thread(thread)?, own.tables.string(category)?);
            insert!(own.tables, "track", id: row, nid: own.nid, pid: own.pid, tid: tid, name_id: name)
        })
    }

    pub(super) fn agent(&mut self, id: AgentId) -> Result<u64, Error> {
        self.row("info_agent", Some(id.0.into()), &|own, row, _| {
            let agent = own.catalogue.agent(id).cloned().unwrap_or_default();
            // Not every format gives nodes, and AMD's tools tell agents apart by them.
            let is_unique = own.catalogue.agents().filter(|other| other.node == agent.node).count() == 1;
            let (node, label) =
                (if is_unique { agent.node.0 } else { id.0 }, own.label(Subject::Agent, id.0.into()));
            let kind = [(AgentKind::Cpu, "CPU"), (AgentKind::Gpu, "GPU")]
                .into_iter()
                .find(|known| known.0 == agent.kind);
            let user_name = label.clone().unwrap_or_else(|| agent.product.to_text().into());
            insert!(
                own.tables, "info_agent",
                id: row, nid: own.nid, pid: own.pid, type: kind.map(|kind| kind.1), absolute_index: node,
                logical_index: node, type_index: agent.index, uuid: 0_u32, name: &agent.name, model_name: "",
                vendor_name: "", product_name: &agent.product, user_name: user_name,
                extdata: properties(&agent, node, label).to_string(),
            )
        })
    }

    pub(super) fn queue(&mut self, QueueId(id): QueueId) -> Result<u64, Error> {
        self.row("info_queue", Some(id), &|own, row, ours| {
            insert!(
                own.tables, "info_queue",
                id: row, nid: own.nid, pid: own.pid, name: format!("Queue {id}"), extdata: extdata(ours),
            )
        })
    }

    pub(super) fn stream(&mut self, id: Option<Handle>) -> Result<u64, Error> {
        self.row("info_stream", id.map(|id| id.0), &|own, row, mut ours| {
            if let Some(stream) = id.and_then(|id| own.catalogue.stream(id)) {
                ours["kind"] = stream.kind.to_string().into();
                ours["handle"] = stream.handle.map(|handle| handle.0).into();
                ours["thread"] = stream.thread.map(|thread| thread.0).into();
            }
            let label = id.and_then(|id| own.label(Subject::Stream, id.0));
            ours["label"] = label.clone().into();
            let name = label.unwrap_or_else(|| match id {
                None | Some(Handle(0)) => "Default Stream".to_owned(),
                Some(id) => format!("Stream {id}"),
            });
            insert!(
                own.tables, "info_stream",
                id: row, nid: own.nid, pid: own.pid, name: name, extdata: extdata(ours),
            )
        })
    }

    /// Adds a code object as it is loaded. Its handle may have stood for another before.
    pub(super) fn load(&mut self, loaded: &CodeObject) -> Result<(), Error> {
        self.rows.remove(&("info_code_object", Some(loaded.handle.0)));
        self.code_object(Some(loaded.handle), Some(loaded)).map(drop)
    }

    fn code_object(&mut self, id: Option<Handle>, loaded: Option<&CodeObject>) -> Result<u64, Error> {
        self.row("info_code_object", id.map(|id| id.0), &|own, row, mut ours| {
            let agent = loaded.and_then(|loaded| loaded.agent).map(|agent| own.agent(agent)).transpose()?;
            if let Some(loaded) = loaded {
                (ours["time"], ours["thread"]) = (loaded.time.0.into(), loaded.thread.0.into());
                ours["parent"] = loaded.parent.map(|parent| parent.0).into();
            }
            insert!(
                own.tables, "info_code_object",
                id: row, nid: own.nid, pid: own.pid, agent_id: agent, uri: loaded.map(|it| &it.uri),
                load_base: loaded.map(|it| it.address.0), load_size: loaded.map(|it| it.bytes),
                extdata: extdata(ours),
            )
        })
    }

    /// A kernel's symbol, or with `None` that of memsets.
    pub(super) fn kernel(&mut self, id: Option<KernelId>) -> Result<u64, Error> {
        self.row("info_kernel_symbol", id.map(|id| id.0), &|own, row, ours| {
            let kernel = id.and_then(|id| own.catalogue.kernel(id)).cloned().unwrap_or_default();
            let Kernel { kernarg_size, lds_size, scratch_size, sgprs, vgprs, agprs, .. } = kernel;
            let code_object = own.code_object(kernel.code_object, None)?;
            let names = id.map(|id| (own.catalogue.kernel_name(id), own.catalogue.demangled_name(id)));
            let (symbol, readable) = names.unwrap_or_else(|| (MEMSET.into(), MEMSET.into()));
            let symbol = Cell::from(format!("{}.kd", symbol.to_text()));
            insert!(
                own.tables, "info_kernel_symbol",
                id: row, nid: own.nid, pid: own.pid, code_object_id: code_object, kernel_name: symbol,
                display_name: &readable, kernarg_segment_size: kernarg_size, group_segment_size: lds_size,
                private_segment_size: scratch_size, sgpr_count: sgprs, arch_vgpr_count: vgprs,
                accum_vgpr_count: agprs, extdata: extdata(ours),
            )
        })
    }
}

/// An agent's `extdata`, under the names of `rocprofiler_agent_t`.
fn properties(agent: &Agent, logical_node: u32, label: Option<String>) -> Value {
    let (kind, [units, clock]) = match agent.kind {
        AgentKind::Cpu => (1, ["cpu_cores_count", "max_engine_clk_ccompute"]),
        AgentKind::Gpu => (2, ["cu_count", "max_engine_clk_fcompute"]),
        AgentKind::Unknown => (0, ["cu_count", "max_engine_clk_fcompute"]),
    };
    json!({
        "type": kind,
        "node_id": agent.node.0,
        "logical_node_id": logical_node,
        "logical_node_type_id": agent.index,
        "name": agent.name.to_text(),
        "product_name": agent.product.to_text(),
        units: agent.compute_units,
        clock: agent.clock_mhz,
        "simd_per_cu": agent.simds_per_unit,
        "max_waves_per_cu": agent.waves_per_unit,
        "wave_front_size": agent.wavefront_size,
        "workgroup_max_size": agent.max_workgroup_size,
        "lds_size_in_kb": agent.lds_size / 1024,
        "mem_banks": [{ "size_in_bytes": agent.memory }],
        "hsalab": { "uuid": agent.uuid.to_text(), "label": label },
    })
}
