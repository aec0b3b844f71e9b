//! Ids are unique, and each leads to a parent that could have caused its record.

use std::collections::BTreeMap;

use hsalab_abi::Operation;
use hsalab_formats::trace::{Activity, Domain, Record};
use hsalab_formats::truth::CallRef;
use hsalab_formats::{CorrelationId, Error, Nanos, Span, ThreadId};

use super::coverage::Moment;
use super::enablement::{Expectation, Switch};
use super::file::{self, CommonFields, TraceFile};
use super::join::{Sorted, Sorter, least};
use super::nesting::{self, Nesting};
use super::{Rule, Verdict};

#[derive(Default)]
pub(super) struct Identity {
    by_id: Sorter<CorrelationId, Record>,
    by_parent: Sorter<CorrelationId, Record>,
    /// Records whose true parent is not in the trace, by the parent that they name.
    orphans: Sorter<CorrelationId, Orphan>,
    /// Calls whose parent is not the HSA call that really enclosed them, by that parent.
    scoped: Sorter<CorrelationId, Record>,
}

/// The true call that submitted some work, when it did, and the work's record.
type Orphan = (CallRef, (Nanos, Record));

impl Identity {
    pub(super) fn add(&mut self, lineage: CommonFields, record: &Record) -> Result<(), Error> {
        self.by_id.push(lineage.id, record)?;
        lineage.parent.map_or(Ok(()), |parent| self.by_parent.push(parent, record))
    }

    /// Notes that `record`, which names `parent`, was caused by a call that has no record.
    pub(super) fn add_orphan(
        &mut self,
        parent: CorrelationId,
        cause: CallRef,
        time: Nanos,
        record: Record,
    ) -> Result<(), Error> {
        self.orphans.push(parent, &(cause, (time, record)))
    }

    /// Notes that the parent which `record` names can only be a HIP call or a pushed range.
    pub(super) fn expect_scope(&mut self, parent: CorrelationId, record: &Record) -> Result<(), Error> {
        self.scoped.push(parent, record)
    }

    pub(super) fn check(self, file: &TraceFile, verdict: &mut Verdict) -> Result<(), Error> {
        let (mut owners, mut children, mut orphans) =
            (self.by_id.sorted()?, self.by_parent.sorted()?, self.orphans.sorted()?);
        let (mut scoped, mut nesting) = (self.scoped.sorted()?, Nesting::default());
        let (mut latest_starts, mut owner_slot, mut slot) = (BTreeMap::new(), None, None);
        let has_every_parent = !file.is_imported && file.has_every_scope() && records_every_call(file);
        while let Some(id) = least([owners.key(), children.key(), orphans.key(), scoped.key()]) {
            let owner = owners.read_at(id, &mut owner_slot)?.map(|owner| &*owner);
            if let Some(owner) = owner {
                check_alone(owner, file, verdict);
                if !file.timeline.coverage.is_whole() {
                    check_admitted(owner, &mut latest_starts, file, verdict);
                }
                if !file.is_imported {
                    nesting.check(owner, file, verdict);
                }
                while let Some(other) = owners.read_at(id, &mut slot)? {
                    verdict.note(Rule::Duplicate, || {
                        format!("{} has the id of {}", file.describe(other), file.describe(owner))
                    });
                }
            }
            while let Some(child) = children.read_at(id, &mut slot)? {
                match owner {
                    Some(parent) => check_pair(child, parent, file, verdict),
                    None if has_every_parent => verdict.note(Rule::WrongParent, || {
                        format!("{} names the parent {id}, which is not in the trace", file.describe(child))
                    }),
                    None => {}
                }
            }
            while let Some(call) = scoped.read_at(id, &mut slot)? {
                if !owner.map_or(!file.has_every_scope(), |it| nesting::is_scope(it, file)) {
                    verdict.note(Rule::WrongParent, || {
                        format!("{} names the parent {id}, but was not made in it", file.describe(call))
                    });
                }
            }
            check_orphans(id, owner, &mut orphans, file, verdict)?;
        }
        Ok(())
    }
}

/// Work whose submitting call has no record names the scope that was open then, or else an id of that call's own.
fn check_orphans(
    id: CorrelationId,
    owner: Option<&Record>,
    orphans: &mut Sorted<CorrelationId, Orphan>,
    file: &TraceFile,
    verdict: &mut Verdict,
) -> Result<(), Error> {
    let (mut first_cause, mut slot) = (None, None);
    while let Some(&mut (cause, (time, ref orphan))) = orphans.read_at(id, &mut slot)? {
        let fits = match owner {
            Some(scope) => nesting::is_scope(scope, file) && nesting::was_open(scope, time, file),
            None => *first_cause.get_or_insert(cause) == cause || !file.has_every_scope(),
        };
        if !fits {
            verdict.note(Rule::WrongParent, || {
                format!("{} names the parent {id}, which is another call's id", file.describe(orphan))
            });
        }
    }
    Ok(())
}

/// Whether no HSA call can have been left out on purpose.
fn records_every_call(file: &TraceFile) -> bool {
    let defined = || file.catalogue.operations().filter(|operation| operation.domain == Domain::Hsa);
    let submitters = [Operation::hsa_signal_store_relaxed, Operation::hsa_signal_store_screlease];
    submitters.iter().all(|submitter| defined().any(|operation| operation.name == submitter.name()))
        && defined().all(|operation| file.timeline.is_always_on(Switch::Operation(operation.id)))
}

fn check_alone(record: &Record, file: &TraceFile, verdict: &mut Verdict) {
    let Some(lineage) = CommonFields::of(record) else { return };
    let mut note = |rule, fault: &str| verdict.note(rule, || format!("{} {fault}", file.describe(record)));
    if lineage.id == CorrelationId(0) {
        note(Rule::ZeroId, "has the id that means none");
    }
    if let Some(what) = undefined(record, file) {
        note(Rule::Undefined, &format!("names {what} that the file does not define"));
    }
    if let Record::Call(call) = record {
        if file.timeline.selection(Switch::Operation(call.operation), file::widen(call.span, file.slack()))
            == Expectation::Forbidden
        {
            note(Rule::NotEnabled, "was made while its function was not enabled");
        }
    } else if let Record::Marker(marker) = record {
        if marker.span.duration().is_none() {
            note(Rule::OutOfOrder, "ends before it starts");
        }
        // One from before `hsa_init` is judged by the first enablement.
        let begun = file::widen(Span { start: marker.span.start, end: marker.span.start }, file.slack());
        if file.timeline.selection(Switch::Activity(Activity::Marker), begun) == Expectation::Forbidden {
            note(Rule::NotEnabled, "was made while markers were not enabled");
        }
    } else if let Some(activity) = file::activity(record) {
        if lineage.parent.is_none() && !file.is_imported {
            note(Rule::WrongParent, "names no call that submitted it");
        }
        let activity = match record {
            Record::Memset(_) => Activity::Dispatch,
            Record::Copy(copy) if copy.packet.is_some() => file.timeline.cover_of_kernel_copies(),
            _ => activity,
        };
        // Enablement is read at submission, which may have been at any earlier time.
        let so_far = Span { start: Nanos(0), end: Nanos(lineage.span.end.0.saturating_add(file.slack())) };
        if has_telling_times(lineage, file)
            && file.timeline.selection(Switch::Activity(activity), so_far) == Expectation::Forbidden
        {
            note(Rule::NotEnabled, "ran before any such work was enabled");
        }
        if let Record::Dispatch(dispatch) = record
            && !file.omitted_kernels.is_empty()
            && file.omitted_kernels.contains(&file.catalogue.kernel_name(dispatch.kernel))
        {
            note(Rule::NotEnabled, "is of a kernel that the trace says it left out");
        }
    }
}

/// No call or marker begins while its thread is not recorded. Each thread's must come in the order of their ids.
fn check_admitted(
    record: &Record,
    latest_starts: &mut BTreeMap<ThreadId, Nanos>,
    file: &TraceFile,
    verdict: &mut Verdict,
) {
    let (Record::Call(_) | Record::Marker(_), Some(CommonFields { thread, span, .. })) =
        (record, CommonFields::of(record))
    else {
        return;
    };
    let start = file::widen(Span { start: span.start, end: span.start }, file.slack());
    let moment =
        Moment::before_record(thread, latest_starts.insert(thread, start.start).unwrap_or_default(), start);
    // The trace has no pauses from before `hsa_init`.
    if !file.timeline.coverage.at(moment).on && !file.timeline.is_early(start.start) {
        verdict.note(Rule::NotEnabled, || {
            format!("{} began while its thread was not recorded", file.describe(record))
        });
    }
}

/// Whether device work can be judged by its times. With ground truth they are compared with those that the
/// mock reported instead, which a fault may have put anywhere.
fn has_telling_times(work: CommonFields, file: &TraceFile) -> bool {
    file.truth.is_none() && work.span.flaw().is_none()
}

fn undefined(record: &Record, TraceFile { catalogue, .. }: &TraceFile) -> Option<&'static str> {
    let lacks_agent = |agent| catalogue.agent(agent).is_none();
    match record {
        Record::Call(call) if catalogue.operation(call.operation).is_none() => Some("an operation"),
        Record::Dispatch(dispatch) if catalogue.kernel(dispatch.kernel).is_none() => Some("a kernel"),
        Record::Copy(copy) if lacks_agent(copy.source) || lacks_agent(copy.destination) => Some("an agent"),
        other => file::packet(other).is_some_and(|packet| lacks_agent(packet.agent)).then_some("an agent"),
    }
}

fn check_pair(child: &Record, parent: &Record, file: &TraceFile, verdict: &mut Verdict) {
    let Some((young, old)) = CommonFields::of(child).zip(CommonFields::of(parent)) else { return };
    let is_device_work = file::activity(child).is_some();
    let is_timed = has_telling_times(young, file);
    // Another tool may give work the id of any marker.
    let can_cause = matches!(parent, Record::Call(_))
        || nesting::is_scope(parent, file)
        || (file.is_imported && matches!(parent, Record::Marker(_)));
    let (rule, fault) = if !can_cause || young.id == old.id {
        (Rule::WrongParent, "cannot have been caused by its parent")
    } else if young.thread != old.thread {
        (Rule::WrongParent, "is from another thread than its parent")
    } else if !is_device_work && !nesting::lies_in(child, parent) {
        (Rule::WrongParent, "does not lie inside its parent")
    } else if is_device_work && !file.is_imported && !can_submit(parent, child, file) {
        (Rule::WrongParent, "cannot have been submitted by its parent")
    } else if is_device_work && is_timed && young.span.start.0.saturating_add(file.slack()) < old.span.start.0
    {
        (Rule::OutOfOrder, "starts before its parent")
    } else {
        return;
    };
    verdict.note(rule, || format!("{} {fault}, {}", file.describe(child), file.describe(parent)));
}

/// In HSA a packet is submitted through a doorbell signal, and a copy by a copying function.
fn can_submit(parent: &Record, work: &Record, file: &TraceFile) -> bool {
    let Record::Call(call) = parent else { return true };
    let Some(operation) = file.catalogue.operation(call.operation) else { return true };
    let name = operation.name.to_text();
    let is_submitter = match file::packet(work) {
        Some(_) if name.contains("_write_index_") => {
            file.follows_reservations() && (name.contains("_add_") || name.contains("_cas_"))
        }
        Some(_) => name.starts_with("hsa_signal_") && name.contains("_store_"),
        None => name.contains("_copy"),
    };
    operation.domain != Domain::Hsa || is_submitter
}
