use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::fake_host::*;
use crate::scheduler::priorities::Priorities;
use crate::scheduler::{Activity, Role, Step};

/// The order in which three new threads of the application first run, perhaps beside a tool's.
fn starting_order(seed: u64, has_tool: bool) -> Vec<u32> {
    let (mut fake, order) =
        (Fake::start_with(|machine| machine.seed = seed), Rc::new(RefCell::new(Vec::new())));
    for number in 0..3 {
        if has_tool {
            fake.spawn(Role::Tool, Activity::Gone, |_| {});
        }
        let order = order.clone();
        fake.spawn(Role::Application, Activity::Gone, move |_| order.borrow_mut().push(number));
    }
    fake.sleep_for(millis(1));
    order.take()
}

#[test]
fn seeds_give_every_order_of_three_threads_and_a_tools_threads_change_none() {
    let orders = Vec::from_iter((0..40).map(|seed| starting_order(seed, false)));
    assert_eq!(BTreeSet::from_iter(&orders).len(), 6);
    assert_eq!(Vec::from_iter((0..40).map(|seed| starting_order(seed, true))), orders);
}

#[test]
fn a_tools_thread_runs_before_the_clock_moves_and_the_interrupted_thread_goes_on_after_it() {
    for seed in 0..8 {
        let mut fake = Fake::start_with(|machine| machine.seed = seed);
        let (work, seen) = (fake.submit_barrier(&[]), Rc::new(RefCell::new(Vec::new())));
        for role in [Role::Application, Role::Tool] {
            let seen = seen.clone();
            fake.spawn(role, Activity::Gone, move |fake| seen.borrow_mut().push((role, fake.micros())));
        }
        fake.spend(20).unwrap();
        assert!(fake.is_done(work));
        assert_eq!(seen.take(), [(Role::Tool, 0)]);
    }
}

#[test]
fn a_thread_that_never_blocks_lets_a_ready_one_run_within_a_few_demotions() {
    for seed in 0..50 {
        let mut fake = Fake::start_with(|machine| machine.seed = seed);
        let thread = fake.spawn(Role::Application, Activity::Gone, |_| {});
        fake.give_way(Step::Call);
        (0..20).for_each(|_| fake.demote());
        assert_eq!(fake.host.threads[&thread], Activity::Gone, "seed {seed}");
    }
}

#[test]
fn seeds_try_gaps_of_every_scale_between_demotions() {
    let longest_gap = |seed| {
        let mut priorities = Priorities::new();
        priorities.seed(seed);
        (0..200).map(|_| priorities.gap()).max().unwrap().next_power_of_two()
    };
    assert_eq!(
        BTreeSet::from_iter((0..100).map(longest_gap)),
        BTreeSet::from([2, 4, 8, 16, 32, 64, 128, 256])
    );
}
