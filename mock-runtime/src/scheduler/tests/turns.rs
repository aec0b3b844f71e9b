use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use hsalab_mock_model::{CallerKind, Condition, Dependency, Handler};

use super::fake_host::*;
use crate::scheduler::{Activity, Service};

/// How long the main thread's clock stands still after its event has woken a passive thread, which 3 ms later does `then`.
fn length_of_turn(prepare: impl FnOnce(&mut Fake), then: impl FnOnce(&mut Fake) + 'static) -> Duration {
    let mut fake = Fake::start();
    let first = fake.submit_barrier(&[]);
    let second = fake.submit_barrier(&[first]);
    prepare(&mut fake);
    fake.switch_to(OTHER, Activity::Running);
    fake.at(Duration::ZERO, MAIN, |fake| fake.spend(100).unwrap());
    fake.at(millis(3), OTHER, move |fake| {
        assert!(
            fake.micros() == 10 && !fake.is_done(second),
            "the clock stands at the event that woke the thread"
        );
        then(fake);
    });
    assert_eq!(fake.wait_for(first, None), Ok(true));
    assert!(fake.is_done(second));
    fake.host.elapsed
}

fn becomes(activity: Activity) -> impl FnOnce(&mut Fake) {
    move |fake| _ = fake.host.threads.insert(OTHER, activity)
}

#[test]
fn a_turn_ends_when_its_thread_sleeps_blocks_ends_yields_or_submits() {
    for activity in [Activity::Sleeping, BLOCKED, Activity::Gone] {
        assert_eq!(length_of_turn(|_| {}, becomes(activity)), millis(3), "{activity:?}");
    }
    assert_eq!(length_of_turn(|_| {}, Fake::note_yield), millis(3));
    assert_eq!(length_of_turn(|_| {}, Fake::activate_caller), millis(3));
}

#[test]
fn no_turn_lasts_more_than_a_second() {
    assert_eq!(length_of_turn(|_| {}, becomes(Activity::Running)), millis(1000));
}

#[test]
fn a_tools_blocked_thread_keeps_its_turn_while_another_of_the_tools_runs() {
    for (colleague, length) in [(Activity::Running, 1000), (Activity::Waiting, 3)] {
        let prepare = |fake: &mut Fake| {
            fake.host.tool_threads.insert(OTHER);
            fake.host.threads.insert(SERVICE, colleague);
        };
        assert_eq!(length_of_turn(prepare, becomes(BLOCKED)), millis(length));
    }
}

#[test]
fn the_clock_waits_for_the_handler_thread_which_starts_with_the_first_handler() {
    let (mut fake, calls) = (Fake::start(), Arc::new(AtomicU32::new(0)));
    let first = fake.submit_barrier(&[]);
    let second = fake.submit_barrier(&[first]);
    let counter = calls.clone();
    fake.register_handler(Handler {
        // It asks to stay once, and its signal still meets the condition.
        callback: Box::new(move |_| counter.fetch_add(1, Ordering::Relaxed) == 0),
        owner: CallerKind::Application,
        trigger: Some(Dependency { signal: first, condition: Condition::ZERO }),
    });
    assert!(!fake.host.started.contains(&Service::Handlers));
    fake.at(millis(7), SERVICE, move |fake| {
        assert!(fake.host.started.contains(&Service::Handlers) && !fake.is_done(second));
        // It comes back here once it has nothing left to run, and goes to sleep.
        fake.host.shutdown_at = fake.host.elapsed;
        assert!(fake.serve(Service::Handlers).is_err());
    });
    fake.spend(100).unwrap();
    assert_eq!(
        (calls.load(Ordering::Relaxed), fake.host.elapsed, fake.is_done(second)),
        (2, millis(7), true)
    );
}
