use std::iter::repeat_n;

use hsalab_isa::Progress;

use super::fake_host::*;
use crate::scheduler::Activity;

#[test]
fn a_kernel_executes_when_its_time_is_up_and_takes_no_more_for_being_long() {
    let mut fake = Fake::start();
    fake.host.slices.extend(repeat_n(Progress::Busy, 20));
    let kernel = fake.submit_kernel();
    fake.spend(9).unwrap();
    assert_eq!(fake.host.slices.len(), 20);
    assert!(fake.wait_for(kernel, None));
    assert_eq!((fake.micros(), fake.host.slices.len()), (10, 0));
}

#[test]
fn a_very_long_kernel_is_suspended_and_gives_way_to_other_work() {
    let mut fake = Fake::start();
    fake.host.slices.extend(repeat_n(Progress::Busy, 100));
    let (kernel, first) = (fake.submit_kernel(), fake.submit_barrier(&[]));
    let second = fake.submit_barrier(&[first]);
    assert!(fake.wait_for(second, None));
    assert_eq!((fake.is_done(kernel), fake.host.slices.len()), (false, 100 - 32));
    assert!(fake.wait_for(kernel, None));
}

#[test]
fn a_stuck_kernel_looks_again_for_a_program_that_spins() {
    let mut fake = Fake::start();
    fake.host.slices.extend(repeat_n(Progress::Stuck, 5));
    fake.host.registers = |_| Default::default();
    let kernel = fake.submit_kernel();
    fake.spend(10).unwrap();
    assert!(fake.kernels.any_is_suspended());
    fake.stay(Activity::Running, millis(20));
    assert!(fake.is_done(kernel) && fake.escapes().is_empty());
}

#[test]
fn a_long_kernel_ends_before_a_wait_for_it_times_out_but_lets_a_short_sleep_end() {
    let mut fake = Fake::start();
    fake.host.slices.extend(repeat_n(Progress::Busy, 1000));
    let kernel = fake.submit_kernel();
    fake.sleep_for(millis(2));
    assert!(!fake.is_done(kernel));
    assert!(fake.wait_for(kernel, Some(millis(1))));
    assert_eq!(fake.micros(), 2000);
}
