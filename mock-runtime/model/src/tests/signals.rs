use proptest::collection::vec;
use proptest::prelude::*;

use super::{Run, cases};
use crate::fake::{self, Program};
use crate::{CallerKind, Comparison, Condition, Dependency, Effect, Handler, Nanos, Need, SignalId};

/// A handler that waits for zero. Its callback tells whether it is given the handler's `number`.
fn handler(signal: SignalId, number: i64) -> Handler {
    let trigger = Some(Dependency { signal, condition: Condition::ZERO });
    Handler { callback: Box::new(move |asked| asked == number), owner: CallerKind::Application, trigger }
}

proptest! {
    #![proptest_config(cases())]

    #[test]
    fn a_watch_wakes_once_at_the_store_that_first_satisfies_it(
        limits in vec(-2..2_i64, 1..=3),
        needs_all: bool,
        stores in vec((0..3_usize, -3..3_i64), 0..12),
    ) {
        let mut run = Run::new(0, "");
        let signals = [(); 3].map(|()| run.model.new_signal(5));
        let below = |(&limit, signal)| Dependency { signal, condition: Condition::new(Comparison::Less, limit) };
        let watch = run.model.watch(limits.iter().zip(signals).map(below).collect(), if needs_all { Need::All } else { Need::Any });
        let (mut met, mut has_woken) = (vec![None; limits.len()], false);
        for (signal, value) in stores {
            run.model.store(signals[signal], value);
            if limits.get(signal).is_some_and(|&limit| value < limit) {
                met[signal].get_or_insert(value);
            }
            let is_satisfied = if needs_all { !met.contains(&None) } else { met.iter().any(Option::is_some) };
            match run.model.next_effect() {
                Some(Effect::Wake(woken, values)) => prop_assert!(is_satisfied && !has_woken && woken == watch && values == met),
                other => prop_assert!(other.is_none() && is_satisfied == has_woken),
            }
            has_woken = is_satisfied;
        }
    }

    #[test]
    fn handlers_run_in_the_order_of_their_signals_and_never_sooner_than_a_fault_says(
        order in Just(Vec::from_iter(0..6_usize)).prop_shuffle(),
        pauses in vec(0..3_000_u64, 6),
        late in 0..5_000_u64,
        seed: u64,
    ) {
        let mut run = Run::new(seed, &format!("[[fault]]\nkind = 'late-handlers'\ndelay = '{late}ns'"));
        let signals = [(); 6].map(|()| run.model.new_signal(1));
        (0..).zip(signals).for_each(|(number, signal)| run.model.add_handler(handler(signal, number)));
        let stored = Vec::from_iter(order.iter().zip(pauses).map(|(&number, pause)| {
            run.pass(pause);
            run.model.store(signals[number], 0);
            (number as i64, run.model.now())
        }));
        run.drain();
        prop_assert_eq!(run.effects.len(), 6);
        for ((number, stored), (time, effect)) in stored.into_iter().zip(&run.effects) {
            prop_assert!(matches!(effect, Effect::CallBack(ready) if (ready.handler.callback)(number)));
            prop_assert!(*time > stored + Nanos(late));
        }
    }
}

#[test]
fn a_handler_dies_with_its_signal_even_if_the_handle_is_given_out_again() {
    let mut run = Run::new(0, "");
    let signal = run.model.new_signal(0);
    run.model.add_handler(handler(signal, 0));
    run.drain();
    let Some((_, Effect::CallBack(running))) = run.effects.pop() else { panic!("the signal is zero") };
    run.model.store(signal, 1);
    run.model.add_handler(handler(signal, 1));

    run.model.destroy_signal(&fake::caller(&run.process), signal);
    assert_eq!(run.model.new_signal(1), signal);
    run.model.rearm_handler(running);
    run.model.store(signal, 0);
    run.drain();
    assert!(run.effects.is_empty());
}
