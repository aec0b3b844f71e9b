//! Suites with AMD's libraries. `tests/libraries/setup` installs them.

mod case_file;
mod google_test;
mod miopen;
mod packaged;
mod rccl;
mod rocblas;
mod rocfft;
mod rocrand;
mod rocsparse;
mod rocwmma;
mod sample;
#[path = "../support/sandbox.rs"]
#[allow(dead_code, reason = "this suite links nothing against the mock")]
mod sandbox;
mod tally;
