//! A context that sees everything, and the pairing of what it saw with what the program says that it did.

use std::collections::BTreeMap;

use hsalab::scenario::report::{Actor, Event, Fact, Observation, Phase, Record};
use hsalab::scenario::*;
use proptest::prelude::*;

use crate::runtime;

/// The observer of a scenario that had no context of its own.
pub const WITNESS: ContextId = ContextId(0);

/// Adds a last context, which traces everything from the first step to the last.
pub fn watch(mut scenario: Scenario) -> Scenario {
    let context = scenario.context(Context::new().call_back(Subject::calls()).buffer(Subject::all()));
    let start = Step::Control { context, control: Control::Start };
    scenario.steps = [start].into_iter().chain(scenario.steps.iter().cloned()).collect();
    scenario.steps.control(context, Control::Stop).control(context, Control::Flush);
    scenario
}

pub fn scenarios() -> impl Strategy<Value = Scenario> {
    strategy::watched_programs(runtime::gpus()).prop_map(watch)
}

pub fn of(scenario: &Scenario) -> ContextId {
    ContextId(scenario.contexts.len() - 1)
}

pub fn is_work(subject: Subject) -> bool {
    Subject::WORK.contains(&subject)
}

pub fn subject(packet: &Packet) -> Subject {
    if matches!(packet.command, Command::Dispatch { .. }) { Subject::Dispatch } else { Subject::Barrier }
}

pub fn records(round: &[Event], context: ContextId) -> impl Iterator<Item = &Record> {
    round.iter().flat_map(move |event| event.records(context))
}

/// What the program did in one round, each thing with the observer's record of it.
#[derive(Default)]
pub struct Actions<'a> {
    /// In the order of submission.
    pub work: Vec<Work<'a>>,
    /// Each wait that found 0: its signal, its call, and how much work had been submitted by then.
    pub waits: Vec<(SignalId, &'a Record, usize)>,
    /// The same for each handler that found 0, with the first call that it made.
    pub handlers: Vec<(SignalId, &'a Record, usize)>,
}

pub struct Work<'a> {
    pub actor: Actor,
    /// `None` for a copy.
    pub packet: Option<&'a Packet>,
    pub after: &'a [SignalId],
    pub done: Option<SignalId>,
    /// The doorbell store or copy call that the program made for it.
    pub call: &'a Record,
    pub record: &'a Record,
}

impl<'a> Actions<'a> {
    /// Panics if a record is missing.
    pub fn of(round: &'a [Event], observer: ContextId) -> Self {
        let all = || records(round, observer);
        let by_id: BTreeMap<_, _> = all().map(|record| (record.sighting.id, record)).collect();
        let entered = |event: &Event, thread| match event.fact {
            Fact::Callback(owner, Phase::Enter, call) if owner == observer && event.thread == thread => {
                Some(call.id)
            }
            _ => None,
        };
        let call_in = |event: &Event, thread| {
            entered(event, thread)
                .map(|id| *by_id.get(&id).unwrap_or_else(|| panic!("call {id} has no record")))
        };
        let mut actions = Self::default();
        for (position, &Event { actor, thread, ref fact, .. }) in round.iter().enumerate() {
            let next_call = || round[position..].iter().find_map(|event| call_in(event, thread)).unwrap();
            match *fact {
                Fact::Submitting { id, first, ref packets, .. } => {
                    for (index, packet) in (first..).zip(packets) {
                        let record = all().find(|record| record.packet == Some((id, index)));
                        let record =
                            record.unwrap_or_else(|| panic!("packet {index} of queue {id} has no record"));
                        let (after, done, call) = (packet.command.dependencies(), packet.done, next_call());
                        actions.work.push(Work { actor, packet: Some(packet), after, done, call, record });
                    }
                }
                Fact::Copying { bytes, ref after, done, .. } => {
                    let call = next_call();
                    let record = all().find(|record| {
                        record.sighting.parent == Some(call.sighting.id) && record.bytes == Some(bytes)
                    });
                    let record = record.unwrap_or_else(|| panic!("no copy of {bytes} bytes names {call:?}"));
                    actions.work.push(Work { actor, packet: None, after, done: Some(done), call, record });
                }
                Fact::Observed(Observation::Value(signal, 0)) if !matches!(actor, Actor::Handler(_)) => {
                    let call = round[..position].iter().rev().find_map(|event| call_in(event, thread));
                    actions.waits.push((signal, call.unwrap(), actions.work.len()));
                }
                // It may still be in that call when the observer is stopped and flushed.
                Fact::Observed(Observation::Value(signal, 0)) => {
                    let entered = round[position..].iter().find_map(|event| entered(event, thread));
                    let call = entered.and_then(|id| by_id.get(&id));
                    actions.handlers.extend(call.map(|&call| (signal, call, actions.work.len())));
                }
                _ => {}
            }
        }
        actions
    }
}
