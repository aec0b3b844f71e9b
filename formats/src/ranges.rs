//! Finds the marker range that each record of a file lies in, in bounded memory.
//!
//! A call lies in its parent's range, and work in that of the call that submitted it, however much later it runs. Times
//! decide only where there is no such record: on the mock's clock a call often ends in the same nanosecond as its range.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::path::Path;

use crate::sort::{Sorted, Sorter};
use crate::trace::{Marker, MarkerKind, Reader, Record};
use crate::{Error, Span};

/// What each of the sorts that run side by side holds in memory, in bytes.
const SORT_BUDGET: usize = 16 << 20;
/// The most calls and ranges that are in progress at once. Further ones pass their range on to nothing.
const MAX_OPEN: usize = 1 << 18;
/// How many of the latest ranges are searched for a record that has no parent.
const MAX_SEARCHED: usize = 256;

/// The caller's number for a range, or for a nest of them. 0 is for what lies in none.
pub type Scope = u32;

/// Which ranges count, and as what.
pub trait Scopes {
    /// A number for this range's text, or 0 to see through the range.
    fn label(&mut self, range: &Marker) -> u32;
    /// The scope of a range with this label that lies in `outer`.
    fn enter(&mut self, outer: Scope, label: u32) -> Scope;
    /// Whether a process range holds what all threads do in its time, and not only the one that began it.
    fn spans_threads(&self) -> bool;
}

/// Where a record lies.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    /// The innermost range that counts. For a range, that includes itself.
    pub scope: Scope,
    /// When it started, or for a call's details when the call did.
    pub start: u64,
}

/// The places of a file's records.
pub struct Places {
    /// Ordinal, scope and start.
    sorted: Sorted<3>,
    next: Option<[u64; 3]>,
    ordinal: u64,
}

/// What a record is to the others, in a sort key.
const CALL: u64 = 0;
const THREAD_RANGE: u64 = 1;
const PROCESS_RANGE: u64 = 2;
const CAUSED: u64 = 3;
const DETAILS: u64 = 4;

impl Places {
    /// Reads `file` once.
    pub fn of(file: &Path, scopes: &mut dyn Scopes) -> Result<Self, Error> {
        let by_time = by_time(by_id(file, scopes)?)?;
        let (mut places, mut open) = (Sorter::with_budget(SORT_BUDGET), Open::default());
        for entry in by_time.finish()? {
            let ([start, end, id, role, parent, thread_and_label, ordinal, own_start], ()) = entry?;
            let (end, thread, label) = (!end, (thread_and_label >> 32) as u32, thread_and_label as u32);
            open.advance(start);
            let outer = open.scope_of(if role >= CAUSED { id } else { parent }, thread, start);
            let scope = if label == 0 { outer } else { scopes.enter(outer, label) };
            if role < CAUSED {
                let thread = (role != PROCESS_RANGE || !scopes.spans_threads()).then_some(thread);
                open.begin(
                    id,
                    end,
                    scope,
                    (label != 0).then_some(Range { thread, end, scope, is_parent: role == THREAD_RANGE }),
                );
            }
            places.push([ordinal, scope.into(), own_start], &())?;
        }
        let mut sorted = places.finish()?;
        Ok(Self { next: sorted.next().transpose()?.map(|(key, ())| key), sorted, ordinal: 0 })
    }

    /// The place of the file's next record. Definitions, and what the tracer says of the trace, have none.
    pub fn advance(&mut self) -> Result<Option<Place>, Error> {
        self.ordinal += 1;
        let Some([_, scope, start]) = self.next.filter(|&[ordinal, ..]| ordinal == self.ordinal) else {
            return Ok(None);
        };
        self.next = self.sorted.next().transpose()?.map(|(key, ())| key);
        Ok(Some(Place { scope: scope as Scope, start }))
    }
}

/// Each call or marker, followed by what it caused: id, role, start, end, parent, thread and label, and ordinal.
fn by_id(file: &Path, scopes: &mut dyn Scopes) -> Result<Sorter<7>, Error> {
    let mut sorter = Sorter::with_budget(SORT_BUDGET);
    for (ordinal, record) in (1..).zip(Reader::open(file)?) {
        let (id, role, span, parent, thread, label) = match &record? {
            Record::Call(call) => (Some(call.id), CALL, call.span, call.parent, call.thread, 0),
            Record::Marker(marker) => {
                let (role, label) = match marker.kind {
                    MarkerKind::ThreadRange => (THREAD_RANGE, scopes.label(marker)),
                    MarkerKind::ProcessRange => (PROCESS_RANGE, scopes.label(marker)),
                    _ => (CALL, 0),
                };
                (Some(marker.id), role, marker.span, marker.parent, marker.thread, label)
            }
            Record::CallDetails(details) => {
                (Some(details.call), DETAILS, Span::default(), None, Default::default(), 0)
            }
            Record::Allocation(block) => (block.parent, CAUSED, block.span, None, block.thread, 0),
            other => match other.work() {
                Some(work) => (work.parent, CAUSED, work.span, None, work.thread, 0),
                None => continue,
            },
        };
        // A flawed span counts as an instant, at a time that it has.
        let start = if span.start.0 == 0 { span.end.0 } else { span.start.0 };
        let [id, parent] = [id, parent].map(|id| id.unwrap_or_default().0);
        sorter.push(
            [
                id,
                role,
                start,
                span.end.0.max(start),
                parent,
                u64::from(thread.0) << 32 | u64::from(label),
                ordinal,
            ],
            &(),
        )?;
    }
    Ok(sorter)
}

/// The same by start, the longest first, with what a call caused at the call's time and its own start last.
fn by_time(by_id: Sorter<7>) -> Result<Sorter<8>, Error> {
    let (mut sorter, mut cause) = (Sorter::with_budget(SORT_BUDGET), None);
    for entry in by_id.finish()? {
        let ([id, role, start, end, parent, thread_and_label, ordinal], ()) = entry?;
        if role < CAUSED {
            cause = Some((id, start, end, thread_and_label >> 32 << 32));
        }
        let key = match cause.filter(|cause| role >= CAUSED && id != 0 && cause.0 == id) {
            Some((_, from, to, thread)) => {
                [from, !to, id, role, 0, thread, ordinal, if role == DETAILS { from } else { start }]
            }
            None if role >= CAUSED => [start, !start, u64::MAX, role, 0, thread_and_label, ordinal, start],
            None => [start, !end, id, role, parent, thread_and_label, ordinal, start],
        };
        sorter.push(key, &())?;
    }
    Ok(sorter)
}

/// A range that counts.
struct Range {
    /// `None` if it holds what any thread does.
    thread: Option<u32>,
    end: u64,
    scope: Scope,
    /// Whether what lies in it has it as an ancestor.
    is_parent: bool,
}

/// The calls and ranges that have not ended before the current time.
#[derive(Default)]
struct Open {
    scopes: HashMap<u64, Scope>,
    ends: BinaryHeap<Reverse<(u64, u64)>>,
    /// In the order of their starts.
    ranges: Vec<Range>,
}

impl Open {
    fn advance(&mut self, time: u64) {
        while let Some(&Reverse((_, id))) = self.ends.peek().filter(|Reverse((end, _))| *end < time) {
            self.ends.pop();
            self.scopes.remove(&id);
        }
        while self.ranges.pop_if(|range| range.end <= time).is_some() {}
    }

    fn scope_of(&self, parent: u64, thread: u32, time: u64) -> Scope {
        let inherited = self.scopes.get(&parent).copied();
        let holds = |range: &&Range| {
            time < range.end
                && range.thread.is_none_or(|own| own == thread)
                && !(range.is_parent && inherited.is_some())
        };
        let by_time = || self.ranges.iter().rev().take(MAX_SEARCHED).find(holds).map(|range| range.scope);
        inherited.filter(|&scope| scope != 0).or_else(by_time).unwrap_or(0)
    }

    fn begin(&mut self, id: u64, end: u64, scope: Scope, range: Option<Range>) {
        if self.ends.len() < MAX_OPEN && id != 0 {
            self.ends.push(Reverse((end, id)));
            self.scopes.insert(id, scope);
        }
        // Those that have ended may lie under one that has not.
        if range.is_some() && self.ranges.len() >= MAX_SEARCHED {
            let now = self.ends.peek().map_or(0, |Reverse((end, _))| *end);
            self.ranges.retain(|range| range.end >= now);
            self.ranges.truncate(MAX_SEARCHED - 1);
        }
        self.ranges.extend(range);
    }
}
