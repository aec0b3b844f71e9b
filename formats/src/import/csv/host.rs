//! The rows of calls and markers.

use super::layout::Column;
use super::table::Cells;
use crate::import::builder::{Builder, ProcessId};
use crate::trace::{Call, Marker, MarkerKind};
use crate::{CorrelationId, Error, ThreadId, rocprofiler};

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
    rocprofiler::categorise(operation, cells.text(Column::Domain));
    let call = Call::default().id(id).thread(thread).operation(operation.id).span(span);
    builder.push(process, call)
}
