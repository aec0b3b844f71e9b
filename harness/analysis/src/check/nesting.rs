//! Calls and markers lie in their parents, and none passes over the HIP call or range that holds it.
//!
//! The ground truth knows nothing of the layers above HSA, so this is all that can be said of them.

use std::collections::BTreeMap;

use hsalab_formats::trace::{Domain, MarkerKind, Record};
use hsalab_formats::{Nanos, ThreadId};

use super::file::{CommonFields, TraceFile, widen};
use super::{Rule, Verdict};

/// Whether a record is of something above HSA that can be a parent: a HIP call or a pushed range.
pub(super) fn is_scope(record: &Record, file: &TraceFile) -> bool {
    match record {
        Record::Call(call) => {
            file.catalogue.operation(call.operation).is_some_and(|it| it.domain == Domain::Hip)
        }
        other => is_pushed(other),
    }
}

fn is_pushed(record: &Record) -> bool {
    matches!(record, Record::Marker(marker) if marker.kind == MarkerKind::ThreadRange)
}

/// Whether a call or marker lies in its parent as far as it must. Two calls nest, and so do two pushed ranges,
/// but a callback may push a range that outlives its call, or pop one that began before it.
pub(super) fn lies_in(child: &Record, parent: &Record) -> bool {
    let Some((inner, outer)) = child.span().zip(parent.span()) else { return true };
    match (child, parent) {
        // The process lives on if the `exec` that ended the range fails.
        (_, Record::Marker(range)) if range.left_open => outer.start <= inner.start,
        (Record::Call(_), Record::Call(_)) => outer.contains(inner),
        _ if is_pushed(child) && is_pushed(parent) => outer.contains(inner),
        _ => (outer.start..=outer.end).contains(&inner.start),
    }
}

pub(super) fn was_open(scope: &Record, time: Nanos, file: &TraceFile) -> bool {
    let is_endless = matches!(scope, Record::Marker(range) if range.left_open);
    let span = widen(scope.span().unwrap_or_default(), file.slack());
    span.start <= time && (is_endless || time <= span.end)
}

/// Each thread's scopes that may still be open. It sees records by id, and a thread's ids rise with time.
#[derive(Default)]
pub(super) struct Nesting(BTreeMap<ThreadId, Vec<Record>>);

impl Nesting {
    pub(super) fn check(&mut self, record: &Record, file: &TraceFile, verdict: &mut Verdict) {
        let (Record::Call(_) | Record::Marker(_), Some(lineage)) = (record, CommonFields::of(record)) else {
            return;
        };
        if let Some(open) = self.0.get_mut(&lineage.thread) {
            // Where times tie, either order is possible.
            while open.pop_if(|scope| scope.span().is_none_or(|it| it.end <= lineage.span.start)).is_some() {}
            if let Some(scope) = open.last()
                && lineage.parent < CommonFields::of(scope).map(|scope| scope.id)
            {
                verdict.note(Rule::WrongParent, || {
                    format!(
                        "{} lies in {}, but does not name it",
                        file.describe(record),
                        file.describe(scope)
                    )
                });
            }
        }
        if is_scope(record, file) {
            self.0.entry(lineage.thread).or_default().push(record.clone());
        }
    }
}
