//! C programs that were linked against the real library pass on the mock, and are traced alike on both.

use std::collections::BTreeSet;

use hsalab::Folder;
use hsalab_formats::trace::{Reader, Record};

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::{ON_ROCR, REAL_RELEASES, built};

const WORKLOADS: [&str; 10] = [
    "basic",
    "streams",
    "batch",
    "shared-signal",
    "producers",
    "rect",
    "own-timestamps",
    "exit-early",
    "many 5000",
    "calls 20000 2",
];

/// Holds the trace in `out` against what the workload says that it submitted.
#[track_caller]
pub(crate) fn assert_traced(sandbox: &Sandbox, ran: Ran) {
    let (mut dispatches, mut copies) = (0, 0);
    let context = ran.to_string();
    let output = ran.success();
    for file in Folder::open(sandbox.path("out")).unwrap().trace_files().unwrap() {
        for record in Reader::open(file).unwrap().map(Result::unwrap) {
            dispatches += u32::from(matches!(record, Record::Dispatch(_)));
            copies += u32::from(matches!(record, Record::Copy(_)));
        }
    }
    assert_eq!(
        output.lines().last().unwrap(),
        format!("ok dispatches={dispatches} copies={copies}"),
        "{context}"
    );
    let check = sandbox.hsalab(&["check", "out"]);
    assert_eq!(check.code, Some(0), "{context}\n{check}");
}

#[test]
fn each_workload_passes_on_the_mock() {
    for workload in WORKLOADS {
        let ran = Ran::of(
            Sandbox::new().command(HSALAB).args(["run", &built("workloads")]).args(workload.split(' ')),
        );
        assert!(ran.success().contains("ok dispatches="));
    }
}

#[test]
fn the_trace_on_the_mock_holds_what_each_workload_submitted() {
    for (workload, release) in
        WORKLOADS.into_iter().flat_map(|name| ["5.2", "6.3", "7.2"].map(|release| (name, release)))
    {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(HSALAB);
        command.args(["trace", "--mock", "--rocm", release, "-o", "out", &built("workloads")]);
        assert_traced(&sandbox, Ran::of(command.args(workload.split(' '))));
    }
}

#[test]
fn the_trace_on_the_host_clock_holds_what_each_workload_submitted() {
    for workload in WORKLOADS {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(HSALAB);
        command.args(["trace", "--mock", "--clock", "host", "-o", "out", &built("workloads")]);
        assert_traced(&sandbox, Ran::of(command.args(workload.split(' '))));
    }
}

#[test]
fn fifty_seeds_complete_the_streams_in_at_least_twenty_five_orders() {
    let order = |seed: u32| {
        let (sandbox, seed) = (Sandbox::new(), seed.to_string());
        sandbox
            .hsalab(&["trace", "--mock", "--seed", &seed, "-o", "out", &built("workloads"), "streams"])
            .success();
        let reader =
            Reader::open(Folder::open(sandbox.path("out")).unwrap().trace_files().unwrap()[0]).unwrap();
        let mut ends = Vec::from_iter(reader.filter_map(|record| match record.unwrap() {
            Record::Dispatch(dispatch) => Some((dispatch.work.span.end, dispatch.packet.queue)),
            _ => None,
        }));
        ends.sort();
        Vec::from_iter(ends.into_iter().map(|(_, queue)| queue))
    };
    assert!(BTreeSet::from_iter((0..50).map(order)).len() >= 25);
}

#[test]
fn the_trace_on_real_rocr_holds_what_each_workload_submitted() {
    for (workload, release) in
        WORKLOADS.into_iter().flat_map(|name| REAL_RELEASES.map(|release| (name, release)))
    {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(ON_ROCR);
        command.args([release, HSALAB, "trace", "-o", "out", &built("workloads")]);
        assert_traced(&sandbox, Ran::of(command.args(workload.split(' '))));
    }
}

#[test]
fn the_report_of_a_run_that_the_mock_ended_says_why_and_holds_what_came_before() {
    for (fault, code, cause) in [
        ("memory-fault", 128 + libc::SIGABRT, "injected fault memory-fault"),
        ("queue-error", 128 + libc::SIGABRT, "injected fault queue-error"),
        ("endless-kernel", 3, "deadlock, at which the mock ended the program"),
    ] {
        let (sandbox, config) = (Sandbox::new(), format!("[[fault]]\nkind = '{fault}'\nnth = 3"));
        let ran = sandbox.hsalab(&[
            "trace",
            "--mock",
            "--config",
            &config,
            "-o",
            "out",
            &built("workloads"),
            "basic",
        ]);
        assert_eq!(ran.code, Some(code), "{ran}");
        let report = sandbox.hsalab(&["report", "out"]).success();
        assert!(report.contains(cause) && report.contains("2 kernels, 1 cop"), "{report}");
    }
}
