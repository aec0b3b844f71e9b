//! The player and its outcome, as a dependent crate's tests use them.

use std::panic::{self, AssertUnwindSafe};
use std::{fs, thread};

use hsalab::Cancel;
use hsalab::scenario::Kernel;
use hsalab::{Fault, Outcome, PlayError, Player, Selection};

use crate::{catalogue, runtime};

fn panic_of(assertion: impl FnOnce()) -> String {
    *panic::catch_unwind(AssertUnwindSafe(assertion)).unwrap_err().downcast().unwrap()
}

fn shell(player: &Player, script: &str) -> Outcome {
    player.run(["sh", "-c", script]).unwrap()
}

#[test]
fn a_command_gives_its_status_and_each_output_and_fails_with_all_three() {
    let outcome = shell(&runtime::mock(4), r"echo out; printf 'err\033' >&2; exit 3");
    assert_eq!(outcome.status().unwrap().code(), Some(3));
    assert_eq!((outcome.stdout(), outcome.stderr()), ("out\n", "err\x1b"));
    let message = panic_of(|| _ = outcome.assert_success());
    let start =
        "the run failed: the process ended (exit status: 3), on the mock\n  out\n  err\u{fffd}\nreplay: ";
    assert!(
        message.starts_with(start)
            && message.contains("hsalab play --gpus 2 --seed 4 --threads fine -- sh -c"),
        "{message}"
    );
}

#[test]
fn parallel_runs_each_have_a_fresh_folder_that_goes_with_the_outcome() {
    let player = runtime::mock(0);
    let run = |name| shell(&player.clone().env("NAME", name), "ls; echo $NAME >> file");
    let names = ["a", "b", "c", "d"];
    let outcomes =
        thread::scope(|scope| names.map(|name| scope.spawn(move || run(name))).map(|it| it.join()));
    for (outcome, name) in outcomes.into_iter().map(Result::unwrap).zip(names) {
        let file = outcome.assert_success().working_folder().join("file");
        assert_eq!((outcome.stdout(), fs::read_to_string(&file).unwrap().trim()), ("", name));
        drop(outcome);
        assert!(!file.exists());
    }
}

#[test]
fn the_trace_and_the_ground_truth_can_be_read_as_records() {
    let outcome = runtime::succeed(&runtime::mock(0).trace(Selection::default()), &catalogue::round_trip());
    let (trace, truth) = (outcome.trace().unwrap(), outcome.truth().unwrap());
    assert_eq!([trace.kernel_names(), truth.kernel_names()], [[Kernel::Scale.name()]; 2]);
    assert_eq!(Vec::from_iter(trace.copies().map(|copy| copy.bytes)), [4096; 2]);
    assert_eq!(Vec::from_iter(truth.copies().map(|copy| copy.bytes)), [4096; 2]);
}

#[test]
fn an_untraced_run_has_ground_truth_and_is_never_called_consistent() {
    let outcome = runtime::succeed(&runtime::mock(0), &catalogue::round_trip());
    assert_eq!(outcome.truth().unwrap().packets().count(), 1);
    assert_eq!(
        outcome.trace().unwrap_err().to_string(),
        "expected the trace of one process, but the run has 0"
    );
    assert!(panic_of(|| _ = outcome.assert_consistent()).contains("add Player::trace"));
}

#[test]
fn a_damaged_trace_fails_with_its_findings_and_a_replay() {
    let outcome = runtime::succeed(&runtime::mock(0).trace(Selection::default()), &catalogue::round_trip());
    let folder = outcome.assert_consistent().folder().unwrap();
    let file = fs::File::options().write(true).open(folder.trace_files().unwrap()[0]).unwrap();
    file.set_len(file.metadata().unwrap().len() - 3).unwrap();
    let message = panic_of(|| _ = outcome.assert_consistent());
    assert!(message.contains("\nincomplete: ") && message.ends_with(outcome.replay_command()), "{message}");
}

#[test]
fn an_impossible_setting_is_refused_by_name() {
    let mock = || runtime::mock(0);
    for (player, cause) in [
        (mock().gpus(65).seed(1), "Player::gpus: invalid number of GPUs \"65\""),
        (mock().config("[topologie]"), "Player::config: the configuration, line 1"),
        (mock().fault(Fault::BatchedInterception { packets: 0 }), "Player::fault: "),
        (Player::installed().seed(1), "Player::seed describes a simulated machine"),
        (mock().env("A=B", ""), "\"A=B\" cannot be the name of a variable"),
        (mock().working_folder("absent"), "cannot work in \"absent\""),
    ] {
        let error = player.run(["true"]).unwrap_err().to_string();
        assert!(error.starts_with(cause), "{error}");
    }
    assert_eq!(mock().run([""; 0]).unwrap_err().to_string(), "the command is empty");
}

#[test]
fn a_cancelled_player_ends_its_run_and_starts_no_other() {
    let (folder, cancel) = (tempfile::tempdir().unwrap(), Cancel::new());
    let player = runtime::mock(0).working_folder(folder.path()).cancelled_by(&cancel);
    thread::scope(|scope| {
        let run = scope.spawn(|| player.run(["sh", "-c", "touch started; sleep 600"]));
        while !folder.path().join("started").exists() && !run.is_finished() {
            thread::sleep(std::time::Duration::from_millis(1));
        }
        cancel.cancel();
        assert!(matches!(run.join().unwrap(), Err(PlayError::Cancelled)));
    });
    assert!(matches!(player.run(["true"]), Err(PlayError::Cancelled)));
}
