//! rocSPARSE's own tests.

use crate::case_file::{Case, CaseFile};
use crate::packaged::Packaged;
use crate::sample::Sample;
use crate::{google_test, tally};

const CASES: CaseFile = CaseFile {
    path: "/usr/share/librocsparse1-tests/data/rocsparse_test.data",
    header_size: 820,
    case_size: 800,
};

/// The function of a case that is small, needs no matrix from a file, and is not about bad arguments.
fn group(case: Case) -> Option<String> {
    let (m, n, k, function) = (case.int32(0), case.int32(4), case.int32(8), case.text(565..629));
    let is_small = (9..=1200).contains(&m) && (1..=1200).contains(&n) && k <= 600;
    let is_routine = ["quick", "pre_checkin"].contains(&case.text(693..725));
    (is_small && is_routine && case.text(437..565) == "*" && !function.contains("bad_arg"))
        .then(|| function.to_owned())
}

#[test]
fn its_functions_pass() {
    let (groups, mut sample) = (CASES.groups(group), Sample::new());
    for gpu in sample.gpus("mi210") {
        let mut program = Packaged::new("librocsparse1-tests", "rocsparse-test", gpu);
        program.variables.push(("ROCSPARSE_CLIENTS_TEST_DATA_DIR", "./".into()));
        let groups = sample.some(groups.clone(), sample.either(40, usize::MAX));
        let least = groups.len() * 3 / 4;
        CASES.write(groups, sample.either(1, 2), &mut sample, &program.sandbox.path("rocsparse_test.data"));
        tally::judge("rocSPARSE", gpu, &google_test::run(&program, &[]), least);
    }
}
