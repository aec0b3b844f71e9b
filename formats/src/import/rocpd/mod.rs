//! The rocpd database that rocprofv3 writes, in schema 3.
//!
//! The names of its tables end in a UUID. A merged database has a set of tables for each of its sources, and hsalab's
//! export has all processes in one set. That export keeps what the schema has no column for in `extdata`, under `hsalab`.

mod definitions;
mod device;
mod host;

use std::collections::BTreeMap;

use serde_json::Value;

use super::builder::ProcessId;
use super::database::{Database, Row};
use super::{Builder, Source, refusal};
use crate::trace::{Kernel, Loss, LossCause, Work};
use crate::{CorrelationId, Error, ExternalId, Name, Span, ThreadId};

/// Each set of tables has this one.
const PROCESSES: &str = "rocpd_info_process";
/// rocprofv3 creates these even if they stay empty, and a trace without one of them would mislead.
const ESSENTIAL: [&str; 4] = ["string", "event", "region", "kernel_dispatch"];
/// A database without one of these gets a note.
const EXPECTED: [&str; 3] = ["info_kernel_symbol", "memory_copy", "memory_allocate"];
/// The tables that a trace has no place for, and what their rows are.
const SKIPPED: [(&str, &str); 4] = [
    ("pmc_event", "counter values"),
    ("gpu_pc_sample", "PC samples"),
    ("graph_launch", "summaries of graph launches"),
    ("hip_event", "completions of HIP events"),
];

pub(super) fn recognises(database: &Database) -> bool {
    database.tables().any(|table| table.starts_with(PROCESSES))
}

pub(super) fn read(source: &Source, builder: &mut Builder) -> Result<(), Error> {
    let database = Database::open(source)?;
    for suffix in database.tables().filter_map(|table| table.strip_prefix(PROCESSES)) {
        let tables = Tables { database: &database, suffix };
        tables.require_known_schema()?;
        let mut reader = Reader { source, builder, tables, known: Known::default() };
        reader.definitions()?;
        reader.report_absent_tables()?;
        reader.host()?;
        reader.device()?;
        for (table, what) in SKIPPED {
            builder.skip_many(source, what.as_bytes(), database.count(&tables.name(table))?);
        }
    }
    Ok(())
}

/// One set of tables.
#[derive(Clone, Copy)]
struct Tables<'a> {
    database: &'a Database,
    suffix: &'a str,
}

impl Tables<'_> {
    fn name(self, table: &str) -> String {
        format!("rocpd_{table}{}", self.suffix)
    }

    /// As [`Database::select`].
    fn select(self, table: &str, columns: &str) -> Result<String, Error> {
        self.database.select(&self.name(table), columns)
    }

    fn each(
        self,
        table: &str,
        columns: &str,
        visit: &mut dyn FnMut(Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.database.each(&format!("SELECT * FROM {}", self.select(table, columns)?), visit)
    }

    /// As [`Database::each_of`].
    fn joined(
        self,
        table: &str,
        query: &str,
        visit: &mut dyn FnMut(Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.database.each_of(&self.name(table), query, visit)
    }

    fn strings(self) -> Result<String, Error> {
        self.select("string", "id string")
    }

    fn events(self) -> Result<String, Error> {
        self.select("event", "id category_id? stack_id? parent_stack_id? correlation_id? extdata?")
    }

    fn require_known_schema(self) -> Result<(), Error> {
        self.each("metadata", "tag value", &mut |row| match &*row.text(1) {
            [b'3'] | [b'3', b'.', ..] => Ok(()),
            version if *row.text(0) == *b"schema_version" => Err(refusal(format!(
                "a rocpd database in schema {}, and this hsalab reads schema 3; convert it with `rocpd convert -f csv`",
                Name::from(&version[..version.len().min(20)])
            ))),
            _ => Ok(()),
        })
    }
}

/// What the rows of records refer to, by the ids of its own rows.
#[derive(Default)]
struct Known {
    processes: BTreeMap<u64, ProcessId>,
    threads: BTreeMap<u64, ThreadId>,
    /// A process defines each when it first runs. Most never do.
    kernels: BTreeMap<u64, Kernel>,
    /// The ids that an export's rows stand for, if not their own.
    renumbered: BTreeMap<(Numbered, u64), Option<u64>>,
}

/// The things that an export may have to renumber, since its processes share the tables.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Numbered {
    Queue,
    Stream,
    Kernel,
    CodeObject,
}

struct Reader<'a> {
    source: &'a Source,
    builder: &'a mut Builder,
    tables: Tables<'a>,
    known: Known,
}

impl Reader<'_> {
    fn report_absent_tables(&mut self) -> Result<(), Error> {
        let tables = self.tables;
        let absent = |wanted: &[&str]| {
            let absent = wanted.iter().filter(|table| !tables.database.has_table(&tables.name(table)));
            let names = Vec::from_iter(absent.map(|table| format!("rocpd_{table}")));
            (!names.is_empty()).then(|| format!("the database has no table {}", names.join(" or ")))
        };
        if let Some(line) = absent(&EXPECTED) {
            self.builder.note(self.source, &line);
        }
        let Some(line) = absent(&ESSENTIAL) else { return Ok(()) };
        let loss = Loss::default().cause(LossCause::Reported).detail(format!("incomplete: {line}").into());
        self.known.processes.values().try_for_each(|&process| self.builder.push(process, loss.clone()))
    }

    /// As [`Known::common`]. A negative time is a missing one, unless hsalab's export stored a large one so.
    fn common(&mut self, row: Row<'_>) -> Result<(ProcessId, Work), Error> {
        let (process, mut work) = self.known.common(row)?;
        for time in [&mut work.span.start, &mut work.span.end] {
            if time.0 > i64::MAX as u64 && !self.builder.process(process).states_parents {
                time.0 = 0;
                self.builder.skip(self.source, "negative times");
            }
        }
        Ok((process, work))
    }
}

impl Known {
    fn process(&self, row: Option<u64>) -> Result<ProcessId, Error> {
        let only = || self.processes.values().next().filter(|_| self.processes.len() == 1);
        let found = row.and_then(|row| self.processes.get(&row)).or_else(only);
        found.copied().ok_or_else(|| refusal(format!("a row is of a process that {PROCESSES} does not list")))
    }

    fn id(&self, kind: Numbered, row: Option<u64>) -> Option<u64> {
        self.renumbered.get(&(kind, row?)).copied().unwrap_or(row)
    }

    /// Reads the columns with which each query for records begins: `pid`, `tid`, `start`, `end`, `stack_id` and
    /// `correlation_id`. The `stack_id`, which is rocprofiler's correlation id, is given as the parent.
    fn common(&self, row: Row<'_>) -> Result<(ProcessId, Work), Error> {
        let thread = row.number(1)?;
        let work = Work {
            thread: self.threads.get(&thread).copied().unwrap_or(ThreadId(thread as u32)),
            span: Span::new(row.number(2)?, row.number(3)?),
            parent: row.optional(4)?.map(CorrelationId),
            external: row.optional(5)?.filter(|&id| id != 0).map(ExternalId),
            ..Work::default()
        };
        Ok((self.process(row.optional(0)?)?, work))
    }
}

/// A column of JSON. AMD's tools do not always write that well, and nothing essential is in it.
fn json(row: Row<'_>, place: usize) -> Value {
    match &*row.text(place) {
        b"" | b"{}" => Value::Null,
        text => serde_json::from_str(&String::from_utf8_lossy(text)).unwrap_or_default(),
    }
}

/// What hsalab's export has added to a row.
fn ours(row: Row<'_>, place: usize) -> Value {
    json(row, place).get_mut("hsalab").map(Value::take).unwrap_or_default()
}

fn narrow(value: &Value) -> Option<u32> {
    value.as_u64()?.try_into().ok()
}
