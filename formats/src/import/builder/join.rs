//! Gives records their ids, and joins each to the call that it shares a correlation id with.

use crate::trace::{Call, Marker, Record, Work};
use crate::{CorrelationId, Error, ExternalId, Span, ThreadId};

/// The call or marker that owns a correlation id.
#[derive(Debug, Clone, Copy)]
pub(super) struct Cause {
    pub(super) id: CorrelationId,
    pub(super) thread: ThreadId,
    pub(super) span: Span,
    external: Option<ExternalId>,
    bytes: Option<u64>,
}

/// The rank of a record that only lends its fields to another.
pub(super) const SUPPLEMENT: u64 = 0;

/// Sorts a call before its details, and those before what it caused.
pub(super) fn key(record: &Record) -> [u64; 2] {
    let (id, rank) = match record {
        Record::Call(call) => (Some(call.id), 1),
        Record::Marker(marker) => (Some(marker.id), 2),
        Record::CallDetails(details) => (Some(details.call), 3),
        Record::Allocation(allocation) => (allocation.parent, 4),
        _ => (record.work().and_then(|work| work.parent), 4),
    };
    [id.unwrap_or_default().0, rank]
}

/// The id in `record` that is not in its [`key`], or 0.
pub(super) fn other_id(record: &Record) -> u64 {
    match record {
        Record::Call(Call { parent, .. }) | Record::Marker(Marker { parent, .. }) => {
            parent.unwrap_or_default().0
        }
        _ => record.work().map_or(0, |work| work.id.0),
    }
}

/// Completes records that come in the order of their [`key`]. Fresh ids follow `last_id`.
pub(super) fn join(
    records: impl Iterator<Item = Result<([u64; 3], Record), Error>>,
    mut last_id: u64,
    mut emit: impl FnMut(&Record, Option<Cause>) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut fresh = || {
        last_id += 1;
        CorrelationId(last_id)
    };
    let mut cause: Option<Cause> = None;
    let mut supplement = None;
    let mut records = records.peekable();
    while let Some(record) = records.next() {
        let (key @ [_, correlation, rank], mut record) = record?;
        // A database has a call's arguments in a table of their own.
        while let Record::CallDetails(details) = &mut record
            && let Some(Ok((_, Record::CallDetails(more)))) =
                records.next_if(|next| matches!(next, Ok((next, _)) if *next == key))
        {
            details.bytes = details.bytes.or(more.bytes);
            if details.arguments.is_empty() {
                details.arguments = more.arguments;
            }
        }
        if rank == SUPPLEMENT {
            supplement = Some((correlation, record));
            continue;
        }
        if let Some((_, part)) = supplement.as_ref().filter(|(id, _)| *id == correlation) {
            borrow(&mut record, part);
        }
        cause = cause.filter(|cause| cause.id.0 == correlation);
        match &mut record {
            Record::Call(Call { id, thread, span, external, .. })
            | Record::Marker(Marker { id, thread, span, external, .. }) => {
                if correlation == 0 || cause.is_some() {
                    *id = fresh();
                } else {
                    cause = Some(Cause {
                        id: *id,
                        thread: *thread,
                        span: *span,
                        external: *external,
                        bytes: None,
                    });
                }
            }
            Record::CallDetails(details) => cause.iter_mut().for_each(|cause| cause.bytes = details.bytes),
            Record::Allocation(allocation) => {
                allocation.parent = allocation.parent.filter(|_| correlation != 0);
                inherit_thread(&mut allocation.thread, cause);
            }
            Record::Dispatch(dispatch) => complete(&mut dispatch.work, cause, &mut fresh),
            Record::Barrier(barrier) => complete(&mut barrier.work, cause, &mut fresh),
            Record::Copy(crate::trace::Copy { work, bytes, .. })
            | Record::Memset(crate::trace::Memset { work, bytes, .. }) => {
                complete(work, cause, &mut fresh);
                if *bytes == 0 {
                    *bytes = cause.and_then(|cause| cause.bytes).unwrap_or(0);
                }
            }
            _ => {}
        }
        emit(&record, cause)?;
    }
    Ok(())
}

fn borrow(record: &mut Record, part: &Record) {
    match (record, part) {
        (Record::Marker(marker), Record::Marker(part)) => marker.text = part.text.clone(),
        (Record::Dispatch(dispatch), Record::Dispatch(part)) => {
            (dispatch.grid, dispatch.workgroup) = (part.grid, part.workgroup);
            dispatch.lds_size = dispatch.lds_size.max(part.lds_size);
        }
        _ => {}
    }
}

fn complete(work: &mut Work, cause: Option<Cause>, fresh: impl FnOnce() -> CorrelationId) {
    if work.id.0 == 0 {
        work.id = fresh();
    }
    work.parent = work.parent.filter(|parent| parent.0 != 0);
    work.external = work.external.or(cause.and_then(|cause| cause.external));
    inherit_thread(&mut work.thread, cause);
}

fn inherit_thread(thread: &mut ThreadId, cause: Option<Cause>) {
    if let (ThreadId(0), Some(cause)) = (*thread, cause) {
        *thread = cause.thread;
    }
}
