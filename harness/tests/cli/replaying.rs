//! A failed test prints a command, and that command repeats the run.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use hsalab::scenario::{self, Call, Scenario};
use hsalab::{Detail, Fault, Gpu, KernelPattern, Libraries, Machine, Player, Release, Selection, When};

use crate::sandbox::{HSALAB, Ran, Sandbox};

/// Set in a test that runs itself again.
const INNER: &str = "IS_INNER_TEST";

fn mock() -> Player {
    Player::mock(Machine::default())
}

/// A shell that finds `hsalab` and runs `line`.
fn shell(sandbox: &Sandbox, line: &str) -> Command {
    let inherited = env::var_os("PATH").unwrap();
    let folders = [Path::new(HSALAB).with_file_name("")].into_iter().chain(env::split_paths(&inherited));
    let mut command = sandbox.command("bash");
    command.args(["-c", line]).env("PATH", env::join_paths(folders).unwrap());
    command
}

/// The running test, to be run again in a process of its own.
fn this_test(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap()]).env(INNER, "1");
    command
}

#[test]
fn a_replay_gives_the_same_trace_under_the_same_machine_and_faults() {
    let mut selection = Selection::default();
    (selection.hsa_trace, selection.kernel_trace) = (true, true);
    selection.except = vec!["hsa_signal_*".parse().unwrap(), "hsa_queue_*".parse().unwrap()];
    let player = (mock().gpu(Gpu::Mi300x).seed(9).rocm(Release::V6_3).trace(selection))
        .fault(Fault::ZeroTimes { kernel: KernelPattern::matching("relu*"), when: When::Nth(2) })
        .config("[topology]\ngpus = 3\n[costs.kernels]\n'vector*' = '2 ms'");
    let outcome = player.play(&scenario::demo()).unwrap();
    assert_eq!(outcome.assert_success().truth().unwrap().faults().count(), 1);

    let (sandbox, command) = (Sandbox::new(), outcome.replay_command());
    let replayed = Ran::of(&mut shell(&sandbox, &format!("{command} -o out")));
    // The demo is too long to be spelt out.
    fs::remove_file(command.rsplit(' ').next().unwrap()).unwrap();
    assert!(replayed.success().starts_with("check passed"));
    assert!(sandbox.hsalab(&["export", "out", "-f", "text"]).success() == outcome.snapshot(Detail::Full));
}

#[test]
fn a_failed_scenario_has_one_replay_which_outlives_its_files() {
    let mut scenario = Scenario::new();
    let (queue, done) = (scenario.queue(scenario::Gpu(0)), scenario.signal(1));
    scenario.steps.submit(queue, [scenario::Packet::dispatch(scenario::Kernel::Relu).then(done)]).wait(done);
    let endless = Fault::EndlessKernel { kernel: KernelPattern::default(), when: When::Always };
    let account = mock().fault(endless).play(&scenario).unwrap().to_string();

    let [_, command] = account.split("replay: ").collect::<Vec<_>>()[..] else { panic!("{account}") };
    let ran = Ran::of(&mut shell(&Sandbox::new(), command));
    assert_eq!(ran.code, Some(1), "{ran}");
    assert!(ran.stderr.contains("never ends") && ran.stderr.contains("(exit status: 3) in step 2"), "{ran}");
}

#[test]
fn a_replayed_command_gets_its_words_variables_libraries_and_folder() {
    let (sandbox, library) = (Sandbox::new(), Libraries::unpack().unwrap().tracer());
    let script = r#"printf '%s|' "$0" "$ODD" "$PWD" "$HSA_TOOLS_LIB" "$LD_PRELOAD"; exit 5"#;
    let player =
        mock().env("ODD", "a='b'\n$c").tool(&library).preload(&library).working_folder(sandbox.path(""));
    let outcome = player.run(["sh", "-c", script, "two words"]).unwrap();
    assert!(outcome.stdout().starts_with("two words|a='b'\n$c|"), "{outcome}");
    assert_eq!(outcome.stdout().matches(library.to_str().unwrap()).count(), 2);

    let ran = Ran::of(&mut shell(&Sandbox::new(), outcome.replay_command()));
    assert_eq!((ran.code, ran.stdout.as_str()), (Some(1), outcome.stdout()), "{ran}");
}

#[test]
fn a_replay_keeps_the_time_limit() {
    let mut scenario = Scenario::new();
    scenario.steps.timed(|steps| _ = steps.call_times(Call::SystemInfo, u64::MAX));
    let outcome = mock().time_limit(Duration::from_millis(50)).play(&scenario).unwrap();
    let ran = Ran::of(&mut shell(&Sandbox::new(), outcome.replay_command()));
    assert!(ran.code == Some(1) && ran.stderr.contains("killed after 50ms"), "{ran}");
}

#[test]
fn a_test_that_fails_by_itself_prints_a_replay_and_neither_heeds_stray_variables() {
    const SCRIPT: &str = "echo $HSALAB_GPUS-$HSALAB_TOOL$HSALAB_DEADLOCK$HSA_TOOLS_LIB$ROCP_TOOL_LIBRARIES$ROCR_VISIBLE_DEVICES-";
    if env::var_os(INNER).is_some() {
        mock().gpus(2).trace(Selection::default()).play(&scenario::demo()).unwrap().assert_consistent();
        let outcome = mock().run(["sh", "-c", SCRIPT]).unwrap();
        panic!("saw {}", outcome.stdout());
    }
    let stray = [
        ("HSALAB_GPUS", "many"),
        ("HSALAB_CONFIG", "absent.toml"),
        ("HSALAB_TOOL", "absent.so"),
        ("HSALAB_DEADLOCK", "hang"),
        ("HSALAB_OUTPUT", "stray"),
        ("HSA_TOOLS_LIB", "absent.so"),
        ("ROCP_TOOL_LIBRARIES", "absent.so"),
        ("HSALAB_SDK", "absent.so"),
        ("ROCR_VISIBLE_DEVICES", "5"),
    ];
    let sandbox = Sandbox::new();
    let test = Ran::of(this_test(&sandbox).envs(stray));
    assert!(test.stdout.contains("saw 1--\n"), "{test}");
    let command = test.stdout.lines().find_map(|line| line.strip_prefix("replay: ")).unwrap();
    assert_eq!(Ran::of(shell(&sandbox, command).envs(stray)).success(), "1--\n");
    assert!(!sandbox.path("stray").exists());
}

#[test]
fn play_reads_a_file_as_an_editor_saves_it_and_refuses_what_it_cannot_play() {
    let sandbox = Sandbox::new();
    let json = serde_json::to_string_pretty(&Scenario::new()).unwrap().replace('\n', "\r\n");
    fs::write(sandbox.path("saved.json"), format!("\u{feff}{json}")).unwrap();
    assert!(sandbox.hsalab(&["play", "--hsa-trace", "saved.json"]).success().starts_with("check passed"));
    for (arguments, cause) in [
        (&["play"][..], "required arguments"),
        (&["play", "absent.json"], "cannot read the scenario \"absent.json\""),
        (&["play", "{\"stpes\": []}"], "unknown field `stpes`"),
        (&["play", "--env", "NAME", "saved.json"], "give a name, = and a value"),
        (&["play", "--installed", "--seed", "1", "saved.json"], "drop --installed"),
        (&["play", "--preload", "absent.so", "saved.json"], "cannot preload \"absent.so\""),
        (&["play", "--", "./absent"], "cannot run"),
    ] {
        let ran = sandbox.hsalab(arguments);
        assert!(
            ran.code == Some(2) && ran.stderr.contains(cause) && ran.stderr.lines().count() == 1,
            "{ran}"
        );
    }
}
