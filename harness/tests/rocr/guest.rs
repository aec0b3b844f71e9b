//! The libraries are polite guests in programs that need more than a C compiler: C++, and the sanitizers.

#[path = "../cli/guest/fixture.rs"]
mod fixture;

use fixture::{CODE_OBJECT, SOURCES, WAYS, with_program};

use crate::sandbox::Sandbox;

/// `bugs` has each argument of `sanitized.c` with what the sanitizer must say of it.
fn assert_only_bugs_are_found(flag: &str, bugs: &[(&str, &str)]) {
    for way in WAYS {
        let run = |bug| {
            with_program("sanitized.c", &["-g", flag]).hsalab(&[way, &["./app", CODE_OBJECT, bug]].concat())
        };
        let correct = run("none");
        assert!(correct.code == Some(0) && !correct.stderr.contains("Sanitizer"), "{correct}");
        for (bug, report) in bugs {
            let ran = run(bug);
            assert!(ran.code != Some(0) && ran.stderr.contains(report), "{ran}");
        }
    }
}

#[test]
fn address_sanitizer_finds_only_the_programs_bugs() {
    let bugs = [("overflow", "heap-buffer-overflow"), ("leak", "99 byte(s) leaked in 1 allocation(s)")];
    assert_only_bugs_are_found("-fsanitize=address", &bugs);
}

#[test]
fn thread_sanitizer_finds_only_the_programs_bugs() {
    assert_only_bugs_are_found("-fsanitize=thread", &[("race", "global 'racy'")]);
}

#[test]
fn an_exception_passes_through_a_callback_on_any_stack_and_ended_threads_leave_no_mapping() {
    for way in WAYS {
        let sandbox = Sandbox::new();
        sandbox.compile_program_with("c++", "app", &[&format!("{SOURCES}/throws.cpp"), "-pthread"]);
        let new_mappings: i32 = sandbox.hsalab(&[way, &["./app"]].concat()).success().trim().parse().unwrap();
        assert!(new_mappings < 100, "{new_mappings}");
    }
}
