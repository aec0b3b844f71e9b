//! Ids are unique, and lead from each record to its cause.

use std::collections::{BTreeMap, BTreeSet};

use hsalab::scenario::report::{Actor, Fact, Phase};
use hsalab::scenario::{Command, ContextId, strategy};
use proptest::prelude::*;

use crate::observer::{self, Actions};
use crate::runtime;

proptest! {
    #![proptest_config(strategy::config(12))]

    #[test]
    fn ids_are_never_zero_never_reused_and_the_same_in_every_context(
        scenario in observer::scenarios(),
        seed in runtime::seeds(),
    ) {
        let outcome = runtime::play(&runtime::player(seed), &scenario);
        let report = outcome.report();
        let mut known = BTreeMap::new();
        for seen in report.records(observer::of(&scenario)).map(|record| record.sighting) {
            assert_ne!(seen.id, 0);
            assert_eq!(known.insert(seen.id, (seen.subject, seen.parent, seen.thread)), None);
        }
        for context in (0..scenario.contexts.len()).map(ContextId) {
            let called_back = report.callbacks(context).map(|(_, seen)| seen);
            for seen in called_back.chain(report.records(context).map(|record| record.sighting)) {
                assert_eq!(known.get(&seen.id), Some(&(seen.subject, seen.parent, seen.thread)));
            }
        }
    }

    #[test]
    fn device_work_leads_to_the_call_that_submitted_it(scenario in observer::scenarios(), seed in runtime::seeds()) {
        let outcome = runtime::play(&runtime::player(seed), &scenario);
        for round in outcome.report().rounds() {
            let actions = Actions::of(round, observer::of(&scenario));
            for work in &actions.work {
                // A doorbell hands over every published packet, another producer's too.
                let queue = work.record.packet.map(|(queue, _)| queue).filter(|_| work.actor != Actor::Main);
                let rivals = actions.work.iter().filter(|other| {
                    other.actor != Actor::Main && other.record.packet.is_some_and(|(id, _)| Some(id) == queue)
                });
                let causes: BTreeSet<_> = (rivals.chain([work]).map(|cause| cause.call.sighting))
                    .map(|call| (Some(call.id), call.thread))
                    .collect();
                let seen = work.record.sighting;
                assert!(causes.contains(&(seen.parent, seen.thread)), "{seen:?} is not from {causes:?}");

                let kernel = work.packet.and_then(|packet| match packet.command {
                    Command::Dispatch { kernel, .. } => Some(kernel.name()),
                    _ => None,
                });
                assert_eq!(work.record.kernel.as_deref(), kernel);
            }
        }
    }

    #[test]
    fn records_carry_the_external_id_that_their_thread_had_pushed_on_their_context(
        scenario in observer::scenarios(),
        seed in runtime::seeds(),
    ) {
        let outcome = runtime::play(&runtime::player(seed), &scenario);
        let (report, observer) = (outcome.report(), observer::of(&scenario));
        for context in (0..scenario.contexts.len()).map(ContextId) {
            let (mut stacks, mut expected) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
            for event in &report.events {
                let stack = stacks.entry(event.thread).or_default();
                match event.fact {
                    Fact::Pushed(owner, id) if owner == context => stack.push(id),
                    Fact::Popped(owner, id) if owner == context => assert_eq!(id, stack.pop()),
                    Fact::Callback(owner, Phase::Enter, seen) if owner == observer => {
                        expected.insert(seen.id, stack.last().copied());
                    }
                    _ => {}
                }
            }
            let called_back = report.callbacks(context).map(|(_, seen)| seen);
            for seen in called_back.chain(report.records(context).map(|record| record.sighting)) {
                let call = if observer::is_work(seen.subject) { seen.parent } else { Some(seen.id) };
                let pushed = call.and_then(|call| expected.get(&call));
                assert_eq!(Some(&seen.external), pushed, "{} saw {:?}", context, seen);
            }
        }
    }
}
