//! Programs that wait: those that can go on do, and the others get a diagnosis.

use std::thread;

use hsalab::Folder;
use hsalab_formats::truth::{EndReason, Reader, Record};

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::snapshot::assert_snapshot;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/deadlocks");

/// A sandbox that holds `./stalls`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile_program("stalls", &[&format!("{SOURCES}/stalls.c"), "-pthread", "-lrt"]);
    sandbox
}

fn add_worker(sandbox: &Sandbox) {
    sandbox.compile("worker", &[&format!("{SOURCES}/worker.c"), "-pthread", "-shared", "-fPIC"]);
}

/// Runs command lines side by side, since each mostly waits. A hang ends as a failure.
fn run<const N: usize>(sandbox: &Sandbox, lines: [impl AsRef<str> + Send; N]) -> [Ran; N] {
    let run = |line: &str| {
        let line = line.replacen("hsalab", "timeout 60 \"$0\"", 1);
        Ran::of(sandbox.command("sh").args(["-c", &line, HSALAB]))
    };
    thread::scope(|scope| {
        lines.map(|line| scope.spawn(move || run(line.as_ref()))).map(|it| it.join().unwrap())
    })
}

#[track_caller]
fn diagnosis(ran: &Ran) -> &str {
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(3), "started "), "{ran}");
    let rest = &ran.stderr[ran.stderr.find("hsalab: deadlock: ").expect("a diagnosis")..];
    &rest[..rest.find("\nhsalab: ").unwrap_or(rest.len() - 1)]
}

#[test]
fn a_diagnosis_follows_the_chain_to_its_cause_and_sees_through_the_tracer() {
    let cases = [
        "gate",
        "joined",
        "retrying",
        "retrying-mover",
        "cycle",
        "unrung",
        "queue-error",
        "handler",
        "too-few",
    ];
    let sandbox = sandbox();
    let plain = run(&sandbox, cases.map(|case| format!("hsalab run --seed 7 ./stalls {case}")));
    let text = plain.each_ref().map(diagnosis).join("\n\n");
    assert_snapshot("deadlocks", &text);

    let traced =
        run(&sandbox, cases.map(|case| format!("hsalab trace --mock --seed 7 -o {case} ./stalls {case}")));
    assert_eq!(traced.each_ref().map(diagnosis).join("\n\n"), text);
}

#[test]
fn a_diagnosis_names_the_holders_of_locks_and_the_threads_that_loop() {
    let cases =
        ["two-locks", "abandoned-lock", "condition-and-barrier", "poll", "spin", "all-timed", "all-ended"];
    let ran = run(&sandbox(), cases.map(|case| format!("hsalab run ./stalls {case}")));
    let text = ran.each_ref().map(diagnosis).join("\n\n");
    let without_addresses = text.split("0x").enumerate().map(|(index, part)| match index {
        0 => part,
        _ => part.trim_start_matches(|letter: char| letter.is_ascii_hexdigit()),
    });
    let text = Vec::from_iter(without_addresses).join("ADDRESS");
    assert_snapshot("deadlocks_on_locks", &text);
}

#[test]
fn a_diagnosis_and_a_misuse_report_name_the_programs_signals_under_a_tool_that_wraps_the_write_index() {
    let sandbox = sandbox();
    let parts = ["skeleton.c", "wrapper/wrapper.c"].map(|part| format!("{SOURCES}/../conform/broken/{part}"));
    sandbox.compile("tool", &[&parts[0], &parts[1], "-shared", "-fPIC", "-pthread"]);
    for case in ["gate", "unrung", "too-few", "destroyed"] {
        let lines = ["", "--tool tool"].map(|tool| format!("hsalab run {tool} ./stalls {case}"));
        let [plain, wrapped] = run(&sandbox, lines).map(|ran| {
            diagnosis(&ran);
            ran.stderr.split("replay: ").next().unwrap().to_owned()
        });
        assert_eq!(wrapped, plain);
        assert_eq!(plain.contains("warning[destroy-in-flight]"), case == "destroyed", "{plain}");
    }
}

#[test]
fn a_diagnosis_leads_through_packets_that_wait_for_room_behind_an_intercept_queue() {
    let sandbox = sandbox();
    let tool = format!("{SOURCES}/../conform/broken/skeleton.c");
    sandbox.compile("tool", &[&tool, "-shared", "-fPIC", "-pthread"]);
    let [ran] = run(&sandbox, ["hsalab run --tool tool ./stalls overflow"]);
    let link = "packet 100 of queue 1 (barrier-AND) is behind packet 0 of queue 1 (barrier-AND)";
    assert!(diagnosis(&ran).contains(link) && !ran.stderr.contains("other work"), "{ran}");
}

#[test]
fn a_deadlock_leaves_a_whole_trace_and_a_ground_truth_that_ends_in_a_stall() {
    let sandbox = sandbox();
    let [ran] = run(&sandbox, ["hsalab trace --mock -o out ./stalls gate"]);
    diagnosis(&ran);
    let folder = Folder::open(sandbox.path("out")).unwrap();
    let last =
        Reader::open(folder.processes()[0].truth.as_ref().unwrap()).unwrap().map(Result::unwrap).last();
    assert!(matches!(last, Some(Record::End(end)) if end.reason == EndReason::Stall));
    sandbox.hsalab(&["check", "out"]).success();
    assert!(
        sandbox.hsalab(&["export", "out", "-f", "text"]).success().contains("hsa_signal_store_screlease")
    );
}

#[test]
fn a_tools_worker_hides_no_deadlock_and_the_replay_names_the_tool() {
    let sandbox = sandbox();
    add_worker(&sandbox);
    let [ran] = run(&sandbox, ["hsalab run --tool worker ./stalls gate"]);
    let text = diagnosis(&ran);
    assert!(text.starts_with("hsalab: deadlock: the main thread waits for signal 2,"), "{text}");
    assert!(text.ends_with("/worker -- ./stalls gate"), "{text}");
    let [again] = run(&sandbox, [text.rsplit_once("replay: ").unwrap().1]);
    assert_eq!(diagnosis(&again), text);
}

#[test]
fn the_mocks_own_shared_mappings_do_not_excuse_an_endless_poll() {
    let [ran] = run(&sandbox(), ["hsalab run ./stalls poll-beside-mapping"]);
    diagnosis(&ran);
}

#[test]
fn a_long_wait_that_something_can_end_is_no_deadlock() {
    let lines = [
        "hsalab run ./stalls sleeper",
        "sleep 2 | hsalab run ./stalls reader",
        "hsalab run ./stalls parent",
        "hsalab run ./stalls timeout",
        "hsalab run ./stalls shared",
        "hsalab run ./stalls alarm",
        "hsalab run ./stalls timer",
        "HSALAB_DEADLOCK=hang hsalab run ./stalls signalled",
    ];
    for ran in run(&sandbox(), lines) {
        assert!(ran.success().starts_with("started done"));
    }
}

#[test]
fn a_sleep_moves_the_clock_by_its_length_whatever_a_tools_thread_does() {
    let sandbox = sandbox();
    add_worker(&sandbox);
    let lines = ["hsalab run ./stalls sleeps", "hsalab run --tool worker ./stalls sleeps"];
    let [plain, with_tool] = run(&sandbox, lines).map(Ran::success);
    assert!(plain.starts_with("started 2000000 3000 4000 1000000000 0 0 1000000 pending"), "{plain}");
    assert_eq!(with_tool.split(" at ").next(), plain.split(" at ").next());
}

#[test]
fn a_sleeping_thread_can_be_cancelled() {
    let [ran] = run(&sandbox(), ["hsalab run ./stalls cancel"]);
    assert!(ran.success().starts_with("started done"));
}

#[test]
fn a_program_that_waits_outside_hsa_ends_at_one_virtual_time() {
    let sandbox = sandbox();
    for case in ["look-once", "condition", "lock"] {
        let lines = [0, 1].map(|run| format!("hsalab trace --mock -o {case}{run} ./stalls {case}"));
        let [first, second] = run(&sandbox, lines).map(Ran::success);
        assert!(first.starts_with("started done"), "{case}: {first}");
        assert_eq!(first, second, "{case}");
    }
}
