//! One program makes intercept queues on each real ROCr, and on the mock as that release.

use hsalab_abi::Release;

use super::fixture::{Fixture, Runtime};
use super::runtimes;
use crate::sandbox::Ran;

/// The driver's stand-in moves a read index when a packet has completed, and the mock by default at its launch. With
/// this fault the mock's moves just after that, which is late enough to strand packets where the stand-in cannot.
const LIKE_THE_STAND_IN: &str =
    "[[fault]]\nkind = 'late-read-index'\ndelay = '0 ns'\n[misuse]\nstranded-overflow = 'allow'";

/// These need markers or a second write, which 6.0 brought.
const FROM_6_0: [&str; 3] = ["large_write", "retried_write", "second_write"];

/// Plays each case on each release, and hands the mock's run and the real one to `compare`.
fn play(cases: &[&str], mut compare: impl FnMut(&Ran, &Ran)) {
    let fixture = Fixture::with_host("intercept_queues.c").tool("tool", "lends_table.c", &[]);
    std::fs::write(fixture.0.path("mock.toml"), LIKE_THE_STAND_IN).unwrap();
    for real in runtimes() {
        for case in cases.iter().filter(|case| real.release >= Release::V6_0 || !FROM_6_0.contains(case)) {
            let mut mock = Runtime::mock(real.release).command(&fixture.0, "./tool");
            let mock = Ran::of(mock.env("HSALAB_CONFIG", "mock.toml").args(["./host", case]));
            assert!(mock.code == Some(0) && mock.stdout.ends_with("done\n"), "{mock}");
            // A defect may be a hang.
            let patience = names_a_defect(&mock).then_some("impatient");
            compare(
                &mock,
                &Ran::of(real.command(&fixture.0, "./tool").args(["./host", case]).args(patience)),
            );
        }
    }
}

fn names_a_defect(mock: &Ran) -> bool {
    mock.stderr.contains("(a defect of ROCr ")
}

fn agree(mock: &Ran, real: &Ran) -> bool {
    (mock.code, &mock.stdout) == (real.code, &real.stdout)
}

#[test]
fn handlers_markers_and_the_producer_see_the_same_on_the_mock() {
    let cases = [
        "batches",
        "run_ahead",
        "nested_doorbell",
        "large_write",
        "retried_write",
        "short_staged_run",
        "first_met",
    ];
    play(&cases, |mock, real| assert!(agree(mock, real) && !names_a_defect(mock), "{mock}\n{real}"));
}

#[test]
fn a_real_release_goes_wrong_just_where_the_mock_names_a_defect() {
    let mut defects = 0;
    let cases = [
        "second_met",
        "second_of_group_met",
        "none_met",
        "long_staged_run",
        "overfull_doorbell",
        "early_overflow",
        "oversized_write",
        "second_write",
    ];
    play(&cases, |mock, real| {
        // The signal holds -5, which has gone past the heap block. The mock gives the same wrong value.
        let has_lost_value = real.stdout.contains("position 1 has 0");
        assert_eq!(names_a_defect(mock), has_lost_value || !agree(mock, real), "{mock}\n{real}");
        defects += usize::from(names_a_defect(mock));
    });
    assert!(defects >= cases.len(), "only {defects} runs met a defect");
}
