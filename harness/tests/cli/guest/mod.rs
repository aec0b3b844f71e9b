//! The libraries are polite guests in a program's process.

mod addresses;

use crate::sandbox::Sandbox;

const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/guest");
const CODE_OBJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/driver/kernels/gfx90a.co");

/// A sandbox that holds `./app`, built from a file of this folder.
fn with_program(source: &str, flags: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile_program("app", &[&[&format!("{SOURCES}/{source}"), "-pthread", "-ldl"], flags].concat());
    sandbox
}
