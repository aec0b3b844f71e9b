//! rocRAND's own tests. Their sizes are not known beforehand, so each has a process and a limit of its own.

use crate::packaged::Packaged;
use crate::sample::Sample;
use crate::{google_test, tally};

const PACKAGE: &str = "librocrand1-tests";

#[test]
fn its_generators_and_distributions_pass() {
    let mut sample = Sample::new();
    for gpu in sample.gpus("mi300x") {
        let names = Packaged::names(PACKAGE, |name| name.starts_with("test_rocrand_"));
        let mut cases = Vec::new();
        for name in sample.some(names, sample.either(16, usize::MAX)) {
            let mut program = Packaged::new(PACKAGE, &name, gpu);
            let chosen = sample.some(google_test::list(&program), sample.either(1, 3));
            program.seconds = sample.either(3, 10);
            for case in chosen {
                cases.extend(google_test::run(&program, &[&format!("--gtest_filter={case}")]));
            }
        }
        tally::judge("rocRAND", gpu, &cases, cases.len() / 3);
    }
}
