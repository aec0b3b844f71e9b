//! Joins calls to their details and copies, and sorts all into the file's sections, on disk if need be.

use std::collections::BTreeMap;
use std::path::Path;

use super::numbering::Numbering;
use crate::container::Schema;
use crate::export::omissions::Omissions;
use crate::rcp::{self, memory};
use crate::sort::{self, Payload, Sorter, Stored};
use crate::trace::{Call, Catalogue, Domain, Marker, Reader, Record};
use crate::{Error, Nanos};

const UNMATCHED_COPIES: &str = "copies without a recorded hsa_amd_memory_async_copy call";
const UNNESTED_RANGES: &str = "ranges that do not nest";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Section {
    Calls,
    Times,
    Packets,
    Markers,
}

impl Section {
    pub(super) fn name(self) -> &'static str {
        [rcp::CALLS, rcp::TIMES, rcp::PACKETS, rcp::MARKERS][self as usize]
    }
}

/// What one line is made from.
pub(super) struct Entry {
    pub(super) process: usize,
    /// A call with its details and copy, a dispatch, or a range that begins.
    pub(super) records: Vec<Record>,
    /// When a range ends, on a line that has no records.
    pub(super) end: Nanos,
}

impl Entry {
    fn new(process: usize, records: Vec<Record>) -> Self {
        Self { process, records, end: Nanos(0) }
    }
}

impl Payload for Entry {
    fn store(&self, entry: &mut sort::Entry) {
        entry.put([self.process as u64, self.end.0]);
        self.records.iter().for_each(|record| record.encode(&mut entry.bytes));
    }

    fn load(stored: &mut Stored) -> Option<Self> {
        let [process, end] = stored.take()?;
        let mut entry = Self { process: process as usize, records: Vec::new(), end: Nanos(end) };
        while !stored.bytes.is_empty() {
            entry.records.push(sort::take_frame(&mut stored.bytes)?);
        }
        Some(entry)
    }
}

/// The number of lines in each thread's block of each section. Packets belong to no thread.
pub(super) type Blocks = BTreeMap<Section, BTreeMap<Option<u64>, usize>>;

#[derive(Default)]
pub(super) struct Order {
    entries: Sorter<4, Entry>,
    blocks: Blocks,
    threads: Numbering,
}

impl Order {
    pub(super) fn add(
        &mut self,
        process: usize,
        file: &Path,
        catalogue: &Catalogue,
        omissions: &mut Omissions,
    ) -> Result<(), Error> {
        let (mut by_call, mut ranges) = (Sorter::default(), Sorter::default());
        let is_hsa = |call: &Call| {
            catalogue.operation(call.operation).is_some_and(|found| found.domain == Domain::Hsa)
        };
        for record in Reader::open(file)? {
            let record = record?;
            match &record {
                Record::Call(call) if is_hsa(call) => by_call.push([call.id.0, 0], &record)?,
                Record::CallDetails(details) => by_call.push([details.call.0, 1], &record)?,
                Record::Copy(copy) => by_call.push([copy.work.parent.unwrap_or_default().0, 2], &record)?,
                Record::Dispatch(dispatch) => {
                    let start = dispatch.work.span.start.0;
                    self.push(Section::Packets, None, [start, 0], &Entry::new(process, vec![record]))?;
                }
                Record::Marker(Marker { thread, span, .. }) if span.flaw().is_none() => {
                    ranges.push([thread.0.into(), span.start.0, !span.end.0], &record)?
                }
                Record::Marker(_) => omissions.add(UNNESTED_RANGES),
                Record::Call(_) => omissions.add("calls of HIP and other APIs"),
                Record::Barrier(_) => omissions.add("barriers"),
                Record::Memset(_) => omissions.add("memsets"),
                Record::Allocation(_) => omissions.add("allocation records"),
                Record::CodeObject(_) => omissions.add("code object events"),
                _ => {}
            }
        }
        self.add_calls(process, by_call, catalogue, omissions)?;
        self.add_ranges(process, ranges, omissions)
    }

    /// The blocks, and the entries of all of them in that order.
    pub(super) fn finish(mut self) -> Result<(Blocks, impl Iterator<Item = Result<Entry, Error>>), Error> {
        // RCP's reader takes the first two headings for those of the calls, whatever they say.
        if !self.blocks.contains_key(&Section::Calls) {
            self.blocks.entry(Section::Packets).or_default().entry(None).or_default();
        }
        Ok((self.blocks, self.entries.finish()?.map(|entry| Ok(entry?.1))))
    }

    fn push(
        &mut self,
        section: Section,
        thread: Option<u64>,
        place: [u64; 2],
        entry: &Entry,
    ) -> Result<(), Error> {
        *self.blocks.entry(section).or_default().entry(thread).or_default() += 1;
        self.entries.push([section as u64, thread.unwrap_or(0), place[0], place[1]], entry)
    }

    fn add_calls(
        &mut self,
        process: usize,
        by_call: Sorter<2, Record>,
        catalogue: &Catalogue,
        omissions: &mut Omissions,
    ) -> Result<(), Error> {
        let mut records = by_call.finish()?.peekable();
        while let Some(([id, _], record)) = records.next().transpose()? {
            let Record::Call(call) = record else {
                record.work().inspect(|_| omissions.add(UNMATCHED_COPIES));
                continue;
            };
            let mut entry = Entry::new(process, vec![record]);
            let mut has_room = memory::starts_copy(catalogue.operation_name(call.operation).as_bytes());
            while let Some(Ok((_, part))) =
                records.next_if(|next| matches!(next, Ok(([of, 1 | 2], _)) if *of == id))
            {
                match part {
                    Record::Copy(_) if !std::mem::take(&mut has_room) => omissions.add(UNMATCHED_COPIES),
                    _ => entry.records.push(part),
                }
            }
            let thread = Some(self.threads.number(process, call.thread.0.into()));
            // Calls come in the order in which they returned.
            let place = [call.span.end.0, !call.span.start.0];
            self.push(Section::Calls, thread, place, &entry)?;
            entry.records.retain(|record| !matches!(record, Record::CallDetails(_)));
            self.push(Section::Times, thread, place, &entry)?;
        }
        Ok(())
    }

    /// An end belongs to the latest range that is open, so one that crosses another cannot be written.
    fn add_ranges(
        &mut self,
        process: usize,
        ranges: Sorter<3, Record>,
        omissions: &mut Omissions,
    ) -> Result<(), Error> {
        let mut open = Vec::<(u64, u64)>::new();
        let ending = |end| Entry { process, records: Vec::new(), end: Nanos(end) };
        for range in ranges.finish()? {
            let ([thread, start, end], record) = range?;
            let (thread, end) = (self.threads.number(process, thread), !end);
            while let Some((owner, end)) = open.pop_if(|(owner, end)| *owner != thread || *end <= start) {
                self.push(Section::Markers, Some(owner), [0, 0], &ending(end))?;
            }
            if open.last().is_some_and(|&(_, outer)| outer < end) {
                omissions.add(UNNESTED_RANGES);
            } else {
                self.push(Section::Markers, Some(thread), [0, 0], &Entry::new(process, vec![record]))?;
                open.push((thread, end));
            }
        }
        open.into_iter()
            .rev()
            .try_for_each(|(owner, end)| self.push(Section::Markers, Some(owner), [0, 0], &ending(end)))
    }
}
