//! Intercept queues with more than one handler.

use hsalab_abi::Release;

use super::fixture::Fixture;
use super::runtimes;
use crate::sandbox::Ran;

const STEPS: &[&str] = &["init", "submit"];

/// What the steps print around the handlers' lines. From 7.2 on, both packets come in one call.
fn lines(release: Release, singly: &[&'static str], together: &[&'static str]) -> Vec<&'static str> {
    [&["init 0"][..], if release >= Release::V7_2 { together } else { singly }, &["rung"]].concat()
}

#[test]
fn the_last_handler_gets_the_programs_packets_and_the_next_gets_what_it_writes() {
    let fixture = Fixture::new().tool("tool", "intercept.c", &[]);
    let singly = ["outer at 0: 10", "inner at 0: 11 10", "outer at 1: 20", "inner at 1: 21 20"];
    let together = ["outer at 0: 10 20", "inner at 0: 11 10 21 20"];
    for runtime in runtimes() {
        fixture.expect(&runtime, "./tool", STEPS, &lines(runtime.release, &singly, &together));
    }
}

#[test]
fn a_handler_may_write_twice_from_6_0_and_ends_the_program_before() {
    let fixture = Fixture::new().tool("tool", "intercept.c", &["-DWRITES_TWICE"]);
    let singly = [
        "outer at 0: 10",
        "inner at 0: 11 10",
        "inner at 0: 11",
        "outer at 1: 20",
        "inner at 1: 21 20",
        "inner at 1: 21",
    ];
    let together = ["outer at 0: 10 20", "inner at 0: 11 10 21 20", "inner at 0: 21"];
    for runtime in runtimes() {
        let expected = lines(runtime.release, &singly, &together);
        if runtime.release >= Release::V6_0 {
            fixture.expect(&runtime, "./tool", STEPS, &expected);
        } else {
            let ran = Ran::of(runtime.command(&fixture.0, "./tool").arg("./host").args(STEPS));
            assert!(ran.code != Some(0) && ran.stdout.lines().eq(expected[..3].iter().copied()), "{ran}");
        }
    }
}

#[test]
fn a_marker_is_told_how_many_packets_have_gone_to_the_device() {
    let fixture = Fixture::new().tool("tool", "intercept.c", &["-DMARKERS"]);
    let singly = [
        "outer at 0: 10",
        "inner at 0: 11 0 10 0",
        "marker 1 before device packet 1",
        "marker 2 before device packet 2",
        "outer at 1: 20",
        "inner at 1: 21 0 20 0",
        "marker 1 before device packet 3",
        "marker 2 before device packet 4",
    ];
    let together =
        ["outer at 0: 10 20", "inner at 0: 11 0 10 0 21 0 20 0", singly[2], singly[3], singly[6], singly[7]];
    for runtime in runtimes().filter(|runtime| runtime.release >= Release::V6_0) {
        fixture.expect(&runtime, "./tool", STEPS, &lines(runtime.release, &singly, &together));
    }
}
