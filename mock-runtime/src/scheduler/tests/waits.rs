use std::time::Duration;

use hsalab_mock_model::fake::Program;

use super::fake_host::*;
use crate::scheduler::{Activity, Cause, Role};

#[test]
fn an_active_thread_jumps_to_the_end_of_its_wait_and_no_further() {
    let mut fake = Fake::start();
    let first = fake.submit_barrier(&[]);
    let second = fake.submit_barrier(&[first]);
    assert_eq!(fake.wait_for(first, None), Ok(true));
    assert_eq!((fake.micros(), fake.is_done(second), fake.host.elapsed), (10, false, Duration::ZERO));
}

#[test]
fn a_timeout_takes_none_of_the_hosts_time_unless_another_thread_could_end_the_wait() {
    for (other, waited) in [(BLOCKED, 0), (Activity::Sleeping, 40), (Activity::Running, 40)] {
        let mut fake = Fake::start();
        fake.host.threads.insert(OTHER, other);
        let signal = fake.new_signal(1);
        assert_eq!(fake.wait_for(signal, Some(millis(40))), Ok(false));
        assert_eq!((fake.micros(), fake.host.elapsed), (40_000, millis(waited)));
    }
}

#[test]
fn a_write_to_a_signals_memory_ends_a_wait_though_nobody_announces_it() {
    let mut fake = Fake::start();
    let signal = fake.new_signal(1);
    fake.at(millis(25), OTHER, move |fake| fake.memory().store(signal, 0));
    assert_eq!(fake.wait_for(signal, None), Ok(true));
    assert_eq!(fake.host.elapsed, millis(25));
}

#[test]
fn a_passive_thread_runs_its_work_only_if_the_active_ones_are_blocked_or_race() {
    for (main, has_rival, runs) in
        [(Activity::Running, false, false), (BLOCKED, false, true), (Activity::Running, true, true)]
    {
        let mut fake = Fake::start();
        let work = fake.submit_barrier(&[]);
        if has_rival {
            fake.switch_to(hsalab_formats::ThreadId(3), main);
            fake.activate_caller();
        }
        fake.switch_to(OTHER, main);
        assert_eq!(fake.wait_for(work, Some(millis(100))), Ok(runs));
    }
}

#[test]
fn a_passive_thread_that_polls_leaves_the_clock_alone_for_5_ms() {
    let mut fake = Fake::start();
    let work = fake.submit_barrier(&[]);
    fake.switch_to(OTHER, BLOCKED);
    let outcomes = [0, 4, 5].map(|time| {
        fake.host.elapsed = millis(time);
        (0..2).for_each(|_| fake.relieve_polling(Role::Passive).unwrap());
        fake.is_done(work)
    });
    assert_eq!(outcomes, [false, false, true]);
}

#[test]
fn a_tools_thread_never_runs_events_for_its_wait() {
    let mut fake = Fake::start();
    let work = fake.submit_barrier(&[]);
    fake.host.tool_threads.insert(OTHER);
    fake.switch_to(OTHER, BLOCKED);
    assert_eq!(fake.wait_for(work, Some(millis(100))), Ok(false));
    assert_eq!(fake.micros(), 0);
}

#[test]
fn a_store_by_the_application_gives_the_thread_that_it_wakes_no_turn() {
    for (cause, waited) in [(Cause::Application, 0), (Cause::Device, 1000)] {
        let mut fake = Fake::start();
        let signal = fake.new_signal(1);
        fake.switch_to(OTHER, Activity::Running);
        fake.at(Duration::ZERO, MAIN, move |fake| {
            fake.memory().store(signal, 0);
            fake.announce_signal(signal, cause);
            fake.await_turns().unwrap();
        });
        assert_eq!(fake.wait_for(signal, None), Ok(true));
        assert_eq!(fake.host.elapsed, millis(waited));
    }
}
