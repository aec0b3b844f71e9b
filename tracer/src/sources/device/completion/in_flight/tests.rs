use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::*;
use crate::abi::sys::hsa_agent_t;
use crate::sources::device::signals::MockSignals;

const QUEUE: WorkListId = WorkListId::queue(0);
const ENGINE: Engine = Engine::PacketProcessor(hsa_agent_t { handle: 1 });
const PROGRESS: hsa_signal_t = signal(99);

const fn signal(handle: u64) -> hsa_signal_t {
    hsa_signal_t { handle }
}

/// Work in flight over signals that the test decrements in a device's place.
struct Rig {
    in_flight: InFlight,
    /// Each signal's value and end stamp. One that is not here has 1 and 0.
    memory: Arc<Mutex<HashMap<hsa_signal_t, (i64, u64)>>>,
    signals: MockSignals,
}

impl Rig {
    fn new() -> Self {
        let memory = Arc::new(Mutex::new(HashMap::from([(PROGRESS, (0, 0))])));
        let reader = || {
            let memory = memory.clone();
            move |signal| memory.lock().unwrap().get(&signal).copied().unwrap_or((1, 0))
        };
        let (value, stamp, ticks, stored) = (reader(), reader(), reader(), memory.clone());
        let mut signals = MockSignals::new();
        signals.expect_value().returning(move |signal| value(signal).0);
        signals.expect_stamps().returning(move |signal| [1, stamp(signal).1]);
        signals.expect_ticks().returning(move |signal, _| Some([1, ticks(signal).1]));
        signals
            .expect_store()
            .returning(move |signal, value| stored.lock().unwrap().entry(signal).or_default().0 = value);
        let stamped = memory.clone();
        signals.expect_set_stamps().returning(move |signal, [_, end]| {
            stamped.lock().unwrap().entry(signal).or_insert((1, 0)).1 = end
        });
        Self { in_flight: InFlight::default(), memory, signals }
    }

    fn finish(&self, signal: hsa_signal_t, end: u64) {
        let mut memory = self.memory.lock().unwrap();
        let (value, stamp) = memory.entry(signal).or_insert((1, 0));
        (*value, *stamp) = (*value - 1, end);
    }

    fn proxied(&mut self, proxy: hsa_signal_t) {
        self.in_flight.add_proxied(QUEUE, proxy, ENGINE, Some(PendingRecord::blank()));
    }

    fn borrowing(&mut self, signal: hsa_signal_t) {
        let loan = Loan::begin(signal, ENGINE, &self.signals);
        self.in_flight.add_borrowing(QUEUE, signal, loan, Some(PendingRecord::blank()));
    }

    /// The work is the `step`th on its relay queue.
    fn relayed(&mut self, proxy: hsa_signal_t, signal: hsa_signal_t, step: i64) {
        let (record, passed_on) =
            (Some(PendingRecord::blank()), RelayPosition { progress: PROGRESS, value: -step });
        let job = Relayed { proxy, engine: ENGINE, record, is_read: false, signal: Some(signal), passed_on };
        self.in_flight.add_relayed(QUEUE, job);
    }

    /// The outcomes of the work that an action records.
    fn recorded(
        &mut self,
        act: impl FnOnce(&mut InFlight, &MockSignals, &mut &mut dyn Done),
    ) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        let mut done: &mut dyn Done = &mut |_: Ended<&Launch>, outcome| outcomes.push(outcome);
        act(&mut self.in_flight, &self.signals, &mut done);
        outcomes
    }

    fn sweep(&mut self) -> Vec<Outcome> {
        self.recorded(|in_flight, signals, done| in_flight.sweep(signals, done))
    }
}

fn ended<const N: usize>(ends: [u64; N]) -> [Outcome; N] {
    ends.map(|end| Outcome::Timed([1, end]))
}

#[test]
fn a_loan_is_settled_after_the_finished_work_before_it() {
    let mut rig = Rig::new();
    rig.proxied(signal(1));
    rig.borrowing(signal(2));
    rig.proxied(signal(3));
    rig.finish(signal(1), 10);
    rig.finish(signal(2), 20);
    assert_eq!(
        rig.recorded(|in_flight, signals, done| in_flight.settle_loan(signal(2), signals, done)),
        ended([10, 20])
    );
    assert!(!rig.in_flight.is_in_use(signal(2)));
    assert_eq!([rig.in_flight.idle_proxy(), rig.in_flight.idle_proxy()], [Some(signal(1)), None]);
    assert_eq!(rig.signals.value(signal(1)), 1);
}

#[test]
fn work_that_overtakes_is_recorded_once_and_the_next_loan_of_its_signal_is_not_taken_for_it() {
    let mut rig = Rig::new();
    rig.proxied(signal(1));
    rig.borrowing(signal(2));
    rig.finish(signal(2), 20);
    assert_eq!(
        rig.recorded(|in_flight, signals, done| in_flight.settle_loan(signal(2), signals, done)),
        ended([20])
    );
    rig.signals.store(signal(2), 1);
    rig.borrowing(signal(2));
    rig.finish(signal(1), 30);
    assert_eq!(rig.sweep(), ended([30]));
    rig.finish(signal(2), 40);
    assert_eq!(rig.sweep(), ended([40]));
    assert_eq!(rig.sweep(), []);
}

#[test]
fn a_sweep_finds_finished_work_behind_work_that_never_ends() {
    let mut rig = Rig::new();
    (1..=3).for_each(|proxy| rig.proxied(signal(proxy)));
    rig.finish(signal(3), 30);
    assert_eq!(rig.recorded(|in_flight, signals, done| in_flight.advance(signals, done)), []);
    assert_eq!(rig.sweep(), ended([30]));
}

#[test]
fn a_sweep_merges_the_streams_by_end_and_keeps_each_ones_order() {
    let mut rig = Rig::new();
    (1..=3).for_each(|proxy| rig.proxied(signal(proxy)));
    rig.in_flight.add_proxied(WorkListId::COPIES, signal(4), ENGINE, Some(PendingRecord::blank()));
    [10, 40, 30, 20].into_iter().zip(1..).for_each(|(end, proxy)| rig.finish(signal(proxy), end));
    assert_eq!(rig.sweep(), ended([10, 20, 40, 30]));
}

#[test]
fn a_relayed_proxy_is_recorded_when_it_falls_and_reused_only_when_its_relay_has_passed() {
    let mut rig = Rig::new();
    rig.relayed(signal(1), signal(2), 1);
    rig.finish(signal(1), 10);
    assert_eq!((rig.sweep(), rig.in_flight.idle_proxy()), (ended([10]).into(), None));
    assert!(rig.in_flight.is_relayed(signal(2)));
    rig.finish(PROGRESS, 0);
    assert_eq!((rig.sweep(), rig.in_flight.idle_proxy()), (vec![], Some(signal(1))));
    assert!(!rig.in_flight.is_in_use(signal(2)));
}

#[test]
fn a_shared_signal_has_the_times_of_the_work_that_ended_last_until_other_work_stamps_it() {
    let mut rig = Rig::new();
    rig.borrowing(signal(2));
    rig.relayed(signal(1), signal(2), 1);
    rig.finish(signal(1), 50);
    rig.finish(signal(2), 20);
    assert_eq!(rig.sweep(), ended([20, 50]));
    assert_eq!(rig.in_flight.history().times(signal(2), &rig.signals), Some((ENGINE, [1, 50])));
    rig.finish(signal(2), 70);
    assert_eq!(rig.in_flight.history().times(signal(2), &rig.signals), None);
}

#[test]
fn only_the_relays_before_the_first_running_work_can_be_waited_for() {
    let mut rig = Rig::new();
    (1..=4).for_each(|step| rig.relayed(signal(step), signal(9), step as i64));
    [1, 2, 4].into_iter().for_each(|proxy| rig.finish(signal(proxy), 10));
    let reachable = rig.in_flight.reachable_positions(&rig.signals);
    assert_eq!(Vec::from_iter(reachable.iter().map(|place| place.value)), [-2]);
}

#[test]
fn a_destroyed_signal_is_never_looked_at_again() {
    let mut rig = Rig::new();
    rig.borrowing(signal(2));
    rig.relayed(signal(1), signal(2), 1);
    assert_eq!(rig.recorded(|in_flight, _, done| in_flight.disown(signal(2), done)), [Outcome::Unfinished]);
    rig.signals.checkpoint();
    rig.signals.expect_value().withf(|&it| it != signal(2)).return_const(-1);
    rig.signals.expect_ticks().withf(|&it, _| it == signal(1)).return_const(Some([1, 10]));
    rig.signals.expect_store().withf(|&it, _| it == signal(1)).return_const(());
    assert_eq!(rig.sweep(), ended([10]));
}

#[test]
fn the_work_of_a_destroyed_queue_is_unfinished_and_frees_its_signals() {
    let mut rig = Rig::new();
    rig.proxied(signal(1));
    rig.borrowing(signal(2));
    rig.relayed(signal(3), signal(2), 1);
    let outcomes = rig.recorded(|in_flight, signals, done| in_flight.close_list(QUEUE, signals, done));
    assert_eq!(outcomes, [Outcome::Unfinished; 3]);
    assert!(!rig.in_flight.is_in_use(signal(2)));
    assert_eq!(std::iter::from_fn(|| rig.in_flight.idle_proxy()).count(), 2);
}
