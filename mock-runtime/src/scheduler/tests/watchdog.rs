use super::fake_host::*;
use crate::scheduler::Activity;

/// Whether work is complete after the watchdog has watched for some milliseconds, and the number of rescues.
fn after(milliseconds: u64, main: Activity, prepare: impl FnOnce(&mut Fake)) -> (bool, usize) {
    let mut fake = Fake::start();
    prepare(&mut fake);
    let work = fake.submit_barrier(&[]);
    fake.watchdog_until(millis(milliseconds), main);
    (fake.is_done(work), fake.rescues())
}

#[test]
fn a_blocked_program_gets_its_events_at_once_and_that_is_no_rescue() {
    assert_eq!(after(2, BLOCKED, |_| {}), (true, 0));
}

#[test]
fn a_program_is_not_blocked_while_any_of_its_threads_runs() {
    assert_eq!(
        after(900, BLOCKED, |fake| _ = fake.host.threads.insert(OTHER, Activity::Running)),
        (false, 0)
    );
}

#[test]
fn work_that_a_program_leaves_pending_is_rescued_after_a_second() {
    for main in [Activity::Running, Activity::Sleeping] {
        assert_eq!([990, 1100].map(|time| after(time, main, |_| {})), [(false, 0), (true, 1)]);
    }
}

#[test]
fn a_program_that_keeps_touching_new_memory_gets_eight_seconds() {
    let outcomes = [7900, 8200].map(|time| after(time, Activity::Running, |fake| fake.host.is_paging = true));
    assert_eq!(outcomes, [(false, 0), (true, 1)]);
}

#[test]
fn a_sleep_whose_time_has_passed_already_does_not_count_towards_a_rescue() {
    let sleep = |fake: &mut Fake| fake.before_sleep(millis(5000)).unwrap();
    assert_eq!([5900, 6200].map(|time| after(time, Activity::Sleeping, sleep)), [(false, 0), (true, 1)]);
}

#[test]
fn a_passive_thread_that_loops_on_the_time_sees_it_move_a_second_each_second() {
    let mut fake = Fake::start();
    fake.await_clock();
    fake.watchdog_until(millis(1100), Activity::Sleeping);
    assert_eq!((fake.micros(), fake.rescues()), (1_000_000, 1));
}
