//! Every packet and copy runs exactly once, unchanged and in a legal order.

use std::collections::{BTreeMap, BTreeSet};

use hsalab_formats::truth::{CallRef, PacketKind};
use hsalab_formats::{Handle, Nanos};

use crate::conform::check::{Check, Finding};
use crate::conform::work::{Class, Work};

type WorkCheck = fn(&[Work]) -> Option<Finding>;

/// The checks that hold however a run ended, from cause to effect.
pub(in crate::conform) const DISTURBANCES: [WorkCheck; 4] = [passed_over, repeated, altered, out_of_order];

fn lost(first: &Work, work: &[Work]) -> Finding {
    let missing = work.iter().filter(|work| work.runs.is_empty()).count();
    Check::LostWork
        .failed(format!("{first} never ran; {missing} of {} packets and copies did not", work.len()))
}

/// Finds what is lost however the run ended: a packet whose successor ran, or a copy that was not passed on.
fn passed_over(work: &[Work]) -> Option<Finding> {
    let mut gaps = BTreeMap::new();
    work.iter().find_map(|this| match (this.packet(), this.runs.first()) {
        (None, None) if this.digest.is_none() => Some(lost(this, work)),
        (Some(_), None) => {
            gaps.entry(this.stream).or_insert(this);
            None
        }
        (Some(packet), Some(run)) if packet.barrier_bit => {
            let gap = gaps.get(&this.stream)?;
            // Without its barrier bit a packet can end first, and the program then destroys a busy queue.
            Some(if run.barrier_bit { lost(gap, work) } else { overtook(this, gap) })
        }
        _ => None,
    })
}

fn overtook(early: &Work, awaited: &Work) -> Finding {
    Check::Order.failed(format!("{early} did not wait for {awaited}"))
}

pub(super) fn missing(work: &[Work]) -> Option<Finding> {
    Some(lost(work.iter().find(|work| work.runs.is_empty())?, work))
}

/// In a program that is stuck, finds work that the tools let go of and that nothing holds up.
pub(in crate::conform) fn missing_though_free(
    work: &[Work],
    returned: &BTreeSet<CallRef>,
) -> Option<Finding> {
    let mut streams = BTreeSet::new();
    let mut heads = work.iter().filter(|work| work.runs.is_empty() && streams.insert(work.stream));
    let is_free =
        |head: &&Work| head.dependencies.is_empty() && head.call.is_some_and(|call| returned.contains(&call));
    Some(lost(heads.find(is_free)?, work))
}

fn repeated(work: &[Work]) -> Option<Finding> {
    let first = work.iter().find(|work| work.runs.len() > 1)?;
    let extra: usize = work.iter().map(|work| work.runs.len().saturating_sub(1)).sum();
    Some(
        Check::DuplicateWork
            .failed(format!("{first} or its like ran again; there were {extra} runs too many")),
    )
}

/// A barrier may be changed, to wait for a signal that a tool has put in place of the program's. What counts is the order that results.
fn altered(work: &[Work]) -> Option<Finding> {
    let is_changed =
        |work: &&Work| work.digest.zip(work.runs.first()).is_some_and(|(asked, run)| asked != run.digest);
    let first = work.iter().filter(|work| work.class() != Class::Barrier).find(is_changed)?;
    Some(Check::Data.failed(format!("{first} did not run as the program wrote it")))
}

pub(in crate::conform) fn weakened_fence(work: &[Work]) -> Option<Finding> {
    work.iter().find_map(|work| {
        let (asked, ran) = (work.packet()?.fences, work.runs.first()?.fences);
        let fences = [("acquire", asked.acquire, ran.acquire), ("release", asked.release, ran.release)];
        let (fence, asked, ran) = fences.into_iter().find(|(_, asked, ran)| ran < asked)?;
        Some(
            Check::Fence
                .failed(format!("{work} ran with the {fence} scope {ran}, but the program gave it {asked}")),
        )
    })
}

fn out_of_order(work: &[Work]) -> Option<Finding> {
    let (early, awaited) = overtaking(work).or_else(|| unmet_dependency(work))?;
    Some(overtook(early, awaited))
}

/// What a queue's next packet may have to wait for.
#[derive(Default)]
struct Ahead<'a> {
    previous: Option<&'a Work>,
    last_to_end: Option<&'a Work>,
    barrier: Option<&'a Work>,
}

fn overtaking(work: &[Work]) -> Option<(&Work, &Work)> {
    let mut queues = BTreeMap::<_, Ahead>::new();
    for this in work {
        let (Some(packet), Some(run)) = (this.packet(), this.runs.first()) else { continue };
        let ahead = queues.entry(this.stream).or_default();
        let awaited = if packet.barrier_bit { ahead.last_to_end } else { ahead.barrier };
        let overtaken = (ahead.previous.filter(|previous| previous.runs[0].arrival > run.arrival))
            .or(awaited.filter(|awaited| end(awaited) > run.span.start));
        if let Some(overtaken) = overtaken {
            return Some((this, overtaken));
        }
        ahead.previous = Some(this);
        ahead.last_to_end = ahead.last_to_end.filter(|last| end(last) > run.span.end).or(Some(this));
        if this.class() == Class::Barrier {
            ahead.barrier = Some(this);
        }
    }
    None
}

fn unmet_dependency(work: &[Work]) -> Option<(&Work, &Work)> {
    // For each signal, the last to end of the work so far that counts it down.
    let mut producers = BTreeMap::<Handle, &Work>::new();
    for this in work {
        let awaited = this.dependencies.iter().filter_map(|signal| producers.get(signal).copied());
        let decisive = match this.packet() {
            Some(packet) if packet.kind == PacketKind::BarrierOr => awaited.min_by_key(|work| end(work)),
            _ => awaited.max_by_key(|work| end(work)),
        };
        // A barrier starts when it begins to wait.
        let passed = this.span().map(|span| if this.class() == Class::Copy { span.start } else { span.end });
        if let Some((decisive, _)) = decisive.zip(passed).filter(|&(decisive, passed)| end(decisive) > passed)
        {
            return Some((this, decisive));
        }
        if let Some(signal) = this.completion {
            let latest = producers.entry(signal).or_insert(this);
            *latest = std::cmp::max_by_key(*latest, this, |work| end(work));
        }
    }
    None
}

/// Work that never ran is for other checks to name.
fn end(work: &Work) -> Nanos {
    work.span().unwrap_or_default().end
}
