//! Spreads a track's slices over as many rows as it takes for none to overlap.
//!
//! Viewers drop a slice that partly overlaps another on its row, and times stay as measured.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::trace::{Call, Marker, Record};
use crate::{CorrelationId, Nanos, Span};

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
/// In JSON, a flow binds to the innermost slice with a length that has started on its row. So nothing with a
/// length may start there at the very time that a slice with a flow does, unless it is part of that call.
#[derive(Debug)]
pub(super) struct SubRows {
    nesting: Nesting,
    /// The ends and ids of the open slices on sub-row 0, outermost first, where they may nest.
    open: Vec<(Nanos, CorrelationId)>,
    /// When the last slice with a flow started on that sub-row.
    anchor: Option<Nanos>,
    /// The sub-rows that hold one slice at a time: those in use, by when they come free, and the rest.
    busy: BinaryHeap<Reverse<(u64, usize)>>,
    free: BinaryHeap<Reverse<usize>>,
}

impl SubRows {
    pub(super) fn new(nesting: Nesting) -> Self {
        Self { nesting, open: Vec::new(), anchor: None, busy: BinaryHeap::new(), free: BinaryHeap::new() }
    }

    /// The lowest sub-row that can take a record that is drawn over `span`.
    pub(super) fn place(&mut self, span: Span, record: &Record) -> usize {
        match *record {
            Record::Call(Call { id, parent, .. }) | Record::Marker(Marker { id, parent, .. })
                if self.nesting == Nesting::Allowed && self.nest(span, id, parent) =>
            {
                0
            }
            _ => self.place_apart(span),
        }
    }

    /// The lowest sub-row on which `span` is alone.
    pub(super) fn place_apart(&mut self, span: Span) -> usize {
        while let Some(&Reverse((_, sub_row))) = self.busy.peek().filter(|top| top.0.0 <= span.start.0) {
            self.busy.pop();
            self.free.push(Reverse(sub_row));
        }
        let unused = self.busy.len() + usize::from(self.nesting == Nesting::Allowed);
        let sub_row = self.free.pop().map_or(unused, |Reverse(sub_row)| sub_row);
        self.busy.push(Reverse((span.end.0.max(span.start.0.saturating_add(1)), sub_row)));
        sub_row
    }

    /// Notes that the slice just placed, which starts at `time`, has a flow.
    pub(super) fn anchor(&mut self, time: Nanos) {
        self.anchor = Some(time);
    }

    fn nest(&mut self, span: Span, id: CorrelationId, parent: Option<CorrelationId>) -> bool {
        while self.open.pop_if(|(end, _)| *end <= span.start).is_some() {}
        let is_child = || self.open.iter().rev().any(|&(_, open)| Some(open) == parent);
        let takes_flow = self.anchor == Some(span.start) && span.end > span.start && !is_child();
        let fits = !takes_flow && self.open.last().is_none_or(|&(end, _)| span.end <= end);
        if fits {
            self.open.push((span.end, id));
        }
        fits
    }
}
