//! Recasts rows and facts for a profiler that works at HIP's level.
//!
//! HIP fills and copies with kernels of its own as well as with engines. It may split one transfer into parts, and times
//! it from the barrier ahead of the first part to the end of the last. The last part then stands for the whole.
//! It also fills and copies with the CPU, so a transfer's row may stand for no work of a device.

use std::collections::HashMap;

use hsalab_formats::{Name, Nanos, Span, short_sort};

use super::Kind;
use super::actual::{Fact, Source};
use super::clock::Timing;
use super::reported::ReportedRow;
use super::times::Times;

/// HIP copies the address of each `__managed__` variable to the GPU unasked.
const ADDRESS_BYTES: u64 = 8;
/// How many earlier starts are tried for a transfer of which only the duration is known.
const TRIED_STARTS: usize = 256;

/// What the kernel with this name does, if it is one of HIP's own.
pub(super) fn built_in(kernel: &Name) -> Option<Kind> {
    let job = kernel.as_bytes().strip_prefix(b"__amd_rocclr_")?;
    let transfers = [(b"fill", Kind::Fill), (b"copy", Kind::Copy)];
    Some(
        transfers.into_iter().find(|(verb, _)| job.starts_with(*verb)).map_or(Kind::Kernel, |(_, kind)| kind),
    )
}

/// A profiler may report a built-in kernel by its name, too.
pub(super) fn recast_row(row: &mut ReportedRow) {
    if row.kind == Kind::Kernel {
        row.kind = built_in(&row.name).unwrap_or(Kind::Kernel);
    }
}

pub(super) fn recast_fact(fact: &mut Fact) {
    // Streams share queues, and a transfer belongs to its stream's GPU, wherever its memory is.
    fact.queue = None;
    let built_in = built_in(&fact.name).filter(|_| fact.kind == Kind::Kernel);
    fact.kind = built_in.unwrap_or(fact.kind);
    if fact.kind.is_transfer() {
        fact.gpu = None;
    }
    fact.may_be_hips_own = match (fact.kind, &fact.origin) {
        (Kind::Kernel, _) => built_in.is_some(),
        (Kind::Barrier, _) => true,
        (Kind::Copy, &Source::Copy { bytes }) => bytes == ADDRESS_BYTES && fact.name == "host-to-device",
        // The ground truth does not know how much a kernel copied.
        (Kind::Copy, &Source::Packet { is_one_workgroup, .. }) => is_one_workgroup,
        _ => false,
    };
}

/// Where a row ends with a transfer and starts with earlier work, lets the transfer start then too.
pub(super) fn join_parts(rows: &[ReportedRow], facts: &mut [Fact], timing: &Timing) {
    let mut starts = Vec::from_iter(facts.iter().filter_map(|fact| Some((fact.process, fact.ran?.start))));
    short_sort::sort(&mut starts);
    starts.dedup();
    let mut open = HashMap::<_, usize>::new();
    for row in rows.iter().filter(|row| row.kind.is_transfer()) {
        *open.entry((row.kind, row.times)).or_default() += 1;
    }
    let mut take = |fact: &Fact, span: Span| {
        let left = open.get_mut(&(fact.kind, timing.shown(span, fact))).filter(|left| **left > 0);
        left.map(|left| *left -= 1).is_some()
    };
    let transfers = facts.iter_mut().filter(|fact| fact.kind.is_transfer());
    let mut parts = Vec::from_iter(transfers.filter(|fact| fact.ran.is_some_and(|ran| !take(fact, ran))));
    short_sort::by_key(&mut parts, |fact| fact.ran.map(|ran| ran.end));

    let written =
        HashMap::<_, _>::from_iter(rows.iter().map(|row| ((row.kind, row.times.end), row.times.start)));
    for fact in parts.into_iter().rev() {
        let Some(Span { start, end }) = fact.ran else { continue };
        let is_whole = |&start: &Nanos| take(fact, Span { start, end });
        let first = if matches!(timing, Timing::Durations) {
            let earlier =
                starts[..starts.partition_point(|&other| other < (fact.process, start))].iter().rev();
            let earlier = earlier.take_while(|&&(process, _)| process == fact.process);
            earlier.take(TRIED_STARTS).map(|&(_, start)| start).find(is_whole)
        } else {
            let shift = timing.shift(fact);
            let first = written.get(&(fact.kind, i128::from(end.0) + shift));
            let first = first.and_then(|first| u64::try_from(first - shift).ok()).map(Nanos);
            first
                .filter(|&first| first < start && starts.binary_search(&(fact.process, first)).is_ok())
                .filter(is_whole)
        };
        if let Some(start) = first {
            (fact.ran, fact.stands_for_parts) = (Some(Span { start, end }), true);
        }
    }
}

/// The stretches of time that rows of several parts account for, by process and start. Each has the latest end so far.
#[derive(Default)]
pub(super) struct Wholes(Vec<(usize, Times)>);

impl Wholes {
    pub(super) fn new<'a>(pairs: impl Iterator<Item = (&'a ReportedRow, &'a Fact)>, timing: &Timing) -> Self {
        let whole = |(row, fact): (&ReportedRow, &Fact)| match timing {
            Timing::Around => timing.allows(row.times, fact).then_some((fact.process, row.times)),
            _ => Some((fact.process, fact.times().filter(|_| fact.stands_for_parts)?)),
        };
        let mut wholes = Vec::from_iter(pairs.filter_map(whole));
        short_sort::sort(&mut wholes);
        for process in wholes.chunk_by_mut(|one, other| one.0 == other.0) {
            let mut latest = i128::MIN;
            for (_, whole) in process {
                latest = latest.max(whole.end);
                whole.end = latest;
            }
        }
        Self(wholes)
    }

    pub(super) fn have_part(&self, fact: &Fact) -> bool {
        fact.times().is_some_and(|part| {
            let begun =
                self.0.partition_point(|(at, whole)| (*at, whole.start) <= (fact.process, part.start));
            self.0[..begun].last().is_some_and(|(at, whole)| *at == fact.process && whole.contains(part))
        })
    }
}
