use hsalab_mock_model::fake::Program;

use super::fake_host::*;
use crate::scheduler::{Activity, Blocker, Deadline, Primitive, Role};

/// The diagnosis and its time in seconds, if the main thread is ended in a wait for a signal that nothing changes.
fn verdict(prepare: impl FnOnce(&mut Fake)) -> Option<(String, u64)> {
    verdict_of(|fake| {
        prepare(fake);
        let never = fake.new_signal(1);
        fake.wait_for(never, None);
    })
}

fn verdict_of(program: impl FnOnce(&mut Fake)) -> Option<(String, u64)> {
    let mut fake = Fake::start();
    assert_eq!(fake.unless_stuck(program), None);
    fake.host.diagnosis.clone().map(|text| (text, fake.host.elapsed.as_secs()))
}

fn block_on(primitive: Primitive) -> impl FnOnce(&mut Fake) {
    move |fake| _ = fake.block(Blocker::Object(primitive, 0x1000), Deadline::Never, None)
}

#[test]
fn threads_that_stay_blocked_for_a_second_are_a_deadlock_though_a_tools_thread_waits_for_input() {
    let (text, seconds) = verdict(|fake| {
        fake.spawn(Role::Application, Activity::Gone, block_on(Primitive::Mutex));
        fake.spawn(Role::Application, Activity::Blocked(0x2000), |_| {});
        fake.spawn(Role::Tool, Activity::Sleeping, |_| {});
    })
    .unwrap();
    assert_eq!(seconds, 1);
    for line in [
        "\n  thread 2 (worker) waits for the mutex at 0x1000, which the main thread holds",
        "\n  thread 3 (worker) is blocked on a lock, a condition variable or a join",
    ] {
        assert!(text.contains(line), "{text}");
    }
}

#[test]
fn a_tools_thread_that_computes_may_end_a_wait_for_a_condition_unless_work_is_stuck() {
    let compute = |fake: &mut Fake| {
        fake.spawn(Role::Tool, Activity::Running, |_| {});
        // The thread escapes, since this one is ready again.
        fake.sleep_for(millis(1));
    };
    for has_stuck_work in [false, true] {
        let verdict = verdict_of(|fake| {
            compute(fake);
            if has_stuck_work {
                let never = fake.new_signal(1);
                fake.submit_barrier(&[never]);
            }
            block_on(Primitive::Condition)(fake);
        });
        assert_eq!(verdict.is_some(), has_stuck_work);
    }
    assert!(verdict(compute).is_some());
}

#[test]
fn a_thread_that_runs_reads_or_sleeps_for_ever_is_no_deadlock_and_neither_is_a_timer() {
    for activity in [Activity::Running, Activity::Sleeping] {
        assert_eq!(verdict(|fake| _ = fake.spawn(Role::Application, activity, |_| {})), None);
    }
    let sleep = |fake: &mut Fake| _ = fake.sleep(Deadline::Never);
    assert_eq!(verdict(|fake| _ = fake.spawn(Role::Application, Activity::Gone, sleep)), None);
    assert_eq!(verdict(|fake| fake.host.parties.has_timer = true), None);
}

#[test]
fn a_program_that_only_waits_for_a_semaphore_may_be_waiting_for_its_signal_handler() {
    for (primitive, has_signal_handler, is_diagnosed) in [
        (Primitive::Semaphore, true, false),
        (Primitive::Semaphore, false, true),
        (Primitive::Condition, true, true),
    ] {
        let verdict = verdict_of(|fake| {
            fake.host.parties.has_signal_handler = has_signal_handler;
            block_on(primitive)(fake);
        });
        assert_eq!(verdict.is_some(), is_diagnosed, "{primitive:?}");
    }
}
