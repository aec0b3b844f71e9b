//! rocprofv3's database, in and out.

use std::fs;

use hsalab_formats::trace::*;
use hsalab_formats::*;
use rusqlite::Connection;

use super::{all, database, gzip, open, outline, processes, read};
use crate::sample::{call, header, save};

pub(super) const ROCPD: &str = include_str!("rocpd.sql");

#[test]
fn every_kind_of_row_is_read_and_the_rest_is_counted() {
    let folder = open(database(ROCPD)).unwrap();
    let process = processes(&folder).remove(0);
    let expected = [
        "range step, 800 ns",
        "hip call hipMalloc, 100 ns",
        "allocate of 64, 80 ns",
        "hip call hipLaunchKernel, 150 ns",
        "mark done, 0 ns",
        "kernel scale(float*) of 256 on gpu1, 3000 ns",
        "device-to-host copy of 32, 500 ns",
        "rccl call ncclAllReduce, 500 ns",
        "free of 64, 10 ns",
    ];
    assert_eq!(outline(&process), expected);
    let Header { pid, rank, host, command, origin, .. } = &process.header;
    assert_eq!(
        (*pid, *rank, host, command.len(), *origin),
        (7, Some(3), &"node".into(), 2, Some(Origin::Rocpd))
    );
    let (work, details) = (all!(process, Dispatch)[0].work, all!(process, CallDetails).remove(0));
    assert_eq!((work.parent, work.thread), (Some(CorrelationId(13)), ThreadId(70)));
    assert_eq!((details.call.0, details.bytes, &details.arguments[0].name), (12, Some(64), &"ptr".into()));
    assert_eq!(all!(process, Call)[0].parent, Some(CorrelationId(11)));
    assert!(
        folder.notes()[0].ends_with("not imported: 1 changes of scratch memory, 2 counter values"),
        "{:?}",
        folder.notes()
    );
}

#[test]
fn a_folder_of_ranks_a_merged_database_and_a_gzipped_one_read_alike() {
    let second = ROCPD.replace("_S ", "_T ").replace(r#""3"}"#, r#""4"}"#);
    let place = tempfile::tempdir().unwrap();
    fs::create_dir(place.path().join("node")).unwrap();
    fs::write(place.path().join("node/7 ?#%_results.db"), database(ROCPD)).unwrap();
    fs::write(place.path().join("node/8_results.db.gz"), gzip(database(&second))).unwrap();
    let alone = outline(&read(database(ROCPD)));
    for folder in [import::open(place.path()), open(database(&[ROCPD, &second].concat()))] {
        let found =
            Vec::from_iter(processes(&folder.unwrap()).iter().map(|it| (it.header.rank, outline(it))));
        assert_eq!(found, [(Some(3), alone.clone()), (Some(4), alone.clone())]);
    }
}

#[test]
fn an_export_answers_queries_and_keeps_names_as_text() {
    const NAME: &str = "k'); DROP TABLE rocpd_string; -- \"é\"\n{string}";
    let place = tempfile::tempdir().unwrap();
    let work = Work::default().parent(Some(CorrelationId(1))).span(Span::new(200, 1700));
    let records = [
        Agent::default().kind(AgentKind::Gpu).into(),
        Operation::default().id(OperationId(1)).name(NAME.into()).domain(Domain::Hip).into(),
        Kernel::default().name(NAME.into()).into(),
        call(1, Span::new(100, 150)).into(),
        Marker::default().text(NAME.into()).kind(MarkerKind::Mark).span(Span::new(90, 90)).into(),
        Dispatch::default().work(work).grid([64, 2, 1]).into(),
        Copy::default().work(work).direction(Direction::DeviceToDevice).bytes(9).into(),
        Allocation::default().kind(AllocationKind::Allocate).bytes(5).into(),
        Barrier::default().work(work).into(),
        End::default().into(),
    ];
    [7, 8].into_iter().for_each(|pid| save(place.path(), &header(pid), &records));
    let file = place.path().join("out.db");
    let exported =
        export::rocpd(&Folder::open(place.path()).unwrap(), fs::File::create(&file).unwrap()).unwrap();
    assert_eq!(exported.warnings, ["left out, since rocpd has no place for them: barriers (2)"]);

    let connection = Connection::open(&file).unwrap();
    let ask = |query: &str| {
        let mut statement = connection.prepare(query).unwrap();
        Vec::from_iter(statement.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap))
    };
    assert_eq!(ask("SELECT name FROM kernels UNION ALL SELECT name FROM regions"), [NAME; 4]);
    assert_eq!(ask("SELECT extdata ->> 'message' FROM samples"), [NAME; 2]);
    let launches = "SELECT concat_ws(' ', k.pid, k.duration, grid_y, r.category) FROM kernels k JOIN regions r USING (pid, stack_id)";
    assert_eq!(
        ask(&format!("{launches} ORDER BY 1")),
        ["7 1500 2 HIP_RUNTIME_API", "8 1500 2 HIP_RUNTIME_API"]
    );
    assert_eq!(
        ask("SELECT concat_ws(' ', total_calls, total_duration, percentage) FROM top_kernels"),
        ["2 3.0 100.0"]
    );
    assert_eq!(ask("SELECT name || size FROM memory_copies"), ["MEMORY_COPY_DEVICE_TO_DEVICE9"; 2]);
    assert_eq!(ask("SELECT type || size FROM memory_allocations"), ["ALLOC5"; 2]);
    assert_eq!(ask("SELECT \"table\" FROM pragma_foreign_key_check"), [""; 0]);
    let views = ask("SELECT name FROM sqlite_master WHERE type = 'view'");
    assert_eq!(views.len(), 41);
    views.iter().for_each(|view| _ = ask(&format!("SELECT '' FROM (SELECT * FROM {view})")));
}
