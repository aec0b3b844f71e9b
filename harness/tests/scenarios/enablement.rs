//! A context sees exactly what it has enabled, and swaps no slot that it does not need.

use std::collections::{BTreeMap, BTreeSet};

use hsalab::scenario::report::{Actor, Event, Fact, Phase, Sighting};
use hsalab::scenario::*;
use proptest::prelude::*;

use crate::{host, witness};

type Tally = BTreeMap<Subject, usize>;

fn tally(subjects: impl IntoIterator<Item = Subject>) -> Tally {
    let mut tally = Tally::new();
    subjects.into_iter().for_each(|subject| *tally.entry(subject).or_default() += 1);
    tally
}

/// Handlers are left out, because their calls race with the main thread's orders to a context.
fn is_program(event: &Event) -> bool {
    matches!(event.actor, Actor::Main | Actor::Thread(_))
}

/// What the program says that it did while the context was started and the subject was not disabled.
fn done_while_enabled(events: &[Event], context: ContextId) -> Vec<Subject> {
    let (mut started, mut disabled, mut done) = (false, BTreeSet::new(), Vec::new());
    for event in events.iter().filter(|event| is_program(event)) {
        let mut subjects = Vec::new();
        match event.fact {
            Fact::Controlled(owner, control) if owner == context => match control {
                Control::Start => started = true,
                Control::Stop => started = false,
                Control::Disable(subject) => _ = disabled.insert(subject),
                Control::Enable(subject) => _ = disabled.remove(&subject),
                _ => {}
            },
            Fact::Calling(subject) => subjects.push(subject),
            Fact::Copying { .. } => subjects.push(Subject::Copy),
            Fact::Submitting { ref packets, .. } => subjects.extend(packets.iter().map(witness::subject)),
            _ => {}
        }
        done.extend(subjects.into_iter().filter(|subject| started && !disabled.contains(subject)));
    }
    done
}

fn swapped_for(context: Context) -> BTreeSet<Subject> {
    let mut scenario = Scenario::new();
    scenario.context(context);
    host::play(&host::player(0), &scenario).report().swapped().unwrap().clone()
}

proptest! {
    #![proptest_config(strategy::config(32))]

    #[test]
    fn a_context_sees_exactly_what_happens_while_it_is_enabled(
        scenario in strategy::watched_programs(host::gpus()),
        seed in host::seeds(),
    ) {
        let outcome = host::play(&host::player(seed), &scenario);
        let report = outcome.report();
        let threads: BTreeSet<_> = report.events.iter().filter(|e| is_program(e)).map(|e| e.thread).collect();
        let counted = |seen: Sighting| {
            (witness::is_work(seen.subject) || threads.contains(&seen.thread)).then_some(seen.subject)
        };
        for (index, configured) in scenario.contexts.iter().enumerate() {
            let context = ContextId(index);
            let done = done_while_enabled(&report.events, context);
            let among = |set: &BTreeSet<Subject>| tally(done.iter().copied().filter(|s| set.contains(s)));
            let entered = report.callbacks(context).filter(|&(phase, _)| phase == Phase::Enter);
            let called_back = entered.filter_map(|(_, seen)| counted(seen));
            let recorded = report.records(context).filter_map(|record| counted(record.sighting));
            prop_assert_eq!(tally(called_back), among(&configured.callbacks), "callbacks of {}", context);
            prop_assert_eq!(tally(recorded), among(&configured.buffered), "records of {}", context);
        }
    }

    #[test]
    fn tracing_calls_swaps_their_slots_and_no_more(
        callbacks in proptest::sample::subsequence(core_calls(), 1..6),
        buffered in proptest::sample::subsequence(core_calls(), 0..6),
    ) {
        let context = Context::new().call_back(callbacks).buffer(buffered);
        prop_assert_eq!(swapped_for(context.clone()), context.subjects().collect::<BTreeSet<_>>());
    }
}

/// Functions that every release has.
fn core_calls() -> Vec<Subject> {
    hsalab_abi::Table::Core.operations().map(Subject::Call).collect()
}

#[test]
fn tracing_copies_leaves_queues_alone_and_tracing_dispatches_leaves_copies_alone() {
    let [queues, copies] =
        [Operation::hsa_queue_create, Operation::hsa_amd_memory_async_copy].map(Subject::Call);
    let touched = |subject| {
        let swapped = swapped_for(Context::new().buffer([subject]));
        [queues, copies].map(|slot| swapped.contains(&slot))
    };
    assert_eq!(touched(Subject::Dispatch), [true, false]);
    assert_eq!(touched(Subject::Copy), [false, true]);
}
