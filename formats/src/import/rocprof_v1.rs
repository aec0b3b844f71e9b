//! The `results.db` and `results.json` of rocprof v1. An event's `args` are the columns of its row in the database.
//!
//! Its `results.csv` is read with the other tables, in `csv`.

use std::borrow::Cow;

use super::database::{Database, Row};
use super::json::{Ending, Object, Stream};
use super::roctracer::{Activity, Kind, Processes};
use super::{Builder, Source, arguments, refusal};
use crate::trace::{Argument, Call, Dispatch, Marker, MarkerKind, Work};
use crate::{CorrelationId, Error, Handle, Span, ThreadId};

/// `KERN` was called `A` in early releases.
const TABLES: [&str; 7] = ["rocTX", "HIP", "HSA", "OPS", "COPY", "KERN", "A"];
/// HSA's calls are counted apart from HIP's. This keeps their ids apart.
const FIRST_HSA_ID: u64 = 1 << 40;

#[derive(Clone, Copy)]
enum Field {
    Begin,
    End,
    Name,
    KernelName,
    Arguments,
    Data,
    Index,
    Pid,
    Tid,
    Device,
    Gpu,
    Queue,
    Stream,
    Grid,
    Workgroup,
    Lds,
    Scratch,
}

/// In the order of [`Field`].
const COLUMNS: [&str; 17] = [
    "BeginNs",
    "EndNs",
    "Name",
    "KernelName",
    "args",
    "Data",
    "Index",
    "pid",
    "tid",
    "dev-id",
    "gpu-id",
    "queue-id",
    "stream-id",
    "grd",
    "wgr",
    "lds",
    "scr",
];

/// A row of the database, or the `args` of an event.
trait Fields {
    fn has(&self, field: Field) -> bool;
    fn text(&self, field: Field) -> Cow<'_, [u8]>;
    fn wide(&self, field: Field) -> Result<Option<u64>, Error>;
    fn narrow(&self, field: Field) -> Result<Option<u32>, Error>;
}

/// A row, and which of [`COLUMNS`] its table has.
impl Fields for (Row<'_>, [bool; COLUMNS.len()]) {
    fn has(&self, field: Field) -> bool {
        self.1[field as usize]
    }

    fn text(&self, field: Field) -> Cow<'_, [u8]> {
        self.0.text(field as usize)
    }

    fn wide(&self, field: Field) -> Result<Option<u64>, Error> {
        self.0.optional(field as usize)
    }

    fn narrow(&self, field: Field) -> Result<Option<u32>, Error> {
        self.0.narrow(field as usize)
    }
}

impl Fields for Object<'_> {
    fn has(&self, field: Field) -> bool {
        self.get(COLUMNS[field as usize]).is_some()
    }

    fn text(&self, field: Field) -> Cow<'_, [u8]> {
        Object::text(self, COLUMNS[field as usize])
    }

    fn wide(&self, field: Field) -> Result<Option<u64>, Error> {
        self.optional(COLUMNS[field as usize])
    }

    fn narrow(&self, field: Field) -> Result<Option<u32>, Error> {
        self.optional(COLUMNS[field as usize])
    }
}

pub(super) fn recognises(database: &Database) -> bool {
    TABLES.iter().any(|table| database.has_column(table, "BeginNs") || database.has_column(table, "gpu-id"))
}

pub(super) fn read_database(source: &Source, builder: &mut Builder) -> Result<(), Error> {
    let (database, mut processes) = (Database::open(source)?, Processes::new(source, builder));
    let columns = format!("{} {} {}?", COLUMNS[0], COLUMNS[1], COLUMNS[2..].join("? "));
    for table in TABLES {
        if database.has_column(table, "gpu-id") && !database.has_column(table, "BeginNs") {
            return Err(refusal(
                "holds hardware counters, and no trace; record one with `rocprof --timestamp on`",
            ));
        }
        let present = COLUMNS.map(|column| database.has_column(table, column));
        let query = format!("SELECT * FROM {}", database.select(table, &columns)?);
        database.each(&query, &mut |row| add(&(row, present), &mut processes))?;
    }
    processes.finish()
}

pub(super) fn read_json(source: &Source, builder: &mut Builder) -> Result<(), Error> {
    let mut processes = Processes::new(source, builder);
    let mut events = |stream: &mut Stream| {
        stream.elements(|stream| {
            let event = stream.value()?.object()?;
            // The others name tracks, or are arrows that only a time ties to their ends.
            if *event.text("ph") != *b"X" {
                return Ok(());
            }
            let args = event.object("args")?;
            args.require("BeginNs").and(args.require("EndNs"))?;
            add(&args, &mut processes)
        })
    };
    let ending = Stream::read(source, |stream| match stream.peek()? {
        b'[' => events(stream),
        _ => stream.members(|stream, key| if key == b"traceEvents" { events(stream) } else { stream.skip() }),
    })?;
    processes.finish()?;
    if ending == Ending::Truncated {
        builder.truncated(source);
    }
    Ok(())
}

fn add(fields: &dyn Fields, processes: &mut Processes) -> Result<(), Error> {
    let is_dispatch = fields.has(Field::KernelName);
    let name = fields.text(if is_dispatch { Field::KernelName } else { Field::Name });
    let name = name.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\"")).unwrap_or(&name);
    // It stands in for a doorbell, as the start of an arrow.
    if name == b"hsa_dispatch" {
        return Ok(());
    }
    let (process, thread) =
        (processes.get(fields.narrow(Field::Pid)?)?, ThreadId(fields.narrow(Field::Tid)?.unwrap_or(0)));
    let span = Span::new(fields.wide(Field::Begin)?.unwrap_or(0), fields.wide(Field::End)?.unwrap_or(0));
    let first = if name.starts_with(b"hsa_") || name == b"async-copy" { FIRST_HSA_ID } else { 0 };
    let id = fields
        .wide(Field::Index)?
        .filter(|_| !is_dispatch)
        .map(|index| CorrelationId(index.saturating_add(first)));
    if fields.has(Field::Arguments) {
        let (id, operation) =
            (id.unwrap_or_default(), processes.builder.definitions(process).operation(name)?.id);
        processes.builder.push(process, Call { id, thread, operation, span, ..Call::default() })?;
        let listed = listed_arguments(&fields.text(Field::Arguments));
        if id.0 != 0 && !listed.is_empty() {
            processes.builder.push(process, arguments::details(id, listed))?;
        }
        return Ok(());
    }
    if !is_dispatch && !fields.has(Field::Device) && !fields.has(Field::Data) {
        // A mark is given 1 ns.
        let (kind, span) = match span.duration() {
            Some(1) => (MarkerKind::Mark, Span { end: span.start, ..span }),
            _ => (MarkerKind::ThreadRange, span),
        };
        return processes
            .builder
            .push(process, Marker { thread, kind, text: name.into(), span, ..Marker::default() });
    }
    let size = |field| Ok::<_, Error>(fields.narrow(field)?.map_or([0; 3], |size| [size, 1, 1]));
    let stream = fields.wide(Field::Stream)?.map(Handle);
    let dispatch = Dispatch {
        work: Work { parent: id, thread, span, stream, ..Work::default() },
        grid: size(Field::Grid)?,
        workgroup: size(Field::Workgroup)?,
        lds_size: fields.narrow(Field::Lds)?.unwrap_or(0),
        scratch_size: fields.narrow(Field::Scratch)?.unwrap_or(0),
        ..Dispatch::default()
    };
    let activity = Activity {
        kind: Kind::named(name).filter(|_| !is_dispatch).unwrap_or(Kind::Kernel),
        name,
        device: fields.narrow(Field::Device)?.or(fields.narrow(Field::Gpu)?).unwrap_or(0),
        queue: fields.wide(Field::Queue)?.unwrap_or(0),
        bytes: String::from_utf8_lossy(&fields.text(Field::Data)).parse().unwrap_or(0),
        dispatch,
    };
    processes.add(process, &activity)
}

/// The arguments in `( dst(0x10) sizeBytes(64) kernel(scale(float*)))`.
fn listed_arguments(text: &[u8]) -> Vec<Argument> {
    let (mut listed, mut depth, mut name, mut value) = (Vec::new(), 0_usize, 0, 0);
    for (place, &byte) in text.iter().enumerate() {
        match (byte, depth) {
            (b'(', 0) | (b' ', 1) => name = place + 1,
            (b'(', 1) => value = place + 1,
            (b')', 2) => {
                listed.push(arguments::named(&text[name..value - 1], &text[value..place]));
                name = place + 1;
            }
            _ => {}
        }
        depth = (depth + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
    }
    listed
}
