//! The rows of calls and markers.

use super::layout::Column;
use super::table::Cells;
use crate::import::builder::{Builder, ProcessId};
use crate::trace::{Call, Domain, Marker, MarkerKind};
use crate::{CorrelationId, Error, ThreadId};

/// How each domain's word begins, with its API and group.
const DOMAINS: [(&str, Domain, &str); 8] = [
    ("hsacore", Domain::Hsa, "core"),
    ("hsaamd", Domain::Hsa, "amd"),
    ("hsaimage", Domain::Hsa, "image"),
    ("hsafinalize", Domain::Hsa, "finalizer"),
    ("hipruntime", Domain::Hip, "runtime"),
    ("hipcompiler", Domain::Hip, "compiler"),
    ("markercontrol", Domain::Marker, "control"),
    ("markername", Domain::Marker, "name"),
];

pub(super) fn pid(cells: Cells<'_>) -> Result<Option<u32>, Error> {
    cells.optional(Column::Process)
}

pub(super) fn read(cells: Cells<'_>, process: ProcessId, builder: &mut Builder) -> Result<(), Error> {
    let (id, thread) =
        (CorrelationId(cells.number(Column::Correlation)?), ThreadId(cells.number(Column::Thread)?));
    let (span, name, domain) = (cells.span()?, cells.name(Column::Function), cells.word(Column::Domain));
    if domain.starts_with("markercore") {
        let kind = match thread {
            ThreadId(0) => MarkerKind::ProcessRange,
            _ if span.start == span.end => MarkerKind::Mark,
            _ => MarkerKind::ThreadRange,
        };
        return builder
            .push(process, Marker::default().id(id).thread(thread).kind(kind).text(name).span(span));
    }
    let operation = builder.definitions(process).operation(name.as_bytes())?;
    if operation.group.is_empty()
        && let Some(&(_, domain, group)) = DOMAINS.iter().find(|known| domain.starts_with(known.0))
    {
        (operation.domain, operation.group) = (domain, group.into());
    }
    let call = Call::default().id(id).thread(thread).operation(operation.id).span(span);
    builder.push(process, call)
}
