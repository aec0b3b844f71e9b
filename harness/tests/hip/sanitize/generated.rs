//! Generated kernels, copies and fills on four streams race exactly where a needed event is missing.

use std::collections::BTreeSet;
use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::{findings, sanitize, with_lines};
use crate::sandbox::Ran;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Kernel,
    Copy,
    Fill,
}

#[derive(Clone, Debug)]
struct Step {
    stream: u32,
    kind: Kind,
    from: Range<usize>,
    to: Range<usize>,
}

/// A later step, and an earlier one.
type Pair = (usize, usize);

fn meet(first: &Range<usize>, second: &Range<usize>) -> bool {
    first.start.max(second.start) < first.end.min(second.end)
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let kind = select(vec![Kind::Kernel, Kind::Kernel, Kind::Copy, Kind::Fill]);
    let step = (0..4_u32, kind, 0..6000_usize, 0..6000_usize, 1..3000_usize).prop_map(
        |(stream, kind, from, to, bytes)| Step {
            stream,
            kind,
            from: from..from + if kind == Kind::Fill { 0 } else { bytes },
            to: to..to + bytes,
        },
    );
    vec(step.prop_filter("a step's sides lie apart", |step| !meet(&step.from, &step.to)), 3..=8)
}

fn pairs(steps: &[Step], test: impl Fn(&Step, &Step) -> bool) -> BTreeSet<Pair> {
    let all = (0..steps.len()).flat_map(|later| (0..later).map(move |earlier| (later, earlier)));
    all.filter(|&(later, earlier)| test(&steps[later], &steps[earlier])).collect()
}

fn is_implied((later, earlier): Pair, all: &BTreeSet<Pair>) -> bool {
    let mut steps = all.iter().filter(|&&(from, to)| from == later && to > earlier);
    steps.any(|&(_, between)| all.contains(&(between, earlier)) || is_implied((between, earlier), all))
}

fn run(steps: &[Step], events: &BTreeSet<Pair>, seed: u64) -> Ran {
    let mut arguments = vec![format!("--seed={seed}"), with_lines("steps.hip")];
    for (index, Step { stream, kind, from, to }) in steps.iter().enumerate() {
        let awaited =
            String::from_iter(events.iter().filter(|it| it.0 == index).map(|it| format!(",{}", it.1)));
        arguments.push(format!(
            "{stream},{},{},{},{}{awaited}",
            *kind as u32,
            from.start,
            to.start,
            to.len()
        ));
    }
    sanitize(&Vec::from_iter(arguments.iter().map(String::as_str)))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 60, ..ProptestConfig::default() })]

    #[test]
    fn only_the_pair_whose_event_is_missing_is_reported(steps in steps(), choice: Index, seed in 0..1000_u64) {
        let in_stream = pairs(&steps, |a, b| a.stream == b.stream);
        let conflicts = pairs(&steps, |a, b| meet(&a.to, &b.to) || meet(&a.to, &b.from) || meet(&a.from, &b.to));
        let (mut events, all) = (&conflicts - &in_stream, &conflicts | &in_stream);
        let needed = BTreeSet::from_iter(events.iter().copied().filter(|&it| !is_implied(it, &all)));
        prop_assume!(!needed.is_empty());
        let ordered = run(&steps, &needed, seed);
        prop_assert!(ordered.code == Some(0) && ordered.stderr.is_empty(), "{ordered}");

        let missing = *choice.get(&Vec::from_iter(needed));
        events.remove(&missing);
        let broken = run(&steps, &events, seed);
        let name = |index: usize| match steps[index].kind {
            Kind::Kernel => format!("step<{index}>"),
            Kind::Copy => "copy".into(),
            Kind::Fill => "a fill".into(),
        };
        let is_the_pair = |(check, text): &(&str, &str)| {
            *check == "work-race" && text.contains(&name(missing.0)) && text.contains(&name(missing.1))
        };
        prop_assert!(broken.code == Some(1) && findings(&broken).iter().all(is_the_pair), "{missing:?}: {broken}");
    }
}
