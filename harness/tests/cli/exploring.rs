//! `hsalab explore` and `--config`, around a C program and shell scripts that read their seed.

use std::fs;

use crate::sandbox::{HSALAB, Ran, Sandbox};

fn two_producers() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile_program(
        "app",
        &["-pthread", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/two_producers.c")],
    );
    sandbox
}

#[test]
fn a_race_for_a_slot_is_found_and_its_command_fails_every_time() {
    let sandbox = two_producers();
    let ran = sandbox.hsalab(&["explore", "--seeds", "30", "--", "./app", "store"]);
    assert!(
        ran.code == Some(1) && !ran.stdout.contains("explore failed: 30"),
        "only some orders fail: {ran}"
    );
    let words = ran.stdout.lines().find_map(|line| line.strip_prefix("  | ")).unwrap();
    assert!(words.ends_with("was taken twice"), "{ran}");

    let command = ran.stdout.lines().find_map(|line| line.strip_prefix("    hsalab ")).unwrap();
    for _ in 0..20 {
        let replay = Ran::of(sandbox.command("sh").args(["-c", &format!("\"$0\" {command}"), HSALAB]));
        assert!(replay.code == Some(1) && replay.stderr.contains(words), "{ran}{replay}");
    }
}

#[test]
fn correct_threads_pass_and_the_search_is_described() {
    assert_eq!(
        two_producers().hsalab(&["explore", "--seeds", "30", "--", "./app", "add"]).success(),
        "ran 30 of 30 seeds (0 to 29), varying durations and the order of any threads (PCT)\n\
         explore passed: none of 30 seeds failed\n"
    );
}

#[test]
fn an_order_of_threads_that_the_host_picks_is_not_said_to_be_searched() {
    for [flag, value] in [["--threads", "parallel"], ["--clock", "host"]] {
        let ran = Sandbox::new().hsalab(&["explore", "--seeds", "2", flag, value, "false"]);
        for expected in [
            format!("varying durations but not the order of threads ({flag} {value})\n"),
            format!("  This run may not replay: it had {flag} {value}\n"),
        ] {
            assert!(ran.stdout.contains(&expected), "{expected:?} in {ran}");
        }
    }
}

#[test]
fn an_escape_is_counted_and_splits_no_group_and_a_run_that_replays_is_shown() {
    let script = "case $HSALAB_SEED in 0|1) echo early >&2;; *) echo late >&2;; esac; \
                  test $HSALAB_SEED = 1 || echo 'hsalab: this run may not replay: it blocked' >&2; exit 1";
    let ran = Sandbox::new().hsalab(&["explore", "--seeds", "3", "--", "sh", "-c", script]);
    for expected in [
        "(seeds 0, 1)\n  | early\n  Replay it with:\n    hsalab run --seed 1 ",
        "(seeds 2)\n  | late\n  This run may not replay: it blocked\n",
        "\n2 of them escaped the scheduler, first with seed 0: it blocked\n",
    ] {
        assert!(ran.stdout.contains(expected), "{expected:?} in {ran}");
    }
}

#[test]
fn an_interrupted_search_does_not_pass() {
    let script = "test $HSALAB_SEED = 3 || exec ./app add; kill $PPID; exec sleep 1000";
    let ran = two_producers().hsalab(&["explore", "--jobs", "1", "--", "sh", "-c", script]);
    assert_eq!(ran.code, Some(143), "{ran}");
    assert!(ran.stdout.starts_with("ran 3 of 100 seeds (0 to 99), "), "{ran}");
    assert!(ran.stdout.ends_with("\nexplore was interrupted: 0 of 3 seeds had failed\n"), "{ran}");
}

#[test]
fn failures_are_grouped_and_each_names_its_smallest_seed() {
    let script = "case $HSALAB_SEED in 3|7) echo \"bad address 0x$HSALAB_SEED\" >&2; exit 1;; 5) echo other >&2; exit 1;; esac";
    let ran = Sandbox::new().hsalab(&["explore", "--seeds", "8", "--gpus", "2", "--", "sh", "-c", script]);
    assert_eq!(ran.code, Some(1), "{ran}");
    for expected in [
        "2 of 8 with exit status: 1 (seeds 3, 7)\n  | bad address 0x3\n",
        "    hsalab run --gpus 2 --seed 3 --chaos on -- sh -c 'case ",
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
    assert!(ran.stdout.contains("\nran 2 of 2 seeds (shard 2/3 of 10 to 16), "), "{ran}");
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
