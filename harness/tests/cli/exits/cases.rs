//! The step `work` runs ten barriers. `env -u LD_PRELOAD` would take the runtime away too, so `unpreloaded`
//! drops only the tracer, which comes first.

use std::fs;

use hsalab::Folder;
use hsalab_formats::trace::{EndReason, Reader, Record};

use super::fixture::{File, Fixture};

pub(super) const EXITED: File =
    File { barriers: 10, unfinished: 0, shutdowns: 0, has_loss: false, end: Some(EndReason::Exit) };
const SIGNALLED: File = File { end: Some(EndReason::Signal), ..EXITED };
const REPLACED: File = File { end: Some(EndReason::Exec), ..EXITED };

/// A fixture on which `sh unpreloaded PROGRAM` leaves the tracer in `HSA_TOOLS_LIB` alone.
fn unpreloaded() -> Fixture {
    let fixture = Fixture::new();
    fs::write(fixture.0.path("unpreloaded"), r#"LD_PRELOAD=${LD_PRELOAD#*:} exec "$@""#).unwrap();
    fixture
}

#[test]
fn exit_without_shutdown_waits_for_work_in_flight() {
    Fixture::new().expect("./endings init submit", 0, "", &[EXITED]);
}

#[test]
fn exit_names_work_that_never_finishes() {
    Fixture::new().expect("./endings init work stick", 0, "", &[File { unfinished: 1, ..EXITED }]);
}

#[test]
fn one_file_spans_repeated_initialisation_and_threads_that_end_early() {
    let line = "./endings init thread shut_down init thread thread shut_down";
    Fixture::new().expect(line, 0, "", &[File { barriers: 30, shutdowns: 2, ..EXITED }]);
}

#[test]
fn exit_in_a_librarys_constructor_does_not_hang() {
    Fixture::new().expect("./endings open ./library", 3, "", &[EXITED]);
}

#[test]
fn a_signal_kills_the_program_where_it_is_and_loses_nothing() {
    let fixture = unpreloaded();
    for signal in [libc::SIGINT, libc::SIGTERM] {
        for launcher in ["", "sh unpreloaded "] {
            let line = format!("{launcher}./endings init work kill_soon {signal} sleep 30");
            fixture.expect(&line, 128 + signal, "", &[SIGNALLED]);
        }
    }
}

#[test]
fn a_signal_during_a_wait_names_the_stuck_work() {
    let stuck = File { unfinished: 1, ..SIGNALLED };
    Fixture::new().expect("./endings init work stick kill_soon 2 await", 130, "", &[stuck]);
}

#[test]
fn a_signal_in_the_middle_of_a_call_loses_nothing() {
    let fixture = Fixture::new();
    for _ in 0..3 {
        fixture.expect("./endings init work kill_soon 15 calls 10000000000", 143, "", &[SIGNALLED]);
    }
}

#[test]
fn the_programs_own_dispositions_hold_whenever_it_sets_them() {
    let fixture = Fixture::new();
    for (step, code, output, file) in [
        ("handle", 0, "was default\nhandled\n", EXITED),
        ("ignore", 0, "", EXITED),
        ("handle_and_leave", 7, "handled\n", EXITED),
        ("handle_and_die", 143, "handled\n", SIGNALLED),
    ] {
        fixture.expect(&format!("./endings {step} init work kill 15"), code, output, &[file]);
        fixture.expect(&format!("./endings init {step} work kill 15"), code, output, &[file]);
    }
}

#[test]
fn after_sigkill_or_a_crash_the_trace_holds_the_older_records_and_says_that_it_is_incomplete() {
    let fixture = Fixture::new();
    for signal in [libc::SIGKILL, libc::SIGABRT] {
        let line = format!("./endings init work sleep 1 kill {signal}");
        fixture.expect(&line, 128 + signal, "awake\n", &[File { end: None, ..EXITED }]);
    }
}

/// Each tracer, and those on the mock also with the host's clock.
fn on_either_clock() -> impl Iterator<Item = Vec<&'static str>> {
    let on_the_mock = super::tracers().into_iter().filter(|words| words.contains(&"--mock"));
    super::tracers().into_iter().chain(on_the_mock.map(|words| [&words[..], &["--clock=host"]].concat()))
}

#[test]
fn after_sigkill_the_trace_holds_every_call_that_had_returned() {
    let fixture = Fixture::new();
    for (steps, calls) in [
        ("calls 1", 1),
        ("calls 9000", 9000),
        ("short_threads 100", 300),
        ("calls 5 exec_nothing calls 6", 11),
        ("calls 5 fork calls 0 join calls 6", 11),
        ("calls 5 shut_down init calls 6", 11),
    ] {
        for tracer in on_either_clock() {
            let ran = fixture.run(&tracer, &format!("./endings init {steps} kill 9"));
            let found: u64 = fixture.queries_by_thread().values().sum();
            assert_eq!((ran.code, found), (Some(137), calls), "{ran}");
        }
    }
}

#[test]
fn after_sigkill_each_round_of_a_polling_loop_has_its_own_function_result_and_parent() {
    let fixture = Fixture::new();
    for tracer in on_either_clock() {
        let ran = fixture.run(&tracer, "./endings init polls kill 9");
        let folder = Folder::open(fixture.0.path("out")).unwrap();
        let as_call = |record| if let Ok(Record::Call(call)) = record { Some(call) } else { None };
        let calls =
            Vec::from_iter(Reader::open(folder.trace_files().unwrap()[0]).unwrap().filter_map(as_call));
        let loads = &calls[calls.len() - 15_000..];
        assert!(
            loads.windows(2).all(|it| it[0].id < it[1].id && it[0].span.end <= it[1].span.start),
            "{ran}"
        );
        let runs =
            loads.chunk_by(|a, b| (a.operation, a.result, a.parent) == (b.operation, b.result, b.parent));
        let runs = Vec::from_iter(runs.map(|run| (run.len(), run[0].result, run[0].parent.is_some())));
        let expected = [(1, false), (1, true), (1, false), (7, false), (7, false)];
        assert_eq!(runs, expected.map(|(result, is_in_range)| (3000, result, is_in_range)), "{ran}");
    }
}

#[test]
fn sigkill_in_the_middle_of_several_threads_calls_loses_and_repeats_none() {
    let fixture = Fixture::new();
    for tracer in on_either_clock() {
        let ran = fixture.run(&tracer, "./endings init callers 3000 kill 9");
        let (tallies, found) = (fs::read(fixture.0.path("tallies")).unwrap(), fixture.queries_by_thread());
        assert_eq!((ran.code, found.len()), (Some(137), 3), "{ran}");
        for tally in tallies.chunks(64) {
            let [thread, returned] =
                [0, 8].map(|at| u64::from_le_bytes(tally[at..][..8].try_into().unwrap()));
            // The program may have had no time to count the last.
            assert!(
                (returned..=returned + 1).contains(&found[&(thread as u32)]),
                "{returned}: {found:?}\n{ran}"
            );
        }
    }
}

#[test]
fn an_immediate_exit_after_shutdown_loses_nothing() {
    let (fixture, file) = (unpreloaded(), File { shutdowns: 1, ..EXITED });
    fixture.expect("./endings init work shut_down _exit", 0, "", &[file]);
    fixture.expect(
        "sh unpreloaded ./endings init work shut_down _exit",
        0,
        "",
        &[File { end: None, ..file }],
    );
}

#[test]
fn each_program_of_an_exec_has_a_whole_file() {
    let fixture = Fixture::new();
    fixture.expect("./endings init work exec init work", 0, "", &[REPLACED, EXITED]);
    fixture.expect("./endings init work exec_list", 0, "12 3 45\n", &[REPLACED]);
}

#[test]
fn tracing_goes_on_after_an_exec_that_fails() {
    Fixture::new().expect("./endings init work exec_nothing work", 0, "", &[File { barriers: 20, ..EXITED }]);
}

#[test]
fn a_forked_child_leaves_its_parents_file_alone_however_it_ends() {
    let fixture = Fixture::new();
    for (child, output) in [
        ("", "child 0\n"),
        ("_exit ", "child 0\n"),
        ("kill 15 ", "child 143\n"),
        ("exec_list ", "12 3 45\nchild 0\n"),
    ] {
        let line = format!("./endings init work fork {child}join work");
        fixture.expect(&line, 0, output, &[File { barriers: 20, ..EXITED }]);
    }
}

#[test]
fn each_process_that_uses_hsa_has_one_file() {
    let line = format!("./endings {}init work fork exec init work join", "fork init work join ".repeat(6));
    Fixture::new().expect(&line, 0, &"child 0\n".repeat(7), &[EXITED; 8]);
}

#[test]
fn a_full_disk_is_reported_once_and_its_loss_is_counted() {
    let fixture = Fixture::new();
    for tracer in super::tracers() {
        let ran =
            fixture.run(&tracer, "./endings init work limit 60000 calls 100000 shut_down init shut_down");
        assert_eq!((ran.code, ran.stderr.matches("cannot write the trace").count()), (Some(0), 1), "{ran}");
        assert!(fixture.files()[0].has_loss, "{ran}");
        let check = fixture.0.hsalab(&["check", "out"]);
        assert!(check.code == Some(1) && check.stdout.contains("records were lost"), "{check}");
    }
}

#[test]
fn a_tracer_that_the_runtime_never_loads_is_said_not_to_have_attached() {
    let fixture = Fixture::new();
    for tracer in super::tracers() {
        let ran = fixture.run(&tracer, "env -u HSA_TOOLS_LIB ./endings init work kill 15");
        assert!(ran.code == Some(143) && ran.stderr.contains("the tracer never attached"), "{ran}");
    }
}
