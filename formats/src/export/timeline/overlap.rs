//! Spreads a track's slices over as many rows as it takes for none to overlap.
//!
//! Viewers drop a slice that partly overlaps another on its row, and times stay as measured.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use crate::{Nanos, Span};

/// Whether a slice that lies within another belongs inside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Nesting {
    /// It does, as calls do.
    Allowed,
    /// It only ran at the same time, as kernels do.
    Never,
}

/// Places slices that come by start, the longer first.
///
/// A flow binds to whichever slice is innermost on its row at the time, so nothing else may start
/// there at the very time that a slice with a flow does.
#[derive(Debug)]
pub(super) struct SubRows {
    nesting: Nesting,
    /// The ends of the open slices on sub-row 0, outermost first, where they may nest.
    open: Vec<Nanos>,
    /// When the last slice with a flow started on that sub-row.
    anchor: Option<Nanos>,
    /// The sub-rows that hold one slice at a time: those in use, by when they come free, and the rest.
    busy: BinaryHeap<Reverse<(u64, usize)>>,
    free: BTreeSet<usize>,
}

impl SubRows {
    pub(super) fn new(nesting: Nesting) -> Self {
        Self { nesting, open: Vec::new(), anchor: None, busy: BinaryHeap::new(), free: BTreeSet::new() }
    }

    /// The lowest sub-row that can take `span`.
    pub(super) fn place(&mut self, span: Span) -> usize {
        if self.nesting == Nesting::Allowed && self.nest(span) {
            return 0;
        }
        while let Some(&Reverse((_, sub_row))) = self.busy.peek().filter(|top| top.0.0 <= span.start.0) {
            self.busy.pop();
            self.free.insert(sub_row);
        }
        let unused = self.busy.len() + usize::from(self.nesting == Nesting::Allowed);
        let sub_row = self.free.pop_first().unwrap_or(unused);
        self.busy.push(Reverse((span.end.0.max(span.start.0.saturating_add(1)), sub_row)));
        sub_row
    }

    /// Notes that the slice just placed, which starts at `time`, has a flow.
    pub(super) fn anchor(&mut self, time: Nanos) {
        self.anchor = Some(time);
    }

    fn nest(&mut self, span: Span) -> bool {
        while self.open.pop_if(|end| *end <= span.start).is_some() {}
        let fits = self.anchor != Some(span.start) && self.open.last().is_none_or(|&end| span.end <= end);
        if fits {
            self.open.push(span.end);
        }
        fits
    }
}
