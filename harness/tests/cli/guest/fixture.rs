//! Builds the programs in this folder.

use crate::sandbox::Sandbox;

pub(super) const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/guest");
pub(super) const CODE_OBJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/driver/kernels/gfx90a.co");

/// The ways to start a program on the mock.
pub(super) const WAYS: [&[&str]; 2] = [&["run"], &["trace", "--mock", "--args", "-o", "out"]];

/// A sandbox that holds `./app`, built from a file of this folder.
pub(super) fn with_program(source: &str, flags: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile_program("app", &[&[&format!("{SOURCES}/{source}"), "-pthread", "-ldl"], flags].concat());
    sandbox
}
