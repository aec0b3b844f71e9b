//! The timeline that the `chrome` and `perfetto` exports both draw.
//!
//! This module decides what goes where: rows, slices, their arguments and flows. A [`Painter`]
//! only spells that out in its format.

mod flow_ids;
mod layout;
mod order;
mod overlap;
mod process_ranges;
mod slice;

use std::collections::HashMap;
use std::io;
use std::path::Path;

use rustc_hash::FxHashSet;

pub(super) use order::Flow;
pub(super) use slice::{Slice, Value};

use super::{Exported, Scanned};
use crate::trace::{Call, Marker, Record};
use crate::{Error, Folder, Handle, Name, Nanos, Origin};

/// Linux hands out no process or thread id above this, so rows that we invent start here.
pub(super) const MAX_PID: u64 = 1 << 22;

/// A row of the timeline, in a group that stands for a process or one of its devices.
#[derive(Debug, Clone, Copy)]
pub(super) struct Row {
    pub(super) pid: u64,
    pub(super) tid: u64,
}

/// Whether a timeline shows the memory in use on each agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Memory {
    Shown,
    Omitted,
}

/// Writes a timeline in one format. Times are nanoseconds since the timeline's start.
///
/// Groups and rows are named before they are used. A row's slices come by start, the longer
/// first, and never overlap in part.
pub(super) trait Painter {
    fn group(&mut self, pid: u64, name: &str, label: &str) -> io::Result<()>;

    fn row(&mut self, row: Row, name: &str) -> io::Result<()>;

    /// Says what the trace of a process lacks.
    fn warning(&mut self, pid: u64, text: &str) -> io::Result<()>;

    fn slice(&mut self, row: Row, start: u64, length: u64, slice: &Slice) -> io::Result<()>;

    /// Attaches one end of a flow to the latest slice, which is on `row` and starts at `start`.
    fn flow(&mut self, row: Row, start: u64, flow: Flow) -> io::Result<()>;

    /// Called only where memory is [shown](Memory::Shown).
    fn memory_in_use(&mut self, _pid: u64, _time: u64, _bytes: u64) -> io::Result<()> {
        Ok(())
    }
}

/// A trace file that has been read once, and so is known to be sound.
pub(super) struct Source<'a> {
    file: &'a Path,
    pub(super) scanned: Scanned,
    /// Whether any record has an external id, or any call has `launch` in its name.
    pub(super) looks_like_kineto: bool,
}

impl Source<'_> {
    /// The stream, if this is Kineto's number for one. Those are kept, 0 too.
    fn kineto_stream(&self, stream: Option<Handle>) -> Option<Handle> {
        stream.filter(|id| self.scanned.header.origin == Some(Origin::Kineto) && id.0 <= u32::MAX.into())
    }
}

/// All processes of a trace, ready to be drawn.
pub(super) struct Timeline<'a> {
    pub(super) sources: Vec<Source<'a>>,
    pub(super) exported: Exported,
    memory: Memory,
    /// Time zero on each host: viewers round times as large as a clock's, and the clocks of two
    /// hosts are unrelated.
    bases: HashMap<Name, Nanos>,
}

impl<'a> Timeline<'a> {
    /// Reads every file once, so that a corrupt one is refused before anything is written.
    pub(super) fn scan(folder: &'a Folder, memory: Memory) -> Result<Self, Error> {
        let (mut exported, mut sources, mut bases) = (Exported::new(folder), Vec::new(), HashMap::new());
        for file in folder.trace_files()? {
            let (mut earliest, mut called, mut has_external) = (None, FxHashSet::default(), false);
            let scanned = exported.scan(folder, file, |record| {
                if let Record::Call(call) = &record {
                    called.insert(call.operation);
                }
                has_external |= match &record {
                    Record::Call(Call { external, .. }) | Record::Marker(Marker { external, .. }) => {
                        external.is_some()
                    }
                    other => other.work().is_some_and(|work| work.external.is_some()),
                };
                let span = match record {
                    Record::Allocation(allocation) if memory == Memory::Shown => Some(allocation.span),
                    _ => record.span(),
                };
                earliest = span.and_then(order::first_time).into_iter().chain(earliest).min();
            })?;
            if let Some(time) = earliest {
                let base = bases.entry(scanned.header.host.clone()).or_insert(time);
                *base = time.min(*base);
            }
            let is_launch =
                |id| scanned.catalogue.operation_name(id).to_text().to_lowercase().contains("launch");
            let looks_like_kineto = has_external || called.into_iter().any(is_launch);
            sources.push(Source { file, scanned, looks_like_kineto });
        }
        Ok(Self { sources, exported, memory, bases })
    }

    /// What the clock of a source's host read at time zero.
    pub(super) fn base(&self, source: &Source) -> Nanos {
        self.bases.get(&source.scanned.header.host).copied().unwrap_or_default()
    }

    pub(super) fn draw(&self, painter: &mut impl Painter) -> Result<(), Error> {
        let mut layout = layout::Layout::new(painter, self.memory);
        self.sources.iter().try_for_each(|source| layout.draw(source, self.base(source)))
    }
}
