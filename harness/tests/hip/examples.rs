//! The manual's examples that need HIP.

use crate::manual::{Page, run_examples};

#[test]
fn the_manuals_examples_work_on_a_hip_program() {
    run_examples(&Page::all(), "hip", &["env"], &[]);
}
