//! A program that uses what ROCm 10 adds, on the mock.

use hsalab_formats::truth::{CopySubmitted, PacketKind, Reader, Record};

use crate::sandbox::{HSALAB, Ran, Sandbox};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/rocm10.c");
const CODE_OBJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/driver/kernels/gfx90a.co");

/// Each case of the program, with its dispatches and its copies.
const CASES: [(&str, usize, usize); 4] =
    [("queue-create", 6, 0), ("counted", 6, 0), ("batch-copy", 0, 7), ("extended", 4, 0)];

/// A sandbox that holds `./rocm10`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile_program("rocm10", &[SOURCE]);
    sandbox
}

/// Runs a case with these tools, and gives its output and its ground truth. The mock must have nothing to say.
fn run(sandbox: &Sandbox, case: &str, seed: u64, tools: &str) -> (String, Vec<Record>) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = sandbox.command(HSALAB);
    command.args(["run", "--rocm", "10", "--seed", &seed.to_string(), "--", "./rocm10", case, CODE_OBJECT]);
    let ran = Ran::of(command.env("HSALAB_OUTPUT", folder.path()).env("HSA_TOOLS_LIB", tools));
    assert!(ran.stderr.is_empty(), "{ran}");
    let file = folder.path().read_dir().unwrap().next().unwrap().unwrap();
    (ran.success(), Reader::open(file.path()).unwrap().map(Result::unwrap).collect())
}

#[test]
fn each_case_passes_untraced_and_the_ground_truth_has_its_work() {
    let sandbox = sandbox();
    for ((case, dispatches, copies), seed) in
        CASES.into_iter().flat_map(|case| (0..4).map(move |seed| (case, seed)))
    {
        let (output, truth) = run(&sandbox, case, seed, "");
        assert_eq!(output, format!("ok dispatches={dispatches} copies={copies}\n"), "{case}");
        let count =
            |is_counted: fn(&Record) -> bool| truth.iter().filter(|record| is_counted(record)).count();
        let counts = [
            count(
                |it| matches!(it, Record::PacketSubmitted(it) if it.grid == [1536, 1, 1] && it.call.is_some()),
            ),
            count(|it| matches!(it, Record::PacketExecuted(it) if it.kind == PacketKind::Dispatch)),
            count(|it| matches!(it, Record::CopySubmitted(it) if it.call.is_some())),
            count(|it| matches!(it, Record::CopyExecuted(it) if !it.by_tool)),
        ];
        assert_eq!(counts, [dispatches, dispatches, copies, copies], "{case}");
    }
}

#[test]
fn each_entry_of_a_batch_is_a_copy_with_the_call_of_its_batch_and_the_times_of_its_operation() {
    let (_, truth) = run(&sandbox(), "batch-copy", 0, "");
    let copies = Vec::from_iter(truth.iter().filter_map(|record| match record {
        Record::CopySubmitted(copy) => Some(copy),
        _ => None,
    }));
    let span = |copy: &CopySubmitted| {
        truth.iter().find_map(|record| match record {
            Record::CopyExecuted(executed) if executed.id == copy.id => Some(executed.span),
            _ => None,
        })
    };
    assert_eq!(
        Vec::from_iter(copies.iter().map(|copy| (copy.source.0, copy.destination.0, copy.bytes))),
        [(0, 1, 3072), (0, 1, 3072), (1, 1, 6144), (1, 1, 6144), (1, 0, 6144), (1, 0, 3072), (1, 0, 6144)]
    );
    let runs = |are_alike: &dyn Fn(&CopySubmitted, &CopySubmitted) -> bool| {
        Vec::from_iter(copies.chunk_by(|a, b| are_alike(a, b)).map(<[_]>::len))
    };
    assert_eq!(runs(&|a, b| a.call == b.call), [2, 2, 3]);
    assert_eq!(runs(&|a, b| a.completion == b.completion), [2, 2, 2, 1]);
    assert_eq!(runs(&|a, b| span(a) == span(b)), [1, 1, 2, 2, 1]);
}

#[test]
fn operations_that_a_tool_adds_to_a_batch_are_its_own_and_the_rest_stay_the_programs() {
    let sandbox = sandbox();
    let tool = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/tools/rebatch.c");
    sandbox.compile("rebatch", &[tool, "-shared", "-fPIC"]);
    let (_, truth) = run(&sandbox, "batch-copy", 0, "./rebatch");
    let owners = String::from_iter(truth.iter().filter_map(|record| match record {
        Record::CopySubmitted(copy) => Some(if copy.call.is_some() { 'p' } else { 't' }),
        _ => None,
    }));
    assert_eq!(owners, ["ppt", "pptt", "ppptt"].concat());
}

#[test]
fn the_trace_of_each_case_holds_its_work_and_agrees_with_the_ground_truth() {
    let sandbox = sandbox();
    for ((case, dispatches, copies), seed) in CASES.into_iter().flat_map(|case| [(case, "0"), (case, "1")]) {
        let out = format!("{case}-{seed}");
        let trace =
            ["trace", "--mock", "--rocm", "10", "--seed", seed, "-o", &out, "./rocm10", case, CODE_OBJECT];
        sandbox.hsalab(&trace).success();
        let verdict = sandbox.hsalab(&["check", &out]).success();
        assert!(
            verdict.contains(&format!(" {dispatches} dispatches, {copies} copies ")),
            "{case}: {verdict}"
        );
    }
}
