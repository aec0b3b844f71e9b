//! Suites with real ROCr releases and other outside programs. `tests/stand-in/setup` installs them.

mod activity;
#[path = "../cli/blind_spots.rs"]
mod blind_spots;
mod conform;
mod cpp_tool;
mod deadlocks;
mod differential;
mod examples;
mod executables;
mod exits;
mod explore;
mod guest;
mod limits;
#[path = "../support/manual.rs"]
mod manual;
mod pressure;
mod probe;
mod rocminfo;
#[path = "../support/sandbox.rs"]
mod sandbox;
mod sdk_tool;
mod shells;
mod tools;
mod viewer;
mod workloads;

use std::path::{Path, PathBuf};

const ON_ROCR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stand-in/on-rocr");
const REAL_RELEASES: [&str; 5] = ["5.2.3", "6.0.2", "6.3.3", "6.4.3", "7.2.4"];

/// A program that the set-up script built.
fn built(name: &str) -> String {
    let default = || std::env::home_dir().unwrap().join(".cache/hsalab-rocm");
    let path =
        std::env::var_os("ROCM_TEST_CACHE").map_or_else(default, PathBuf::from).join("rocr/built").join(name);
    assert!(path.exists(), "{path:?} is missing: run harness/tests/stand-in/setup");
    path.into_os_string().into_string().unwrap()
}

/// Where the set-up script installed a release.
fn prefix(version: &str) -> PathBuf {
    Path::new(&built("workloads")).ancestors().nth(2).unwrap().join(version)
}
