//! What the CSV export writes.

use std::fs;

use hsalab_formats::trace::{End, Record};
use hsalab_formats::{Folder, Name, Span, export};

use super::traces::*;
use crate::sample::{header, save};

fn marker_table(records: &[Record], table: &str) -> String {
    files(csv_of(records).0.path())[&format!("7_marker_api_{table}.csv")].clone()
}

#[test]
fn a_trace_gives_rocprofv3s_files_and_columns() {
    let (folder, exported) = csv_of(&small());
    let listing: String =
        files(folder.path()).iter().map(|(name, text)| format!("# {name}\n{text}")).collect();
    insta::with_settings!({ snapshot_path => "../../../../snapshots", prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!("export_csv", listing);
    });
    let left_out = "left out, since rocprofv3's CSV has no place for them: barriers (1), copies' sizes (1)";
    assert_eq!(exported.warnings, [left_out]);
}

#[test]
fn a_name_is_text_to_a_spreadsheet_and_to_a_terminal() {
    for (name, cell) in [
        ("f(\"a\", é)\nnext".as_bytes(), "f(\"\"a\"\", é)\nnext"),
        (b"=1+1", "'=1+1"),
        (b"+1", "'+1"),
        (b"-1", "'-1"),
        (b"@SUM(A1)", "'@SUM(A1)"),
        (b"'=1", "''=1"),
        (b"\t=1", r"\x09=1"),
        (b"\x1b[2J\r\xff", r"\x1b[2J\x0d\xff"),
        (br"C:\x64\x1b", r"C:\x64\x5cx1b"),
    ] {
        let table = marker_table(&[range(1, name.into(), Span::new(5, 6)).into()], "trace");
        assert_eq!(table.split_once('\n').unwrap().1, format!("\"MARKER_CORE_API\",\"{cell}\",7,7,1,5,6\n"));
    }
}

#[test]
fn statistics_leave_out_flawed_times() {
    let spans = [(10, 20), (30, 60), (0, 70), (90, 80)];
    let records = spans.map(|(start, end)| range(1, "a".into(), Span::new(start, end)).into());
    assert_eq!(
        marker_table(&records, "stats").lines().nth(1),
        Some("\"a\",2,40,20.000000,100.00,10,30,14.142136")
    );
    assert_eq!(marker_table(&records, "trace").lines().count(), 5);
}

#[test]
fn statistics_are_exact_for_more_names_than_stay_in_memory() {
    let name = |number: u64| Name::from(format!("{number:0>4400}"));
    let round = |length| {
        (1..=250).map(move |number| range(1, name(number), Span::new(1, 1 + number * length)).into())
    };
    let table = marker_table(&Vec::from_iter(round(1).chain(round(3))), "stats");
    let rows: Vec<_> = table.lines().skip(1).map(|row| row.trim_start_matches(['"', '0'])).collect();
    assert_eq!(rows.len(), 250);
    assert_eq!(rows[0], "250\",2,1000,500.000000,0.7968,250,750,353.553391");
    assert_eq!(rows[249], "1\",2,4,2.000000,3.187e-03,1,3,1.414214");
}

#[test]
fn processes_with_one_id_keep_their_own_files() {
    let (trace, other_host) = (small(), header(7).host("other".into()));
    let (folder, _) = csv_of_all(&[(header(7), &trace), (header(7).image(2), &trace), (other_host, &trace)]);
    for prefix in ["node/7", "node/7-2", "other/7"] {
        assert!(folder.path().join(format!("{prefix}_kernel_trace.csv")).exists(), "{prefix}");
    }
    let processes = import_all(folder.path()).unwrap();
    let found =
        processes.iter().map(|each| (each.header.host.to_string(), all!(each.records, Dispatch).len()));
    assert_eq!(Vec::from_iter(found), [("node".into(), 2), ("node".into(), 2), ("other".into(), 2)]);
}

#[test]
fn tables_of_another_trace_in_the_folder_are_pointed_out() {
    let folder = tempfile::tempdir().unwrap();
    save(folder.path(), &header(7), &[range(1, "a".into(), Span::new(5, 6)).into(), End::default().into()]);
    fs::write(folder.path().join("8_kernel_trace.csv"), "").unwrap();
    let warnings = export::csv(&Folder::open(folder.path()).unwrap(), folder.path()).unwrap().warnings;
    assert!(matches!(&warnings[..], [only] if only.ends_with("8_kernel_trace.csv")), "{warnings:?}");
}
