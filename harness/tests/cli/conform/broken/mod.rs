//! The checks can fail: each tool in this folder has one fault, and `conform` gives it its right name.
//!
//! A tool is `skeleton.c` and one more file. To stay quick, each plays only a scenario that exposes it.

mod exposed;
mod verdicts;
mod wrapper;

use crate::sandbox::{HSALAB, Ran, Sandbox};

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/conform/broken");

/// A sandbox that holds `tool.so`, which is the skeleton with the given files.
pub(super) fn build(faults: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    let sources = Vec::from_iter(["skeleton"].iter().chain(faults).map(|name| format!("{SOURCES}/{name}.c")));
    // Like most tracers it stays mapped, since its wrappers and exit handlers outlast the runtime.
    let flags = ["-shared", "-fPIC", "-pthread", "-Wl,-z,nodelete"];
    sandbox.compile("tool.so", &Vec::from_iter(sources.iter().map(String::as_str).chain(flags)));
    sandbox
}

/// Builds the skeleton with the given files, and judges it under one seed.
fn judge(faults: &[&str], options: &[&str]) -> Ran {
    judge_in(&build(faults), options)
}

fn judge_in(sandbox: &Sandbox, options: &[&str]) -> Ran {
    let mut command = sandbox.command(HSALAB);
    command.args(["conform", "./tool.so", "--seeds", "1"]).args(options);
    // A busy machine must not pass for a hang.
    Ran::of(command.env("HSALAB_TIMEOUT", "120s"))
}

/// Runs the command that a failure came with, and expects the same words each time.
#[track_caller]
fn assert_replays(sandbox: &Sandbox, ran: &Ran, times: usize) {
    let failure = ran.stdout.split("\n\n").find(|part| part.contains("Replay it with:"));
    let failure = failure.filter(|it| !it.contains("may not replay")).unwrap_or_else(|| panic!("{ran}"));
    let (_, arguments) = failure.rsplit_once("\n    hsalab ").unwrap();
    for _ in 0..times {
        let again = Ran::of(sandbox.command("sh").args(["-c", &format!("\"$0\" {arguments}"), HSALAB]));
        assert!(again.code == Some(1) && again.stdout.contains(failure), "{ran}{again}");
    }
}

#[test]
fn failures_among_threads_and_in_children_replay() {
    for (fault, scenario, times) in
        [("submits_twice", "producers", 10), ("crashes_in_child", "fork", 10), ("hangs_in_child", "fork", 1)]
    {
        let sandbox = build(&[fault]);
        assert_replays(
            &sandbox,
            &judge_in(&sandbox, &[&ONCE[..], &["--scenario", scenario]].concat()),
            times,
        );
    }
}

#[test]
fn a_failure_among_parallel_threads_is_not_promised_to_replay() {
    let ran = judge(
        &["submits_twice"],
        &[&ONCE[..], &["--scenario", "dispatch", "--threads", "parallel"]].concat(),
    );
    for expected in ["  This run may not replay: its threads ran in parallel\n", " --threads parallel "] {
        assert!(ran.stdout.contains(expected), "{ran}");
    }
}

#[test]
fn the_skeleton_alone_passes() {
    judge(&[], &ONCE).success();
}

#[test]
fn the_heap_that_a_tool_may_keep_can_be_chosen() {
    let options = |bytes| [&ONCE[..], &["--scenario", "many-dispatches", "--heap-per-round", bytes]].concat();
    judge(&["leaks_heap"], &options("8192")).success();
    let strict = judge(&["leaks_heap"], &options("16"));
    assert!(
        strict.stdout.contains("failed: leak") && strict.stdout.contains("--heap-per-round 16 "),
        "{strict}"
    );
}

#[test]
fn a_fence_may_move_to_a_barrier_and_a_pool_may_fill_slowly() {
    for (habit, scenario) in
        [("correct/moves_release", "batch"), ("correct/retires_signals_late", "many-dispatches")]
    {
        judge(&[habit], &[&ONCE[..], &["--scenario", scenario]].concat()).success();
    }
}

macro_rules! caught {
    ($($fault:ident: $check:literal in $scenario:literal $(with $options:expr)?;)*) => {
        $(#[test]
        fn $fault() {
            // This passes only if that check fails, and no other.
            let options = ["--scenario", $scenario, "--expect-fail", $check];
            judge(&[stringify!($fault)], &[&options[..], $(&$options)?].concat()).success();
        })*

        #[test]
        fn every_faulty_file_is_tried() {
            let files = std::fs::read_dir(SOURCES).unwrap().map(|file| file.unwrap().path());
            let sources = files.filter(|path| path.extension().is_some_and(|extension| extension == "c"));
            assert_eq!(sources.count(), ["skeleton", $(stringify!($fault)),*].len());
        }
    };
}

/// For a hang that only the time limit ends.
const IMPATIENCE: [&str; 2] = ["--timeout", "2s"];
/// For long scenarios.
const ONCE: [&str; 4] = ["--rocm", "7.2", "--delivery", "batched"];

caught! {
    clears_barrier_bit: "order" in "dispatch";
    completes_early: "signal-value" in "copies";
    crashes_in_child: "crash" in "fork";
    crashes_on_reinit: "crash" in "reinit";
    deadlocks_at_exit: "hang" in "exit" with IMPATIENCE;
    drops_batch_tail: "lost-work" in "batch";
    drops_copy_dependencies: "order" in "copies";
    hangs_in_child: "hang" in "fork" with IMPATIENCE;
    hides_times: "times" in "own-times";
    leaks_descriptor: "leak" in "many-dispatches" with ONCE;
    leaks_descriptor_rarely: "leak" in "many-dispatches" with ONCE;
    leaks_heap: "leak" in "many-dispatches" with ONCE;
    leaks_signal: "leak" in "many-dispatches" with ONCE;
    leaks_signal_rarely: "leak" in "many-dispatches" with ONCE;
    leaks_signal_sometimes: "leak" in "queue-churn" with ONCE;
    leaks_thread: "leak" in "many-dispatches" with ONCE;
    misreads_wrapped_ring: "lost-work" in "wrapped-ring";
    narrows_release: "fence" in "dispatch";
    overruns_old_table: "table-overrun" in "calls";
    shortens_copy: "data" in "copies";
    stores_signal: "signal-value" in "shared-signal";
    strips_fences: "fence" in "barriers";
    submits_twice: "duplicate-work" in "dispatch";
    swaps_packets: "order" in "many-queues";
}
