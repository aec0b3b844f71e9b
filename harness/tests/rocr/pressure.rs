//! Workloads that press on the tracer's queues, signals and threads, on the mock and on every real ROCr.

use hsalab_formats::trace::{Reader, Record};

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::workloads::assert_traced;
use crate::{ON_ROCR, REAL_RELEASES, blind_spots, built};

const PRESSURE: [&str; 11] = [
    "many-waits",
    "long-batch",
    "long-batch 3",
    "run-ahead",
    "other-reservations",
    "late-packet",
    "late-index",
    "rearmed-slots",
    "cooperative",
    "chain",
    "thread-pool",
];

const SIGNAL_HABITS: [&str; 12] = [
    "counter",
    "countdown",
    "negative",
    "resets",
    "set-late",
    "implied",
    "implied-copies",
    "overtaken",
    "host-crowd",
    "reversed",
    "crowd",
    "unprofiled",
];

/// The words that start `hsalab trace` on some runtime.
type Launcher = Vec<&'static str>;

fn mocks() -> impl Iterator<Item = Launcher> {
    ["5.2", "7.2"].into_iter().map(|release| vec![HSALAB, "trace", "--mock", "--rocm", release])
}

fn real_runtimes() -> impl Iterator<Item = Launcher> {
    REAL_RELEASES.into_iter().map(|release| vec![ON_ROCR, release, HSALAB, "trace"])
}

fn run(launcher: &Launcher, options: &[&str], program: &str, workload: &str) -> (Sandbox, Ran) {
    eprintln!("{program} {workload} under {launcher:?} {options:?}");
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("timeout");
    command
        .arg("60")
        .args(launcher)
        .args(options)
        .args(["-o", "out", &built(program)])
        .args(workload.split(' '));
    let ran = Ran::of(&mut command);
    (sandbox, ran)
}

/// Traces a workload whose trace must hold what it submitted, and gives what it printed.
#[track_caller]
fn trace(launcher: &Launcher, program: &str, workload: &str) -> (Sandbox, String) {
    let (sandbox, ran) = run(launcher, &[], program, workload);
    let output = ran.stdout.clone();
    assert_traced(&sandbox, ran);
    (sandbox, output)
}

fn records(sandbox: &Sandbox) -> Vec<Record> {
    let folder = hsalab::Folder::open(sandbox.path("out")).unwrap();
    Reader::open(folder.trace_files().unwrap()[0]).unwrap().map(Result::unwrap).collect()
}

fn trace_all(launchers: impl Iterator<Item = Launcher>) {
    for launcher in launchers {
        PRESSURE.into_iter().for_each(|workload| _ = trace(&launcher, "pressure", workload));
        SIGNAL_HABITS.into_iter().for_each(|workload| _ = trace(&launcher, "signal_habits", workload));
    }
}

#[test]
fn the_trace_on_the_mock_holds_what_each_workload_submitted() {
    trace_all(mocks());
}

#[test]
fn the_trace_on_real_rocr_holds_what_each_workload_submitted() {
    trace_all(real_runtimes());
}

#[test]
fn work_that_is_not_traced_never_lends_its_times_to_work_that_shares_its_signal() {
    let launcher = vec![HSALAB, "trace", "--mock"];
    for only in ["kernel_dispatch", "memory_copy", "barrier"] {
        for workload in SIGNAL_HABITS {
            let (sandbox, ran) = run(&launcher, &["--only", only], "signal_habits", workload);
            ran.success();
            sandbox.hsalab(&["check", "out"]).success();
        }
    }
}

#[test]
fn a_chain_of_kernels_and_copies_runs_to_its_end_while_the_tracers_threads_are_held() {
    for launcher in real_runtimes() {
        let (_, output) = trace(&launcher, "pressure", "held-threads");
        assert!(output.starts_with("held threads 3\n"), "{output}");
    }
}

#[test]
fn the_tracers_threads_are_not_confined_to_the_programs_core() {
    for launcher in mocks().chain(real_runtimes()) {
        let (_, output) = trace(&launcher, "pressure", "pinned");
        assert!(!output.starts_with("free threads 0\n"), "{output}");
    }
}

#[test]
fn a_shared_signal_gives_the_program_the_recorded_times_of_its_last_packet() {
    for launcher in mocks().chain(real_runtimes()) {
        let (sandbox, output) = trace(&launcher, "signal_habits", "shared-times");
        let lasts = records(&sandbox).into_iter().filter_map(|record| match record {
            Record::Dispatch(it) if [2, 4, 5].contains(&it.packet.index) => {
                Some(format!("{} {}", it.work.span.start, it.work.span.end))
            }
            _ => None,
        });
        assert_eq!(Vec::from_iter(lasts), Vec::from_iter(output.lines().take(3)));
    }
}

#[test]
fn work_beyond_the_last_relay_queue_runs_and_is_counted_as_lost() {
    let (sandbox, ran) =
        run(&mocks().next().unwrap(), &["--only", "kernel_dispatch"], "signal_habits", "many-queues");
    ran.success();
    let (mut recorded, mut lost) = (0, 0);
    for record in records(&sandbox) {
        recorded += u64::from(matches!(record, Record::Dispatch(_)));
        lost += if let Record::Loss(loss) = record { loss.records } else { 0 };
    }
    // The first dispatch keeps the signal, and loses its times to those that must keep it too.
    assert_eq!((recorded, lost), (64, 6));
}

#[test]
fn a_queue_is_destroyed_with_relayed_work_while_a_handler_calls_hsa() {
    for launcher in real_runtimes() {
        let (sandbox, ran) = run(&launcher, &[], "signal_habits", "abandoned");
        ran.success();
        let verdict = sandbox.hsalab(&["check", "out"]).success();
        let unfinished = records(&sandbox).iter().filter(|it| matches!(it, Record::Unfinished(_))).count();
        assert!(unfinished == 4 && verdict.contains(" 2 dispatches"), "{unfinished} unfinished; {verdict}");
    }
}

#[test]
fn each_way_round_the_tracer_is_named_on_real_rocr() {
    real_runtimes().for_each(|launcher| blind_spots::assert_each_way_round_the_tracer_is_named(&launcher));
}
