//! Suites with AMD's libraries. `tests/libraries/setup` installs them.

mod rccl;
#[path = "../support/sandbox.rs"]
#[allow(dead_code, reason = "this suite links nothing against the mock")]
mod sandbox;

use std::path::Path;
use std::process::Command;

use sandbox::Ran;

/// The path of the HIP 7 program made from `source`, a file in `programs/`. It is built once on a machine.
fn build(source: &str, flags: &[&str]) -> String {
    let tests = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests"));
    let mut build = Command::new(tests.join("hip/build"));
    build.arg("hip7").arg(tests.join("libraries/programs").join(source)).args(flags);
    Ran::of(&mut build).success().trim_end().to_owned()
}
