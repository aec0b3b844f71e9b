//! However a program ends, its trace holds what it did. The `outside` suite runs the same cases on real ROCr.

mod bench;
mod cases;

use crate::sandbox::HSALAB;

/// For each runtime, the words that come before `-o DIR PROGRAM`.
fn tracers() -> Vec<Vec<&'static str>> {
    vec![vec![HSALAB, "trace", "--mock"]]
}
