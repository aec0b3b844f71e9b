//! rocBLAS's own tests.

use crate::case_file::{Case, CaseFile};
use crate::packaged::Packaged;
use crate::sample::Sample;
use crate::{google_test, tally};

const CASES: CaseFile = CaseFile {
    path: "/usr/share/librocblas5-tests/data/rocblas_gtest.data",
    header_size: 592,
    case_size: 576,
};

/// The function and the types of a case that is small, and not about bad arguments.
fn group(case: Case) -> Option<(String, Vec<u8>)> {
    let (m, n, k, batches) = (case.int64(344), case.int64(352), case.int64(360), case.int64(432));
    // Functions on vectors leave M and K at 128.
    let longest_n = if (m, k) == (128, 128) { 1100 } else { 300 };
    let is_small = (5..=300).contains(&m)
        && (5..=longest_n).contains(&n)
        && (1..=300).contains(&k)
        && (1..=5).contains(&batches);
    (is_small && case.text(128..192) == "quick" && !case.text(0..64).contains("bad_arg"))
        .then(|| (case.text(0..64).to_owned(), case.bytes(480..500).to_vec()))
}

fn program(gpu: &'static str, groups: Vec<Vec<usize>>, each: usize, sample: &mut Sample) -> Packaged {
    let program = Packaged::new("librocblas5-tests", "rocblas-test", gpu);
    CASES.write(groups, each, sample, &program.sandbox.path("sample.data"));
    program
}

#[test]
fn every_function_passes_with_each_combination_of_types() {
    let (groups, mut sample) = (CASES.groups(group), Sample::new());
    for gpu in ["mi210", "mi300x"] {
        let program = program(gpu, groups.clone(), sample.either(1, 5), &mut sample);
        // The program leaves out some cases that are for other GPUs.
        tally::judge(
            "rocBLAS",
            gpu,
            &google_test::run(&program, &["--data", "sample.data"]),
            groups.len() * 9 / 10,
        );
    }
}

/// The tests of logging compute on memory that they never write.
#[test]
fn the_sanitizer_finds_nothing_in_its_functions() {
    let groups = CASES.groups(|case| group(case).filter(|(function, _)| !function.contains("logging")));
    let mut sample = Sample::new();
    for gpu in sample.gpus("mi300x") {
        let program = program(gpu, groups.clone(), 1, &mut sample);
        let ran = program.run_under(&["run", "--sanitize"], &["--data", "sample.data"]);
        assert!(
            ran.code == Some(0) && !ran.stderr.contains("hsalab:") && ran.stdout.contains("[  PASSED  ]"),
            "{ran}"
        );
    }
}

#[test]
fn a_trace_of_its_gemms_checks_and_replays() {
    let groups = CASES.groups(|case| group(case).filter(|(function, _)| function.starts_with("gemm")));
    let mut sample = Sample::new();
    let (program, seed) = (program("mi300x", groups, 1, &mut sample), sample.seed.to_string());
    let [first, second] = ["a", "a-longer-name"].map(|folder| {
        let trace = ["trace", "--mock", "--seed", &seed, "-o", folder];
        let ran = program.run_under(&trace, &["--data", "sample.data"]);
        assert!(!ran.stderr.contains("may not replay"), "{ran}");
        ran.success();
        program.sandbox.hsalab(&["check", folder]).success();
        program.sandbox.hsalab(&["export", folder, "-f", "text"]).success()
    });
    assert!(first.contains("dispatch \"Cijk_"), "no kernel of Tensile's ran");
    assert_eq!(first.lines().zip(second.lines()).find(|(first, second)| first != second), None);
    assert_eq!(first.len(), second.len());
}
