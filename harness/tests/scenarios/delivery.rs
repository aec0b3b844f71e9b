//! Flushes, buffer policies, starts and stops lose nothing unseen, and no thread starts unannounced.

use std::collections::BTreeSet;

use hsalab::scenario::report::{Fact, Phase};
use hsalab::scenario::*;

use crate::{c_library, runtime};

/// Takes `times` rounds of `batch` dispatches, with a doorbell and a wait each.
pub fn dispatch(steps: &mut Steps, (queue, done): (QueueId, SignalId), batch: usize, times: u64) {
    let relu = Packet::dispatch(Kernel::Relu);
    let packets = vec![relu.clone(); batch - 1].into_iter().chain([relu.then(done)]);
    steps.repeat(times, |steps| _ = steps.reset(done, 1).submit(queue, packets).wait(done));
}

/// What each flush found delivered, lost and pending.
fn flushes(scenario: &Scenario, context: ContextId) -> Vec<(u64, u64, usize)> {
    let outcome = runtime::play(&runtime::player(0), scenario);
    outcome.report().flushes(context).map(|flush| (flush.delivered, flush.lost, flush.pending)).collect()
}

#[test]
fn a_flush_returns_only_when_a_slow_sink_has_had_ten_thousand_dispatches() {
    let mut scenario = Scenario::new();
    let slow = Context::new().buffer([Subject::Dispatch]).react(Hook::Delivery, Reaction::Dawdle);
    let context = scenario.context(slow.capacity(Capacity::Lossless(256)));
    let work = (scenario.queue(Gpu(0)), scenario.signal(0));
    scenario.steps.control(context, Control::Start).timed(|steps| dispatch(steps, work, 50, 200));
    scenario.steps.control(context, Control::Flush);
    assert_eq!(flushes(&scenario, context), [(10_000, 0, 0)]);
}

#[test]
fn a_flush_delivers_what_has_completed_and_counts_what_has_not() {
    let mut scenario = Scenario::new();
    let context = scenario.context(Context::new().buffer([Subject::Dispatch]));
    let (queue, [first, gate, rest]) =
        (scenario.queue(Gpu(0)), [1, 1, 3].map(|value| scenario.signal(value)));
    let relu = |done| Packet::dispatch(Kernel::Relu).then(done);
    let steps = scenario.steps.control(context, Control::Start);
    steps.submit(queue, [relu(first)]).wait(first).control(context, Control::Flush);
    steps.submit(queue, [Packet::after_all([gate]), relu(rest), relu(rest), relu(rest)]);
    steps.control(context, Control::Stop).control(context, Control::Flush);
    steps.release(gate).wait(rest).control(context, Control::Flush);
    assert_eq!(flushes(&scenario, context), [(1, 0, 0), (1, 0, 3), (4, 0, 0)]);
}

#[test]
fn a_small_buffer_either_streams_everything_or_counts_each_drop() {
    let mut scenario = Scenario::new();
    let slow = Context::new().buffer([Subject::Dispatch, Operation::hsa_system_get_info.into()]);
    let lossless = scenario.context(slow.clone().capacity(Capacity::Lossless(64)));
    let discarding = slow.capacity(Capacity::Discarding(4)).react(Hook::Delivery, Reaction::Dawdle);
    let discarding = scenario.context(discarding);
    let work = (scenario.queue(Gpu(0)), scenario.signal(0));
    scenario.steps.control(lossless, Control::Start).control(discarding, Control::Start);
    dispatch(scenario.steps.threads(4, |_, steps| _ = steps.call_times(Call::SystemInfo, 250)), work, 50, 20);
    scenario.steps.control(lossless, Control::Flush).control(discarding, Control::Flush);

    let outcome = runtime::player(0).play(&scenario).unwrap();
    assert!(outcome.is_success(), "{outcome}");
    let [all, some] = [lossless, discarding].map(|context| outcome.report().flushes(context).next().unwrap());
    assert_eq!((all.delivered, all.lost, some.delivered + some.lost), (2000, 0, 2000));
    let told = |fact: &Fact| if let Fact::Delivered { lost, .. } = fact { *lost } else { 0 };
    assert!(some.lost > 0);
    assert_eq!(outcome.report().facts().map(told).sum::<u64>(), some.lost);
}

#[test]
fn restarting_a_context_reuses_no_id_and_repeats_no_record() {
    let mut scenario = Scenario::new();
    let context = scenario.context(Context::new().buffer([Subject::Dispatch]));
    let work = (scenario.queue(Gpu(0)), scenario.signal(0));
    scenario.steps.repeat(50, |steps| {
        dispatch(steps.control(context, Control::Start), work, 1, 1);
        dispatch(steps.control(context, Control::Stop), work, 1, 1);
    });
    let outcome = runtime::play(&runtime::player(0), &scenario);
    let records = outcome.report().records(context);
    let ids: Vec<_> =
        records.flat_map(|record| [record.sighting.id, record.sighting.parent.unwrap()]).collect();
    assert_eq!((ids.len(), BTreeSet::from_iter(ids).len()), (100, 100));
}

#[test]
fn every_enter_gets_its_exit_and_record_while_threads_start_and_stop_all_contexts() {
    let mut scenario = Scenario::new();
    let calls = [Operation::hsa_iterate_agents, Operation::hsa_agent_get_info];
    let contexts = [(); 32].map(|()| scenario.context(Context::new().call_back(calls).buffer(calls)));
    scenario.steps.threads(4, |thread, steps| {
        steps.repeat(3, |steps| {
            for &context in contexts.iter().cycle().skip(thread * 8).take(contexts.len()) {
                steps
                    .control(context, Control::Start)
                    .call(Call::IterateAgents)
                    .control(context, Control::Stop);
            }
        });
    });
    let outcomes = Vec::from_iter(runtime::racing_players().iter().map(|it| runtime::play(it, &scenario)));
    for (report, context) in outcomes.iter().flat_map(|it| contexts.map(|context| (it.report(), context))) {
        let ids = |wanted| report.callbacks(context).filter(move |(phase, _)| *phase == wanted);
        let [enters, exits] = [Phase::Enter, Phase::Exit].map(|at| sorted(ids(at).map(|(_, call)| call.id)));
        assert!(!enters.is_empty());
        assert_eq!(enters, exits);
        assert_eq!(enters, sorted(report.records(context).map(|record| record.sighting.id)));
    }
}

fn sorted(ids: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut ids: Vec<_> = ids.collect();
    ids.sort_unstable();
    ids
}

#[test]
fn a_tool_hears_of_each_thread_before_it_starts() {
    // Starts are counted, and not live threads: `hsa_init` of ROCr 7.2 leaves one behind that ends in its own time.
    let player = runtime::player(0).preload(c_library::build("log_threads", "log_threads.c", &[]));
    let mut scenario = Scenario::new();
    let untraced = runtime::play(&player, &scenario);
    scenario.context(Context::new().buffer(Subject::all()));
    let traced = runtime::play(&player, &scenario);
    let starts =
        |outcome: &Outcome| outcome.stdout().lines().filter(|it| it.starts_with("thread in ")).count();
    assert_eq!(starts(&traced), starts(&untraced) + 1, "{}\nbecame\n{}", untraced.stdout(), traced.stdout());

    let facts: Vec<_> = traced.report().facts().collect();
    let announced = facts.windows(2).filter_map(|pair| match pair {
        [Fact::ThreadStarting(name, before), Fact::ThreadStarted(same, after)] if name == same => {
            Some((name.as_str(), after.threads - before.threads))
        }
        _ => None,
    });
    assert_eq!(Vec::from_iter(announced), [("hsalab-delivery", 1)]);
}
