//! However a program ends, its trace holds what it did. The `outside` suite runs the same cases on real ROCr.

mod bench;
mod cases;
mod unruly;

use hsalab_formats::trace::Abandonment::Unwound;

use self::unruly::{Calls, ITERATE, Unruly};
use crate::sandbox::HSALAB;

/// For each runtime, the words that come before `-o DIR PROGRAM`.
fn tracers() -> Vec<Vec<&'static str>> {
    vec![vec![HSALAB, "trace", "--mock"]]
}

// ROCr itself aborts or hangs in these.

#[test]
fn a_thread_may_end_in_a_callback() {
    Unruly::new().expect("end_thread probe", &Calls::new(&[ITERATE, ""], &[ITERATE], Unwound));
}

#[test]
fn exit_handlers_may_call_the_runtime_that_a_signal_has_interrupted() {
    let steps = |delay| format!("make_signal_at_exit exit_in {delay} make_signals");
    Unruly::new().expect_whole_records_at_any_moment(steps);
}

#[test]
fn the_ground_truths_thread_keeps_no_process_alive() {
    let untraced = [vec![HSALAB, "run"]];
    Unruly::new().expect_of(&untraced, "work shut_down end_main", &Calls::default());
}
