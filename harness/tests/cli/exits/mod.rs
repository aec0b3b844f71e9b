//! However a program ends, its trace holds what it did. The `rocr` suite runs the same cases on real ROCr.

mod cases;
mod fixture;
mod misbehaving;

use hsalab::Folder;
use hsalab_formats::trace::Abandonment::Unwound;
use hsalab_formats::trace::{Reader, Record};

use self::misbehaving::{Calls, ITERATE, Misbehaving};
use crate::sandbox::HSALAB;
use crate::tampering::check_rewritten;

/// For each runtime, the words that come before `-o DIR PROGRAM`.
fn tracers() -> Vec<Vec<&'static str>> {
    vec![vec![HSALAB, "trace", "--mock"]]
}

#[test]
fn an_unwound_call_is_shown_as_such_and_check_knows_it_from_one_that_returned() {
    let unruly = Misbehaving::new();
    unruly.expect_of(&tracers(), "leave agents", &Calls::new(&[ITERATE], &[ITERATE], Unwound));
    let report = unruly.0.hsalab(&["report", "out"]).success();
    assert!(report.contains("never returned: 1 call left by longjmp"), "{report}");
    unruly.0.hsalab(&["export", "out", "-f", "text", "-o", "text"]).success();
    let text = std::fs::read_to_string(unruly.0.path("text")).unwrap();
    assert!(text.contains("hsa_iterate_agents abandoned=unwound time="), "{text}");

    let out = unruly.0.path("out");
    let mut reader = Reader::open(Folder::open(&out).unwrap().trace_files().unwrap()[0]).unwrap();
    let records =
        reader.by_ref().map(Result::unwrap).filter(|record| !matches!(record, Record::CallDetails(_)));
    let records = Vec::from_iter(records);
    let verdict = check_rewritten(reader.header(), &records, Some(&out)).to_string();
    assert!(verdict.contains("has a result, but never returned"), "{verdict}");
}

// ROCr itself aborts or hangs in these.

#[test]
fn a_thread_may_end_in_a_callback() {
    Misbehaving::new().expect("end_thread probe", &Calls::new(&[ITERATE, ""], &[ITERATE], Unwound));
}

#[test]
fn exit_handlers_may_call_the_runtime_that_a_signal_has_interrupted() {
    let unruly = Misbehaving::new();
    for exit in ["exit_in", "exit_the_iso_way_in"] {
        unruly.expect_whole_records_at_any_moment(|delay| {
            format!("make_signal_at_exit {exit} {delay} make_signals")
        });
    }
}

#[test]
fn the_ground_truths_thread_keeps_no_process_alive() {
    let untraced = [vec![HSALAB, "run"]];
    Misbehaving::new().expect_of(&untraced, "work shut_down end_main", &Calls::default());
}
