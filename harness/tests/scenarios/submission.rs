//! What a context learns when work is submitted, and what is settled then.

use std::collections::BTreeSet;

use hsalab::scenario::report::{Fact, Report, Sighting};
use hsalab::scenario::*;

use crate::runtime;

const CONTEXT: ContextId = ContextId(0);

/// A scenario whose context traces all device work, and has not started.
fn watched() -> Scenario {
    let mut scenario = Scenario::new();
    scenario.context(Context::new().buffer(Subject::WORK).announce());
    scenario
}

/// Submits a barrier, a dispatch and a copy, none of which can finish before `meanwhile` has run.
fn hold_work(scenario: &mut Scenario, meanwhile: &[Control]) {
    let (queue, gate, done) = (scenario.queue(Gpu(0)), scenario.signal(1), scenario.signal(2));
    let (from, to) = (scenario.buffer(Place::Host, 256), scenario.buffer(Gpu(0), 256));
    let steps = &mut scenario.steps;
    steps.label(CONTEXT, 7, |steps| {
        steps.submit(queue, [Packet::after_all([gate]), Packet::dispatch(Kernel::Relu).then(done)]);
        steps.copy_after([gate], from, to, done);
    });
    meanwhile.iter().for_each(|&control| _ = steps.control(CONTEXT, control));
    steps.release(gate).wait(done);
}

fn play(scenario: &Scenario) -> Outcome {
    runtime::play(&runtime::player(0), scenario)
}

fn announced<'a>(facts: impl Iterator<Item = &'a Fact>) -> Vec<Sighting> {
    facts.filter_map(|fact| if let Fact::Announced(_, seen) = *fact { Some(seen) } else { None }).collect()
}

/// The work that was announced, each piece of which must have exactly one record, and that alike.
#[track_caller]
fn traced(report: &Report) -> Vec<Sighting> {
    let mut announced = announced(report.facts());
    let mut recorded: Vec<_> = report.records(CONTEXT).map(|record| record.sighting).collect();
    announced.sort_by_key(|seen| seen.id);
    recorded.sort_by_key(|seen| seen.id);
    assert_eq!(announced, recorded);
    assert_eq!(recorded.iter().map(|seen| seen.id).collect::<BTreeSet<_>>().len(), recorded.len());
    recorded
}

fn subjects(work: &[Sighting]) -> Vec<Subject> {
    work.iter().map(|seen| seen.subject).collect()
}

const HELD: [Subject; 3] = [Subject::Barrier, Subject::Dispatch, Subject::Copy];

#[test]
fn work_is_announced_on_its_own_thread_before_it_can_run() {
    let mut scenario = watched();
    scenario.steps.control(CONTEXT, Control::Start);
    hold_work(&mut scenario, &[Control::Flush]);
    let outcome = play(&scenario);
    let report = outcome.report();
    let early = announced(report.facts().take_while(|fact| !matches!(fact, Fact::Flushed(..))));
    assert_eq!((subjects(&early), &early), (HELD.into(), &traced(report)));
    assert_eq!(report.flushes(CONTEXT).next().map(|flush| (flush.delivered, flush.pending)), Some((0, 3)));
    for event in &report.events {
        if let Fact::Announced(_, seen) = event.fact {
            assert_eq!((seen.thread, seen.external), (event.thread, Some(7)));
        }
    }
}

#[test]
fn the_first_work_of_a_process_has_an_id_and_a_parent_other_than_zero() {
    let mut scenario = watched();
    scenario.steps.control(CONTEXT, Control::Start);
    hold_work(&mut scenario, &[]);
    let first = traced(play(&scenario).report())[0];
    assert!(first.id > 0 && first.parent > Some(0) && first.parent != Some(first.id), "{first:?}");
}

#[test]
fn work_in_flight_is_recorded_though_its_kind_is_disabled_or_its_context_stopped() {
    for meanwhile in [&Subject::WORK.map(Control::Disable)[..], &[Control::Stop]] {
        let mut scenario = watched();
        scenario.steps.control(CONTEXT, Control::Start);
        hold_work(&mut scenario, meanwhile);
        hold_work(&mut scenario, &[]);
        assert_eq!(subjects(&traced(play(&scenario).report())), HELD);
    }
}

#[test]
fn a_kind_that_is_enabled_while_its_work_is_in_flight_misses_that_work_alone() {
    for late in Subject::WORK {
        let mut scenario = watched();
        scenario.steps.control(CONTEXT, Control::Disable(late)).control(CONTEXT, Control::Start);
        hold_work(&mut scenario, &[Control::Enable(late)]);
        hold_work(&mut scenario, &[]);
        let expected: Vec<_> = HELD.into_iter().filter(|&kind| kind != late).chain(HELD).collect();
        assert_eq!(subjects(&traced(play(&scenario).report())), expected);
    }
}

#[test]
fn a_kind_that_is_enabled_before_the_start_waits_for_it() {
    let mut scenario = Scenario::new();
    scenario.context(Context::new().buffer([Subject::Copy]).announce());
    scenario.steps.control(CONTEXT, Control::Enable(Subject::Copy));
    hold_work(&mut scenario, &[Control::Start]);
    hold_work(&mut scenario, &[]);
    assert_eq!(subjects(&traced(play(&scenario).report())), [Subject::Copy]);
}

#[test]
fn flushes_restarts_and_new_runtimes_give_no_record_twice() {
    let mut scenario = watched();
    scenario.steps.control(CONTEXT, Control::Start);
    hold_work(&mut scenario, &[Control::Flush, Control::Stop, Control::Start, Control::Flush]);
    scenario.steps.control(CONTEXT, Control::Flush).control(CONTEXT, Control::Flush);
    scenario.ending = Ending::Reinit { times: 2 };
    assert_eq!(subjects(&traced(play(&scenario).report())), HELD.repeat(3));
}

#[test]
fn a_record_delivered_after_its_queue_is_destroyed_still_names_that_queue_and_its_kernel() {
    let mut scenario = watched();
    scenario.steps.control(CONTEXT, Control::Start);
    (0..3).for_each(|_| hold_work(&mut scenario, &[]));
    let outcome = play(&scenario);
    let report = outcome.report();
    let queues = report.facts().filter_map(|fact| match *fact {
        Fact::Submitting { id, .. } => Some((Some((id, 1)), true)),
        _ => None,
    });
    let dispatches = report.records(CONTEXT).filter(|record| record.sighting.subject == Subject::Dispatch);
    let named: Vec<_> = dispatches.map(|record| (record.packet, record.kernel.is_some())).collect();
    assert_eq!((named.len(), named), (3, queues.collect()));
}

#[test]
fn an_unknown_operation_is_refused() {
    assert_eq!(Operation::from_id(u16::MAX), None);
    assert_eq!(hsalab_tracer::Operation::from_name("kernel_dispatches"), None);
}
