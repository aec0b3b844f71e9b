//! The mock names the defects of the release that it presents, and goes on as if they were mended.

use std::ops::RangeInclusive;

use hsalab_abi::Release::{self, *};
use hsalab_formats::truth::{Reader, Record};

use super::fixture::{Fixture, Runtime};
use super::runtimes;
use crate::sandbox::Ran;

fn fixture() -> Fixture {
    Fixture::with_host("intercept_queues.c").tool("tool", "lends_table.c", &[])
}

fn play(fixture: &Fixture, runtime: &Runtime, case: &str, variables: &[(&str, &str)]) -> Ran {
    Ran::of(runtime.command(&fixture.0, "./tool").envs(variables.iter().copied()).args(["./host", case]))
}

fn warnings(ran: &Ran) -> Vec<&str> {
    ran.stderr
        .lines()
        .filter_map(|line| Some(line.strip_prefix("hsalab: warning[")?.split_once(']')?.0))
        .collect()
}

#[test]
fn each_defect_is_named_under_just_the_releases_that_have_it() {
    let cases: [(_, _, RangeInclusive<Release>, _); 8] = [
        ("second_met", "wait-any-overrun", V6_4..=V7_2, "6.4 to 7.2"),
        ("second_of_group_met", "wait-any-overrun", V6_4..=V7_2, "6.4 to 7.2"),
        ("none_met", "wait-any-timeout", V7_0..=V7_2, "7.0 to 7.2"),
        ("long_staged_run", "staging-buffer-overrun", V7_2..=V7_2, "7.2"),
        ("overfull_doorbell", "full-ring-abort", V5_2..=V5_7, "5.2 to 5.7"),
        ("early_overflow", "full-ring-hang", V5_2..=V5_7, "5.2 to 5.7"),
        ("oversized_write", "oversized-write", V5_2..=V5_7, "5.2 to 5.7"),
        ("second_write", "full-ring-second-write", V6_0..=V10_0, "6.0 to 10.0"),
    ];
    let fixture = fixture();
    for (case, defect, releases, named) in cases {
        // Before 6.0 any second write ends the program.
        for runtime in runtimes().filter(|runtime| case != "second_write" || runtime.release >= V6_0) {
            let ran = play(&fixture, &runtime, case, &[]);
            let mut found = warnings(&ran);
            found.dedup();
            assert_eq!(found, Vec::from_iter(releases.contains(&runtime.release).then_some(defect)), "{ran}");
            assert!(
                found.is_empty() || ran.stderr.contains(&format!("(a defect of ROCr {named})\n")),
                "{ran}"
            );
            assert!(ran.success().ends_with("done\n"));
        }
    }
}

#[test]
fn what_stays_short_of_a_defect_passes_where_every_check_fails() {
    let fixture = fixture();
    std::fs::write(fixture.0.path("strict.toml"), "[misuse]\nall = 'fail'\nleak = 'allow'").unwrap();
    for release in [V5_2, V6_4, V7_2] {
        for case in ["first_met", "short_staged_run", "run_ahead", "batches", "nested_doorbell"] {
            play(&fixture, &Runtime::mock(release), case, &[("HSALAB_CONFIG", "strict.toml")]).success();
        }
    }
}

#[test]
fn a_defect_takes_each_response_and_is_in_the_ground_truth_unless_allowed() {
    let fixture = fixture();
    for (response, code, records) in [("allow", 0, 0), ("warn", 0, 1), ("fail", 1, 1)] {
        for (case, defect) in
            [("second_met", "wait-any-overrun"), ("long_staged_run", "staging-buffer-overrun")]
        {
            std::fs::write(fixture.0.path("c.toml"), format!("[misuse]\n{defect} = '{response}'")).unwrap();
            let output = format!("{case}-{response}");
            let variables = [("HSALAB_CONFIG", "c.toml"), ("HSALAB_OUTPUT", &output)];
            let ran = play(&fixture, &Runtime::mock(V7_2), case, &variables);
            let file = fixture.0.path(&output).read_dir().unwrap().next().unwrap().unwrap();
            let is_its = |record: &Record| matches!(record, Record::Misuse(misuse) if misuse.check == defect);
            let recorded = Reader::open(file.path()).unwrap().map(Result::unwrap).filter(is_its).count();
            assert_eq!(
                (ran.code, recorded, ran.stderr.matches(defect).count()),
                (Some(code), records, records),
                "{ran}"
            );
        }
    }
}

#[test]
fn a_late_read_index_strands_the_overflow_up_to_7_2() {
    let fixture = fixture();
    std::fs::write(fixture.0.path("late.toml"), "[[fault]]\nkind = 'late-read-index'\ndelay = '1 ms'")
        .unwrap();
    for runtime in runtimes() {
        let ran = play(&fixture, &runtime, "run_ahead", &[("HSALAB_CONFIG", "late.toml")]);
        assert_eq!(warnings(&ran).contains(&"stranded-overflow"), runtime.release <= V7_2, "{ran}");
        assert!(ran.success().ends_with("done\n"));
    }
}
