//! HIP and OpenMP programs with several threads replay from their seed.

use std::thread;

use crate::sandbox::Sandbox;
use crate::toolchain::Toolchain::{Hip6, Hip7, OpenMp};

/// The program's output under a seed. Its whole trace must be the same in four runs, which keep the cores busy for each
/// other, and its output the same when it is not traced.
#[track_caller]
fn replayed(seed: &str, program: &[&str]) -> String {
    let sandbox = Sandbox::new();
    let run = |command: &[&str]| {
        let ran = sandbox.hsalab(&[command, &["--seed", seed], program].concat());
        assert!(!ran.stderr.contains("may not replay"), "{ran}");
        ran.success()
    };
    // This one may fill the cache of HIP's compiler.
    run(&["run"]);
    let traced = |length| {
        let folder = "o".repeat(length);
        (
            run(&["trace", "--mock", "-o", &folder]),
            sandbox.hsalab(&["export", &folder, "-f", "text"]).success(),
        )
    };
    let [(output, text), others @ ..] = thread::scope(|scope| {
        [1, 20, 70, 200].map(|length| scope.spawn(move || traced(length))).map(|it| it.join().unwrap())
    });
    assert!(text.contains(" dispatch "), "{text}");
    for (other_output, other_text) in others {
        let difference = text.lines().zip(other_text.lines()).find(|(first, again)| first != again);
        assert_eq!((difference, other_text.len(), &other_output), (None, text.len(), &output), "{program:?}");
    }
    assert_eq!(run(&["run"]), output, "{program:?}");
    output
}

#[test]
fn eight_submitting_threads_replay_with_the_same_event_times_traced_and_untraced() {
    for toolchain in [Hip6, Hip7] {
        let program = toolchain.build("threads.hip");
        let order = |seed| {
            let output = replayed(seed, &[&program, "eight-submitters"]);
            String::from_iter(output.lines().take(8).flat_map(|line| line.chars().next()))
        };
        assert_ne!(order("1"), order("2"), "{toolchain:?}");
    }
}

#[test]
fn openmp_replays_with_its_helper_threads() {
    replayed("1", &[&OpenMp.build("offload.c"), "nowait-depend"]);
    for case in ["each-waits", "one-waits"] {
        replayed("1", &[&OpenMp.build("tasks.c"), case]);
    }
}

#[test]
fn a_kernel_that_prints_replays() {
    for toolchain in [Hip6, Hip7] {
        assert!(replayed("1", &[&toolchain.build("waiting.hip"), "printing"]).contains("hello from 0"));
    }
}

#[test]
fn the_waits_and_clocks_of_the_cpp_library_are_virtual() {
    for toolchain in [Hip6, Hip7] {
        let program = toolchain.build("threads.hip");
        replayed("1", &[&program, "timed-future"]);
        assert!(replayed("1", &[&program, "paced"]).starts_with("600000\n"), "{toolchain:?}");
    }
}
