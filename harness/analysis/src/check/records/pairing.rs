//! Pairs the rows of one kind with its facts.
//!
//! Each pass takes what the passes before it left, and asks less of a pair. No pass relies on position, so
//! one lost row disturbs no other.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use hsalab_formats::{Name, short_sort};

use super::actual::{Fact, Place};
use super::clock::Timing;
use super::rows_and_facts::RowsAndFacts;
use super::times::Times;

/// What a row turned out to be.
#[derive(Clone, Copy)]
pub(super) enum RowMatch {
    Unpaired,
    /// It says again what the row with this index says.
    Repeats(usize),
    Paired(Pair),
}

/// A row's fact, and its places, where every fact that the row might as well stand for shares them.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub(super) fact: usize,
    pub(super) gpu: Option<Place>,
    pub(super) queue: Option<Place>,
}

pub(super) struct Pairing<'a> {
    sides: &'a RowsAndFacts<'a>,
    timing: &'a Timing,
    pub(super) matches: Vec<RowMatch>,
    pub(super) is_taken: Vec<bool>,
}

/// Pairs some of the rows with some of the facts, which are sorted by their times.
type Pass<'a> = fn(&Pairing<'a>, &[usize], &[usize]) -> Vec<(usize, usize)>;

impl<'a> Pairing<'a> {
    pub(super) fn new(sides: &'a RowsAndFacts<'a>, timing: &'a Timing) -> Self {
        let (matches, is_taken) =
            (vec![RowMatch::Unpaired; sides.claims.len()], vec![false; sides.facts.len()]);
        let mut pairing = Self { sides, timing, matches, is_taken };
        match timing {
            Timing::Exact | Timing::Shifted(_) | Timing::Durations => {
                pairing.by_name(Self::same_times);
                if sides.are_calls() {
                    // Another thread may have moved the clock while a call was passing through the tool.
                    pairing.by_name(Self::enclosing);
                }
                pairing.whatever_the_name(Self::same_times);
            }
            Timing::Around => pairing.by_name(Self::enclosing),
            Timing::Foreign => pairing.by_name(Self::in_order),
        }
        pairing.find_repeats();
        if !matches!(timing, Timing::Foreign) {
            pairing.by_name(Self::enclosing);
            pairing.by_name(Self::nearest);
        }
        pairing.by_name(Self::unfinished);
        match timing {
            Timing::Around => pairing.whatever_the_name(Self::enclosing),
            Timing::Foreign if !sides.are_calls() => pairing.whatever_the_name(Self::in_order),
            _ => {}
        }
        pairing
    }

    fn written(&self, row: usize) -> Times {
        self.sides.claims[row].times
    }

    fn expected(&self, fact: usize) -> Option<Times> {
        self.timing.expected(self.sides.facts[fact])
    }

    fn open_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.matches.len()).filter(|&row| matches!(self.matches[row], RowMatch::Unpaired))
    }

    fn finished(&self, facts: &[usize]) -> impl Iterator<Item = (Times, usize)> {
        facts.iter().filter_map(|&fact| Some((self.expected(fact)?, fact)))
    }

    /// Runs a pass for each name that rows have. The most specific names go first.
    fn by_name(&mut self, pass: Pass<'a>) {
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for row in self.open_rows() {
            let meaning = &self.sides.meanings[row];
            rows.entry((meaning.len(), meaning.start)).or_default().push(row);
        }
        if rows.is_empty() {
            return;
        }
        let mut facts = HashMap::<&Name, Vec<_>>::new();
        for (index, fact) in self.sides.facts.iter().enumerate() {
            facts.entry(&fact.name).or_default().push(index);
        }
        for ((length, start), rows) in rows {
            let names = self.sides.names.meant(start..start + length);
            self.run(pass, &rows, names.into_iter().flat_map(|name| &facts[name]).copied().collect());
        }
    }

    fn whatever_the_name(&mut self, pass: Pass<'a>) {
        let rows: Vec<_> = self.open_rows().collect();
        if !rows.is_empty() {
            self.run(pass, &rows, (0..self.sides.facts.len()).collect());
        }
    }

    fn run(&mut self, pass: Pass<'a>, rows: &[usize], mut candidates: Vec<usize>) {
        candidates.sort_by_cached_key(|&fact| (self.expected(fact), fact));
        let open: Vec<_> = candidates.iter().copied().filter(|&fact| !self.is_taken[fact]).collect();
        let gpus = self.stretches(&candidates, |fact| fact.gpu);
        let queues = self.stretches(&candidates, |fact| fact.queue);
        for (row, fact) in pass(self, rows, &open) {
            let real = self.sides.facts[fact];
            let rivals = self.rivals(row, fact, &candidates);
            let agree =
                |stretches: &[usize]| rivals.is_some_and(|(first, last)| stretches[first] == stretches[last]);
            let (gpu, queue) = (real.gpu.filter(|_| agree(&gpus)), real.queue.filter(|_| agree(&queues)));
            self.matches[row] = RowMatch::Paired(Pair { fact, gpu, queue });
            self.is_taken[fact] = true;
        }
    }

    /// For each fact, how many times the place has changed up to it.
    fn stretches(&self, facts: &[usize], place: fn(&Fact) -> Option<Place>) -> Vec<usize> {
        let same =
            |&one: &usize, &other: &usize| place(self.sides.facts[one]) == place(self.sides.facts[other]);
        facts.chunk_by(same).enumerate().flat_map(|(number, same)| same.iter().map(move |_| number)).collect()
    }

    /// The first and last of the candidates that a row's times do not tell from its fact, unless the times
    /// are wrong, and so tell nothing.
    fn rivals(&self, row: usize, fact: usize, candidates: &[usize]) -> Option<(usize, usize)> {
        let (written, expected) = (self.written(row), self.expected(fact)?);
        let (from, to) = match self.timing {
            Timing::Foreign => (Times::ALWAYS, Times { start: i128::MAX, ..Times::ALWAYS }),
            Timing::Around if written.start <= expected.start && expected.end <= written.end => {
                (Times { end: i128::MIN, ..written }, Times { start: written.end, end: i128::MAX })
            }
            _ if written == expected => (written, written),
            _ => return None,
        };
        let first = candidates.partition_point(|&fact| self.expected(fact) < Some(from));
        let end = candidates.partition_point(|&fact| self.expected(fact) <= Some(to));
        (first < end).then(|| (first, end - 1))
    }

    fn same_times(&self, rows: &[usize], facts: &[usize]) -> Vec<(usize, usize)> {
        let mut open = HashMap::<_, Vec<_>>::new();
        for (times, fact) in self.finished(facts) {
            open.entry(times).or_default().push(fact);
        }
        rows.iter().filter_map(|&row| Some((row, open.get_mut(&self.written(row))?.pop()?))).collect()
    }

    /// From the last fact back, each takes the row that starts latest among those around it. No other
    /// choice makes more pairs.
    fn enclosing(&self, rows: &[usize], facts: &[usize]) -> Vec<(usize, usize)> {
        let mut facts: Vec<_> = self.finished(facts).collect();
        short_sort::by_key(&mut facts, |(times, _)| Reverse(times.end));
        let mut waiting = rows.to_vec();
        short_sort::by_key(&mut waiting, |&row| self.written(row).end);
        // By start, and then the later row first.
        let (mut late_enough, mut pairs) = (BTreeSet::new(), Vec::new());
        for (times, fact) in facts {
            while let Some(row) = waiting.pop_if(|row| self.written(*row).end >= times.end) {
                late_enough.insert((self.written(row).start, !row));
            }
            if let Some(&best) = late_enough.range(..=(times.start, usize::MAX)).next_back() {
                late_enough.remove(&best);
                pairs.push((!best.1, fact));
            }
        }
        pairs
    }

    fn nearest(&self, rows: &[usize], facts: &[usize]) -> Vec<(usize, usize)> {
        let mut open = BTreeSet::new();
        open.extend(self.finished(facts).map(|(times, fact)| (times.start, fact)));
        let take = |&row: &usize| {
            let at = (self.written(row).start, 0);
            let neighbours = open.range(..at).next_back().into_iter().chain(open.range(at..).next());
            let best = *neighbours.min_by_key(|(start, _)| start.abs_diff(at.0))?;
            open.remove(&best);
            Some((row, best.1))
        };
        rows.iter().filter_map(take).collect()
    }

    /// What is left over is a row that repeats another, or a fact that needs no row, if there is any.
    fn in_order(&self, rows: &[usize], facts: &[usize]) -> Vec<(usize, usize)> {
        let mut seen = BTreeSet::new();
        let mut rows: Vec<_> =
            rows.iter().map(|&row| (!seen.insert(self.written(row)), self.written(row), row)).collect();
        short_sort::sort(&mut rows);
        let mut facts: Vec<_> = self.finished(facts).map(|(_, fact)| fact).collect();
        short_sort::by_key(&mut facts, |&fact| !self.sides.facts[fact].is_required);
        rows.into_iter().map(|(.., row)| row).zip(facts).collect()
    }

    fn unfinished(&self, rows: &[usize], facts: &[usize]) -> Vec<(usize, usize)> {
        rows.iter()
            .copied()
            .zip(facts.iter().copied().filter(|&fact| self.expected(fact).is_none()))
            .collect()
    }

    fn find_repeats(&mut self) {
        let content = |row: usize| (self.sides.claims[row].times, &self.sides.claims[row].name);
        let open: Vec<_> = self.open_rows().filter(|&row| self.written(row).are_possible()).collect();
        let mut originals: HashMap<_, _> = open.iter().map(|&row| (content(row), None)).collect();
        for row in (0..self.matches.len()).filter(|&row| matches!(self.matches[row], RowMatch::Paired(_))) {
            originals.entry(content(row)).and_modify(|original| *original = Some(row));
        }
        for row in open {
            self.matches[row] = originals[&content(row)].map_or(RowMatch::Unpaired, RowMatch::Repeats);
        }
    }
}
