//! Naming, finding and pairing files.

use std::fs;

use hsalab_formats::{ErrorKind, Folder, folder, trace, truth};
use tempfile::tempdir;

use crate::sample::{header, save};

fn files_by_pid(folder: &Folder) -> Vec<(u32, bool, bool)> {
    folder.processes().iter().map(|it| (it.header.pid, it.trace.is_some(), it.truth.is_some())).collect()
}

#[test]
fn names_never_collide_and_never_leave_the_folder() {
    let output = tempdir().unwrap();
    let name = || {
        let writer = trace::Writer::create_for(output.path(), &header(7).host("../n".into())).unwrap();
        writer.path().unwrap().strip_prefix(output.path()).unwrap().to_str().unwrap().to_owned()
    };
    assert_eq!([name(), name()], ["___n-7.hsatrace", "___n-7-2.hsatrace"]);
    let fresh = || folder::create_fresh(output.path()).unwrap();
    assert_eq!([fresh(), fresh()], ["hsalab-trace", "hsalab-trace-2"].map(|name| output.path().join(name)));
}

#[test]
fn files_pair_by_process_even_across_exec() {
    let output = tempdir().unwrap();
    let (before, after) = (header(7).image(1).created(1), header(7).image(2).created(2));
    save(output.path(), &before, &[]);
    save(output.path(), &after, &[]);
    for header in [after, header(8).created(3)] {
        truth::Writer::create_for(output.path(), &header).unwrap();
    }
    let opened = Folder::open(output.path()).unwrap();
    assert_eq!(files_by_pid(&opened), [(7, true, false), (7, true, true), (8, false, true)]);
}

#[test]
fn ground_truth_can_come_from_another_folder() {
    let (traces, truths) = (tempdir().unwrap(), tempdir().unwrap());
    save(traces.path(), &header(7), &[]);
    truth::Writer::create_for(truths.path(), &header(7)).unwrap();
    let opened = Folder::open(traces.path().join("node-7.hsatrace")).unwrap();
    assert!(opened.clone().with_truth_from(traces.path()).is_err());
    assert_eq!(files_by_pid(&opened.with_truth_from(truths.path()).unwrap()), [(7, true, true)]);
}

#[test]
fn two_runs_are_mixed_only_when_asked() {
    let output = tempdir().unwrap();
    save(output.path(), &header(7).run("a".into()), &[]);
    save(output.path(), &header(8).run("b".into()), &[]);
    let error = Folder::open(output.path()).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::MixedRuns(runs) if runs == &["a", "b"]));
    let second = Folder::open_all_runs(output.path()).unwrap().only_run(&"b".into());
    assert_eq!(files_by_pid(&second), [(8, true, false)]);
}

#[test]
fn strangers_are_ignored_and_an_empty_trace_file_is_named() {
    let output = tempdir().unwrap();
    fs::write(output.path().join("trace.json"), "{}").unwrap();
    fs::write(output.path().join("._node-7.hsatrace"), "resource fork").unwrap();
    assert!(
        Folder::open(output.path()).unwrap_err().to_string().ends_with("holds no trace file (*.hsatrace)")
    );
    save(output.path(), &header(7), &[]);
    fs::write(output.path().join("node-8.hsatrace"), "").unwrap();
    let opened = Folder::open(output.path()).unwrap();
    assert_eq!(files_by_pid(&opened), [(7, true, false)]);
    assert_eq!(opened.headerless(), [output.path().join("node-8.hsatrace")]);
}
