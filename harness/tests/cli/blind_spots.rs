//! What the tracer cannot follow is in the trace, comes first in the report, and fails the check.

use crate::sandbox::{HSALAB, Ran, Sandbox};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/blind_spots.c");

struct Traced {
    /// The id of the program's own queue.
    queue: String,
    first_line: String,
    /// With no ground truth to help it.
    check: Ran,
}

/// Traces a case. `launcher` goes before the options of `hsalab trace`.
fn trace(launcher: &[&str], tool_flags: &[&str], options: &[&str], case: &str) -> Traced {
    let sandbox = Sandbox::new();
    sandbox.compile_program("program", &[SOURCE, "-ldl"]);
    sandbox.compile("tool.so", &[&[SOURCE, "-DTOOL", "-shared", "-fPIC"], tool_flags].concat());

    let mut command = sandbox.command(launcher[0]);
    command.args(&launcher[1..]).args(options).args(["--tool", "tool.so", "-o", "out", "./program", case]);
    let queue = Ran::of(&mut command).success().trim().to_owned();
    let folder = hsalab::Folder::open(sandbox.path("out")).unwrap();
    std::fs::create_dir(sandbox.path("alone")).unwrap();
    std::fs::copy(folder.trace_files().unwrap()[0], sandbox.path("alone/process.hsatrace")).unwrap();
    let first_line = sandbox.hsalab(&["report", "alone"]).success().lines().next().unwrap().to_owned();
    Traced { queue, first_line, check: sandbox.hsalab(&["check", "alone"]) }
}

impl Traced {
    /// The one barrier that was submitted in the usual way is still recorded.
    #[track_caller]
    fn assert_blind(&self, words: &str) {
        let (line, check) = (format!("work may be missing: {words}"), &self.check);
        assert!(
            self.first_line.starts_with("warning: ") && self.first_line.ends_with(&line),
            "{}",
            self.first_line
        );
        let [finding, summary] = Vec::from_iter(check.stdout.lines())[..] else { panic!("{check}") };
        assert!(finding.starts_with("blind-spot: ") && finding.ends_with(&line), "{check}");
        assert!(check.code == Some(1) && summary.contains(" 1 barrier "), "{check}");
    }
}

/// The cases that any runtime can show.
pub(crate) fn assert_each_way_round_the_tracer_is_named(launcher: &[&str]) {
    for (case, what) in [
        ("vendor-packet", "a vendor packet of format 77 on queue ID"),
        ("own-index", "a packet that was submitted to queue ID without the API"),
        ("unseen-queue", "a store to the doorbell of a queue that it never saw being made"),
    ] {
        let traced = trace(launcher, &[], &[], case);
        traced.assert_blind(&format!(
            "the tracer could not follow {}, 3 times",
            what.replace("ID", &traced.queue)
        ));
        trace(launcher, &[], &["--hsa-trace"], case).check.success();
    }
}

#[test]
fn each_way_round_the_tracer_is_named_on_the_mock() {
    assert_each_way_round_the_tracer_is_named(&[HSALAB, "trace", "--mock"]);
}

#[test]
fn a_newer_runtime_fails_the_check_if_its_new_functions_could_hide_work_that_is_traced() {
    const NEWER: &str = "the runtime is newer than the tracer, which could not trace 2 functions";
    let newest = [HSALAB, "trace", "--mock", "--rocm", hsalab::Release::NEWEST.name()];
    let grown = |table, options| trace(&newest, &[table, "-DGROWTH=2"], options, "nothing");
    grown("-DGROWN=AMD", &[]).assert_blind(NEWER);
    // The fourth table is that of images.
    for harmless in [grown("-DGROWN=AMD", &["--hsa-trace"]), grown("-DGROWN=3", &[])] {
        assert!(
            harmless.first_line.ends_with(NEWER) && !harmless.first_line.contains("missing"),
            "{}",
            harmless.first_line
        );
        harmless.check.success();
    }
}

#[test]
fn amds_sdk_is_named_if_it_makes_the_queues_and_ours_is_not() {
    const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
    let sandbox = Sandbox::new();
    let library = |name, source| sandbox.compile(name, &[&format!("{TESTS}/{source}"), "-shared", "-fPIC"]);
    library("librocprofiler-sdk.so", "cli/conform/foreign_sdk.c");
    library("logger.so", "programs/sdk_logger.c");
    let [sdk, logger] =
        ["librocprofiler-sdk.so", "logger.so"].map(|name| sandbox.path(name).display().to_string());
    let beside = |variable, sdk, traced: &[&str]| {
        let launcher = ["env", variable, HSALAB, "trace", "--mock", "--sdk", sdk, "--tool", &logger];
        trace(&launcher, &[], traced, "nothing")
    };
    beside("QUEUES=1", &sdk, &[]).assert_blind(
        "the tracer could not follow the times of work, because AMD's rocprofiler-sdk replaces its signals",
    );
    beside("QUEUES=1", &sdk, &["--hsa-trace"]).check.success();
    beside("BUSY=1", &sdk, &[]).check.success();
    beside("QUEUES=1", "hsalab", &[]).check.success();
}
