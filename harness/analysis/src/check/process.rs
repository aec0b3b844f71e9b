//! Reads one process's files, and hands each record to the checks that need it.

use std::collections::BTreeSet;
use std::path::Path;

use hsalab_formats::trace::{self, Abandonment, Loss, LossCause, Record};
use hsalab_formats::{Error, Span, ThreadId, truth};

use super::calls::Calls;
use super::causes::Causes;
use super::completeness::{is_complete, is_whole_truth};
use super::copies::Copies;
use super::enablement::Timeline;
use super::file::{self, CommonFields, TraceFile, TruthFile, follows_host_clock};
use super::identity::Identity;
use super::packets::Packets;
use super::submissions::{Submission, Submissions};
use super::threads::Threads;
use super::{Rule, Verdict};

/// The faults that report an end before the true one.
const EARLY_ENDS: [&str; 3] = ["nested-times", "inverted-times", "zero-times"];

#[derive(Default)]
struct Joins {
    identity: Identity,
    packets: Packets,
    calls: Calls,
    copies: Copies,
}

impl Joins {
    fn submitted(&mut self, (during, submission): (Span, Submission)) -> Result<(), Error> {
        match submission {
            Submission::Packet(packet) => self.packets.submitted(during, packet),
            Submission::Copy(copy) => self.copies.submitted(during, copy),
        }
    }
}

pub(super) fn check(trace: &Path, truth: Option<&Path>, verdict: &mut Verdict) -> Result<(), Error> {
    let mut joins = Joins::default();
    let truth = truth.map(|path| read_truth(path, &mut joins, verdict)).transpose()?;
    verdict.tally.processes += 1;
    verdict.tally.with_truth += u64::from(truth.is_some());
    let file = read_trace(trace, truth, &mut joins, verdict)?;

    let Joins { mut identity, packets, calls, copies } = joins;
    let mut causes = Causes::default();
    packets.check(&file, &mut causes, verdict)?;
    if let Some(truth) = &file.truth {
        calls.check(&file, truth, &mut causes, &mut identity, verdict)?;
        copies.check(&file, &mut causes, verdict)?;
        causes.check(&file, &mut identity, verdict)?;
    }
    identity.check(&file, verdict)
}

fn read_truth(path: &Path, joins: &mut Joins, verdict: &mut Verdict) -> Result<TruthFile, Error> {
    let mut reader = truth::Reader::open(path)?;
    let (mut lost, mut has_early_ends) = (0_u64, false);
    let (mut shutdowns, mut open_calls) = (Vec::new(), Vec::new());
    let (mut ended, mut ending_thread) = (None, None);
    let mut submissions = Submissions::default();
    while let Some(record) = reader.next() {
        match record? {
            truth::Record::Call(call) => {
                let name = || reader.catalogue().operation_name(call.operation);
                if call.outer.start < call.outer.end && name() == "hsa_shut_down" {
                    shutdowns.push(call.outer);
                }
                if call.abandoned == Some(Abandonment::ProcessEnded) {
                    open_calls.push(call.reference());
                }
                for submission in submissions.made_by(call.reference()) {
                    joins.submitted((call.outer, submission))?;
                }
                joins.calls.made(call)?;
            }
            truth::Record::PacketSubmitted(packet) => {
                joins.calls.expect_parent(packet.call);
                submissions.hold(Submission::Packet(packet)).map_or(Ok(()), |it| joins.submitted(it))?;
            }
            truth::Record::PacketRaced(packet) => joins.packets.raced(packet)?,
            truth::Record::PacketExecuted(packet) => joins.packets.executed(packet)?,
            truth::Record::CopySubmitted(copy) => {
                joins.calls.expect_parent(copy.call);
                joins.copies.announce(&copy);
                submissions.hold(Submission::Copy(copy)).map_or(Ok(()), |it| joins.submitted(it))?;
            }
            truth::Record::CopyExecuted(copy) => joins.copies.executed(copy)?,
            truth::Record::Fault(fault) => {
                has_early_ends |= EARLY_ENDS.iter().any(|&name| fault.name == name)
            }
            truth::Record::End(end) => (ended, ending_thread) = (Some(end.time), end.thread),
            truth::Record::Loss(loss) => lost = lost.saturating_add(loss.records),
            _ => {}
        }
    }
    submissions.rest().try_for_each(|it| joins.submitted(it))?;
    let is_whole = is_whole_truth(lost, reader.condition(), verdict);
    let ending_thread = ending_thread.unwrap_or(ThreadId(reader.header().pid));
    let catalogue = reader.into_catalogue();
    let on_host_clock = follows_host_clock(&catalogue);
    Ok(TruthFile {
        catalogue,
        is_whole,
        on_host_clock,
        has_early_ends,
        shutdowns,
        ended,
        open_calls,
        ending_thread,
    })
}

fn read_trace(
    path: &Path,
    truth: Option<TruthFile>,
    joins: &mut Joins,
    verdict: &mut Verdict,
) -> Result<TraceFile, Error> {
    let mut reader = trace::Reader::open(path)?;
    let (mut timeline, mut threads) = (Timeline::default(), Threads::default());
    let (mut ended, mut cut, mut lossless) = (None, None, true);
    let (mut gaps, mut omitted_kernels) = (trace::Gaps::default(), BTreeSet::new());
    let mut slot = None;
    while let Some(record) = reader.read(&mut slot)? {
        count(record, verdict);
        if matches!(record, Record::Runtime(_) | Record::Enablement(_) | Record::Loss(_)) {
            gaps.observe(record);
        }
        match record {
            Record::Runtime(_) => timeline.attach(),
            Record::Enablement(change) => timeline.change(change.clone()),
            Record::EnablementChange(change) => timeline.coverage.change(*change),
            Record::Limits(limits) => timeline.coverage.limit(limits),
            Record::OmittedKernel(omitted) => {
                _ = omitted_kernels.insert(reader.catalogue().kernel_name(omitted.kernel))
            }
            Record::End(end) => {
                ended = Some(end.time);
                cut = ended.filter(|_| end.reason != trace::EndReason::Exit);
            }
            Record::Loss(loss) => {
                lossless = false;
                note_loss(loss, verdict);
            }
            Record::CallDetails(details) => joins.calls.detailed(details),
            Record::Call(call) => threads.check(call, reader.catalogue(), verdict),
            _ => {}
        }
        let Some(lineage) = CommonFields::of(record) else { continue };
        joins.identity.add(lineage, record)?;
        match (record, file::packet(record)) {
            (_, Some(packet)) => joins.packets.traced(packet, record)?,
            _ if truth.is_none() => {}
            (Record::Call(call), _) => joins.calls.traced(call, reader.catalogue())?,
            (Record::Copy(_), _) => joins.copies.traced(lineage.thread, lineage.span, record)?,
            (Record::Unfinished(_), _) => joins.copies.traced(lineage.thread, Span::default(), record)?,
            _ => {}
        }
    }
    gaps.blind_spots().into_iter().for_each(|line| verdict.note(Rule::BlindSpot, || line));
    verdict.tally.limited += u64::from(!timeline.coverage.is_whole() || !omitted_kernels.is_empty());
    let is_whole = is_complete("the trace", reader.condition(), verdict) && lossless;
    let origin = reader.header().origin;
    verdict.tally.origin = verdict.tally.origin.or(origin);
    Ok(TraceFile {
        is_imported: origin.is_some(),
        catalogue: reader.into_catalogue(),
        timeline,
        omitted_kernels,
        ended: ended.filter(|_| is_whole),
        cut,
        truth,
    })
}

fn note_loss(Loss { cause, records, detail, .. }: &Loss, verdict: &mut Verdict) {
    match cause {
        LossCause::SourceTruncated => verdict.note(Rule::Incomplete, || "the file is truncated".into()),
        LossCause::Reported => verdict.note(Rule::Incomplete, || format!("the file says: {detail}")),
        // These are added up first.
        LossCause::BlindSpot => {}
        _ => verdict.note(Rule::Lost, || format!("{records} records were lost: {cause}")),
    }
}

fn count(record: &Record, Verdict { tally, .. }: &mut Verdict) {
    tally.timed += u64::from(record.span().is_some() || matches!(record, Record::Allocation(_)));
    match record {
        Record::Call(_) => tally.calls += 1,
        Record::Dispatch(_) => tally.dispatches += 1,
        Record::Memset(_) => tally.memsets += 1,
        Record::Copy(_) => tally.copies += 1,
        Record::Barrier(_) => tally.barriers += 1,
        Record::Unfinished(_) => tally.unfinished += 1,
        _ => {}
    }
}
