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

use std::collections::BTreeMap;
use std::io;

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

/// A trace file that has been read.
pub(super) struct Source {
    pub(super) scanned: Scanned,
    /// Whether any record has an external id, or any call has `launch` in its name.
    pub(super) looks_like_kineto: bool,
}

impl Source {
    /// The stream, if this is Kineto's number for one. Those are kept, 0 too.
    fn kineto_stream(&self, stream: Option<Handle>) -> Option<Handle> {
        stream.filter(|id| self.scanned.header.origin == Some(Origin::Kineto) && id.0 <= u32::MAX.into())
    }
}

/// All processes of a trace, ready to be drawn.
pub(super) struct Timeline {
    pub(super) sources: Vec<Source>,
    pub(super) exported: Exported,
    by_call: order::ByCall,
    /// Time zero on each host: viewers round times as large as a clock's, and the clocks of two
    /// hosts are unrelated.
    bases: BTreeMap<Name, Nanos>,
}

impl Timeline {
    /// Reads every file, so that a corrupt one is refused before anything is written.
    pub(super) fn scan(folder: &Folder, memory: Memory) -> Result<Self, Error> {
        let (mut exported, mut sources, mut bases) = (Exported::new(folder), Vec::new(), BTreeMap::new());
        let mut by_call = order::ByCall::new(memory);
        for file in folder.trace_files()? {
            let (mut earliest, mut called, mut has_external) = (None, FxHashSet::default(), false);
            let scanned = exported.scan(folder, file, &mut |record| {
                if let Record::Call(call) = record {
                    called.insert(call.operation);
                }
                has_external |= match record {
                    Record::Call(Call { external, .. }) | Record::Marker(Marker { external, .. }) => {
                        external.is_some()
                    }
                    other => other.work().is_some_and(|work| work.external.is_some()),
                };
                let span = match record {
                    Record::Allocation(allocation) if memory == Memory::Shown => Some(allocation.span),
                    _ => record.span(),
                };
                if let Some(time) = span.and_then(order::first_time) {
                    earliest = Some(time.min(earliest.unwrap_or(time)));
                }
                by_call.add(sources.len(), record)
            })?;
            if let Some(time) = earliest {
                let base = bases.entry(scanned.header.host.clone()).or_insert(time);
                *base = time.min(*base);
            }
            let is_launch =
                |id| scanned.catalogue.operation_name(id).to_text().to_lowercase().contains("launch");
            let looks_like_kineto = has_external || called.into_iter().any(is_launch);
            sources.push(Source { scanned, looks_like_kineto });
        }
        Ok(Self { sources, exported, by_call, bases })
    }

    /// What the clock of a source's host read at time zero.
    pub(super) fn base(&self, source: &Source) -> Nanos {
        self.bases.get(&source.scanned.header.host).copied().unwrap_or_default()
    }

    pub(super) fn draw(self, painter: &mut dyn Painter) -> Result<Exported, Error> {
        let bases = Vec::from_iter(self.sources.iter().map(|source| self.base(source)));
        let (mut layout, mut by_call) = (layout::Layout::new(painter), self.by_call.finish()?);
        for (process, (source, base)) in self.sources.iter().zip(bases).enumerate() {
            layout.draw(process, source, base, &mut by_call)?;
        }
        Ok(self.exported)
    }
}
