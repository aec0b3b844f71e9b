//! Callbacks and recorded times keep the order that the program and HSA impose.

use std::collections::BTreeMap;

use hsalab::scenario::report::{Phase, Record};
use hsalab::scenario::{Command, ContextId, Order, SignalId, strategy};
use proptest::prelude::*;

use crate::observer::{self, Actions, Work};
use crate::runtime::{self, SLACK};

#[track_caller]
fn assert_by(earlier: u64, later: u64, what: &str, records: [&Record; 2]) {
    assert!(earlier <= later + SLACK, "{what}: {records:#?}");
}

/// When the last of the work that counts a signal down ended.
fn reached_zero(work: &[Work], signal: SignalId) -> u64 {
    work.iter().filter(|work| work.done == Some(signal)).map(|work| work.record.end).max().unwrap_or(0)
}

fn assert_after_dependencies(work: &Work, earlier: &[Work]) {
    let moments = work.after.iter().map(|&signal| reached_zero(earlier, signal));
    let command = work.packet.map(|packet| &packet.command);
    let ready = if let Some(Command::BarrierOr(_)) = command { moments.min() } else { moments.max() };
    // A barrier packet's own time is spent waiting.
    let moved = if command.is_some() { work.record.end } else { work.record.start };
    assert_by(ready.unwrap_or(0), moved, "work ran before its dependencies", [work.call, work.record]);
}

fn assert_queue_order(earlier: &Work, later: &Work) {
    let (Some((queue, before)), Some((same, after))) = (earlier.record.packet, later.record.packet) else {
        return;
    };
    let ordered = later.packet.is_some_and(|packet| packet.order == Order::Ordered);
    let holds_the_queue = earlier.record.kernel.is_none();
    if queue == same && before < after {
        let moment = if ordered || holds_the_queue { earlier.record.end } else { earlier.record.start };
        assert_by(moment, later.record.start, "a packet started too soon", [earlier.record, later.record]);
    }
}

proptest! {
    #![proptest_config(strategy::config(12))]

    #[test]
    fn every_enter_gets_its_exit_and_calls_nest(scenario in observer::scenarios(), seed in runtime::seeds()) {
        let outcome = runtime::play(&runtime::player(seed), &scenario);
        for context in (0..scenario.contexts.len()).map(ContextId) {
            let mut stacks = BTreeMap::<_, Vec<_>>::new();
            for (phase, seen) in outcome.report().callbacks(context) {
                let stack = stacks.entry(seen.thread).or_default();
                if phase == Phase::Exit {
                    assert_eq!(stack.pop(), Some(seen.id));
                } else if context == observer::of(&scenario) {
                    assert_eq!(seen.parent, stack.last().copied(), "{:?}", seen);
                }
                if phase == Phase::Enter {
                    stack.push(seen.id);
                }
            }
            assert!(stacks.values().all(Vec::is_empty), "never exited: {stacks:?}");
        }
    }

    #[test]
    fn a_threads_calls_follow_each_other_inside_their_parent(
        scenario in observer::scenarios(),
        seed in runtime::seeds(),
    ) {
        let outcome = runtime::play(&runtime::player(seed), &scenario);
        let observer = observer::of(&scenario);
        for round in outcome.report().rounds() {
            let records: BTreeMap<_, _> = observer::records(round, observer).map(|r| (r.sighting.id, r)).collect();
            let mut clocks = BTreeMap::new();
            for (phase, seen) in outcome.report().callbacks(observer) {
                let Some(record) = records.get(&seen.id) else { continue };
                let now = if phase == Phase::Enter { record.start } else { record.end };
                let before = clocks.insert(seen.thread, now).unwrap_or(0);
                assert!(before <= now, "time ran back from {before} at the {phase:?} of {record:?}");
            }
        }
    }

    #[test]
    fn device_work_runs_after_its_causes_and_before_its_waits_return_and_its_handlers_run(
        scenario in observer::scenarios(),
        seed in runtime::seeds(),
    ) {
        let outcome = runtime::play(&runtime::player(seed), &scenario);
        for round in outcome.report().rounds() {
            let Actions { work: all, waits, handlers } = Actions::of(round, observer::of(&scenario));
            for (position, work) in all.iter().enumerate() {
                assert!(work.record.start <= work.record.end, "{:?}", work.record);
                let cause = all.iter().find(|other| Some(other.call.sighting.id) == work.record.sighting.parent);
                let call = cause.unwrap_or(work).call;
                assert_by(call.start, work.record.start, "work ran before it was submitted", [call, work.record]);
                assert_after_dependencies(work, &all[..position]);
                all.iter().for_each(|other| assert_queue_order(other, work));
            }
            for (signal, call, submitted) in waits {
                let finished = reached_zero(&all[..submitted], signal);
                assert_by(finished, call.end, "a wait returned before its work ended", [call, call]);
            }
            for (signal, call, submitted) in handlers {
                let finished = reached_zero(&all[..submitted], signal);
                assert_by(finished, call.start, "a handler ran before its work ended", [call, call]);
            }
        }
    }
}
