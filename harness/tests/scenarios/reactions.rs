//! A tool's own code may call HSA, flush, stop its context or panic, wherever it runs.

use hsalab::scenario::report::{Fact, Phase};
use hsalab::scenario::*;

use crate::runtime;

const TOOL: ContextId = ContextId(0);
const BYSTANDER: ContextId = ContextId(1);
const HOOKS: [Hook; 5] = [Hook::Enter, Hook::Exit, Hook::Delivery, Hook::Detached, Hook::Finished];
const ROUNDS: usize = 20;
/// Each round has a query and a doorbell store.
const CALLS: usize = 2 * ROUNDS;
const RECORDS: usize = CALLS + ROUNDS;

/// Rounds of a query and a dispatch under two like contexts, of which one reacts. Their buffers are so small
/// that the program has to wait for the sinks.
fn play(hook: Hook, reaction: Reaction, ending: Ending) -> Outcome {
    let calls = [Operation::hsa_system_get_info, Operation::hsa_signal_store_screlease];
    let context = Context::new().call_back(calls).buffer(calls).buffer([Subject::Dispatch]);
    let context = context.capacity(Capacity::Lossless(4));
    let mut scenario = Scenario::new();
    scenario.contexts = vec![context.clone().react(hook, reaction), context];
    scenario.ending = ending;
    let (queue, done) = (scenario.queue(Gpu(0)), scenario.signal(ROUNDS as u32));
    scenario.steps.control(TOOL, Control::Start).control(BYSTANDER, Control::Start);
    for _ in 0..ROUNDS {
        scenario.steps.call(Call::SystemInfo).submit(queue, [Packet::dispatch(Kernel::Relu).then(done)]);
    }
    scenario.steps.wait(done).control(TOOL, Control::Flush);
    let outcome = runtime::play(&runtime::player(0), &scenario);
    let rounds = ending.rounds() as usize;
    assert_eq!(seen(&outcome, BYSTANDER), [CALLS, CALLS, RECORDS].map(|n| n * rounds), "{scenario}");
    let reacted = outcome.report().facts().any(|fact| *fact == Fact::Reacted(TOOL, hook, reaction));
    assert_eq!(reacted, reaction != Reaction::Panic, "{scenario}");
    outcome
}

/// How many enters, exits and records a context got.
fn seen(outcome: &Outcome, context: ContextId) -> [usize; 3] {
    let report = outcome.report();
    let count = |wanted| report.callbacks(context).filter(|&(phase, _)| phase == wanted).count();
    [count(Phase::Enter), count(Phase::Exit), report.records(context).count()]
}

/// What the library said about panics.
fn said(outcome: &Outcome) -> Vec<&str> {
    outcome
        .messages()
        .lines()
        .filter_map(|line| line.strip_prefix("hsalab: "))
        .filter(|line| line.contains("panic"))
        .collect()
}

#[test]
fn any_hook_may_call_hsa_and_no_context_sees_it() {
    for hook in HOOKS {
        let outcome = play(hook, Reaction::CallHsa, Ending::ShutDown);
        assert_eq!(seen(&outcome, TOOL), [CALLS, CALLS, RECORDS], "{hook:?}");
    }
}

#[test]
fn any_hook_may_flush_and_only_a_sinks_flush_is_deferred() {
    for hook in HOOKS {
        let outcome = play(hook, Reaction::Flush, Ending::ShutDown);
        assert_eq!(seen(&outcome, TOOL), [CALLS, CALLS, RECORDS], "{hook:?}");
        assert_eq!(outcome.report().flushes(TOOL).any(|flush| flush.deferred), hook == Hook::Delivery);
    }
}

#[test]
fn a_callback_that_stops_its_context_still_gets_that_exit_and_record() {
    for hook in [Hook::Enter, Hook::Exit] {
        assert_eq!(seen(&play(hook, Reaction::Stop, Ending::ShutDown), TOOL), [1, 1, 1], "{hook:?}");
    }
}

#[test]
fn a_sink_may_stop_its_context_while_the_program_waits_for_it() {
    let [enters, exits, records] = seen(&play(Hook::Delivery, Reaction::Stop, Ending::ShutDown), TOOL);
    assert!(enters == exits && enters <= records && records < RECORDS, "{enters}, {exits}, {records}");
}

#[test]
fn a_finaliser_may_use_the_tracer_and_hsa_with_or_without_a_shutdown() {
    play(Hook::Detached, Reaction::Stop, Ending::Reinit { times: 1 });
    for reaction in [Reaction::Flush, Reaction::Stop, Reaction::CallHsa] {
        assert_eq!(seen(&play(Hook::Finished, reaction, Ending::Exit), TOOL), [CALLS, CALLS, RECORDS]);
    }
}

#[test]
fn a_callback_that_panics_is_disabled_and_its_losses_are_counted() {
    for (hook, exits) in [(Hook::Enter, 0), (Hook::Exit, 1)] {
        let outcome = play(hook, Reaction::Panic, Ending::ShutDown);
        assert_eq!(seen(&outcome, TOOL), [1, exits, RECORDS]);
        let cost = format!("panics cost the tool {} callback(s) and 0 record(s)", 2 * CALLS - exits);
        assert_eq!(said(&outcome), ["a callback panicked and is disabled", &cost]);
    }
}

#[test]
fn a_sink_that_panics_is_disabled_and_its_losses_are_counted() {
    let outcome = play(Hook::Delivery, Reaction::Panic, Ending::ShutDown);
    assert_eq!(seen(&outcome, TOOL), [CALLS, CALLS, 0]);
    assert_eq!(outcome.report().flushes(TOOL).next().unwrap().lost, RECORDS as u64);
    let cost = format!("panics cost the tool 0 callback(s) and {RECORDS} record(s)");
    assert_eq!(said(&outcome), ["a sink panicked and gets no more records", &cost]);
}

#[test]
fn a_finaliser_that_panics_is_reported_and_not_run_again() {
    for (hook, name) in [(Hook::Detached, "detached"), (Hook::Finished, "finished")] {
        let outcome = play(hook, Reaction::Panic, Ending::Reinit { times: 2 });
        assert_eq!(said(&outcome), [format!("the tool's `{name}` panicked and is disabled")]);
    }
}
