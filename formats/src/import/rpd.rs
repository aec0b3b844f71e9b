//! The `.rpd` database of rocmProfileData. Its tables also begin with `rocpd_`, and have another schema.

use super::builder::domain_of;
use super::database::{Database, Row};
use super::roctracer::{Activity, Kind, Processes};
use super::{Builder, Source, arguments};
use crate::trace::{Call, Dispatch, Domain, Marker, MarkerKind, Work};
use crate::{CorrelationId, Error, Span, ThreadId};

/// The launches whose grid counts work-items. That of the others counts workgroups.
const LAUNCHES_BY_WORK_ITEM: [&[u8]; 2] = [b"hipExtModuleLaunchKernel", b"hipHccModuleLaunchKernel"];
/// How the names end under which the profiler times itself.
const OVERHEAD: [&str; 4] = ["::writeRows", "_activity_callback", "rpdflush", "BLOCKING"];

pub(super) fn recognises(database: &Database) -> bool {
    database.has_column("rocpd_op", "gpuId") || database.has_column("rocpd_api", "apiName_id")
}

pub(super) fn read(source: &Source, builder: &mut Builder) -> Result<(), Error> {
    let (database, mut processes) = (Database::open(source)?, Processes::new(source, builder));
    let strings = database.select("rocpd_string", "id string")?;
    // From schema 3 on, arguments have a table of their own.
    let texts = if database.has_table("rocpd_ustring") { "rocpd_ustring" } else { "rocpd_string" };
    let texts = database.select(texts, "id string")?;
    let calls = database.select("rocpd_api", "id pid tid start end apiName_id args_id?")?;
    let copies = database.select("rocpd_copyapi", "api_ptr_id size?")?;
    let launches = database.select(
        "rocpd_kernelapi",
        "api_ptr_id gridX? gridY? gridZ? workgroupX? workgroupY? workgroupZ? groupSegmentSize? privateSegmentSize?",
    )?;
    let query = format!(
        "SELECT a.id, a.pid, a.tid, a.start, a.end, n.string, t.string, c.size, k.* FROM {calls} a
         LEFT JOIN {strings} n ON n.id = a.apiName_id LEFT JOIN {texts} t ON t.id = a.args_id
         LEFT JOIN {copies} c ON c.api_ptr_id = a.id LEFT JOIN {launches} k ON k.api_ptr_id = a.id"
    );
    database.each_of("rocpd_api", &query, &mut |row| host_event(row, &mut processes))?;

    let work = database.select("rocpd_op", "id gpuId queueId? start end description_id? opType_id?")?;
    let links = database.select("rocpd_api_ops", "api_id op_id")?;
    let query = format!(
        "SELECT l.api_id, a.pid, o.gpuId, o.start, o.end, d.string, t.string, o.queueId FROM {work} o
         LEFT JOIN {strings} d ON d.id = o.description_id LEFT JOIN {strings} t ON t.id = o.opType_id
         LEFT JOIN (SELECT op_id, min(api_id) AS api_id FROM {links} GROUP BY op_id) l ON l.op_id = o.id
         LEFT JOIN {calls} a ON a.id = l.api_id"
    );
    database.each_of("rocpd_op", &query, &mut |row| device_work(row, &mut processes))?;

    for (table, what) in [
        ("rocpd_monitor", "readings of sensors"),
        ("rocpd_counter", "counter values"),
        ("rocpd_stackframe", "stack frames"),
    ] {
        processes.builder.skip_many(source, what.as_bytes(), database.count(table)?);
    }
    processes.finish()
}

fn host_event(row: Row<'_>, processes: &mut Processes) -> Result<(), Error> {
    let (name, text) = (row.text(5), row.text(6));
    if OVERHEAD.iter().any(|end| name.ends_with(end.as_bytes())) {
        processes.builder.skip(processes.source, "spans of the profiler's own work");
        return Ok(());
    }
    let (id, process) = (CorrelationId(row.number(0)?), processes.get(row.narrow(1)?)?);
    let (thread, span) = (ThreadId(row.narrow(2)?.unwrap_or(0)), Span::new(row.number(3)?, row.number(4)?));
    let builder = &mut *processes.builder;
    if domain_of(&name) == Domain::Unknown && !name.starts_with(b"cu") {
        let kind = if span.start == span.end { MarkerKind::Mark } else { MarkerKind::ThreadRange };
        let text = if *name == *b"UserMarker" { &*text } else { &*name }.into();
        return builder.push(process, Marker { id, thread, kind, text, span, ..Marker::default() });
    }
    let operation = builder.definitions(process).operation(&name)?.id;
    builder.push(process, Call { id, thread, operation, span, ..Call::default() })?;

    let text = String::from_utf8_lossy(&text);
    let pairs = text.split(" | ").filter_map(|pair| pair.split_once('='));
    let listed = pairs.map(|(name, value)| arguments::named(name.trim().as_bytes(), value.trim().as_bytes()));
    let mut details = arguments::details(id, listed.collect());
    details.bytes = row.optional(7)?.or(details.bytes);
    if id.0 != 0 && (details.bytes.is_some() || !details.arguments.is_empty()) {
        builder.push(process, details)?;
    }
    if row.optional(8)?.is_none() {
        return Ok(());
    }
    let (mut grid, workgroup) = (row.extent(9)?, row.extent(12)?);
    if !LAUNCHES_BY_WORK_ITEM.contains(&&*name) {
        grid = [0, 1, 2].map(|axis| grid[axis].saturating_mul(workgroup[axis]));
    }
    let (work, lds_size) = (Work::default().parent(Some(id)), row.narrow(15)?.unwrap_or(0));
    builder.supplement(process, Dispatch { work, grid, workgroup, lds_size, ..Dispatch::default() })
}

fn device_work(row: Row<'_>, processes: &mut Processes) -> Result<(), Error> {
    let (name, word) = (row.text(5), row.text(6));
    let Some(kind) = Kind::named(&word).or((!name.is_empty()).then_some(Kind::Kernel)) else {
        processes
            .builder
            .skip(processes.source, if word.is_empty() { b"unnamed operations" } else { &*word });
        return Ok(());
    };
    let work = Work::default()
        .parent(row.optional(0)?.map(CorrelationId))
        .span(Span::new(row.number(3)?, row.number(4)?));
    let activity = Activity {
        kind,
        name: if name.is_empty() { &word } else { &name },
        device: row.narrow(2)?.unwrap_or(0),
        queue: row.number(7)?,
        bytes: 0,
        dispatch: Dispatch::default().work(work),
    };
    let process = processes.get(row.narrow(1)?)?;
    processes.add(process, &activity)
}
