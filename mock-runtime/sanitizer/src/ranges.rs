//! Accesses to whole ranges: those of copies and the host, and allocating and freeing.

use std::ops::Range;
use std::sync::Arc;

use crate::byte_mask::{ByteMask, lines_of};
use crate::clock::Clock;
use crate::finding::{Findings, Problem, Side, race_check};
use crate::line::{Accessor, Line, Visit};
use crate::rules::{Kind, OldValue, Verdict, judge};
use crate::sanitizer::Sanitizer;
use crate::shadow::{Memory, PAGE, Page};
use crate::work::{Activity, Work};

/// Whether the host reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Direction {
    Read,
    Write,
}

/// Checks and records the accesses of one piece of work that is no kernel.
struct Checker<'a> {
    work: &'a Arc<Work>,
    clock: Clock,
    findings: &'a mut Findings,
}

impl Checker<'_> {
    fn access(&mut self, address: u64, line: &mut Line, bytes: ByteMask, kind: Kind) {
        let (by, visit, mut flags) =
            (Accessor::whole(self.work, &self.clock), Visit::whole(kind), Vec::new());
        for entry in line.unordered(bytes, kind, &by) {
            let (Some(work), earlier, parties) = (&entry.work, entry.visit.kind, by.parties(entry)) else {
                continue;
            };
            match judge(earlier, kind, OldValue::Dropped, parties) {
                Verdict::Synchronises => flags.push(work.clone()),
                Verdict::Harmless => {}
                // Memory that a pool has taken back goes on to the runtime.
                _ if (earlier, kind) == (Kind::Free, Kind::Free) => {}
                Verdict::Race | Verdict::RaceIfChanged => {
                    let problem = Problem::Conflict { address: address + (entry.bytes & bytes).first() };
                    let sides = (Side { work, visit: entry.visit }, Side { work: self.work, visit });
                    self.findings.add(race_check(earlier, kind, parties), problem, sides.0, sides.1);
                }
            }
        }
        line.record(bytes, visit, &by);
        flags.iter().for_each(|writer| self.clock.join(&writer.clock()));
    }
}

impl Sanitizer {
    /// Work or the host is about to copy bytes. The addresses are as agents or as the host see them.
    pub fn copy(&mut self, work: &Arc<Work>, source: u64, destination: u64, bytes: u64, memory: &dyn Memory) {
        let unwritten = self.access(work, source..source.saturating_add(bytes), Kind::Read, memory);
        self.access(work, destination..destination.saturating_add(bytes), Kind::Write, memory);
        for Range { start, end } in unwritten {
            let moved = start - source + destination..end - source + destination;
            // The host may write to its own memory unseen.
            self.for_each_page(moved, memory, &mut |page, part, _| {
                if !page.is_system {
                    lines_of(part).for_each(|(line, bytes)| page.line(line).unwritten |= bytes);
                }
            });
        }
    }

    /// What the host does now from the place that `stack` gives, for [`copy`](Self::copy) and [`touch`](Self::touch).
    pub fn host(&self, stack: Vec<usize>) -> Arc<Work> {
        self.order.host_work(stack)
    }

    /// The host is about to access some bytes.
    pub fn touch(&mut self, host: &Arc<Work>, range: Range<u64>, direction: Direction, memory: &dyn Memory) {
        self.access(host, range, if direction == Direction::Read { Kind::Read } else { Kind::Write }, memory);
    }

    /// A stream has come to an allocation or a free.
    pub fn pass(&mut self, work: &Arc<Work>, memory: &dyn Memory) {
        match work.origin.activity.clone() {
            Activity::Allocate(range) => {
                // The stream's mark is a write to the first byte, which must not count.
                self.shadow.find(range.start, memory);
                self.shadow.renew(&range);
            }
            Activity::Free(range) => {
                self.check_free(work, &range);
                self.shadow.note_freed(range, work.clone());
            }
            _ => {}
        }
    }

    /// The host gives memory back to the runtime. The addresses are the host's.
    pub fn free(&mut self, host: &Arc<Work>, range: Range<u64>) {
        if !self.order.is_quiet() {
            self.check_free(host, &range);
        }
        self.shadow.forget(&range);
    }

    /// Forgets memory that has gone, with no check. The addresses are the host's.
    pub fn forget(&mut self, range: Range<u64>) {
        self.shadow.forget(&range);
    }

    fn check_free(&mut self, work: &Arc<Work>, range: &Range<u64>) {
        let mut checker = Checker { work, clock: work.clock().clone(), findings: &mut self.findings };
        self.shadow.for_each_line(range, &mut |address, line, bytes| {
            checker.access(address, line, bytes, Kind::Free)
        });
    }

    /// Gives the unwritten bytes that a read has met.
    fn access(
        &mut self,
        work: &Arc<Work>,
        range: Range<u64>,
        kind: Kind,
        memory: &dyn Memory,
    ) -> Vec<Range<u64>> {
        let (mut clock, mut unwritten) = (work.clock().clone(), Vec::<Range<u64>>::new());
        self.for_each_page(range, memory, &mut |page, part, findings| {
            let mut checker = Checker { work, clock: std::mem::take(&mut clock), findings };
            for (address, bytes) in lines_of(part) {
                let line = page.line(address);
                checker.access(address, line, bytes, kind);
                if kind == Kind::Write {
                    line.unwritten -= bytes;
                }
                for Range { start, end } in (line.unwritten & bytes).runs() {
                    match unwritten.last_mut() {
                        Some(last) if last.end == address + start => last.end = address + end,
                        _ => unwritten.push(address + start..address + end),
                    }
                }
            }
            clock = checker.clock;
        });
        if work.is_host() {
            self.order.host_follows(&clock);
        }
        unwritten
    }

    fn for_each_page(
        &mut self,
        Range { mut start, end }: Range<u64>,
        memory: &dyn Memory,
        visit: &mut dyn FnMut(&mut Page, Range<u64>, &mut Findings),
    ) {
        while start < end {
            let part = start..end.min((start - start % PAGE).saturating_add(PAGE));
            start = part.end;
            if let Some(id) = self.shadow.find(part.start, memory) {
                visit(self.shadow.page(id), part, &mut self.findings);
            }
        }
    }
}
