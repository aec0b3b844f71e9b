//! A context sees exactly what it has enabled, and swaps no slot that it does not need.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use hsalab::Selection;
use hsalab::scenario::report::{Actor, Event, Fact, Phase, Sighting};
use hsalab::scenario::*;
use proptest::prelude::*;

use crate::snapshot::assert_snapshot;
use crate::{observer, runtime};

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

/// What the program says here that it does.
fn actions(fact: &Fact) -> Vec<Subject> {
    match fact {
        Fact::Calling(subject) => vec![*subject],
        Fact::Copying { .. } => vec![Subject::Copy],
        Fact::Submitting { packets, .. } => packets.iter().map(observer::subject).collect(),
        _ => Vec::new(),
    }
}

/// What the program says that it did while the context was started and the subject was not disabled.
fn done_while_enabled(events: &[Event], context: ContextId) -> Vec<Subject> {
    let (mut started, mut disabled, mut done) = (false, BTreeSet::new(), Vec::new());
    for event in events.iter().filter(|event| is_program(event)) {
        match event.fact {
            Fact::Controlled(owner, control) if owner == context => match control {
                Control::Start => started = true,
                Control::Stop => started = false,
                Control::Disable(subject) => _ = disabled.insert(subject),
                Control::Enable(subject) => _ = disabled.remove(&subject),
                _ => {}
            },
            ref fact => done.extend(actions(fact).into_iter().filter(|it| started && !disabled.contains(it))),
        }
    }
    done
}

fn swapped_for(context: Context) -> BTreeSet<Subject> {
    let mut scenario = Scenario::new();
    scenario.context(context);
    runtime::play(&runtime::player(0), &scenario).report().swapped().unwrap().clone()
}

/// The slots that a kind of work needs when it alone is traced.
fn needed_by(work: Subject) -> &'static BTreeSet<Subject> {
    static NEEDED: LazyLock<BTreeMap<Subject, BTreeSet<Subject>>> =
        LazyLock::new(|| Subject::WORK.map(|work| (work, swapped_for(Context::new().buffer([work])))).into());
    &NEEDED[&work]
}

/// Work, and functions that neither a handler nor the runtime itself calls, each with its name in a selection.
fn selectable() -> Vec<(Subject, &'static str)> {
    let calls = [
        Operation::hsa_queue_create,
        Operation::hsa_iterate_agents,
        Operation::hsa_amd_memory_async_copy,
        Operation::hsa_amd_signal_async_handler,
    ];
    let work = [
        (Subject::Dispatch, "kernel_dispatch"),
        (Subject::Copy, "memory_copy"),
        (Subject::Barrier, "barrier"),
    ];
    calls.map(|call| (call.into(), call.name())).into_iter().chain(work).collect()
}

proptest! {
    #![proptest_config(strategy::config(16))]

    #[test]
    fn a_context_sees_exactly_what_happens_while_it_is_enabled(
        scenario in strategy::watched_programs(runtime::gpus()),
        seed in runtime::seeds(),
    ) {
        let outcome = runtime::play(&runtime::player(seed), &scenario);
        let report = outcome.report();
        let threads: BTreeSet<_> = report.events.iter().filter(|e| is_program(e)).map(|e| e.thread).collect();
        let counted = |seen: Sighting| {
            (observer::is_work(seen.subject) || threads.contains(&seen.thread)).then_some(seen.subject)
        };
        for (index, configured) in scenario.contexts.iter().enumerate() {
            let context = ContextId(index);
            let done = done_while_enabled(&report.events, context);
            let among = |set: &BTreeSet<Subject>| tally(done.iter().copied().filter(|s| set.contains(s)));
            let entered = report.callbacks(context).filter(|&(phase, _)| phase == Phase::Enter);
            let called_back = entered.filter_map(|(_, seen)| counted(seen));
            let recorded = report.records(context).filter_map(|record| counted(record.sighting));
            assert_eq!(tally(called_back), among(&configured.callbacks), "callbacks of {}", context);
            assert_eq!(tally(recorded), among(&configured.buffered), "records of {}", context);
        }
    }

    #[test]
    fn tracing_calls_swaps_their_slots_and_no_more(
        callbacks in proptest::sample::subsequence(core_calls(), 1..6),
        buffered in proptest::sample::subsequence(core_calls(), 0..6),
    ) {
        let context = Context::new().call_back(callbacks).buffer(buffered);
        assert_eq!(swapped_for(context.clone()), context.subjects().collect::<BTreeSet<_>>());
    }
}

proptest! {
    #![proptest_config(strategy::config(12))]

    #[test]
    fn a_trace_holds_exactly_what_was_selected(
        scenario in strategy::programs(runtime::gpus()),
        seed in runtime::seeds(),
        selected in proptest::sample::subsequence(selectable(), 1..6),
    ) {
        let mut selection = Selection::default();
        selection.only = selected.iter().map(|(_, name)| name.parse().unwrap()).collect();
        let outcome = runtime::play(&runtime::player(seed).trace(selection), &scenario);
        let trace = outcome.assert_consistent().trace().unwrap();

        let names = trace.calls().map(|call| trace.catalogue.operation_name(call.operation).to_string());
        let recorded = (names.map(|name| Subject::try_from(name).unwrap()))
            .chain(trace.dispatches().map(|_| Subject::Dispatch))
            .chain(trace.copies().map(|_| Subject::Copy))
            .chain(trace.barriers().map(|_| Subject::Barrier));
        let done = outcome.report().facts().flat_map(actions);
        assert_eq!(tally(recorded), tally(done.filter(|it| selected.iter().any(|(wanted, _)| wanted == it))));
    }

    #[test]
    fn contexts_together_swap_the_slots_of_their_calls_and_those_that_their_work_needs(
        scenario in strategy::watched_programs(runtime::gpus()),
    ) {
        let subjects = scenario.contexts.iter().flat_map(Context::subjects);
        let (work, mut expected): (BTreeSet<_>, _) = subjects.partition(|&subject| observer::is_work(subject));
        expected.extend(work.into_iter().flat_map(needed_by));
        let mut idle = Scenario::new();
        idle.contexts = scenario.contexts;
        let outcome = runtime::play(&runtime::player(0), &idle);
        assert_eq!(outcome.report().swapped(), Some(&expected));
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
    let touched = |subject| [queues, copies].map(|slot| needed_by(subject).contains(&slot));
    assert_eq!(touched(Subject::Dispatch), [true, false]);
    assert_eq!(touched(Subject::Copy), [false, true]);
}

#[test]
fn each_kind_of_work_needs_its_known_slots() {
    let list = |work| {
        let mut scenario = Scenario::new();
        scenario.context(Context::new().buffer([work]));
        let outcome = runtime::succeed(&runtime::mock(0), &scenario);
        let slots = outcome.report().swapped().unwrap().iter().map(|slot| format!("  {slot}\n"));
        format!("{work}\n{}", String::from_iter(slots))
    };
    assert_snapshot("slots", &Subject::WORK.map(list).concat());
}
