//! Nothing leaks per operation.
//!
//! What a tool holds at the end proves nothing, because it may keep a pool. Nor does growth from a few rounds to many,
//! since a pool may fill slowly. Growth that goes on, each time that the rounds are multiplied, does.

use hsalab_formats::truth::Census;

use crate::conform::check::{Check, Finding};
use crate::scenario::report::{Report, Usage};

/// A few rounds and many, which are always played.
pub(in crate::conform) const ROUNDS: [u64; 2] = [128, 512];
/// The longest run that is played while something grows.
const MOST_ROUNDS: u64 = 8192;
/// Less than one more object in this many rounds is no growth.
const RAREST: u64 = 512;
const OBJECTS: [&str; 6] = ["signals", "queues", "allocations", "handlers", "file descriptors", "threads"];

/// How many of each of [`OBJECTS`] there were after some rounds. The last two are the whole process's.
#[derive(Clone, Copy)]
pub(in crate::conform) struct Holdings {
    rounds: u64,
    counts: [u64; OBJECTS.len()],
}

impl Holdings {
    pub(in crate::conform) fn new(rounds: u64, census: Census, usage: Usage) -> Self {
        let Census { signals, queues, allocations, handlers, .. } = census;
        Self { rounds, counts: [signals, queues, allocations, handlers, usage.descriptors, usage.threads] }
    }
}

/// Runs of ever more rounds.
pub(in crate::conform) struct LeakSearch(pub(in crate::conform) Vec<Holdings>);

impl LeakSearch {
    /// The length of the next run, if one is needed to tell a leak from a pool.
    pub(in crate::conform) fn next_rounds(&self) -> Option<u64> {
        self.growing().next()?;
        Some(self.0.last()?.rounds * 4).filter(|&rounds| rounds <= MOST_ROUNDS)
    }

    fn growing(&self) -> impl Iterator<Item = usize> {
        let grows = |kind: usize, pair: &[Holdings]| {
            pair[1].counts[kind] >= pair[0].counts[kind] + (pair[1].rounds - pair[0].rounds).div_ceil(RAREST)
        };
        (0..OBJECTS.len())
            .filter(move |&kind| self.0.len() > 1 && self.0.windows(2).all(|pair| grows(kind, pair)))
    }
}

/// One mistake often leaks several things, so all that grows is one finding. `heap` is from [`heap_growth`].
pub(in crate::conform) fn leak(search: &LeakSearch, heap: Option<u64>) -> Option<Finding> {
    let (mut lines, mut causes): (Vec<_>, Vec<_>) = (search.growing())
        .map(|kind| {
            let counts = search.0.iter().map(|held| format!("{} after {}", held.counts[kind], held.rounds));
            let (what, counts) = (OBJECTS[kind], Vec::from_iter(counts).join(", "));
            (format!("the number of {what} keeps growing: {counts} rounds"), what)
        })
        .unzip();
    if let Some(bytes) = heap {
        let [few, many] = ROUNDS;
        lines.push(format!("the tool holds {bytes} more bytes of heap after {many} rounds than after {few}"));
        causes.push("heap");
    }
    causes.first().map(|first| Check::Leak.failed(lines.join("\n")).because(first))
}

/// Finds descriptors or threads that pile up so fast, in the second half of a short run, that a longer one might run out.
pub(in crate::conform) fn sudden_leak(rounds: u64, report: &Report) -> Option<Finding> {
    let mut measurements = report.measurements();
    let (half, all) = (measurements.next()?, measurements.next()?);
    let [half, all] =
        [(rounds / 2, half), (rounds, all)].map(|(at, it)| Holdings::new(at, Census::default(), it));
    let is_fast = (0..OBJECTS.len()).any(|kind| all.counts[kind] >= half.counts[kind] + rounds / 8);
    leak(&LeakSearch(vec![half, all]), None).filter(|_| is_fast)
}

/// By how many bytes the tools' heap grows, if that is more than they may keep. `tooled` and `baseline` are each the census
/// of a few rounds and that of many.
pub(in crate::conform) fn heap_growth(
    tooled: [Census; 2],
    baseline: [Census; 2],
    per_round: u64,
) -> Option<u64> {
    let growth =
        |[few, many]: [Census; 2]| many.heap_bytes.unwrap_or(0).saturating_sub(few.heap_bytes.unwrap_or(0));
    let allowed = (ROUNDS[1] - ROUNDS[0]).saturating_mul(per_round);
    Some(growth(tooled).saturating_sub(growth(baseline))).filter(|&bytes| bytes > allowed)
}
