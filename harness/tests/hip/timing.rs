//! What HIP programs see of simulated time, and what a seed decides for them.

use std::fs;
use std::thread;

use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::toolchain::Toolchain;

const COSTS: &str = r#"
[costs]
jitter = 0
gap = "0 ns"
barrier = "0 ns"

[costs.kernels]
brief = "250 us"
lengthy = "2 ms"
"#;

fn time_kernels(toolchain: Toolchain, config: &str) -> Ran {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("costs.toml"), config).unwrap();
    sandbox.hsalab(&["run", "--config", "costs.toml", &toolchain.build("timing.hip"), "elapsed"])
}

#[test]
fn event_times_equal_the_simulated_durations() {
    for toolchain in Toolchain::HIP {
        let output = time_kernels(toolchain, COSTS).success();
        assert_eq!(output, "250000\n2000000\n2250000\nelapsed ok\n1 of 1 right\n", "{toolchain:?}");
    }
}

#[test]
fn a_kernel_that_spins_on_its_clock_lasts_that_long_and_the_same_in_every_run() {
    let program = Toolchain::Hip7.build("timing.hip");
    let output = |gpu| Sandbox::new().hsalab(&["run", "--gpu", gpu, &program, "spinning"]).success();
    assert!(output("mi300x").ends_with("\n1 of 1 right\n"));
    assert_eq!(output("mi210"), output("mi210"));
}

#[test]
fn workgroups_see_as_many_compute_units_as_the_gpu_has() {
    let program = Toolchain::Hip7.build("timing.hip");
    for gpu in ["mi210", "mi300x"] {
        let output = Sandbox::new().hsalab(&["run", "--gpu", gpu, &program, "compute-units"]).success();
        assert_eq!(output, "compute-units ok\n1 of 1 right\n");
    }
}

#[test]
fn a_cost_for_a_kernel_that_never_ran_is_named_at_exit() {
    let ran = time_kernels(Toolchain::Hip5, &format!("{COSTS}lenghty = '1 ms'"));
    let remarks = Vec::from_iter(ran.stderr.lines().filter(|line| line.contains("[costs.kernels]")));
    assert!(matches!(remarks[..], [remark] if remark.contains("\"lenghty\"")), "{ran}");
}

#[test]
fn streams_have_the_same_addresses_and_times_traced_and_untraced_in_any_environment() {
    for toolchain in [Toolchain::Hip6, Toolchain::Hip7] {
        let (sandbox, program) = (Sandbox::new(), toolchain.build("timing.hip"));
        let output = |options: &[&str], extra: &str| {
            let mut command = sandbox.command(HSALAB);
            Ran::of(command.args(options).args([&program, "many-streams"]).env("EXTRA", extra)).success()
        };
        // The first run may fill the cache of HIP's compiler.
        let [_, untraced] = [(); 2].map(|()| output(&["run"], ""));
        assert_eq!(output(&["run"], &"x".repeat(500)), untraced, "{toolchain:?}");
        assert_eq!(output(&["trace", "--mock", "-o", &"long".repeat(30)], ""), untraced, "{toolchain:?}");
    }
}

/// The lines of a trace's export that are about kernels, copies and barriers.
fn device_records(program: &[&str]) -> Vec<String> {
    let sandbox = Sandbox::new();
    let options = ["trace", "--mock", "--gpus", "2", "--seed", "7", "-o", "out"];
    sandbox.hsalab(&[&options, program].concat()).success();
    let text = sandbox.hsalab(&["export", "out", "-f", "text"]).success();
    let is_of_device = |line: &&str| ["dispatch ", "copy ", "barrier "].iter().any(|it| line.starts_with(it));
    text.lines().map(str::trim).filter(is_of_device).map(String::from).collect()
}

#[test]
fn a_seed_gives_the_same_device_records_twenty_times_even_with_busy_cores() {
    let program = Toolchain::Hip6.build("runtime.hip");
    let first = device_records(&[&program]);
    assert!(first.len() > 100 && first.iter().all(|record| record.contains(" time=")), "{first:#?}");
    // The runs go four at a time, and so keep the cores busy for each other.
    thread::scope(|scope| {
        let runs = [(); 4].map(|()| scope.spawn(|| [(); 5].map(|()| device_records(&[&program]))));
        for again in runs.into_iter().flat_map(|runs| runs.join().unwrap()) {
            let difference = first.iter().zip(&again).find(|(first, again)| first != again);
            assert_eq!((difference, again.len()), (None, first.len()));
        }
    });
}

#[test]
fn kernels_that_wait_replay_too() {
    let program = Toolchain::Hip6.build("waiting.hip");
    thread::scope(|scope| {
        for case in ["printing", "host-flag", "other-stream"] {
            let arguments = [program.as_str(), case];
            scope.spawn(move || assert_eq!(device_records(&arguments), device_records(&arguments), "{case}"));
        }
    });
}

#[test]
fn explore_catches_a_read_of_an_unfinished_copy_and_passes_the_corrected_program() {
    for toolchain in Toolchain::HIP {
        let program = toolchain.build("timing.hip");
        let explore = |case| Sandbox::new().hsalab(&["explore", "--seeds", "4", "--", &program, case]);
        let ran = explore("missing-wait");
        assert!(ran.code == Some(1) && ran.stdout.contains("missing-wait WRONG read stale data"), "{ran}");
        assert!(explore("proper-wait").success().ends_with("\nexplore passed: none of 4 seeds failed\n"));
    }
}
