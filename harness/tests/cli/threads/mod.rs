//! The seeded scheduler, seen from programs with threads.

use std::collections::BTreeSet;

use hsalab::Folder;
use hsalab_formats::truth::{EscapeReason, Reader, Record};

use crate::sandbox::{HSALAB, Ran, Sandbox};

const SECOND: u64 = 1_000_000_000;

/// A sandbox that holds one of this folder's programs.
fn sandbox(program: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let source = format!("{}/tests/cli/threads/{program}.c", env!("CARGO_MANIFEST_DIR"));
    sandbox.compile_program(program, &[&source, "-pthread"]);
    sandbox
}

/// A hang ends as a failure.
fn hsalab(sandbox: &Sandbox, line: &str) -> Ran {
    Ran::of(sandbox.command("timeout").args(["60", HSALAB]).args(line.split(' ')))
}

/// The output of a run that must not escape the scheduler.
#[track_caller]
fn replayable(sandbox: &Sandbox, line: &str) -> String {
    let ran = hsalab(sandbox, line);
    assert!(!ran.stderr.contains("may not replay"), "{ran}");
    ran.success()
}

/// The virtual time that a case of `waits.c` takes, which must be the same when it is traced.
#[track_caller]
fn time_of(sandbox: &Sandbox, case: &str) -> u64 {
    let time = replayable(sandbox, &format!("run ./waits {case}"));
    assert_eq!(replayable(sandbox, &format!("trace --mock -o {case} ./waits {case}")), time, "{case}");
    time.trim().parse().unwrap()
}

#[test]
fn the_seed_alone_picks_the_order_in_which_threads_get_through_any_kind_of_object() {
    let sandbox = sandbox("orders");
    let kinds = "mutex rwlock spin-lock condition semaphore barrier futex yield sleep c11 work";
    for kind in kinds.split(' ') {
        let order = |seed| {
            let plain = replayable(&sandbox, &format!("run --seed {seed} ./orders {kind}"));
            let traced = format!("trace --mock --seed {seed} -o {kind}{seed} ./orders {kind}");
            assert_eq!(replayable(&sandbox, &traced), plain, "{kind}, seed {seed}");
            plain.split(' ').next().unwrap().to_owned()
        };
        let orders = BTreeSet::from_iter((0..4).map(order));
        assert!(orders.len() > 1, "{kind}: {orders:?}");
    }
}

#[test]
fn a_trace_of_several_threads_replays_into_a_folder_of_any_name() {
    let sandbox = sandbox("orders");
    let [first, second] = ["a".to_owned(), "b".repeat(200)].map(|folder| {
        replayable(&sandbox, &format!("trace --mock --seed 3 -o {folder} ./orders work"));
        sandbox.hsalab(&["check", &folder]).success();
        sandbox.hsalab(&["export", &folder, "-f", "text"]).success()
    });
    assert_eq!(first, second);
}

#[test]
fn locks_timeouts_cancellation_and_signals_give_what_the_c_library_gives() {
    let sandbox = sandbox("posix");
    let expected = hsalab(&sandbox, "run --threads parallel ./posix").success();
    assert!(expected.ends_with("shared->turn: 20\n"), "{expected}");
    for seed in 0..3 {
        assert_eq!(hsalab(&sandbox, &format!("run --seed {seed} ./posix")).success(), expected);
    }
}

#[test]
fn sleeps_timeouts_and_clocks_are_virtual() {
    let sandbox = sandbox("waits");
    for (case, seconds) in [
        ("sleep", 3600),
        ("empty-poll", 3600),
        ("timeout", 3600),
        ("pace", 5),
        ("clock", 60),
        ("retries", 2000),
    ] {
        let time = time_of(&sandbox, case);
        assert!(time.abs_diff(seconds * SECOND) < SECOND / 10, "{case}: {time}");
    }
}

#[test]
fn a_wait_outside_hsa_ends_as_soon_as_the_work_or_the_thread_that_it_needs() {
    let sandbox = sandbox("waits");
    for case in ["in-time", "spin", "spin-for-handler", "spin-in-turn", "lock-for-handler"] {
        assert!(time_of(&sandbox, case) < 200_000, "{case}");
    }
    for case in ["spin-for-sleeper", "yield-for-sleeper", "lock-for-sleeper", "ask-for-sleeper"] {
        let time = time_of(&sandbox, case);
        assert!((1_000_000..1_020_000).contains(&time), "{case}: {time}");
    }
}

#[test]
fn a_thread_that_computes_or_reads_stalls_nothing_and_the_run_says_once_that_it_may_not_replay() {
    use EscapeReason::{Blocked, Computed};
    let sandbox = sandbox("waits");
    for (case, reason) in
        [("compute", Computed), ("count", Computed), ("read", Blocked), ("read-from-handler", Blocked)]
    {
        let ran = hsalab(&sandbox, &format!("trace --mock -o {case} ./waits {case}"));
        assert_eq!(ran.stderr.matches("hsalab: this run may not replay: ").count(), 1, "{ran}");
        ran.success();

        let folder = Folder::open(sandbox.path(case)).unwrap();
        let records = Reader::open(folder.truth_files().unwrap()[0]).unwrap().map(Result::unwrap);
        let reasons =
            records.filter_map(|it| if let Record::Escape(it) = it { Some(it.reason) } else { None });
        assert_eq!(Vec::from_iter(reasons), [reason], "{case}");
        let report = sandbox.hsalab(&["report", case]).success();
        assert!(report.contains(&format!("escape from the scheduler ({reason})")), "{report}");
    }
}

#[test]
fn a_thread_that_notes_times_does_not_use_up_the_timeout_of_another() {
    hsalab(&sandbox("waits"), "run ./waits noting-times").success();
}

#[test]
fn sleeps_take_the_hosts_time_while_a_child_runs_or_the_program_looks_for_a_file_or_for_input() {
    let sandbox = sandbox("waits");
    hsalab(&sandbox, "run ./waits child").success();
    for case in ["file", "input"] {
        let script = format!(
            "mkfifo {case}.in && {{ timeout 60 \"$0\" run ./waits {case} <>{case}.in || echo failed; }} | \
             {{ read line; sleep 0.2; touch file; echo 1<>{case}.in; cat; }}"
        );
        let output = Ran::of(sandbox.command("sh").args(["-c", &script, HSALAB])).success();
        assert!(output.trim().parse::<u64>().is_ok(), "{case}: {output}");
    }
}

#[test]
fn parallel_threads_need_no_escape() {
    let (waits, orders) = (sandbox("waits"), sandbox("orders"));
    for case in ["compute", "read", "read-from-handler", "count", "spin", "lock-for-handler", "spin-in-turn"]
    {
        replayable(&waits, &format!("run --threads parallel ./waits {case}"));
    }
    replayable(&orders, "trace --mock --threads parallel -o out ./orders work");
    orders.hsalab(&["check", "out"]).success();
}
