//! A misspelt variable is named once, with the nearest.

use hsalab::Libraries;

use crate::programs::with_program;
use crate::sandbox::{HSALAB, Ran};

const SEED: &str = "hsalab: unknown variable HSALAB_SEDE is ignored; the nearest is HSALAB_SEED";
const GPUS: &str = "hsalab: unknown variable HSALAB_gpus is ignored; the nearest is HSALAB_GPUS";

#[track_caller]
fn assert_says(command: &[&str], variables: &[(&str, &str)], expected: &[&str]) {
    let sandbox = with_program();
    let mut process = sandbox.command(command[0]);
    let ran = Ran::of(process.args(&command[1..]).env("HSALAB_SEDE", "3").envs(variables.iter().copied()));
    assert_eq!(
        Vec::from_iter(ran.stderr.lines().filter(|line| line.contains("variable"))),
        expected,
        "{ran}"
    );
    ran.success();
}

#[test]
fn the_command_names_it_once_for_all_its_programs() {
    assert_says(&[HSALAB, "trace", "--mock", "sh", "-c", "./app; ./app"], &[], &[SEED]);
    assert_says(&[HSALAB, "run", HSALAB, "run", "./app"], &[], &[SEED]);
    assert_says(&[HSALAB, "explore", "--seeds", "2", "./app"], &[], &[SEED]);
    assert_says(&[HSALAB, "run", "sh", "-c", "HSALAB_gpus=2 ./app"], &[], &[SEED, GPUS]);
}

#[test]
fn the_libraries_name_it_once_without_the_command() {
    let libraries = Libraries::unpack().unwrap();
    let [runtime, tracer] = [libraries.runtime(), libraries.tracer()].map(|path| path.display().to_string());
    assert_says(&["./app"], &[("LD_PRELOAD", &runtime)], &[SEED]);
    assert_says(&["./app"], &[("LD_PRELOAD", &runtime), ("HSA_TOOLS_LIB", &tracer)], &[SEED]);
}

#[test]
fn blank_and_reserved_variables_pass() {
    let variables =
        [("HSALAB_SEDE", " "), ("HSALAB_INTERNAL_X", "1"), ("HSALAB_TEST_X", "1"), ("HSALAB_REV", "1")];
    assert_says(&[HSALAB, "run", "./app"], &variables, &[]);
}
