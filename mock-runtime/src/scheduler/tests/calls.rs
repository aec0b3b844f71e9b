use hsalab_abi::Operation;
use hsalab_mock_model::CallerKind::{Application, Tool};

use super::fake_host::*;
use crate::scheduler::calls::{CallRules, Reading};
use crate::scheduler::{Activity, Host, Role};

fn rules(role: Role) -> CallRules {
    CallRules { role, follows_host: false }
}

#[test]
fn a_call_costs_time_unless_its_thread_is_passive_or_it_reads_the_time() {
    let roles = [Role::Active, Role::Handlers, Role::Passive].map(rules);
    assert_eq!(roles.map(|it| it.charges(Operation::hsa_signal_create)), [true, true, false]);
    assert!(!rules(Role::Active).charges(Operation::hsa_system_get_info));
}

#[test]
fn a_loop_on_the_time_moves_the_clock_in_growing_steps_or_asks_the_watchdog() {
    let readings = [16, 17, 20].map(|count| rules(Role::Active).reading(Application, count));
    assert_eq!(readings, [Reading::Free, Reading::Costs(1), Reading::Costs(4)]);
    assert_eq!(rules(Role::Passive).reading(Application, 17), Reading::AwaitsClock);
    assert_eq!(rules(Role::Active).reading(Tool, 100_000), Reading::Free);
}

#[test]
fn calls_run_the_events_that_fall_in_their_time() {
    let mut fake = Fake::start();
    let work = fake.submit_barrier(&[]);
    fake.spend(9).unwrap();
    assert!(!fake.is_done(work) && fake.host.state_mut().spend_quietly(1).is_none());
    fake.spend(1).unwrap();
    assert!(fake.is_done(work) && fake.micros() == 10);
}

#[test]
fn a_sleep_lets_its_time_pass_first_but_never_more_than_a_year() {
    let mut fake = Fake::start();
    let work = fake.submit_barrier(&[]);
    fake.before_sleep(millis(3)).unwrap();
    assert!(fake.is_done(work) && fake.micros() == 3_000);
    fake.before_sleep(std::time::Duration::MAX).unwrap();
    assert_eq!(fake.micros(), 3_000 + 365 * 86_400 * 1_000_000);
}

#[test]
fn a_yielding_thread_runs_events_only_while_the_others_sleep_or_yield_too() {
    let mut fake = Fake::start();
    let work = fake.submit_barrier(&[]);
    let spin = |fake: &mut Fake| (0..2).for_each(|_| fake.relieve_yielding().unwrap());
    fake.switch_to(OTHER, Activity::Running);
    fake.note_yield();
    fake.switch_to(MAIN, Activity::Running);
    fake.host.elapsed += millis(5);
    fake.note_yield();
    spin(&mut fake);
    assert!(!fake.is_done(work), "a yield 5 ms ago is no spin");

    fake.switch_to(OTHER, Activity::Running);
    fake.note_yield();
    fake.switch_to(MAIN, Activity::Running);
    spin(&mut fake);
    assert!(fake.is_done(work));
}

#[test]
fn the_runtime_waits_up_to_a_quarter_of_a_second_for_a_tools_thread_to_settle() {
    for (settles_at, waited) in [(30, 30), (900, 250)] {
        let mut fake = Fake::start();
        fake.host.tool_threads.insert(OTHER);
        fake.host.threads.insert(OTHER, Activity::Running);
        fake.at(millis(settles_at), OTHER, |fake| _ = fake.host.threads.insert(OTHER, Activity::Waiting));
        fake.await_tool_threads().unwrap();
        assert_eq!(fake.host.elapsed, millis(waited));
    }
}
