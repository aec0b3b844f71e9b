use std::time::Duration;

use hsalab_mock_model::fake::Program;
use hsalab_mock_model::{Condition, Dependency, Need};

use super::fake_host::*;
use crate::scheduler::{Activity, Cause};

/// The diagnosis of a main thread that waits for ever, and when it came.
fn diagnosis(prepare: impl FnOnce(&mut Fake)) -> Option<(String, Duration)> {
    let mut fake = Fake::start();
    let never = fake.new_signal(1);
    let signal = fake.submit_barrier(&[never]);
    fake.spend(1).unwrap();
    prepare(&mut fake);
    fake.begin_wait(&[Dependency { signal, condition: Condition::ZERO }], Need::All, None);
    fake.watchdog_until(millis(30_000), Activity::Waiting);
    fake.host.diagnosis.take().map(|text| (text, fake.host.elapsed))
}

fn other_is(activity: Activity) -> impl FnOnce(&mut Fake) {
    move |fake| _ = fake.host.threads.insert(OTHER, activity)
}

#[test]
fn a_deadlock_is_diagnosed_once_it_has_lasted_a_second() {
    let (text, time) = diagnosis(other_is(BLOCKED)).unwrap();
    assert!((millis(1000)..millis(1300)).contains(&time), "{time:?}");
    assert!(text.starts_with("deadlock: the main thread waits for signal 2"), "{text}");
    assert!(text.contains("no packet or copy was given signal 1"), "{text}");
    assert!(text.contains("thread 2 (worker) is blocked on a lock"), "{text}");
}

#[test]
fn there_is_no_deadlock_while_a_thread_runs_or_sleeps_or_a_timer_is_set() {
    assert_eq!(diagnosis(other_is(Activity::Running)), None);
    assert_eq!(diagnosis(other_is(Activity::Sleeping)), None);
    assert_eq!(diagnosis(|fake| fake.host.has_timer = true), None);
}

#[test]
fn a_tools_running_thread_hides_no_deadlock_but_gets_ten_seconds_if_a_signal_has_woken_it() {
    for (was_woken, seconds) in [(false, 1), (true, 10)] {
        let (_, time) = diagnosis(|fake| {
            let signal = fake.new_signal(1);
            fake.host.tool_threads.insert(OTHER);
            fake.switch_to(OTHER, Activity::Running);
            if was_woken {
                fake.at(Duration::ZERO, MAIN, move |fake| {
                    fake.memory().store(signal, 0);
                    fake.announce_signal(signal, Cause::Application);
                });
                assert_eq!(fake.wait_for(signal, None), Ok(true));
            }
            fake.switch_to(MAIN, Activity::Running);
        })
        .unwrap();
        assert_eq!(time.as_secs(), seconds);
    }
}
