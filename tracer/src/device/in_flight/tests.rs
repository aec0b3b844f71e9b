use mockall::Sequence;
use mockall::predicate::{always, eq};

use super::*;
use crate::device::signals::MockSignals;

const QUEUE: StreamId = StreamId::queue(0);

fn signal(handle: u64) -> hsa_signal_t {
    hsa_signal_t { handle }
}

/// A job that may overlap with others, and whose application signal is its proxy's handle plus 100.
fn job(stream: StreamId, proxy: u64) -> Job {
    let (application, engine) = (Some(signal(proxy + 100)), Engine::Copier { profiled: false });
    Job {
        stream,
        proxy: signal(proxy),
        application,
        notice: Notice::Interrupt,
        engine,
        fenced: false,
        record: None,
    }
}

fn fenced(job: Job) -> Job {
    Job { fenced: true, ..job }
}

fn unsignalled(job: Job) -> Job {
    Job { application: None, notice: Notice::Polling, ..job }
}

fn in_flight(jobs: impl IntoIterator<Item = Job>) -> InFlight {
    let mut in_flight = InFlight::default();
    jobs.into_iter().for_each(|job| _ = in_flight.add(job));
    in_flight
}

/// A runtime in which these proxies have fallen, at these times.
fn runtime(ends: &'static [(u64, u64)]) -> MockSignals {
    let end = |proxy: hsa_signal_t| ends.iter().find(|end| end.0 == proxy.handle).map(|end| [1, end.1]);
    let mut signals = MockSignals::new();
    signals.expect_has_fallen().returning(move |proxy| end(proxy).is_some());
    signals.expect_ticks().returning(move |proxy, _| end(proxy));
    signals
}

fn take(in_flight: &mut InFlight, signals: &MockSignals) -> Vec<Job> {
    let mut finished = Vec::new();
    in_flight.take_finished(signals, &mut finished);
    finished.into_iter().map(|each| each.job).collect()
}

fn proxies(jobs: &[Job]) -> Vec<u64> {
    jobs.iter().map(|job| job.proxy.handle).collect()
}

fn watched(in_flight: &InFlight) -> Vec<u64> {
    let mut proxies = Vec::new();
    in_flight.watch(&mut proxies);
    proxies.iter().map(|proxy| proxy.handle).collect()
}

#[test]
fn overlapping_jobs_finish_in_the_order_of_their_ends_across_streams() {
    let mut jobs = in_flight([job(QUEUE, 1), job(QUEUE, 2), job(QUEUE, 3), job(StreamId::COPIES, 4)]);
    assert_eq!(proxies(&take(&mut jobs, &runtime(&[(1, 30), (3, 10), (4, 20)]))), [3, 4, 1]);
    assert_eq!(watched(&jobs), [2]);
}

#[test]
fn jobs_that_end_together_keep_their_order() {
    let mut jobs = in_flight([1, 2, 3, 4].map(|proxy| job(QUEUE, proxy)));
    assert_eq!(proxies(&take(&mut jobs, &runtime(&[(1, 20), (2, 10), (3, 20), (4, 10)]))), [2, 4, 1, 3]);
}

#[test]
fn a_fenced_job_never_overtakes_whatever_its_times_say() {
    let mut jobs = in_flight([job(QUEUE, 1), fenced(job(QUEUE, 2))]);
    assert!(take(&mut jobs, &runtime(&[(2, 10)])).is_empty());
    assert_eq!(proxies(&take(&mut jobs, &runtime(&[(1, 20), (2, 10)]))), [1, 2]);
}

#[test]
fn later_jobs_are_looked_at_first_so_that_none_is_seen_to_be_skipped() {
    let (mut signals, mut order) = (MockSignals::new(), Sequence::new());
    for proxy in [2, 1] {
        signals
            .expect_has_fallen()
            .with(eq(signal(proxy)))
            .once()
            .in_sequence(&mut order)
            .return_const(false);
    }
    assert!(take(&mut in_flight([job(QUEUE, 1), job(QUEUE, 2)]), &signals).is_empty());
}

#[test]
fn only_signals_that_could_fall_next_wake_the_watcher() {
    let mut jobs = InFlight::default();
    let added = [unsignalled(job(QUEUE, 1)), fenced(job(QUEUE, 2)), job(QUEUE, 3), fenced(job(QUEUE, 4))];
    assert_eq!(added.map(|job| jobs.add(job)), [false, true, true, false]);
    assert_eq!(watched(&jobs), [2, 3]);
}

#[test]
fn a_stream_holds_a_signal_until_it_has_been_forwarded() {
    let mut jobs = in_flight([job(QUEUE, 1)]);
    let finished = take(&mut jobs, &runtime(&[(1, 10)]));
    assert!(jobs.holds_signals(QUEUE));
    jobs.retire(&finished[0]);
    assert!(!jobs.holds_signals(QUEUE));
    assert_eq!(jobs.idle_proxy(Notice::Interrupt), Some(signal(1)));
}

#[test]
fn a_destroyed_signal_is_not_forwarded_to() {
    let mut jobs = in_flight([job(QUEUE, 1)]);
    assert_eq!([101, 101, 7].map(|handle| jobs.disown(signal(handle))), [true, false, false]);
    assert_eq!(take(&mut jobs, &runtime(&[(1, 10)]))[0].application, None);
}

#[test]
fn a_proxy_is_read_before_it_is_reset_and_pooled() {
    let (mut signals, mut order) = (MockSignals::new(), Sequence::new());
    let proxy = || eq(signal(1));
    signals.expect_has_fallen().with(proxy()).once().in_sequence(&mut order).return_const(true);
    signals.expect_ticks().with(proxy(), always()).once().in_sequence(&mut order).return_const([5, 9]);
    signals.expect_store().with(proxy(), eq(1)).once().in_sequence(&mut order).return_const(());
    let (mut jobs, mut times) = (in_flight([unsignalled(job(QUEUE, 1)), job(QUEUE, 2)]), Vec::new());
    jobs.retire_unsignalled(&signals, |_, ticks| times.push(ticks));
    assert_eq!(times, [Some([5, 9])]);
    assert_eq!(jobs.idle_proxy(Notice::Polling), Some(signal(1)));
}
