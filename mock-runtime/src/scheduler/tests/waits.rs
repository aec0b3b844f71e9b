use std::time::Duration;

use hsalab_mock_model::fake::Program;

use super::fake_host::*;
use crate::scheduler::{Activity, Blocker, Deadline, Loop, Parties, Primitive, Role, Woken};

const CONDITION: Blocker = Blocker::Object(Primitive::Condition, 0x1000);

#[test]
fn a_wait_jumps_to_the_end_of_its_work_and_no_further() {
    let mut fake = Fake::start();
    let first = fake.submit_barrier(&[]);
    let second = fake.submit_barrier(&[first]);
    assert!(fake.wait_for(first, None));
    assert_eq!((fake.micros(), fake.is_done(second)), (10, false));
}

#[test]
fn work_completes_before_a_timeout_of_the_same_length_and_after_a_shorter_one() {
    for (micros, is_done) in [(9, false), (10, true)] {
        let mut fake = Fake::start();
        let work = fake.submit_barrier(&[]);
        assert_eq!(fake.wait_for(work, Some(Duration::from_micros(micros))), is_done);
        assert_eq!((fake.micros(), fake.host.elapsed), (micros, Duration::ZERO));
    }
}

#[test]
fn a_sleep_takes_the_hosts_time_only_if_something_outside_can_act() {
    let none = Parties::default();
    for (parties, is_real) in [
        (none, false),
        (Parties { has_timer: true, ..none }, true),
        (Parties { has_peers: true, ..none }, true),
    ] {
        let mut fake = Fake::start();
        fake.host.parties = parties;
        assert_eq!(fake.sleep_for(millis(5000)), Woken::TimedOut);
        assert_eq!(fake.micros(), 5_000_000);
        assert_eq!(fake.host.elapsed.as_secs_f32().round(), if is_real { 5.0 } else { 0.0 });
        assert_eq!(fake.escapes(), []);
    }
}

#[test]
fn a_timer_that_is_set_after_many_sleeps_still_paces_a_longer_one() {
    let mut fake = Fake::start();
    (0..100).for_each(|_| _ = fake.sleep_for(millis(1)));
    fake.host.parties.has_timer = true;
    fake.sleep_for(millis(2000));
    assert!(fake.host.elapsed >= millis(2000));
}

#[test]
fn the_sleeps_of_two_threads_overlap() {
    let mut fake = Fake::start();
    fake.spawn(Role::Application, Activity::Gone, |fake| {
        fake.sleep_for(millis(3));
        fake.wake(CONDITION, 1);
    });
    let deadline = fake.deadline(Some(millis(5)));
    assert_eq!(fake.block(CONDITION, deadline, None), Woken::Notified);
    assert_eq!(fake.micros(), 3000);
}

#[test]
fn a_poll_jumps_to_the_next_event_but_never_to_another_threads_timeout() {
    let mut fake = Fake::start();
    fake.spawn(Role::Application, Activity::Gone, |fake| _ = fake.sleep_for(millis(1000)));
    let work = fake.submit_barrier(&[]);
    (0..100).for_each(|_| fake.poll(Loop::Poll(1)));
    assert_eq!((fake.is_done(work), fake.micros()), (true, 10));
}

#[test]
fn the_long_timeout_of_a_tools_thread_is_the_hosts_and_moves_no_clock() {
    let mut fake = Fake::start();
    fake.spawn(Role::Tool, Activity::Gone, |fake| {
        assert!(matches!(fake.deadline(Some(millis(99))), Deadline::Virtual(_)));
        assert!(matches!(fake.deadline(Some(millis(100))), Deadline::Host(_)));
        fake.sleep_for(millis(100));
    });
    let never = fake.new_signal(1);
    fake.host.limit = millis(50);
    assert_eq!(fake.unless_stuck(|fake| fake.wait_for(never, None)), None);
    assert_eq!(fake.micros(), 0);
}
