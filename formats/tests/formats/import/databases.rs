//! The other tools' databases, and any database in a bad state.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use hsalab_formats::{Origin, export, import};
use rusqlite::Connection;

use super::rocpd::ROCPD;
use super::{all, database, gzip, open, outline, processes, read};

#[test]
fn an_rpd_database_gives_work_its_call_and_the_shape_and_size_that_the_call_had() {
    let folder = open(database(
        r#"CREATE TABLE rocpd_string (id, string);
        INSERT INTO rocpd_string VALUES (1, ''), (2, 'hipLaunchKernel'), (3, 'hipMemcpyAsync'), (4, 'UserMarker'), (5, 'step'),
          (6, 'KernelExecution'), (7, 'CopyKernel'), (8, 'CopyHostToDevice'), (9, 'OpTable::writeRows'), (10, 'hipMalloc'),
          (11, 'ptr=0x10 | size=0x40'), (12, 'FillBuffer');
        CREATE TABLE rocpd_api (id, pid, tid, start, "end", apiName_id, args_id);
        INSERT INTO rocpd_api VALUES (1, 7, 7, 10, 90, 4, 5), (2, 7, 7, 20, 30, 2, 1), (3, 7, 7, 40, 50, 3, 1), (4, 7, 8, 1, 2, 9, 1),
          (5, 7, 7, 60, 70, 10, 11);
        CREATE TABLE rocpd_kernelapi (api_ptr_id, gridX, gridY, gridZ, workgroupX, workgroupY, workgroupZ);
        INSERT INTO rocpd_kernelapi VALUES (2, 4, 1, 1, 64, 1, 1);
        CREATE TABLE rocpd_copyapi (api_ptr_id, size);
        INSERT INTO rocpd_copyapi VALUES (3, 512);
        CREATE TABLE rocpd_op (id, gpuId, queueId, start, "end", description_id, opType_id);
        INSERT INTO rocpd_op VALUES (1, 2, 0, 100, 3100, 7, 6), (2, 2, 0, 4000, 4500, 1, 8), (3, 2, 0, 5000, 5001, 1, 12);
        CREATE TABLE rocpd_api_ops (api_id, op_id);
        INSERT INTO rocpd_api_ops VALUES (2, 1), (3, 2);"#,
    ))
    .unwrap();
    let [process] = &processes(&folder)[..] else { panic!("all rows are of one process") };
    let expected = [
        "range step, 80 ns",
        "hip call hipLaunchKernel, 10 ns",
        "hip call hipMemcpyAsync, 10 ns",
        "hip call hipMalloc, 10 ns",
        "kernel CopyKernel of 256 on gpu2, 3000 ns",
        "host-to-device copy of 512, 500 ns",
        "memset of 0, 1 ns",
    ];
    assert_eq!(
        (outline(process), process.header.origin),
        (expected.map(String::from).into(), Some(Origin::Rpd))
    );
    assert_eq!(all!(process, CallDetails)[1].bytes, Some(64));
    assert!(folder.notes()[0].ends_with("1 spans of the profiler's own work"));
}

#[test]
fn rocprof_v1_reads_alike_from_its_database_and_its_json() {
    let from_database = read(database(
        r#"CREATE TABLE rocTX (BeginNs, EndNs, pid, tid, Name);
        INSERT INTO rocTX VALUES (10, 90, 7, 7, 'step'), (95, 96, 7, 7, 'done');
        CREATE TABLE HIP (BeginNs, EndNs, pid, tid, Name, args, "Index");
        INSERT INTO HIP VALUES (20, 30, 7, 7, 'hipMemcpy', '( dst(0x10) sizeBytes(64) kind(1))', 1);
        CREATE TABLE COPY (BeginNs, EndNs, "dev-id", Name, pid, tid, "Index", Data);
        INSERT INTO COPY VALUES ('100', '4100', 0, 'CopyHostToDevice', 7, 7, 1, '');
        CREATE TABLE OPS (BeginNs, EndNs, "dev-id", Name, pid);
        INSERT INTO OPS VALUES (5000, 10250, 1, 'scale(float*)', 7), (11000, 11001, 1, '"<barrier packet>"', 7);
        CREATE TABLE KERN (KernelName, "gpu-id", pid, grd, BeginNs, EndNs);
        INSERT INTO KERN VALUES ('"fill() [clone .kd]"', 1, 7, 256, 12000, 13000);"#,
    ));
    let events = [
        r#""BeginNs": "10", "EndNs": "90", "Name": "step""#,
        r#""BeginNs": "95", "EndNs": "96", "Name": "done""#,
        r#""BeginNs": "20", "EndNs": "30", "Name": "hipMemcpy", "args": "( dst(0x10) sizeBytes(64) kind(1))""#,
        r#""BeginNs": "100", "EndNs": "4100", "dev-id": "0", "Name": "CopyHostToDevice", "Data": "64""#,
        r#""BeginNs": "5000", "EndNs": "10250", "dev-id": "1", "Name": "scale(float*)""#,
        r#""BeginNs": "11000", "EndNs": "11001", "dev-id": "1", "Name": "<barrier packet>""#,
        r#""BeginNs": "12000", "EndNs": "13000", "gpu-id": "1", "grd": "256", "KernelName": "fill() [clone .kd]""#,
    ];
    let events = events
        .map(|args| format!(r#",{{"ph": "X", "ts": "1", "args": {{"pid": "7", "tid": "7", {args}}}}}"#));
    let from_json = read(format!(r#"{{"traceEvents": [{{}}{}]}}"#, events.concat()));
    let expected = [
        "range step, 80 ns",
        "hip call hipMemcpy, 10 ns",
        "mark done, 0 ns",
        "host-to-device copy of 64, 4000 ns",
        "kernel scale(float*) of 0 on gpu1, 5250 ns",
        "barrier, 1 ns",
        "kernel fill() of 256 on gpu1, 1000 ns",
    ];
    for (process, origin) in [(from_database, Origin::RocprofV1Database), (from_json, Origin::RocprofV1Json)]
    {
        assert_eq!(
            (outline(&process), process.header.origin),
            (expected.map(String::from).into(), Some(origin))
        );
    }
}

#[test]
fn a_database_that_cannot_be_read_gets_one_line_with_the_cause() {
    let whole = database(ROCPD);
    let changed = |sql: &str| database(&[ROCPD, sql].concat());
    let cases = [
        (changed("INSERT INTO rocpd_string_S VALUES (3, 'twin')"), "refer to ids that are not unique"),
        (whole[..whole.len() / 2].to_vec(), "the database is truncated: it has"),
        ([&whole[..4096], &vec![0xff; whole.len() - 4096]].concat(), "the database is damaged"),
        (
            database("CREATE TABLE people (name)"),
            "an SQLite database with the table people, and none of rocprofv3",
        ),
        (database("CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (start)"), "Nsight Systems"),
        (database("CREATE VIEW rocpd_info_process AS SELECT 1"), "an SQLite database with no tables"),
        (database(r#"CREATE TABLE KERN (KernelName, "gpu-id")"#), "holds hardware counters"),
        (
            changed("UPDATE rocpd_metadata_S SET value = '4.1.0'"),
            "in schema 4.1.0, and this hsalab reads schema 3",
        ),
        (
            changed("ALTER TABLE rocpd_region_S DROP COLUMN start"),
            "the table rocpd_region_S has no column start",
        ),
        (
            changed("UPDATE rocpd_region_S SET start = 'soon'"),
            r#""soon" in the column start is not a whole number"#,
        ),
    ];
    for (content, cause) in cases {
        let message = open(content).unwrap_err().to_string();
        assert!(
            message.contains(cause) && message.contains("input: ") && !message.contains('\n'),
            "{message}"
        );
    }
}

#[test]
fn a_locked_database_is_refused_and_so_is_the_folder_whose_rank_it_is() {
    let (place, content) = (tempfile::tempdir().unwrap(), database(ROCPD));
    ["1.db", "2.db"].iter().for_each(|name| fs::write(place.path().join(name), &content).unwrap());
    let writer = Connection::open(place.path().join("2.db")).unwrap();
    writer.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let message = import::open(place.path()).unwrap_err().to_string();
    assert!(message.contains("2.db: the database is locked by another program"), "{message}");
}

#[test]
fn reading_changes_no_file_and_makes_none_in_either_journal_mode() {
    for mode in ["DELETE", "WAL"] {
        let (place, content) =
            (tempfile::tempdir().unwrap(), database(&format!("PRAGMA journal_mode = {mode}; {ROCPD}")));
        let file = place.path().join("results.db");
        fs::write(&file, &content).unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o444)).unwrap();
        assert_eq!(all!(processes(&import::open(&file).unwrap())[0], Dispatch).len(), 1);
        assert!(fs::read(&file).unwrap() == content && fs::read_dir(&place).unwrap().count() == 1, "{mode}");
    }
}

#[test]
fn a_rank_that_is_no_database_any_more_is_missing_in_the_trace_and_in_its_exports() {
    let whole = database(ROCPD);
    let cases = [
        ("2.db", vec![0; whole.len()], 1),
        ("2.db", whole[..10].to_vec(), 1),
        ("2.db.gz", gzip(&whole[..10]), 1),
        ("2.db", database("CREATE TABLE people (name)"), 0),
    ];
    for (name, content, missing) in cases {
        let place = tempfile::tempdir().unwrap();
        fs::write(place.path().join("1.db"), &whole).unwrap();
        fs::write(place.path().join(name), content).unwrap();
        let (folder, mut rocpd, mut chrome) = (import::open(place.path()).unwrap(), Vec::new(), Vec::new());
        assert_eq!(folder.headerless().len(), missing, "{name}");
        export::rocpd(&folder, &mut rocpd).unwrap();
        export::chrome(&folder, &mut chrome).unwrap();
        let expected = vec![format!("incomplete: nothing is known of the process that left {name}"); missing];
        assert_eq!([read(rocpd).gaps, read(chrome).gaps], [expected.clone(), expected]);
    }
}

#[test]
fn absent_tables_and_impossible_times_are_reported() {
    let changed = |sql: &str| open(database(&[ROCPD, sql].concat()));
    for table in ["rocpd_kernel_dispatch", "rocpd_string"] {
        let folder = changed(&format!("DROP TABLE {table}_S")).unwrap();
        assert_eq!(processes(&folder)[0].gaps, [format!("incomplete: the database has no table {table}")]);
    }
    let folder = changed("DROP TABLE rocpd_memory_copy_S").unwrap();
    assert!(folder.notes()[0].ends_with("the database has no table rocpd_memory_copy"));

    let folder = changed(r#"UPDATE rocpd_kernel_dispatch_S SET start = -5000, "end" = -1"#).unwrap();
    assert!(all!(processes(&folder)[0], Dispatch)[0].work.span.flaw().is_some());
    assert!(folder.notes()[0].contains("2 negative times"), "{:?}", folder.notes());
    let message = changed(r#"UPDATE rocpd_kernel_dispatch_S SET "end" = 1e30"#).unwrap_err().to_string();
    assert!(message.ends_with("in the column end is out of range"), "{message}");
}

#[test]
fn a_gzipped_database_is_known_for_another_programs() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (content, is_foreign) in [(gzip(database(ROCPD)), true), (gzip(ROCPD), false)] {
        fs::write(&file, content).unwrap();
        assert_eq!(export::is_foreign_database(file.path()), is_foreign);
    }
}
