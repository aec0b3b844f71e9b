//! What to change, each with its evidence and the time at stake.

use std::cmp::Reverse;

use hsalab_formats::{Name, short_sort};

use super::habits::{Evidence, Habits, TINY_COPY};
use super::units::{count, counted, size, time};

/// So many repeats make a habit.
const REPEATS: u64 = 8;
/// By what factor a rank must differ from the median of the others.
const IMBALANCE: f64 = 1.25;
/// A straggler must cost at least this part of the run.
const NOTICEABLE: f64 = 0.05;

#[derive(Debug, Clone)]
pub(super) struct Advice {
    /// A name for scripts.
    pub(super) kind: &'static str,
    pub(super) evidence: String,
    pub(super) remedy: &'static str,
    /// How many calls, copies or kernels it is about.
    pub(super) count: u64,
    /// In nanoseconds, unless times are simulated.
    pub(super) at_stake: Option<u64>,
}

/// Whether a trace's times were measured.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Times {
    #[default]
    Measured,
    Simulated,
}

/// One rank's kernels. Times are nanoseconds.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Load {
    /// `rank` or `pid`, and that number.
    pub(super) who: (&'static str, u32),
    pub(super) elapsed: u64,
    pub(super) kernels: u64,
    pub(super) work_items: u64,
    pub(super) computing: u64,
    /// In RCCL's kernels, which is mostly the wait for the other ranks.
    pub(super) communicating: u64,
}

impl Load {
    fn name(&self) -> String {
        format!("{} {}", self.who.0, self.who.1)
    }

    pub(super) fn add(&mut self, kernel: &Name, count: u64, nanos: u64) {
        let is_collective =
            ["nccl", "rccl", "msccl"].iter().any(|library| kernel.to_text().contains(library));
        let total = if is_collective { &mut self.communicating } else { &mut self.computing };
        *total = total.saturating_add(nanos);
        self.kernels += count;
    }
}

/// The advice, with the most time at stake first.
pub(super) fn advise(habits: &Habits, loads: &[Load], times: Times) -> Vec<Advice> {
    let is_measured = times == Times::Measured;
    let found = [
        pageable_copies(habits, times),
        tiny_copies(&habits.tiny_copies),
        repeated_syncs(&habits.repeated_syncs),
        lockstep_syncs(&habits.lockstep_syncs),
        reallocations(&habits.reallocations),
        launch_bound(habits).filter(|_| is_measured),
        if is_measured { late_rank(loads).or_else(|| slow_rank(loads)) } else { loaded_rank(loads) },
    ];
    let mut found = Vec::from_iter(found.into_iter().flatten());
    found.iter_mut().for_each(|advice| advice.at_stake = advice.at_stake.filter(|_| is_measured));
    short_sort::by_key(&mut found, |advice| Reverse(advice.at_stake));
    found
}

fn about(
    kind: &'static str,
    found: &Evidence,
    least: u64,
    evidence: String,
    remedy: &'static str,
) -> Option<Advice> {
    (found.count >= least).then_some(Advice {
        kind,
        evidence,
        remedy,
        count: found.count,
        at_stake: Some(found.nanos),
    })
}

fn functions(found: &Evidence) -> String {
    Vec::from_iter(found.functions.iter().take(4).map(Name::to_string)).join(", ")
}

fn pageable_copies(
    Habits { pinning_copies: pinning, unpinned_copies: unpinned, blocking_copies: blocking, .. }: &Habits,
    times: Times,
) -> Option<Advice> {
    let remedy = "Allocate the host's buffers with hipHostMalloc, or pin them once with hipHostRegister.";
    let advise = |found, evidence| about("pageable-copies", found, 2, evidence, remedy);
    let blocks = || {
        let (copies, bytes) = (count(blocking.count), size(blocking.bytes as f64));
        advise(
            blocking,
            format!(
                "{copies} copies of {bytes} in all held up {} until they ended, as those of pageable memory do.",
                functions(blocking)
            ),
        )
    };
    advise(pinning, format!("{} calls that copy had to pin pageable memory first.", count(pinning.count)))
        .or_else(|| {
            advise(
                unpinned,
                format!(
                    "{} copies to or from the host are in a process that never pins memory.",
                    count(unpinned.count)
                ),
            )
        })
        .or_else(|| blocks().filter(|_| times == Times::Measured))
}

fn tiny_copies(found: &Evidence) -> Option<Advice> {
    let (limit, mean) = (size(TINY_COPY as f64), size(found.bytes as f64 / found.count.max(1) as f64));
    let evidence =
        format!("{} copies to or from the host are under {limit}, {mean} on average.", count(found.count));
    about(
        "tiny-copies",
        found,
        2 * REPEATS,
        evidence,
        "Gather them into fewer copies, or keep the values on the GPU.",
    )
}

fn repeated_syncs(found: &Evidence) -> Option<Advice> {
    let calls = counted(found.count, "call", "calls");
    let evidence =
        format!("{calls} of {} came after another, with nothing submitted in between.", functions(found));
    about("repeated-synchronisation", found, 2, evidence, "Remove them.")
}

fn lockstep_syncs(found: &Evidence) -> Option<Advice> {
    let evidence = format!(
        "{} calls of {} stand between one kernel and the next.",
        count(found.count),
        functions(found)
    );
    let remedy =
        "Kernels on one stream or queue can be ordered without the host. Wait only where it reads a result.";
    about("synchronisation-between-kernels", found, REPEATS, evidence, remedy)
}

fn reallocations(found: &Evidence) -> Option<Advice> {
    let evidence = format!(
        "Memory is freed and then allocated again {} times ({}).",
        count(found.count),
        functions(found)
    );
    about(
        "allocation-in-loop",
        found,
        REPEATS,
        evidence,
        "Allocate before the loop and reuse the buffers, or use hipMallocAsync.",
    )
}

fn launch_bound(Habits { late_kernels: found, stretches, .. }: &Habits) -> Option<Advice> {
    let (kernels, stretches) = (count(found.count), counted(*stretches, "stretch", "stretches"));
    let evidence = format!(
        "In {stretches}, the GPU waited longer for each of {kernels} launches than the kernel then ran."
    );
    about(
        "launch-bound",
        found,
        1,
        evidence,
        "Fuse kernels, give each more work, or replay them as a HIP graph.",
    )
}

/// The rank with the highest `score`, and the median of the others.
fn outlier(loads: &[Load], score: fn(&Load) -> i128) -> Option<(Load, Load)> {
    let mut loads = loads.to_vec();
    short_sort::by_key(&mut loads, score);
    let highest = loads.pop()?;
    Some((highest, *loads.get(loads.len() / 2)?))
}

fn straggler(load: Load, evidence: String, at_stake: u64) -> Advice {
    let remedy =
        "Look at what that rank does differently: its share of the work, its input, and its GPU's clock.";
    Advice { kind: "straggling-rank", evidence, remedy, count: load.kernels, at_stake: Some(at_stake) }
}

/// The rank that arrives last at collectives spends the least time in them.
fn late_rank(loads: &[Load]) -> Option<Advice> {
    let communicating = Vec::from_iter(loads.iter().copied().filter(|load| load.communicating > 0));
    let (late, usual) = outlier(&communicating, |load| -i128::from(load.communicating))?;
    let (own, theirs) = (late.communicating as f64, usual.communicating as f64);
    let evidence = format!(
        "The other ranks wait for {}: it spends {} in collectives, and they {}.",
        late.name(),
        time(own),
        time(theirs)
    );
    (theirs > own * IMBALANCE && theirs - own > usual.elapsed as f64 * NOTICEABLE)
        .then(|| straggler(late, evidence, usual.communicating - late.communicating))
}

fn slow_rank(loads: &[Load]) -> Option<Advice> {
    let (slow, usual) = outlier(loads, |load| load.computing.into())?;
    let (own, theirs) = (slow.computing as f64, usual.computing as f64);
    let evidence = format!(
        "The kernels of {} take {}, and those of the other ranks {}.",
        slow.name(),
        time(own),
        time(theirs)
    );
    (own > theirs * IMBALANCE && own - theirs > slow.elapsed as f64 * NOTICEABLE)
        .then(|| straggler(slow, evidence, slow.computing - usual.computing))
}

/// Without times, only the amount of work can tell.
fn loaded_rank(loads: &[Load]) -> Option<Advice> {
    let (most, usual) = outlier(loads, |load| load.work_items.into())?;
    let (own, theirs) = (count(most.work_items), count(usual.work_items));
    let evidence = format!(
        "The kernels of {} have {own} work-items, and those of the other ranks {theirs}.",
        most.name()
    );
    (most.work_items as f64 > usual.work_items as f64 * IMBALANCE).then(|| straggler(most, evidence, 0))
}
