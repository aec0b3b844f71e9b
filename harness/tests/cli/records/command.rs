//! `hsalab check THEIRS.csv --truth DIR`.

use std::fs::{self, File};

use hsalab::Folder;
use hsalab::check::{self, Kind, Rule};
use hsalab_formats::trace::{Reader, Record};

use super::run::{Row, Run, csv};
use super::{assert_clean, assert_only, shift};
use crate::sandbox::{HSALAB, Ran, Sandbox};

fn check(run: &Run, file: &str, options: &[&str]) -> Ran {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("theirs"), file).unwrap();
    Ran::of(sandbox.command(HSALAB).args(["check", "theirs", "--truth"]).arg(run.path()).args(options))
}

#[track_caller]
fn assert_ends(ran: Ran, code: i32, words: &str) {
    assert!(ran.code == Some(code) && (ran.stdout.contains(words) || ran.stderr.contains(words)), "{ran}");
}

/// Our own trace, as another tool would print it.
fn rows_of(folder: &Folder) -> Vec<Row> {
    let mut reader = Reader::open(folder.trace_files().unwrap()[0]).unwrap();
    let mut rows = Vec::new();
    while let Some(record) = reader.next().transpose().unwrap() {
        let catalogue = reader.catalogue();
        let (kind, name, span, packet) = match record {
            Record::Call(call) => {
                (Kind::Call, catalogue.operation_name(call.operation).to_string(), call.span, None)
            }
            Record::Dispatch(it) => {
                (Kind::Kernel, catalogue.demangled_name(it.kernel).to_string(), it.work.span, Some(it.packet))
            }
            Record::Barrier(it) => (Kind::Barrier, String::new(), it.work.span, Some(it.packet)),
            Record::Copy(it) => (Kind::Copy, format!("MEMORY_COPY_{}", it.direction), it.work.span, None),
            _ => continue,
        };
        let (gpu, queue) = packet.map(|it| (it.agent.to_string(), it.queue.to_string())).unwrap_or_default();
        rows.push(Row { kind, name, start: span.start.0.into(), end: span.end.0.into(), gpu, queue });
    }
    rows
}

#[test]
fn every_kind_in_a_real_run_is_judged() {
    let sandbox = Sandbox::new();
    sandbox.hsalab(&["demo", "-o", "out"]).success();
    let folder = Folder::open(sandbox.path("out")).unwrap();
    let judge = |rows: &[Row]| check::records(csv(rows).as_bytes(), &folder, Kind::ALL).unwrap();
    let mut rows = rows_of(&folder);
    for by in [0, 5_000_000_000] {
        rows.iter_mut().for_each(|row| shift(row, by));
        let verdict = judge(&rows);
        assert_clean(&verdict);
        assert!(!verdict.to_string().contains("not judged"), "{verdict}");
    }
    let mut on_another_clock = rows.clone();
    on_another_clock.iter_mut().for_each(super::FOREIGN.1);
    assert_clean(&judge(&on_another_clock));
    let last = |words: &str| {
        rows.iter().rposition(|row| format!("{} {}", row.kind, row.name).contains(words)).unwrap()
    };
    for (row, fact) in
        [("kernel", "kernel"), ("barrier", "barrier-"), ("copy MEM", "copy ("), ("signal_create", "call hsa")]
    {
        let mut rows = rows.clone();
        rows.remove(last(row));
        assert_only(&judge(&rows), Rule::Missing, fact);
    }
    let copy = last("copy MEM");
    rows[copy].name = "CopyHostToHost".into();
    assert_only(&judge(&rows), Rule::WrongName, "CopyHostToHost");
    rows.retain(|row| row.kind == Kind::Call && row.name == "hsa_queue_create");
    assert_clean(&check::records(csv(&rows).as_bytes(), &folder, &[]).unwrap());
}

#[test]
fn records_come_from_a_file_or_standard_input_with_or_without_a_header() {
    let (run, sandbox) = (Run::new(), Sandbox::new());
    let line = |row: &Row| format!("{};Kernel;{};x;{}\r\n", row.end, row.start, row.name);
    let parts = run.rows.chunks(6).map(|rows| {
        "End;KIND;Start (ns);note;Name\r\n".to_owned() + &String::from_iter(rows.iter().map(line))
    });
    let passed = "check passed: 12 rows, against the ground truth of 1 process: 12 kernels (exact times)\n";
    assert_eq!(
        check(&run, &format!("\u{feff}My run\r\n{}", String::from_iter(parts)), &[]).success(),
        passed
    );

    fs::write(sandbox.path("theirs.csv"), csv(&run.rows)).unwrap();
    let input = File::open(sandbox.path("theirs.csv")).unwrap();
    let ran = Ran::of(sandbox.command(HSALAB).args(["check", "-", "--truth"]).arg(run.path()).stdin(input));
    assert_eq!(ran.success(), passed);
    assert_ends(sandbox.hsalab(&["check", "theirs.csv"]), 2, "need --truth DIR");
    assert_ends(sandbox.hsalab(&["check", "theirs.csv", "--truth", "."]), 2, "holds no ground");
}

#[test]
fn checking_nothing_is_no_pass() {
    let run = Run::new();
    assert_ends(check(&run, "", &[]), 1, "12 findings in 0 rows");
    assert_ends(
        check(&run, "kind,name,start,end\n", &["--kinds", "kernel,copy"]),
        1,
        "12 findings in 0 rows",
    );
    assert_ends(check(&run, &csv(&run.rows), &["--kinds", "copy"]), 1, "nothing to check");
}

#[test]
fn a_row_that_cannot_be_read_is_refused_with_its_line_and_the_cause() {
    let run = Run::new();
    for (file, cause) in [
        (
            "kernel,a,1,2\nkernel,a,1.55E+15,1.55E+15",
            "line 2: \"1.55E+15\" in column 3 has lost its last digits",
        ),
        ("kernl,a,1,2\nkernel,a,1,2", "line 1: \"kernl\" in column 1 is not a kind of record"),
        ("kind,name,start,end\nkernel,f(int, int),1,2", "a name with a comma needs quotes"),
        ("name,start,end\na,1,2", "the header has no column `kind`"),
        ("Error: no such table: rocpd_op", "too short"),
    ] {
        assert_ends(check(&run, file, &[]), 2, cause);
    }
}

#[test]
fn a_tools_text_cannot_drive_the_terminal() {
    let mut run = Run::new();
    (run.rows[0].name, run.rows[1].gpu) = ("\x1b[2J\u{202e}".into(), "\x1b]0;x\x07".into());
    let ran = check(&run, &csv(&run.rows), &[]);
    assert!(ran.stdout.contains(r"\u{1b}[2J\u{202e}") && ran.stdout.contains(r"\u{1b}]0;x\u{7}"), "{ran}");
}
