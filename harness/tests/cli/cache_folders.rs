//! The command works wherever its user lives.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::sandbox::{HSALAB, Ran, Sandbox};

/// The demo, with nothing in its environment but these folders of the sandbox.
fn demo(sandbox: &Sandbox, folders: &[(&str, &str)]) -> Command {
    let mut command = sandbox.command(HSALAB);
    command.arg("demo").env_clear();
    for (variable, folder) in folders {
        fs::create_dir_all(sandbox.path(folder)).unwrap();
        command.env(variable, sandbox.path(folder));
    }
    command
}

#[track_caller]
fn assert_passes(demo: &mut Command) {
    let output = Ran::of(demo).success();
    assert!(output.contains("check passed") && output.contains("and the ground truth"), "{output}");
}

fn entries(sandbox: &Sandbox, folder: &str) -> usize {
    fs::read_dir(sandbox.path(folder)).unwrap().count()
}

#[test]
fn a_home_and_a_temporary_folder_with_spaces_are_left_empty() {
    let sandbox = Sandbox::new();
    assert_passes(&mut demo(&sandbox, &[("HOME", "my home"), ("TMPDIR", "my tmp")]));
    assert_eq!([entries(&sandbox, "my home"), entries(&sandbox, "my tmp")], [0, 0]);
}

#[test]
fn a_home_that_cannot_be_written_is_passed_over() {
    let sandbox = Sandbox::new();
    let mut demo = demo(&sandbox, &[("HOME", "home"), ("TMPDIR", "tmp")]);
    // Permissions do not stop root, but a file in the cache's place does.
    fs::write(sandbox.path("home/.cache"), "").unwrap();
    fs::set_permissions(sandbox.path("home"), Permissions::from_mode(0o555)).unwrap();
    assert_passes(&mut demo);
    assert_eq!(entries(&sandbox, "home"), 1);
    fs::set_permissions(sandbox.path("home"), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn no_variable_is_needed() {
    assert_passes(&mut demo(&Sandbox::new(), &[]));
}

#[test]
fn a_blank_variable_counts_as_unset() {
    let sandbox = Sandbox::new();
    let blanks = ["HOME", "XDG_CACHE_HOME", "HSALAB_OUTPUT", "HSALAB_GPU"].map(|name| (name, ""));
    assert_passes(demo(&sandbox, &[]).envs(blanks));
    let mut conform = sandbox.command(HSALAB);
    Ran::of(conform.args(["conform", "--list"]).env("HSALAB_SEEDS", "").env("HSALAB_ROCM", " ")).success();
}
