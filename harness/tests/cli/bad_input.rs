//! Bad input gets one line that names the cause, and exit code 2.

use std::fs;

use crate::sandbox::{HSALAB, Ran, Sandbox};

#[track_caller]
pub(crate) fn assert_refused(ran: &Ran, cause: &str) {
    assert_eq!((ran.code, ran.stdout.as_str(), ran.stderr.lines().count()), (Some(2), "", 1), "{ran}");
    assert!(
        ran.stderr.starts_with("hsalab: ") && ran.stderr.contains(cause),
        "expected {cause:?} from {ran}"
    );
}

#[test]
fn bad_options_are_refused_before_the_program_starts() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("file"), "").unwrap();
    for (options, cause) in [
        ("run --gpu mi300", "did you mean mi300x?"),
        ("run --gpus 65", "from 0 to 64"),
        ("run --gpus -1", "from 0 to 64"),
        ("run --seed many", "--seed"),
        ("run --rocm 4.5", "choose from 5.2"),
        ("run --sanitize=lds-rase", "lds-race"),
        ("run --kernel-threads 0", "from 1 to 256"),
        ("run --chaos much", "--chaos"),
        ("run --suppressions absent", "absent"),
        ("run --suppressions .", "cannot read"),
        ("trace --sanitize", "add --mock"),
        ("run --sede 1", "--seed"),
        ("run --tool absent.so", "absent.so"),
        ("run --tool .", "not a file"),
        ("run -o file", "not a directory"),
        ("trace --mock -o file/below", "file/below"),
        ("trace --gpus 2", "add --mock"),
        ("trace --mock --only hsa_signal_crate", "hsa_signal_create"),
        ("trace --mock --except kernel:", "a pattern is empty"),
        ("trace --mock --marker-range ,", "a pattern is empty"),
        ("trace --mock --hsa-trace --only gemm", "nothing to trace"),
        ("trace --mock -P 5", "write DELAY:DURATION"),
        ("trace --mock -P -1:2", "negative"),
        ("trace --mock -P 1:2years", "has a unit other than"),
        ("trace --mock -P 1: -P 1:1", "never ends"),
    ] {
        let arguments: Vec<_> = options.split(' ').chain(["--", "touch", "started"]).collect();
        assert_refused(&sandbox.hsalab(&arguments), cause);
    }
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1, "nothing was started or left behind");
}

#[test]
fn a_bad_variable_is_named() {
    let sandbox = Sandbox::new();
    let ran = Ran::of(sandbox.command(HSALAB).args(["run", "--", "true"]).env("HSALAB_GPU", "h100"));
    assert_refused(&ran, "HSALAB_GPU: unknown GPU \"h100\"");
}

#[test]
fn a_program_that_cannot_start_is_named_and_leaves_no_folder() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("here"), "").unwrap();
    assert_refused(&sandbox.hsalab(&["run"]), "<PROGRAM>");
    assert_refused(&sandbox.hsalab(&["run", "--", "no-such-program"]), "\"no-such-program\"");
    assert_refused(&sandbox.hsalab(&["trace", "--mock", "--", "here"]), "put ./ before it");
    assert_refused(&sandbox.hsalab(&["trace", "--", "./here"]), "Permission denied");
    assert!(!sandbox.path("hsalab-trace").exists());
}

#[test]
fn what_is_not_a_trace_is_refused_by_every_reader() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("folder")).unwrap();
    fs::write(sandbox.path("empty"), "").unwrap();
    fs::write(sandbox.path("notes.txt"), "These are notes, and long enough to be mistaken for a header.")
        .unwrap();
    for path in ["absent", "folder", "empty", "notes.txt"] {
        assert_refused(&sandbox.hsalab(&["report", path]), path);
        assert_refused(&sandbox.hsalab(&["check", path]), path);
        assert_refused(&sandbox.hsalab(&["export", path, "-f", "chrome"]), path);
    }
}

#[test]
fn typed_text_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new();
    for arguments in
        [&["report", "a\x1b[2J\nb"][..], &["run", "--gpu", "a\x07\nb", "true"], &["run", "a\x1b[2J"]]
    {
        let ran = sandbox.hsalab(arguments);
        assert_refused(&ran, "a");
        assert!(!ran.stderr.trim_end().contains(char::is_control), "{ran}");
    }
}

#[test]
fn nothing_is_overwritten_and_runs_are_not_mixed() {
    let sandbox = Sandbox::new();
    sandbox.hsalab(&["demo", "-o", "out"]).success();
    assert_refused(&sandbox.hsalab(&["trace", "--mock", "-o", "out", "--", "true"]), "another run");
    assert_refused(&sandbox.hsalab(&["export", "out", "-f", "text", "-o", "absent/file"]), "absent/file");

    let folder = hsalab::Folder::open(sandbox.path("out")).unwrap();
    let file = folder.trace_files().unwrap()[0].to_str().unwrap();
    assert_refused(&sandbox.hsalab(&["export", "out", "-f", "text", "-o", file]), "part of a trace");
    sandbox.hsalab(&["check", "out"]).success();
}
