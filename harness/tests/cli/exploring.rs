//! `hsalab explore` and `--config`, around shell scripts that read their seed.

use std::fs;

use crate::sandbox::Sandbox;

#[test]
fn failures_are_grouped_and_each_names_its_smallest_seed() {
    let script = "case $HSALAB_SEED in 3|7) echo \"bad address 0x$HSALAB_SEED\" >&2; exit 1;; 5) echo other >&2; exit 1;; esac";
    let ran = Sandbox::new().hsalab(&["explore", "--seeds", "8", "--gpus", "2", "--", "sh", "-c", script]);
    assert_eq!(ran.code, Some(1), "{ran}");
    for expected in [
        "2 of 8 with exit status: 1 (seeds 3, 7)\n  | bad address 0x3\n",
        "    hsalab run --gpus 2 --seed 3 -- sh -c 'case ",
        "1 of 8 with exit status: 1 (seeds 5)\n  | other\n",
        "explore failed: 3 of 8 seeds\n",
    ] {
        assert!(ran.stdout.contains(expected), "{expected:?} in {ran}");
    }
}

#[test]
fn a_shard_takes_its_share_of_the_seeds_from_the_first_on() {
    let ran = Sandbox::new().hsalab(&["explore", "--seed", "10", "--seeds", "7", "--shard", "2/3", "false"]);
    assert!(ran.stdout.contains("2 of 2 with exit status: 1 (seeds 11, 14)"), "{ran}");
}

#[test]
fn a_run_that_outlasts_its_limit_is_killed_and_fails() {
    let ran = Sandbox::new().hsalab(&["explore", "--seeds", "2", "--timeout", "50ms", "sleep", "1000"]);
    assert!(ran.code == Some(1) && ran.stdout.contains("2 of 2 with no end within 50ms"), "{ran}");
}

#[test]
fn a_program_that_never_meets_the_mock_does_not_pass() {
    let sandbox = Sandbox::new();
    for (program, cause) in [("true", "no run initialised the mock"), ("no-such-program", "cannot run")] {
        let ran = sandbox.hsalab(&["explore", "--seeds", "2", program]);
        assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{ran}");
    }
}

#[test]
fn a_bad_configuration_is_refused_before_the_program_starts() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("m.toml"), "\u{feff}[Topology]\r\ngpu-memroy = '1 GiB'\r\n").unwrap();
    let ran = sandbox.hsalab(&["run", "--config", "m.toml", "touch", "started"]);
    assert!(
        ran.stderr.contains("\"m.toml\", line 2: unknown key \"gpu-memroy\"; the nearest is gpu-memory"),
        "{ran}"
    );
    assert!(ran.code == Some(2) && !sandbox.path("started").exists());
}
