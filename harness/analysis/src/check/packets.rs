//! A queue's packets start in order, and their records match what was submitted and executed.

use hsalab_formats::trace::{Activity, BarrierKind, Dispatch, Packet, Record};
use hsalab_formats::truth::{PacketExecuted, PacketKind, PacketRaced, PacketSubmitted};
use hsalab_formats::{Error, QueueId, Span};

use super::causes::Causes;
use super::file::{self, CommonFields, TraceFile};
use super::join::{Sorter, least};
use super::work::{Comparison, Fact};
use super::{Rule, Verdict};

/// A queue, and an index in it.
type Place = (QueueId, u64);

#[derive(Default)]
pub(super) struct Packets {
    traced: Sorter<Place, Record>,
    submitted: Sorter<Place, (Span, PacketSubmitted)>,
    raced: Sorter<Place, ()>,
    /// When each ran.
    executed: Sorter<Place, Span>,
}

impl Packets {
    pub(super) fn traced(&mut self, packet: Packet, record: &Record) -> Result<(), Error> {
        self.traced.push((packet.queue, packet.index), record)
    }

    /// `during` is how long the call lasted that submitted it.
    pub(super) fn submitted(&mut self, during: Span, packet: PacketSubmitted) -> Result<(), Error> {
        self.submitted.push((packet.queue, packet.index), &(during, packet))
    }

    pub(super) fn raced(&mut self, packet: PacketRaced) -> Result<(), Error> {
        self.raced.push((packet.queue, packet.index), &())
    }

    pub(super) fn executed(&mut self, packet: PacketExecuted) -> Result<(), Error> {
        packet.index.map_or(Ok(()), |index| self.executed.push((packet.queue, index), &packet.span))
    }

    pub(super) fn check(
        self,
        file: &TraceFile,
        causes: &mut Causes,
        verdict: &mut Verdict,
    ) -> Result<(), Error> {
        let (mut traced, mut submitted, mut executed) =
            (self.traced.sorted()?, self.submitted.sorted()?, self.executed.sorted()?);
        let (mut raced, mut submission, mut repeat) = (self.raced.sorted()?, None, None);
        // These trade places after each record whose times count.
        let (mut slot, mut previous) = (&mut None, &mut None);
        // The last store to a doorbell that has handed over a packet of another thread's HIP call, or may have.
        let mut shared_store = None;
        while let Some(place) = least([traced.key(), submitted.key(), raced.key(), executed.key()]) {
            let (record, ran) = (traced.read_at(place, slot)?, executed.next_at(place)?);
            let raced_later = raced.next_at(place)?.is_some();
            let (during, packet) = match submitted.read_at(place, &mut submission)? {
                Some((during, packet)) => {
                    let thread = record.as_deref().and_then(CommonFields::of).map(|fields| fields.thread);
                    if packet.call.is_some_and(|call| thread != Some(call.thread))
                        && file.follows_reservations()
                    {
                        shared_store = packet.call;
                    }
                    // Only the invariants can judge the parents of its packets. Of two stores that race, either may be named.
                    packet.call = packet
                        .call
                        .filter(|&call| Some(call) != shared_store && !packet.raced && !raced_later);
                    (*during, Some(&*packet))
                }
                None => (Span::default(), None),
            };
            let Some(record) = record else {
                if let Some(packet) = packet.filter(|packet| !file.omitted_kernels.contains(&packet.kernel))
                    && let Some(fact) = fact(packet, during, ran, file)
                {
                    fact.unrecorded(file, verdict, || describe(packet));
                }
                continue;
            };
            while let Some(other) = traced.read_at(place, &mut repeat)? {
                verdict.note(Rule::Duplicate, || format!("{} is recorded again", file.describe(other)));
            }
            if let Some(packet) = packet {
                compare(&mut Comparison { record, file, verdict }, packet, during, ran);
                causes.attribute(record, packet.call, packet.time)?;
            } else if file.truth.is_some() {
                Comparison { record, file, verdict }.invented();
            } else if record.work().is_some_and(|work| work.span.flaw().is_none()) {
                // With ground truth, times are compared with the true ones instead.
                let is_alike = |earlier: &&Record| earlier.packet().is_some_and(|it| it.queue == place.0);
                if let Some(earlier) = previous.as_ref().filter(is_alike) {
                    check_order(earlier, record, file, verdict);
                }
                std::mem::swap(&mut slot, &mut previous);
            }
        }
        Ok(())
    }
}

fn check_order(earlier: &Record, later: &Record, file: &TraceFile, verdict: &mut Verdict) {
    let start = |record| CommonFields::of(record).map_or(0, |lineage| lineage.span.start.0);
    if start(later).saturating_add(file.slack()) < start(earlier) {
        verdict.note(Rule::OutOfOrder, || {
            format!("{} starts before {}, which is ahead of it", file.describe(later), file.describe(earlier))
        });
    }
}

fn describe(packet: &PacketSubmitted) -> String {
    let what = match packet.kind {
        PacketKind::Dispatch => format!("kernel {}", packet.kernel),
        other => other.to_string(),
    };
    format!("{what} (queue {} packet {}, submitted at {} ns)", packet.queue, packet.index, packet.time)
}

/// What the packet does, if it runs one of the kernels with which HIP fills and copies memory.
fn transfer(packet: &PacketSubmitted) -> Option<Activity> {
    let job = packet.kernel.as_bytes().strip_prefix(b"__amd_rocclr_")?;
    let jobs = [(b"fill", Activity::Memset), (b"copy", Activity::Copy)];
    jobs.into_iter().find_map(|(prefix, activity)| job.starts_with(prefix).then_some(activity))
}

/// `None` for a packet that no activity covers.
fn fact(packet: &PacketSubmitted, during: Span, ran: Option<Span>, file: &TraceFile) -> Option<Fact> {
    let activity = match packet.kind {
        PacketKind::Dispatch if transfer(packet) == Some(Activity::Copy) => {
            file.timeline.cover_of_kernel_copies()
        }
        PacketKind::Dispatch => Activity::Dispatch,
        PacketKind::BarrierAnd | PacketKind::BarrierOr | PacketKind::BarrierValue => Activity::Barrier,
        _ => return None,
    };
    Some(Fact { activity, submitted: packet.time, call: packet.call, during, ran })
}

fn compare(comparison: &mut Comparison<'_>, packet: &PacketSubmitted, during: Span, ran: Option<Span>) {
    let (record, file) = (comparison.record, comparison.file);
    let is_same_kind = match record {
        Record::Barrier(barrier) => matches!(
            (barrier.kind, packet.kind),
            (BarrierKind::And, PacketKind::BarrierAnd)
                | (BarrierKind::Or, PacketKind::BarrierOr)
                | (BarrierKind::Value, PacketKind::BarrierValue)
        ),
        Record::Dispatch(dispatch) => file.catalogue.kernel_name(dispatch.kernel) == packet.kernel,
        Record::Unfinished(unfinished)
            if matches!(unfinished.activity, Activity::Dispatch | Activity::Barrier) =>
        {
            unfinished.kernel.map(|id| file.catalogue.kernel_name(id)).unwrap_or_default() == packet.kernel
        }
        other => file::activity(other) == transfer(packet),
    };
    if !is_same_kind {
        comparison.note(Rule::WrongName, format!("was really {}", describe(packet)));
    }
    if let Some(fact) = fact(packet, during, ran, file) {
        comparison.with(&fact);
    }
    if let Record::Dispatch(Dispatch { grid, workgroup, lds_size, scratch_size, .. }) = record {
        comparison.detail("grid", grid, &packet.grid);
        comparison.detail("workgroup", workgroup, &packet.workgroup);
        comparison.detail("LDS size", lds_size, &packet.lds_size);
        comparison.detail("scratch size", scratch_size, &packet.scratch_size);
    }
    let queue = file.truth.as_ref().and_then(|truth| truth.catalogue.queue(packet.queue));
    if let Some((place, queue)) = file::packet(record).zip(queue) {
        comparison.agent("node", place.agent, queue.node);
    }
}
