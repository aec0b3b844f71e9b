//! The sanitizer reports two copies exactly when they share a byte and nothing orders them.

use std::collections::BTreeSet;
use std::ops::Range;

use hsalab_formats::truth::Record;
use hsalab_mock_config::Sanitize;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use super::copies::{allocate, linear};
use super::{Run, cases};
use crate::fake;

/// Copies cross the borders of the shadow's lines and pages within this.
const SIZE: usize = 9000;

#[derive(Clone, Debug)]
struct Copy {
    from: Range<usize>,
    to: Range<usize>,
    engine: u32,
    /// How long the host lets pass before it, which orders nothing.
    pause: u64,
}

/// A later copy, and an earlier one that it waits for.
type Dependency = (usize, usize);

fn meet(first: &Range<usize>, second: &Range<usize>) -> bool {
    first.start < second.end && second.start < first.end
}

fn copies() -> impl Strategy<Value = Vec<Copy>> {
    let start = || prop_oneof![0..12_usize, 4090..4102_usize, 0..SIZE / 2];
    let bytes = prop_oneof![1..6_usize, 1..SIZE / 2];
    let copy = (start(), start(), bytes, 0..3_u32, prop_oneof![Just(0), 0..100_000_u64]);
    let copy = copy.prop_map(|(from, to, bytes, engine, pause)| Copy {
        from: from..from + bytes,
        to: to..to + bytes,
        engine,
        pause,
    });
    vec(copy.prop_filter("a copy's sides lie apart", |copy| !meet(&copy.from, &copy.to)), 2..12)
}

fn conflicts(copies: &[Copy]) -> BTreeSet<Dependency> {
    let pairs = (0..copies.len()).flat_map(|later| (0..later).map(move |earlier| (later, earlier)));
    let conflict = |a: &Copy, b: &Copy| meet(&a.to, &b.to) || meet(&a.to, &b.from) || meet(&a.from, &b.to);
    pairs.filter(|&(later, earlier)| conflict(&copies[later], &copies[earlier])).collect()
}

/// Whether a chain of other dependencies does the same.
fn is_implied((later, earlier): Dependency, all: &BTreeSet<Dependency>) -> bool {
    let mut steps = all.iter().filter(|&&(from, to)| from == later && to > earlier);
    steps.any(|&(_, between)| all.contains(&(between, earlier)) || is_implied((between, earlier), all))
}

/// The pair of copies in each report.
fn reported(seed: u64, copies: &[Copy], dependencies: &BTreeSet<Dependency>) -> Vec<Dependency> {
    let mut machine = fake::machine(seed, "");
    machine.sanitize = Sanitize::ALL;
    let mut run = Run::on(machine);
    let (base, mut signals) = (allocate(&mut run, SIZE), Vec::new());
    for (index, Copy { from, to, engine, pause }) in copies.iter().enumerate() {
        run.pass(*pause);
        let after = Vec::from_iter(dependencies.iter().filter(|it| it.0 == index).map(|it| signals[it.1]));
        signals.push(linear(&mut run, base + from.start, base + to.start, to.len(), *engine, after));
    }
    run.drain();
    run.records(|record| {
        let Record::Misuse(finding) = record else { return None };
        assert_eq!(finding.check.to_string(), "work-race");
        let message = finding.message.to_string();
        let mut named =
            (0..copies.len()).filter(|index| message.contains(&format!("by copy {},", index + 1)));
        Some((named.next_back().unwrap(), named.next().unwrap()))
    })
}

proptest! {
    #![proptest_config(cases())]

    #[test]
    fn only_the_pair_whose_dependency_is_missing_is_reported(seed: u64, copies in copies(), choice: Index) {
        let mut all = conflicts(&copies);
        let needed = BTreeSet::from_iter(all.iter().copied().filter(|&it| !is_implied(it, &all)));
        prop_assert_eq!(reported(seed, &copies, &needed), []);

        prop_assume!(!needed.is_empty());
        let missing = *choice.get(&Vec::from_iter(needed));
        all.remove(&missing);
        prop_assert_eq!(reported(seed, &copies, &all), [missing]);
    }
}
