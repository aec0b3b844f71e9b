//! A HIP that hsalab has never seen is traced as far as that is safe, and nothing of it is guessed.

use std::fs;

use hsalab_formats::folder::Folder;
use hsalab_formats::trace::{Reader, Record};

use crate::call_list::judge_with;
use crate::hip_trace::{Runtime, TESTS};
use crate::sandbox::{Ran, Sandbox};
use crate::toolchain::Toolchain::Hip7;

/// Traces the program of `future_hip.cpp` into `out`. Its library is built with `flags`.
fn trace(flags: &[&str], options: &[&str]) -> (Sandbox, Ran) {
    trace_command(flags, &[options, &["./program"]].concat())
}

fn trace_command(flags: &[&str], command: &[&str]) -> (Sandbox, Ran) {
    let (sandbox, source) = (Sandbox::new(), format!("{TESTS}/hip/programs/future_hip.cpp"));
    let library = [&["-shared", "-fPIC", "-O2", &source], flags].concat();
    sandbox.compile_program_with("c++", "libamdhip64.so.99", &library);
    let program = ["-DPROGRAM", &source, "./libamdhip64.so.99", "-Wl,--allow-shlib-undefined"];
    sandbox.compile_program_with("c++", "program", &program);
    let ran = sandbox.hsalab(&[&["trace", "--mock", "-o", "out"], command].concat());
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(0), "0 101 0 511 3 9 0\n"), "{ran}");
    (sandbox, ran)
}

/// The text export's HIP calls without their times, and how many records the trace counts as lost.
fn calls(sandbox: &Sandbox) -> (Vec<String>, u64) {
    let text = sandbox.hsalab(&["export", "--format", "text", "out"]).success();
    let calls = text
        .lines()
        .filter_map(|line| Some(line[line.find(" hip")? + 1..].split_once(" time=")?.0.to_owned()));
    let folder = Folder::open(sandbox.path("out")).unwrap();
    let lost =
        Reader::open(folder.trace_files().unwrap()[0]).unwrap().filter_map(|record| match record.unwrap() {
            Record::Loss(loss) => Some(loss.records),
            _ => None,
        });
    (calls.collect(), lost.sum())
}

#[test]
fn known_functions_are_traced_in_full_and_new_ones_by_name_with_an_unknown_status() {
    let (sandbox, _) = trace(&[], &[]);
    let expected = [
        "hipGetDevice status=hipSuccess",
        "hipSetDevice status=hipErrorInvalidDevice",
        "hipMalloc bytes=4096 status=hipSuccess",
        "hipFoldSpace status=unknown",
        "hipLaunchHostFunc stream=null abandoned=unwound",
        "hipSetDevice status=hipSuccess",
    ];
    assert_eq!(calls(&sandbox), (expected.map(String::from).into(), 1));

    let output = |arguments: &[&str]| sandbox.hsalab(arguments).success();
    let timeline = output(&["export", "--format", "chrome", "out"]);
    assert!(
        timeline.lines().any(|line| line.contains("hipFoldSpace") && line.contains(r#""status": "unknown""#))
    );
    fs::write(sandbox.path("timeline.json"), timeline).unwrap();
    for trace in ["out", "timeline.json"] {
        let report = output(&["report", trace]);
        let (before, unknown) = report.split_once("Calls whose status is unknown").unwrap();
        assert!(before.contains("hipFoldSpace") && !before.contains("hipFoldSpace:"), "{report}");
        assert!(unknown.contains("hipFoldSpace") && !unknown.contains("hipSetDevice"), "{report}");
    }
    let tables = sandbox.hsalab(&["export", "--format", "csv", "-o", "tables", "out"]);
    assert!(tables.stderr.contains("whose status is unknown (1)"), "{tables}");
}

#[test]
fn a_new_function_gets_its_name_though_the_tracer_has_left_the_hook_for_a_graph() {
    let (calls, lost) = calls(&trace_command(&[], &["./program", "graphs"]).0);
    let count = |start| calls.iter().filter(|call| call.starts_with(start)).count();
    assert_eq!((count("hipGraphLaunch "), count("hipFoldSpace "), lost), (2, 1, 1), "{calls:?}");
}

#[test]
fn patterns_choose_among_new_functions_too() {
    let names = |options| {
        let (calls, _) = calls(&trace(&[], options).0);
        Vec::from_iter(calls.iter().map(|call| call.split(' ').next().unwrap().to_owned()))
    };
    assert_eq!(names(&["--only", "hipF*"]), ["hipFoldSpace"]);
    assert_eq!(names(&["--only", "hipMalloc"]), ["hipMalloc"]);
}

#[test]
fn without_a_table_calls_have_names_and_results_and_the_hooks_structure_is_left_alone() {
    let (sandbox, ran) = trace(&["-DNO_TABLE"], &[]);
    let expected = [
        "hipGetDevice status=hipSuccess",
        "hipSetDevice status=hipErrorInvalidDevice",
        "hipMalloc status=hipSuccess",
        "hipFoldSpace status=unknown",
        "hipLaunchHostFunc abandoned=unwound",
        "hipSetDevice status=hipSuccess",
    ];
    assert_eq!(calls(&sandbox), (expected.map(String::from).into(), 0));
    assert_eq!(ran.stderr.matches("whose arguments hsalab cannot read").count(), 1, "{ran}");
}

#[test]
fn without_a_hook_the_first_call_and_the_new_ones_are_counted_as_lost() {
    let (calls, lost) = calls(&trace(&["-DNO_HOOK"], &[]).0);
    assert_eq!((calls.len(), lost), (4, 3), "{calls:?}");
}

#[test]
fn with_neither_there_is_one_warning() {
    let (sandbox, ran) = trace(&["-DNO_HOOK", "-DNO_TABLE"], &[]);
    assert_eq!(ran.stderr.matches("it is traced at the HSA level only").count(), 1, "{ran}");
    assert_eq!(calls(&sandbox), (vec![], 0));
}

#[test]
fn a_real_library_under_a_later_version_is_traced_through_its_table() {
    let (sandbox, program) = (Sandbox::new(), Hip7.build("runtime.hip"));
    let later = sandbox.path("libamdhip64.so.12.0.0");
    fs::copy(Hip7.library(), &later).unwrap();
    judge_with(Hip7, Runtime::MockWithKernels, &[], &[&program], later.to_str().unwrap());
}
