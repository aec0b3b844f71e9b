use hsalab_formats::truth::EscapeReason;
use hsalab_mock_config::Threads;

use super::fake_host::*;
use crate::scheduler::{Activity, Host, Role, Sample};

/// For how many of the host's milliseconds a new thread that goes on as `activity` holds up the main one.
fn stall(activity: Activity, prepare: fn(&mut Fake)) -> (u128, Vec<EscapeReason>) {
    let mut fake = Fake::start();
    fake.spawn(Role::Application, activity, prepare);
    let work = fake.submit_barrier(&[]);
    assert!(fake.wait_for(work, None));
    (fake.host.elapsed.as_millis(), fake.escapes())
}

#[test]
fn a_thread_that_computes_escapes_after_its_budget() {
    let calls: fn(&mut Fake) = |fake| fake.host.calls += 1;
    let pages: fn(&mut Fake) = |fake| (fake.host.calls, fake.host.is_paging) = (9, true);
    let counts: fn(&mut Fake) = |fake| {
        fake.host.calls += 1;
        fake.host.registers = |number| Sample {
            words: std::array::from_fn(|it| number * u64::from(it == 0)),
            ..Sample::default()
        };
    };
    for (prepare, budget) in [(calls, 1000), (pages, 8000), (counts, 50), (|_| {}, 100)] {
        let (stall, escapes) = stall(Activity::Running, prepare);
        assert!((budget..budget + 15).contains(&stall), "{stall} for {budget}");
        assert_eq!(escapes, [EscapeReason::Computed]);
    }
}

#[test]
fn a_thread_that_spins_is_stopped_within_milliseconds_and_does_not_escape() {
    let (stall, escapes) = stall(Activity::Running, |fake| fake.host.registers = |_| Sample::default());
    assert!(stall < 10 && escapes.is_empty(), "{stall}, {escapes:?}");
}

#[test]
fn a_loop_of_system_calls_is_no_spin() {
    let in_call =
        |fake: &mut Fake| fake.host.registers = |_| Sample { is_in_system_call: true, ..Sample::default() };
    assert_eq!(stall(Activity::Running, in_call).1, [EscapeReason::Computed]);
}

#[test]
fn a_thread_that_blocks_unseen_escapes_sooner_if_another_is_ready_than_if_only_work_waits() {
    assert!(
        matches!(stall(Activity::Sleeping, |_| {}), (50..55, escapes) if escapes == [EscapeReason::Blocked])
    );
    let mut fake = Fake::start();
    let other = fake.spawn(Role::Application, Activity::Gone, |_| {});
    fake.stay(Activity::Sleeping, millis(5));
    assert_eq!((fake.host.activity(other), fake.escapes()), (Activity::Gone, vec![EscapeReason::Blocked]));
}

#[test]
fn a_lone_thread_escapes_only_if_it_leaves_work_for_a_second() {
    let mut fake = Fake::start();
    fake.stay(Activity::Sleeping, millis(5000));
    fake.stay(Activity::Running, millis(5000));
    fake.host.calls += 1;
    let work = fake.submit_barrier(&[]);
    fake.stay(Activity::Sleeping, millis(990));
    assert_eq!((fake.micros(), fake.escapes()), (0, vec![]));
    fake.stay(Activity::Sleeping, millis(30));
    assert_eq!((fake.is_done(work), fake.escapes()), (true, vec![EscapeReason::Blocked]));
}

#[test]
fn a_tools_thread_borrows_the_baton_from_a_thread_that_computes_and_that_is_no_escape() {
    let mut fake = Fake::start();
    let (work, tool) = (fake.submit_barrier(&[]), fake.spawn(Role::Tool, Activity::Gone, |_| {}));
    fake.stay(Activity::Running, millis(30));
    assert_eq!(
        (fake.host.activity(tool), fake.is_done(work), fake.escapes()),
        (Activity::Gone, false, vec![])
    );
}

#[test]
fn parallel_threads_have_their_work_done_while_they_make_no_call() {
    let mut fake = Fake::start_with(|machine| machine.threads = Threads::Parallel);
    let work = fake.submit_barrier(&[]);
    fake.stay(Activity::Running, millis(3));
    assert_eq!((fake.is_done(work), fake.escapes()), (true, vec![]));
}
