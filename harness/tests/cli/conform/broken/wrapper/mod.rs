//! A tool that wraps the write index is judged as one with an intercept queue is, although the device only ever sees
//! the packets that it has rewritten.

use super::{ONCE, assert_replays, build, judge, judge_in};
use crate::sandbox::Ran;

fn judge_wrapper(parts: &[&str], options: &[&str]) -> Ran {
    judge(&[&["wrapper/wrapper"], parts].concat(), &[&ONCE[..], options].concat())
}

#[test]
fn a_correct_one_is_exercised_with_its_packets_and_sets_off_no_defect() {
    let table = judge_wrapper(&[], &["--deny-defects"]).success();
    assert!(table.ends_with("conform passed: 28 passed, 1 not exercised (ROCm 7.2)\n"), "{table}");
    for (scenario, packets) in [("batch ", "128"), ("out-of-order ", "74"), ("cooperative ", "4")] {
        let row = table.lines().find(|row| row.starts_with(scenario)).unwrap();
        assert_eq!(row.split_whitespace().nth(3), Some(packets), "{table}");
    }
}

#[test]
fn one_may_add_packets_of_its_own_to_the_ring() {
    let scenarios = "dispatch,barriers,wrapped-ring,own-times,producers,*-index,out-of-order";
    let table = judge_wrapper(&["wrapper/adds_barriers"], &["--scenario", scenarios]).success();
    assert!(table.contains("conform passed: 9 passed"), "{table}");
}

#[test]
fn a_race_inside_a_doorbell_wrapper_is_found_and_replays() {
    let sandbox = build(&["wrapper/wrapper", "wrapper/forgets_lock"]);
    // Four seeds in five find it.
    let options = [&ONCE[..], &["--scenario", "producers", "--seed", "1"]].concat();
    assert_replays(&sandbox, &judge_in(&sandbox, &options), 5);
    // It takes two threads inside the wrapper.
    judge_in(&sandbox, &[&options[..], &["--threads", "seeded"]].concat()).success();
}

macro_rules! caught {
    ($($name:ident in $folder:literal: $check:literal in $scenario:literal;)*) => {$(
        #[test]
        fn $name() {
            // This passes only if that check fails, and no other.
            let options = ["--scenario", $scenario, "--expect-fail", $check];
            judge_wrapper(&[concat!($folder, "/", stringify!($name))], &options).success();
        }
    )*};
}

caught! {
    clears_barrier_bit in ".": "order" in "dispatch";
    drops_batch_tail in ".": "lost-work" in "batch";
    hides_times in ".": "times" in "own-times";
    strips_fences in ".": "fence" in "dispatch";
    swaps_packets in ".": "order" in "many-queues";
    widens_grid in "wrapper": "data" in "dispatch";
    forgets_load in "wrapper": "data" in "read-back-index";
    forgets_swap in "wrapper": "lost-work" in "swapped-index";
    forgets_store in "wrapper": "lost-work" in "stored-index";
    stops_at_doorbell in "wrapper": "lost-work" in "out-of-order";
}
