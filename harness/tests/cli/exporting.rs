//! Where `hsalab export` and `hsalab trace -f` put each format, and reading it back.

use std::fs;
use std::process::Stdio;

use hsalab::Folder;
use serde_json::Value;

use crate::bad_input::assert_refused;
use crate::reporting::{figures, two_ranks};
use crate::sandbox::{HSALAB, Ran, Sandbox};
use crate::terminal::Terminal;

fn listing(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let names = fs::read_dir(sandbox.path(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    let mut names = Vec::from_iter(names.map(|name| name.into_string().unwrap()));
    names.retain(|name| !name.contains(".hsatr"));
    names.sort();
    names
}

fn timeline(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_slice(&fs::read(sandbox.path(file)).unwrap()).unwrap()
}

fn kernels(timeline: &Value) -> usize {
    timeline["traceEvents"].as_array().unwrap().iter().filter(|event| event["cat"] == "kernel").count()
}

#[test]
fn a_folder_gets_a_file_for_each_rank() {
    let sandbox = two_ranks();
    sandbox.hsalab(&["export", "out", "-f", "chrome", "-o", "ranks/"]).success();
    sandbox.hsalab(&["export", "out", "-f", "perfetto", "-o", "ranks"]).success();
    assert_eq!(
        listing(&sandbox, "ranks"),
        ["rank-0.json", "rank-0.pftrace", "rank-1.json", "rank-1.pftrace"]
    );
    let second = timeline(&sandbox, "ranks/rank-1.json");
    assert_eq!((&second["distributedInfo"]["rank"], kernels(&second)), (&1.into(), 6));
}

#[test]
fn what_is_exported_is_reported_checked_and_exported_again() {
    let sandbox = two_ranks();
    let totals = |trace| {
        let figures = figures(&sandbox, trace);
        let kernels = figures["kernels"].as_array().unwrap().iter();
        Vec::from_iter(kernels.map(|kernel| (kernel["count"].clone(), kernel["total_ns"].clone())))
    };
    for (format, path) in [("chrome", "ranks/"), ("csv", "tables"), ("atp", "atps/")] {
        sandbox.hsalab(&["export", "out", "-f", format, "-o", path]).success();
        assert_eq!(totals(path), totals("out"), "{format}");
        assert!(sandbox.hsalab(&["check", path]).success().contains("check passed"), "{format}");
        sandbox.hsalab(&["export", path, "-f", "chrome", "-o", "again.json"]).success();
        assert_eq!(kernels(&timeline(&sandbox, "again.json")), 12, "{format}");
    }
    assert_refused(&sandbox.hsalab(&["export", "tables", "-f", "csv", "-o", "tables"]), "part of a trace");
    assert_refused(
        &sandbox.hsalab(&["export", "again.json", "-f", "text", "-o", "again.json"]),
        "part of a trace",
    );
}

#[test]
fn a_format_that_does_not_suit_its_destination_is_refused() {
    let (sandbox, terminal) = (two_ranks(), Terminal::new(80));
    fs::write(sandbox.path("file"), "").unwrap();
    assert_refused(&sandbox.hsalab(&["export", "out", "-f", "csv"]), "-o DIR");
    assert_refused(&sandbox.hsalab(&["export", "out", "-f", "csv", "-o", "file"]), "not a directory");
    let mut binary = sandbox.command(HSALAB);
    binary.args(["export", "out", "-f", "perfetto"]);
    assert!(!binary.output().unwrap().stdout.is_empty());
    assert_refused(&Ran::of(binary.stdout(terminal.side())), "not for a terminal");
}

#[test]
fn a_failed_export_leaves_the_earlier_one_whole() {
    let sandbox = two_ranks();
    fs::create_dir(sandbox.path("kept")).unwrap();
    let earlier = ["70_kernel_trace.csv", "rank-0.json"];
    earlier.iter().for_each(|name| fs::write(sandbox.path("kept").join(name), "earlier").unwrap());
    let folder = Folder::open(sandbox.path("out")).unwrap();
    let file = folder.trace_files().unwrap()[1];
    let mut bytes = fs::read(file).unwrap();
    bytes[1000] ^= 1;
    fs::write(file, bytes).unwrap();

    for (format, path) in [("csv", "kept"), ("chrome", "kept"), ("perfetto", "kept/rank-0.json")] {
        assert_refused(&sandbox.hsalab(&["export", "out", "-f", format, "-o", path]), "corrupt");
    }
    assert_eq!(listing(&sandbox, "kept"), earlier);
    assert!(earlier.iter().all(|name| fs::read(sandbox.path("kept").join(name)).unwrap() == b"earlier"));
}

#[test]
fn a_slow_import_shows_progress_on_a_terminal() {
    let (sandbox, terminal) = (Sandbox::new(), Terminal::new(80));
    let mut command = sandbox.command(HSALAB);
    command.args(["report", "-"]).env("TERM", "xterm").stdin(Stdio::piped()).stderr(terminal.side());
    let mut child = command.spawn().unwrap();
    let shown = terminal.read_until("importing");
    drop(child.stdin.take());
    assert_eq!(child.wait().unwrap().code(), Some(2), "{shown}");
}

/// Runs `script` under `trace`, with `./app` built and as the rank that `variables` describe.
fn trace(sandbox: &Sandbox, formats: &str, variables: &[(&str, &str)], script: &str) -> Ran {
    let mut command = sandbox.command(HSALAB);
    command.args(["trace", "--mock", "-o", "out"]).args(formats.split(' ')).args(["--", "sh", "-c", script]);
    Ran::of(command.envs(variables.iter().copied()))
}

#[test]
fn trace_exports_in_the_same_step_and_exits_as_the_program_did() {
    let sandbox = crate::programs::with_program();
    fs::create_dir_all(sandbox.path("out")).unwrap();
    fs::write(sandbox.path("out/csv"), "in the way").unwrap();
    let ran = trace(&sandbox, "-f csv -f perfetto,chrome -f atp -f chrome", &[], "./app; exit 7");
    assert_eq!((ran.code, ran.stderr.matches("exported to out/timeline.").count()), (Some(7), 3), "{ran}");
    assert!(ran.stderr.contains("not exported: cannot write to \"out/csv\""), "{ran}");
    assert_eq!(listing(&sandbox, "out"), ["csv", "timeline.atp", "timeline.json", "timeline.pftrace"]);
}

#[test]
fn each_rank_of_a_job_exports_only_its_own_processes() {
    let sandbox = crate::programs::with_program();
    for rank in ["0", "1"] {
        let place =
            [("OMPI_COMM_WORLD_RANK", rank), ("OMPI_COMM_WORLD_SIZE", "2"), ("PMIX_NAMESPACE", "job")];
        trace(&sandbox, "-f chrome -f csv", &place, "./app").success();
    }
    assert_eq!(listing(&sandbox, "out"), ["csv", "rank-0.json", "rank-1.json"]);
    assert_eq!(listing(&sandbox, "out/csv"), ["rank-0", "rank-1"]);
    assert_eq!(timeline(&sandbox, "out/rank-1.json")["distributedInfo"]["rank"], 1);
}

#[test]
fn a_launcher_that_a_batch_script_traces_gets_one_export_of_all_ranks() {
    let sandbox = crate::programs::with_program();
    trace(&sandbox, "-f text", &[("SLURM_PROCID", "0")], "PMI_RANK=0 ./app; PMI_RANK=1 ./app").success();
    assert!(fs::read_to_string(sandbox.path("out/timeline.txt")).unwrap().contains("process 2"));
}
