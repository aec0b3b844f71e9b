//! Finds how a tool's times relate to the true ones.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use hsalab_formats::{Span, short_sort};

use super::actual::{Fact, Source};
use super::rows_and_facts::RowsAndFacts;
use super::times::Times;

/// How many rows of its duration each fact is tried against, in search of a shift.
const TRIED_ROWS: usize = 8;
/// How many of the likeliest shifts are tried in full.
const TRIED_SHIFTS: usize = 4;
/// How many rows with equal times are searched for a name.
const TRIED_TIES: usize = 64;
/// This many kernels or copies with true durations at one shift are no accident.
const CONVINCING: usize = 3;
/// Times this near to the run, in nanoseconds, are on the runtime's clock.
const NEARBY: i128 = 100_000_000;

/// How a tool took the times of one kind of record.
pub(super) enum Timing {
    /// They are the true ones.
    Exact,
    /// They are the true ones plus a constant, which is given for each process.
    Shifted(BTreeMap<usize, i128>),
    /// They were read from the runtime's clock before and after the work.
    Around,
    /// They are from a clock that the simulated one says nothing about.
    Foreign,
    /// Only their differences count, so rows and facts alike start at 0.
    Durations,
}

impl Timing {
    /// The strictest kind of timing that fits most rows. `run` covers the ground truth's times.
    pub(super) fn infer(sides: &RowsAndFacts<'_>, run: Option<Span>) -> Self {
        let finished: Vec<_> = sides.facts.iter().copied().filter(|fact| fact.ran.is_some()).collect();
        let pairs = sides.claims.len().min(finished.len());
        let exact = UnpairedRows::new(sides).take(&finished, 0);
        if exact == pairs {
            return Self::Exact;
        }
        let (shifts, shifted) = UnpairedRows::new(sides).shifts(&finished);
        if exact * 2 >= pairs && exact >= shifted {
            return Self::Exact;
        }
        let near = run.map(Times::from).map(|run| run.start - NEARBY..=run.end + NEARBY).unwrap_or(0..=0);
        let possible = || sides.claims.iter().map(|claim| claim.times).filter(|times| times.are_possible());
        let nearby = possible().filter(|times| near.contains(&times.start) || near.contains(&times.end));
        let is_near = nearby.count() * 2 >= possible().count();
        if shifted * 2 > pairs || (!is_near && shifted >= CONVINCING && !sides.are_calls()) {
            Self::Shifted(shifts)
        } else if is_near {
            Self::Around
        } else {
            Self::Foreign
        }
    }

    pub(super) fn shift(&self, fact: &Fact) -> i128 {
        match self {
            Self::Shifted(shifts) => shifts.get(&fact.process).copied().unwrap_or(0),
            _ => 0,
        }
    }

    /// When a fact ran, on the tool's clock if that is known.
    pub(super) fn expected(&self, fact: &Fact) -> Option<Times> {
        Some(self.shown(fact.ran?, fact))
    }

    /// A stretch of time in a fact's process, as the tool would write it.
    pub(super) fn shown(&self, span: Span, fact: &Fact) -> Times {
        match self {
            Self::Durations => Times::from(span).at_zero(),
            _ => Times::from(span).later(self.shift(fact)),
        }
    }

    /// Whether a tool that takes its times in this way could have written these.
    pub(super) fn allows(&self, written: Times, fact: &Fact) -> bool {
        let Some(ran) = fact.ran else { return !written.are_possible() };
        let unshifted = written.later(-self.shift(fact));
        // A tool may leave alone the zeros that a runtime gives where it took no times.
        if written == self.shown(ran, fact) || written == ran.into() {
            return true;
        }
        match (self, &fact.origin) {
            (Self::Foreign, _) => written.are_possible(),
            (Self::Durations, &Source::Call { outer, inner, .. }) => {
                let least = inner.map_or(0, |inner| Times::from(inner).duration());
                (least..=Times::from(outer).duration()).contains(&written.duration())
            }
            (_, &Source::Call { outer, inner, .. }) => {
                Times::from(outer).contains(unshifted)
                    && unshifted.start <= unshifted.end
                    && inner.is_none_or(|inner| unshifted.contains(inner.into()))
            }
            // ROCr 5.2 takes no times for these.
            (_, Source::Copy { .. }) if fact.name == "host-to-host" && written == Times::default() => true,
            (Self::Around, _) => {
                written.are_possible()
                    && written.start > 0
                    && (ran.flaw().is_some() || written.contains(ran.into()))
            }
            (Self::Exact | Self::Shifted(_) | Self::Durations, _) => false,
        }
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Exact => "exact times",
            Self::Shifted(_) => "times on a shifted clock",
            Self::Around => "times taken around the work",
            Self::Foreign => "times on another clock, which are not judged",
            Self::Durations => "exact durations",
        })
    }
}

/// The rows that no fact has taken, by duration and start.
struct UnpairedRows<'a> {
    sides: &'a RowsAndFacts<'a>,
    rows: BTreeMap<(i128, i128), Vec<usize>>,
}

impl<'a> UnpairedRows<'a> {
    fn new(sides: &'a RowsAndFacts<'a>) -> Self {
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for (row, claim) in sides.claims.iter().enumerate() {
            rows.entry((claim.times.duration(), claim.times.start)).or_default().push(row);
        }
        Self { sides, rows }
    }

    /// Calls take equal times, so only their names tell them apart. Other work may be misnamed.
    fn find(&self, rows: &[usize], fact: &Fact) -> Option<usize> {
        (0..rows.len())
            .rev()
            .take(TRIED_TIES)
            .find(|&place| !self.sides.are_calls() || self.sides.names_agree(rows[place], fact))
    }

    /// The key and the position of a row that has the fact's times, shifted.
    fn hit(&self, fact: &Fact, shift: i128) -> Option<((i128, i128), usize)> {
        let times = fact.times()?.later(shift);
        let key = (times.duration(), times.start);
        Some((key, self.find(self.rows.get(&key)?, fact)?))
    }

    /// Removes the rows that the facts hit, and counts them.
    fn take(&mut self, facts: &[&Fact], shift: i128) -> usize {
        let mut hits = 0;
        for fact in facts {
            let Some((key, place)) = self.hit(fact, shift) else { continue };
            let rows = self.rows.entry(key).or_default();
            rows.swap_remove(place);
            if rows.is_empty() {
                self.rows.remove(&key);
            }
            hits += 1;
        }
        hits
    }

    /// The best shift for each process, and how many rows they explain in all.
    fn shifts(mut self, facts: &[&Fact]) -> (BTreeMap<usize, i128>, usize) {
        let (mut shifts, mut explained, mut previous) = (BTreeMap::new(), 0, 0);
        for facts in facts.chunk_by(|one, other| one.process == other.process) {
            let hits = |&shift: &i128| facts.iter().filter_map(|fact| self.hit(fact, shift)).count();
            // If several shifts explain equally many rows, the last is chosen.
            previous =
                self.likely_shifts(facts).into_iter().chain([previous, 0]).max_by_key(hits).unwrap_or(0);
            explained += self.take(facts, previous);
            shifts.insert(facts[0].process, previous);
        }
        (shifts, explained)
    }

    fn likely_shifts(&self, facts: &[&Fact]) -> Vec<i128> {
        let mut votes = Vec::new();
        for (fact, times) in facts.iter().filter_map(|fact| Some((fact, fact.times()?))) {
            let alike = self.rows.range((times.duration(), i128::MIN)..=(times.duration(), i128::MAX));
            let named = alike.take(TRIED_ROWS).filter(|(_, rows)| self.find(rows, fact).is_some());
            votes.extend(named.map(|(&(_, start), _)| start - times.start));
        }
        votes.sort_unstable();
        let mut counted: Vec<_> =
            votes.chunk_by(i128::eq).map(|same| (Reverse(same.len()), same[0])).collect();
        short_sort::sort(&mut counted);
        counted.into_iter().take(TRIED_SHIFTS).map(|(_, shift)| shift).collect()
    }
}
