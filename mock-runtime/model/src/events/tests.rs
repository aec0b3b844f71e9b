use super::*;

impl SignalValues for [i64; 3] {
    fn value(&self, signal: SignalId) -> i64 {
        self[signal.0 as usize]
    }
}

type Model = Simulator<char, [i64; 3]>;

const QUEUE: Channel = Channel::Queue(0);
const BARRIER_BIT: Order = Order { after_earlier: true, before_later: false };

fn model() -> Model {
    Simulator::new(Nanos(0), [1; 3])
}

fn work(job: char, order: Order, duration: u64) -> Work<char> {
    let timing = Timing { duration: Nanos(duration), ..Timing::default() };
    Work { job, slot: 0, order, dependencies: Vec::new(), need: Need::All, timing }
}

fn zeros(signals: &[u32]) -> Vec<Dependency> {
    signals
        .iter()
        .map(|&signal| Dependency { signal: SignalId(signal), condition: Condition::ZERO })
        .collect()
}

fn barrier(job: char, need: Need, signals: &[u32]) -> Work<char> {
    let order = Order { after_earlier: false, before_later: true };
    Work { dependencies: zeros(signals), need, ..work(job, order, 1) }
}

fn store(model: &mut Model, signal: u32, value: i64) {
    model.signals[signal as usize] = value;
    model.signal_changed(SignalId(signal));
}

/// Runs every event, and gives each finished job with its start and end.
fn drain(model: &mut Model) -> Vec<(char, u64, u64)> {
    let mut finished = Vec::new();
    while model.next_event().is_some() {
        if let Some(Outcome::Finished { job, times }) = model.step() {
            finished.push((job, times.started.0, times.ended.0));
        }
    }
    finished
}

#[test]
fn work_overlaps_unless_it_has_the_barrier_bit() {
    let mut model = model();
    model.submit(QUEUE, work('a', Order::FREE, 10));
    model.submit(QUEUE, work('b', Order::FREE, 3));
    model.submit(QUEUE, work('c', BARRIER_BIT, 5));
    model.submit(QUEUE, work('d', Order::FREE, 1));
    assert_eq!(drain(&mut model), [('b', 0, 3), ('a', 0, 10), ('d', 10, 11), ('c', 10, 15)]);
    assert!(model.tasks.is_empty() && model.channels.values().all(ChannelState::is_empty));
}

#[test]
fn latency_runs_from_submission_and_the_gap_from_the_previous_end() {
    let mut model = model();
    let timing = Timing { latency: Nanos(100), gap: Nanos(7), duration: Nanos(10) };
    for job in ['a', 'b'] {
        model.submit(QUEUE, Work { timing, ..work(job, BARRIER_BIT, 0) });
    }
    assert_eq!(drain(&mut model), [('a', 100, 110), ('b', 117, 127)]);
}

#[test]
fn a_barrier_holds_its_own_channel_until_each_dependency_has_been_zero() {
    let mut model = model();
    model.submit(QUEUE, barrier('a', Need::All, &[0, 1]));
    model.submit(QUEUE, work('b', Order::FREE, 2));
    model.submit(Channel::Queue(1), work('c', Order::FREE, 5));
    assert_eq!(drain(&mut model), [('c', 0, 5)]);

    store(&mut model, 0, 0);
    store(&mut model, 0, 1);
    store(&mut model, 1, -1);
    assert_eq!(drain(&mut model), []);
    store(&mut model, 1, 0);
    assert_eq!(drain(&mut model), [('a', 5, 6), ('b', 6, 8)]);
}

#[test]
fn a_barrier_or_needs_one_dependency_and_never_passes_with_none() {
    let mut model = model();
    model.submit(QUEUE, barrier('a', Need::Any, &[0, 1]));
    model.submit(QUEUE, barrier('b', Need::Any, &[]));
    assert_eq!(drain(&mut model), []);
    store(&mut model, 1, 0);
    assert_eq!(drain(&mut model), [('a', 0, 1)]);
    assert_eq!(model.watches_on(SignalId(0)), []);
}

#[test]
fn a_condition_sees_only_the_masked_bits() {
    let condition = Condition { mask: 0xf, ..Condition::new(Comparison::AtLeast, 4) };
    assert!(condition.is_met_by(0x14));
    assert!(!condition.is_met_by(0x13));
}

#[test]
fn watches_wake_once_oldest_first_with_the_values_that_met_them() {
    let mut model = model();
    let watches = [&[0][..], &[0], &[1, 0]].map(|signals| model.watch(zeros(signals), Need::Any));
    model.unwatch(watches[1]);
    store(&mut model, 0, 0);
    store(&mut model, 1, 0);
    assert_eq!(model.take_woken(), Some((watches[0], vec![Some(0)])));
    assert_eq!(model.take_woken(), Some((watches[2], vec![None, Some(0)])));
    assert_eq!(model.take_woken(), None);
}

#[test]
fn an_unannounced_write_is_found_by_rereading() {
    let mut model = model();
    let watch = model.watch(zeros(&[2]), Need::All);
    model.signals[2] = 0;
    assert_eq!(model.take_woken(), None);
    model.reread_signals();
    assert_eq!(model.take_woken(), Some((watch, vec![Some(0)])));
}

#[test]
fn the_clock_neither_skips_an_event_nor_goes_back() {
    let mut model = model();
    model.submit(QUEUE, Work { slot: 9, ..work('a', Order::FREE, 10) });
    assert_eq!(model.step(), Some(Outcome::Freed { channel: QUEUE, slot: 9 }));
    model.idle_until(Nanos(50));
    model.idle_until(Nanos(2));
    assert_eq!(model.now(), Nanos(10));
}

#[test]
fn a_closed_channel_finishes_nothing() {
    let mut model = model();
    model.submit(QUEUE, work('a', Order::FREE, 10));
    model.submit(QUEUE, barrier('b', Need::All, &[0]));
    model.submit(QUEUE, work('c', Order::FREE, 10));
    model.step();
    model.step();
    model.close(QUEUE);
    assert_eq!(model.watches_on(SignalId(0)), []);
    assert_eq!(drain(&mut model), []);
}
