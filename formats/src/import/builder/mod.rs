//! Makes trace files of records that come in any order, in bounded memory.
//!
//! A reader adds a process, then its definitions and records as it meets them. It passes the other
//! tool's correlation ids as they are, in these fields, and 0 or `None` where there is none:
//!
//! | Field | What becomes of it |
//! |---|---|
//! | `Call::id`, `Marker::id` | kept by the first that has it; the others get fresh ones |
//! | `CallDetails::call`, `Work::parent`, `Allocation::parent` | joined to that call, whose thread, external id and size fill what the record lacks |
//! | `Work::id` | fresh if 0 |
//! | `Packet::index` | counted by start time if [`UNNUMBERED`] |
//!
//! A free without a size or an agent gets those of its block. Calls and markers without a parent get the one that encloses them on their thread.

mod definitions;
mod join;
mod nest;

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

pub(super) use definitions::{Definitions, domain_of};

use super::{Source, refusal};
use crate::folder::Converted;
use crate::sort::Sorter;
use crate::trace::{End, EndReason, LEFT_OPEN, Loss, LossCause, Note, Record, Writer, is_about_limits};
use crate::{Error, Header, Name, Nanos, Origin};

/// The index of a packet whose place in its queue the other tool does not give.
pub(super) const UNNUMBERED: u64 = u64::MAX;
/// The most bytes in a name.
pub(super) const MAX_NAME: usize = 256 << 10;
pub(super) const MAX_PROCESSES: usize = 16_384;
/// The most bytes that the definitions of all processes take in memory.
const MAX_DEFINITIONS: usize = 128 << 20;
/// How many kinds of skipped things are named for a file. The rest are counted together.
const NAMED_SKIPS: usize = 12;

/// Names a process within its [`Builder`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ProcessId(usize);

/// What is known of a process apart from its records. It can be changed until the end.
pub(super) struct Process {
    pub(super) header: Header,
    pub(super) definitions: Definitions,
    /// The file that messages about it name.
    pub(super) source: PathBuf,
    /// A file of it ends early.
    pub(super) is_truncated: bool,
    /// The file gives every parent, so none is worked out from the times.
    pub(super) states_parents: bool,
    last_id: u64,
    last_time: Nanos,
}

pub(super) struct Builder {
    origin: Origin,
    processes: Vec<Process>,
    /// By process, and then as [`join::key`] says.
    records: Sorter<3, Record>,
    /// The size of all definitions, but for what the process that was lent last has gained since.
    defined: usize,
    lent: Option<(ProcessId, usize)>,
    skipped: BTreeMap<PathBuf, BTreeMap<Name, u64>>,
    notes: Vec<String>,
}

impl Builder {
    pub(super) fn new(origin: Origin) -> Self {
        let (processes, records, defined, lent, skipped, notes) = Default::default();
        Self { origin, processes, records, defined, lent, skipped, notes }
    }

    pub(super) fn add_process(&mut self, source: &Source, header: Header) -> Result<ProcessId, Error> {
        if self.processes.len() == MAX_PROCESSES {
            return Err(refusal(format!("the trace has over the limit of {MAX_PROCESSES} processes")));
        }
        self.processes.push(Process {
            header,
            definitions: Definitions::default(),
            source: source.path().to_owned(),
            is_truncated: false,
            states_parents: false,
            last_id: 0,
            last_time: Nanos(0),
        });
        Ok(ProcessId(self.processes.len() - 1))
    }

    pub(super) fn process(&mut self, id: ProcessId) -> &mut Process {
        if let Some((lent, before)) = self.lent {
            self.defined += self.processes[lent.0].definitions.size() - before;
        }
        let process = &mut self.processes[id.0];
        process.definitions.allow(MAX_DEFINITIONS.saturating_sub(self.defined));
        self.lent = Some((id, process.definitions.size()));
        process
    }

    /// Where the process's operations, kernels, agents and queues are defined, before or after their use.
    pub(super) fn definitions(&mut self, id: ProcessId) -> &mut Definitions {
        &mut self.process(id).definitions
    }

    /// Adds a record that is no definition. The queue of its packet is defined if it is not yet.
    pub(super) fn push(&mut self, id: ProcessId, record: impl Into<Record>) -> Result<(), Error> {
        self.push_record(id, &record.into())
    }

    fn push_record(&mut self, id: ProcessId, record: &Record) -> Result<(), Error> {
        if let Some(packet) = record.packet() {
            self.definitions(id).queue(packet.queue, packet.agent)?;
        }
        if let Record::Marker(marker) = record {
            definitions::limit_name(marker.text.as_bytes())?;
        }
        let process = &mut self.processes[id.0];
        let [correlation, rank] = join::key(record);
        process.last_id = process.last_id.max(correlation).max(join::other_id(record));
        if process.last_id > i64::MAX as u64 {
            return Err(refusal(format!("the correlation id {} is over the limit of 2^63", process.last_id)));
        }
        process.last_time = process.last_time.max(record.span().unwrap_or_default().end);
        self.records.push([id.0 as u64, correlation, rank], record)
    }

    /// Adds part of a record that the file has elsewhere: a `Dispatch` gives its shape to those with
    /// its parent, and a `Marker` its text to the one with its id.
    pub(super) fn supplement(&mut self, id: ProcessId, part: impl Into<Record>) -> Result<(), Error> {
        let part = part.into();
        if let Record::Marker(marker) = &part {
            definitions::limit_name(marker.text.as_bytes())?;
        }
        match join::key(&part) {
            [0, _] => Ok(()),
            [correlation, _] => self.records.push([id.0 as u64, correlation, join::SUPPLEMENT], &part),
        }
    }

    /// Adds a line in which one of hsalab's exports says what its trace lacks.
    pub(super) fn exported_warning(&mut self, id: ProcessId, line: Name) -> Result<(), Error> {
        match line.as_bytes() {
            // The ranges themselves say so again.
            text if text.ends_with(LEFT_OPEN.as_bytes()) => Ok(()),
            text if is_about_limits(text) => self.push(id, Note::default().message(line)),
            _ => self.push(id, Loss::default().cause(LossCause::Reported).detail(line)),
        }
    }

    /// Counts one thing that a trace has no place for. `what` is its kind, such as `python_function`.
    pub(super) fn skip(&mut self, source: &Source, what: impl AsRef<[u8]>) {
        self.skip_many(source, what.as_ref(), 1);
    }

    /// Counts so many of them.
    pub(super) fn skip_many(&mut self, source: &Source, what: &[u8], count: u64) {
        if count == 0 {
            return;
        }
        let kinds = self.skipped.entry(source.path().to_owned()).or_default();
        let what = Name::from(&what[..what.len().min(60)]);
        let is_named = kinds.len() < NAMED_SKIPS || kinds.contains_key(&what);
        *kinds.entry(if is_named { what } else { "other".into() }).or_default() += count;
    }

    /// Tells the user something about `source`. Text from the file must be escaped.
    pub(super) fn note(&mut self, source: &Source, note: &str) {
        self.notes.push(format!("{}: {note}", Name::from(source.path())));
    }

    /// Says that `source` ends early: of the processes added from it, or of all if there are none.
    pub(super) fn truncated(&mut self, source: &Source) {
        let has_own = self.processes.iter().any(|process| process.source == source.path());
        for process in &mut self.processes {
            process.is_truncated |= !has_own || process.source == source.path();
        }
    }

    /// Writes a trace file for each process.
    pub(super) fn finish(self, converted: &mut Converted) -> Result<(), Error> {
        if self.processes.is_empty() {
            return Err(refusal(format!("{} with no calls, markers or device work", self.origin)));
        }
        converted.notes.extend(self.notes);
        converted.notes.extend(self.skipped.iter().map(|(file, kinds)| {
            let counts: Vec<_> = kinds.iter().map(|(what, count)| format!("{count} {what}")).collect();
            format!("{}: not imported: {}", Name::from(file.as_path()), counts.join(", "))
        }));
        let mut records = self.records.finish()?.peekable();
        for (index, mut process) in self.processes.into_iter().enumerate() {
            let is_own =
                |item: &Result<([u64; 3], _), _>| !matches!(item, Ok((key, _)) if key[0] != index as u64);
            let own = std::iter::from_fn(|| records.next_if(is_own));
            process.header.origin = Some(self.origin);
            let file = File::create_new(converted.add(&process.source)).map_err(Converted::no_room)?;
            process.write(own, file)?;
        }
        Ok(())
    }
}

impl Process {
    fn write(
        self,
        records: impl Iterator<Item = Result<([u64; 3], Record), Error>>,
        file: File,
    ) -> Result<(), Error> {
        let mut writer = Writer::new(file, &self.header)?;
        let failed = |error: crate::WriteError| match error.cause.kind() {
            std::io::ErrorKind::InvalidInput => Error::at(&self.source, error),
            _ => Converted::no_room(error.cause),
        };
        let mut write = |record: &Record| writer.write(record).map_err(failed);
        if self.is_truncated {
            write(&Loss::default().cause(LossCause::SourceTruncated).into())?;
        }
        self.definitions.into_records().try_for_each(|record| write(&record))?;
        let mut timeline = nest::Timeline::default();
        join::join(records, self.last_id, |record, call| timeline.push(record, call))?;
        let parents = if self.states_parents { nest::Parents::Stated } else { nest::Parents::FromTimes };
        timeline.drain(parents, &mut write)?;
        write(&End::default().time(self.last_time).reason(EndReason::Unknown).into())?;
        writer.finish().map_err(failed)
    }
}
