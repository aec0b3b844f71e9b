use std::time::Duration;

use hsalab_mock_config::Clock;

use super::fake_host::*;
use crate::scheduler::{Activity, Service};

#[test]
fn no_call_or_sleep_runs_an_event_before_the_hosts_clock_has_reached_it() {
    let mut fake = Fake::start_on(Clock::Host);
    let work = fake.submit_barrier(&[]);
    fake.host.elapsed = Duration::from_micros(9);
    fake.spend(1000).unwrap();
    fake.before_sleep(millis(1000)).unwrap();
    assert!(!fake.is_done(work));
    fake.host.elapsed = Duration::from_micros(10);
    fake.keep_pace();
    assert!(fake.is_done(work));
}

#[test]
fn the_pacer_completes_work_on_time_for_a_program_that_makes_no_call() {
    for (micros, is_done) in [(9, false), (10, true)] {
        let mut fake = Fake::start_on(Clock::Host);
        let work = fake.submit_barrier(&[]);
        assert_eq!(fake.host.started, [Service::Pacer]);
        fake.switch_to(SERVICE, Activity::Running);
        fake.host.shutdown_at = Duration::from_micros(micros);
        assert!(fake.serve(Service::Pacer).is_err());
        assert_eq!(fake.is_done(work), is_done);
    }
}
