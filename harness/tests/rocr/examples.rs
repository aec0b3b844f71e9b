//! The manual's examples that need real ROCr or other programs.

use std::path::Path;

use crate::manual::{Page, run_examples};
use crate::{ON_ROCR, built, prefix};

#[test]
fn the_examples_of_the_manual_and_of_the_last_release_work_on_the_real_runtime() {
    let (workloads, headers) = (built("workloads"), prefix("6.3.3"));
    for pages in [Page::all(), Page::released()] {
        run_examples(&pages, "rocr", &[ON_ROCR, "6.3.3"], &[Path::new(&workloads), &headers]);
    }
}
