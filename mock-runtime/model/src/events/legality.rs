//! No seed gives an order that HSA forbids.
//!
//! The rules are stated here afresh, over a program and what was seen of its run. Only [`run`] knows the simulator.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Dispatch,
    BarrierAnd,
    BarrierOr,
    Copy,
}

/// A packet or a copy. Each has a completion signal of its own, which starts at 1.
#[derive(Clone, Debug)]
struct Command {
    kind: Kind,
    /// Its queue, or for a copy its engine.
    target: u32,
    barrier_bit: bool,
    /// The earlier commands whose signals it waits for.
    after: Vec<usize>,
    /// Work-items or bytes.
    size: u64,
    /// How long the host idles before it submits this.
    pause: u64,
}

impl Command {
    fn follows(&self, other: &Self) -> bool {
        self.target == other.target && (self.kind == Kind::Copy) == (other.kind == Kind::Copy)
    }
}

/// What was seen of one command.
#[derive(Clone, Copy, Debug, Default)]
struct Seen {
    submitted: u64,
    launched: u64,
    started: u64,
    ended: u64,
    /// When the read index passed it.
    freed: Option<u64>,
    /// Its place in the order of completion.
    rank: Option<usize>,
}

fn check(program: &[Command], seen: &[Seen]) -> Result<(), TestCaseError> {
    for (position, (command, this)) in program.iter().zip(seen).enumerate() {
        prop_assert!(this.rank.is_some(), "{position} never completed");
        let phases = [this.submitted, this.launched, this.started, this.ended];
        prop_assert!(phases.is_sorted(), "{position} has its phases out of order");
        prop_assert!(this.freed >= Some(this.launched), "the slot of {position} is free too soon, or never");
        let is_over_by = |other: &Seen, time| other.ended <= time && other.rank < this.rank;

        for (earlier, that) in program[..position].iter().zip(seen).filter(|(it, _)| command.follows(it)) {
            prop_assert!(that.launched <= this.launched, "{position} launched out of turn");
            // The barrier bit waits for all before it; a barrier packet, or a copy, holds up all after it.
            if command.barrier_bit || earlier.kind != Kind::Dispatch {
                prop_assert!(is_over_by(that, this.launched), "{position} overlaps {earlier:?}");
            }
        }
        let mut met = command.after.iter().map(|&other| is_over_by(&seen[other], this.started));
        let may_start = if command.kind == Kind::BarrierOr { met.any(|it| it) } else { met.all(|it| it) };
        prop_assert!(may_start, "{position} did not wait for its signals");
    }
    Ok(())
}

fn completion_order(seen: &[Seen]) -> Vec<Option<usize>> {
    seen.iter().map(|it| it.rank).collect()
}

fn programs() -> impl Strategy<Value = Vec<Command>> {
    use Kind::*;
    let kind = prop::sample::select(&[Dispatch, Dispatch, Dispatch, BarrierAnd, BarrierOr, Copy][..]);
    let after = prop::collection::vec(any::<Index>(), 0..=5);
    let command =
        (kind, 0..3_u32, any::<bool>(), after, 1..1_000_000_u64, prop_oneof![Just(0), 0..9_000_u64]);
    prop::collection::vec(command, 1..30).prop_map(|commands| {
        let build = |(position, (kind, target, barrier_bit, after, size, pause)): (
            _,
            (_, _, _, Vec<Index>, _, _),
        )| {
            let waits = kind != Dispatch && position > 0;
            let after = Vec::from_iter(after.iter().filter(|_| waits).map(|it| it.index(position)));
            // A barrier-OR with no signal never completes.
            let kind = if kind == BarrierOr && after.is_empty() { BarrierAnd } else { kind };
            Command { kind, target, barrier_bit, after, size, pause }
        };
        commands.into_iter().enumerate().map(build).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_seed_keeps_the_rules(
        program in programs(),
        seed: u64,
        costs in prop::sample::select(&["", "jitter = 1", "latency = 0\ngap = 0\nkernel = 0\nbarrier = 0\ncopy = 0"][..]),
    ) {
        check(&program, &run::run(&program, seed, costs, None))?;
    }

    #[test]
    fn a_late_read_index_passes_only_what_has_completed_and_changes_no_order(
        program in programs(),
        seed: u64,
        delay in 0..10_000_u64,
    ) {
        let seen = run::run(&program, seed, "", Some(delay));
        check(&program, &seen)?;
        prop_assert_eq!(completion_order(&seen), completion_order(&run::run(&program, seed, "", None)));
        for (_, packet) in program.iter().zip(&seen).filter(|(it, _)| it.kind != Kind::Copy) {
            prop_assert!(packet.freed >= Some(packet.ended + delay));
        }
    }
}

#[test]
fn seeds_reach_every_order_of_what_is_not_ordered() {
    let command =
        |kind, target| Command { kind, target, barrier_bit: false, after: vec![], size: 1, pause: 0 };
    for (kind, targets) in [(Kind::Dispatch, [0, 1, 2]), (Kind::Copy, [0, 1, 2]), (Kind::Dispatch, [0, 0, 0])]
    {
        let program = targets.map(|target| command(kind, target));
        let orders = (0..100).map(|seed| completion_order(&run::run(&program, seed, "", None)));
        assert_eq!(BTreeSet::from_iter(orders).len(), 6, "{program:?}");
    }
}

mod run {
    use super::{Command, Kind, Seen};
    use crate::costs::{CostKey, Costs, Route};
    use crate::events::*;

    type Model = Simulator<usize, Vec<i64>>;

    impl SignalValues for Vec<i64> {
        fn value(&self, signal: SignalId) -> i64 {
            self[signal.0 as usize]
        }
    }

    pub(super) fn run(program: &[Command], seed: u64, costs: &str, slot_delay: Option<u64>) -> Vec<Seen> {
        let costs = Costs::new(seed, format!("[costs]\n{costs}").parse().unwrap());
        let mut model = Model::new(Nanos(0), vec![1; program.len()]).with_slot_delay(slot_delay.map(Nanos));
        let mut seen = vec![Seen::default(); program.len()];
        for (position, command) in program.iter().enumerate() {
            let time = model.now() + Nanos(command.pause);
            observe_until(time, &mut model, program, &mut seen);
            model.idle_until(time);
            seen[position].submitted = time.0;
            model.submit(channel(command), work(position, command, &costs));
        }
        observe_until(Nanos(u64::MAX), &mut model, program, &mut seen);
        seen
    }

    fn channel(command: &Command) -> Channel {
        match command.kind {
            Kind::Copy => Channel::Engine { node: 1, index: command.target },
            _ => Channel::Queue(command.target.into()),
        }
    }

    fn work(position: usize, command: &Command, costs: &Costs) -> Work<usize> {
        let draw = CostKey::Packet { queue: command.target.into(), index: position as u64 };
        let packet = |before_later| Order { after_earlier: command.barrier_bit, before_later };
        let (order, timing) = match command.kind {
            Kind::Dispatch => (packet(false), costs.kernel(draw, b"", command.size)),
            Kind::BarrierAnd | Kind::BarrierOr => (packet(true), costs.barrier(draw)),
            Kind::Copy => (
                Order::ALONE,
                costs.copy(CostKey::Copy(position as u64), [(Route::HostAndDevice, command.size)]),
            ),
        };
        let dependency = |&other| Dependency { signal: SignalId(other as u32), condition: Condition::ZERO };
        let dependencies = command.after.iter().map(dependency).collect();
        let need = if command.kind == Kind::BarrierOr { Need::Any } else { Need::All };
        Work { job: position, slot: position as u64 + 1, order, dependencies, need, timing }
    }

    fn observe_until(time: Nanos, model: &mut Model, program: &[Command], seen: &mut [Seen]) {
        while model.next_event().is_some_and(|next| next <= time) {
            match model.step() {
                Some(Outcome::Freed { channel: freed, slot }) => {
                    for position in
                        (0..slot as usize).filter(|&position| channel(&program[position]) == freed)
                    {
                        seen[position].freed.get_or_insert(model.now().0);
                    }
                }
                Some(Outcome::Finished { job, times: Times { launched, started, ended } }) => {
                    let rank = Some(seen.iter().filter(|it| it.rank.is_some()).count());
                    seen[job] =
                        Seen { launched: launched.0, started: started.0, ended: ended.0, rank, ..seen[job] };
                    model.signals[job] = 0;
                    model.signal_changed(SignalId(job as u32));
                }
                _ => {}
            }
        }
    }
}
