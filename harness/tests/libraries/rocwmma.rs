//! rocWMMA's own tests, which compare its matrix kernels with rocBLAS's or with the host.

use crate::packaged::Packaged;
use crate::sample::Sample;
use crate::tally::Verdict;
use crate::{google_test, tally};

const PACKAGE: &str = "librocwmma-tests";

#[test]
fn its_matrix_products_pass() {
    let mut sample = Sample::new();
    for gpu in sample.gpus("mi300x") {
        // The others take seconds to start.
        let is_quick = |name: &str| name.contains("_SB_NC-");
        let is_any = |name: &str| name.ends_with("-validate") && !name.contains("ad_hoc");
        let mut cases = Vec::new();
        for name in Packaged::names(PACKAGE, |name| sample.either(is_quick(name), is_any(name))) {
            let mut program = Packaged::new(PACKAGE, &name, gpu);
            let chosen = sample.some(google_test::list(&program), 8);
            program.seconds = 20;
            cases.extend(chosen.iter().flat_map(|case| run(&program, case)));
        }
        tally::judge("rocWMMA", gpu, &cases, cases.len() / 4);
    }
}

/// GoogleTest hears nothing of a case that does not apply to the GPU. Only the program's own table says so.
fn run(program: &Packaged, case: &str) -> Vec<(String, Verdict)> {
    let (mut cases, ran) = google_test::run_with_output(program, &[&format!("--gtest_filter={case}")]);
    if !ran.stdout.lines().any(|line| line.ends_with(", PASSED")) {
        cases.iter_mut().filter(|(_, it)| *it == Verdict::Passed).for_each(|(_, it)| *it = Verdict::Skipped);
    }
    cases
}
