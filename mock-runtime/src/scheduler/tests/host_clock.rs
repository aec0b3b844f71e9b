use std::time::Duration;

use hsalab_mock_config::Clock;

use super::fake_host::*;
use crate::scheduler::Activity;

fn start() -> Fake {
    Fake::start_with(|machine| machine.clock = Clock::Host)
}

#[test]
fn no_call_runs_an_event_before_the_hosts_clock_has_reached_it() {
    let mut fake = start();
    let work = fake.submit_barrier(&[]);
    fake.host.elapsed = Duration::from_micros(9);
    fake.spend(1000).unwrap();
    assert!(!fake.is_done(work));
    fake.host.elapsed = Duration::from_micros(10);
    fake.keep_pace();
    assert!(fake.is_done(work));
}

#[test]
fn work_completes_on_time_for_a_program_that_makes_no_call() {
    for (micros, is_done) in [(9, false), (11, true)] {
        let mut fake = start();
        let work = fake.submit_barrier(&[]);
        fake.stay(Activity::Running, Duration::from_micros(micros));
        assert_eq!(fake.is_done(work), is_done);
    }
}

#[test]
fn a_timeout_takes_the_hosts_time() {
    let mut fake = start();
    let first = fake.submit_barrier(&[]);
    let never = hsalab_mock_model::fake::Program::new_signal(&mut *fake, 1);
    assert!(!fake.wait_for(never, Some(millis(300))) && fake.is_done(first));
    assert!((millis(300)..millis(325)).contains(&fake.host.elapsed));
}
