//! Correct programs raise nothing.

use super::{sanitize, with_lines};
use crate::toolchain::Toolchain::{Hip6, Hip7, OpenMp};

#[track_caller]
fn assert_quiet(arguments: &[&str]) {
    let ran = sanitize(arguments);
    assert!(
        ran.code == Some(0) && ran.stderr.is_empty() && ran.stdout.ends_with(" right\n"),
        "{arguments:?}: {ran}"
    );
}

#[test]
fn code_that_only_looks_racy() {
    for (gpu, chaos) in [("mi210", "off"), ("mi300x", "off"), ("mi210", "on"), ("mi300x", "on")] {
        assert_quiet(&["--gpu", gpu, "--chaos", chaos, &with_lines("looks_racy.hip")]);
    }
}

#[test]
fn code_that_only_looks_racy_on_hip_6() {
    assert_quiet(&[&Hip6.build("looks_racy.hip")]);
}

#[test]
fn the_programs_of_the_other_suites() {
    for (toolchain, source) in [
        (Hip7, "runtime.hip"),
        (Hip7, "features.hip"),
        (Hip6, "kernels.hip"),
        (Hip6, "waiting.hip"),
        (Hip6, "language.hip"),
        (OpenMp, "offload.c"),
    ] {
        assert_quiet(&["--gpus", "2", &toolchain.build(source)]);
    }
}
