//! The manual's examples that need HIP.

use crate::manual::{Page, run_examples};

#[test]
fn the_examples_of_the_manual_and_of_the_last_release_work_on_a_hip_program() {
    for pages in [Page::all(), Page::released()] {
        run_examples(&pages, "hip", &["env"], &[]);
    }
}
