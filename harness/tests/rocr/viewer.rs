//! Perfetto's own trace processor and HolisticTraceAnalysis judge the timelines.

use std::fs::{self, File};

use hsalab_formats::trace::*;
use hsalab_formats::{CorrelationId, Folder, Header, KernelId, Name, QueueId, Span, ThreadId, export};

use crate::sandbox::{Ran, Sandbox};

const VIEWER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/viewer");
const TIMELINES: [&str; 2] = ["timeline.json", "timeline.pftrace"];
/// As large as a wall clock, which a double cannot hold to the nanosecond.
const EPOCH: u64 = 1_700_000_000_000_000_001;

fn save(sandbox: &Sandbox, header: &Header, records: &[Record]) {
    fs::create_dir_all(sandbox.path("out")).unwrap();
    let mut writer = Writer::create_for(&sandbox.path("out"), header).unwrap();
    records.iter().for_each(|record| writer.write(record).unwrap());
    writer.finish().unwrap();
}

fn export_timelines(sandbox: &Sandbox) {
    let folder = Folder::open(sandbox.path("out")).unwrap();
    let [json, native] = TIMELINES.map(|name| File::create(sandbox.path(name)).unwrap());
    export::chrome(&folder, json).unwrap();
    export::perfetto(&folder, native).unwrap();
}

/// The rows that each query gives, as tab-separated text. The import must have had no errors.
fn ask<const N: usize>(sandbox: &Sandbox, file: &str, queries: [&str; N]) -> [Vec<String>; N] {
    let errors = "select name, value from stats where value > 0 and severity != 'info'";
    let mut command = sandbox.command(format!("{VIEWER}/perfetto-sql"));
    command.args([file, errors]).args(queries.iter().flat_map(|query| ["select 1 as boundary", query]));
    let output = Ran::of(&mut command).success();
    let mut tables =
        output.split("boundary\n1\n").map(|table| table.lines().skip(1).map(String::from).collect());
    assert_eq!(tables.next(), Some(vec![]), "import errors in {file}");
    queries.map(|_| tables.next().unwrap())
}

fn call(id: u64, span: Span) -> Call {
    Call::default().id(CorrelationId(id)).span(span)
}

fn work(id: u64, parent: u64, span: Span) -> Work {
    Work::default().id(CorrelationId(id)).parent(Some(CorrelationId(parent))).span(span)
}

/// Every span between five times, one of them zero. So they tie, touch, overlap, nest, have no
/// length and run backwards.
fn awkward_spans() -> Vec<Span> {
    let times = [0, EPOCH, EPOCH + 27, EPOCH + 1_001, EPOCH + 1_002];
    times.iter().flat_map(|&start| times.map(|end| Span::new(start, end))).collect()
}

/// A call for each awkward span, which submits a kernel for each, and other work for one. Ids start after `base`.
fn awkward_process(base: u64, thread: ThreadId) -> Vec<Record> {
    let (spans, mut records) = (awkward_spans(), Vec::<Record>::new());
    let mut ids = base + 1..;
    let mut id = || ids.next().unwrap();
    for &outer in &spans {
        let parent = id();
        records.push(call(parent, outer).thread(thread).into());
        records.push(
            Marker::default().id(CorrelationId(id())).thread(thread).text("range".into()).span(outer).into(),
        );
        records.push(Copy::default().work(work(id(), parent, outer)).into());
        records.push(Memset::default().work(work(id(), parent, outer)).into());
        records.push(Barrier::default().work(work(id(), parent, outer)).into());
        let packet = Packet::default().queue(QueueId(parent % 2));
        for &span in &spans {
            records.push(Dispatch::default().work(work(id(), parent, span)).packet(packet).into());
        }
    }
    records
}

fn id_of(record: &Record) -> CorrelationId {
    match record {
        Record::Call(Call { id, .. }) | Record::Marker(Marker { id, .. }) => *id,
        _ => record.work().unwrap().id,
    }
}

#[test]
fn whatever_the_times_each_record_is_a_slice_of_its_length_and_all_work_has_its_flow() {
    let (sandbox, mut records) = (Sandbox::new(), Vec::new());
    // Ids that clash between hosts, and the zeros of a trace that recorded none.
    let processes = [("a", 7, 7), ("b", 7, 7), ("a", 8, 9), ("c", 0, 0), ("d", 0, 0)];
    for (index, (host, pid, thread)) in (0..).zip(processes) {
        let process = awkward_process(index * 10_000, ThreadId(thread));
        save(&sandbox, &Header::default().host(host.into()).pid(pid), &process);
        records.extend(process);
    }
    let lengths = Vec::from_iter(records.iter().map(|record| {
        let sound = record.span().filter(|span| span.flaw().is_none());
        format!("{}\t{}", id_of(record), sound.and_then(Span::duration).unwrap_or(0))
    }));
    let works = records.iter().filter_map(Record::work);
    let flows = Vec::from_iter(works.map(|work| format!("{}\t{}", work.parent.unwrap(), work.id)));

    export_timelines(&sandbox);
    for (file, args) in TIMELINES.into_iter().zip(["args", "debug"]) {
        let named = format!(
            "with named as (select id, dur, coalesce(extract_arg(arg_set_id, '{args}.id'),
                extract_arg(arg_set_id, '{args}.correlation')) as record from slice where category != 'warning')"
        );
        let [found_lengths, found_flows] = ask(
            &sandbox,
            file,
            [
                &format!("{named} select record, dur from named order by 1"),
                &format!(
                    "{named} select min(a.record, b.record), max(a.record, b.record)
                from flow join named a on a.id = slice_out join named b on b.id = slice_in order by 2"
                ),
            ],
        );
        assert_eq!(found_lengths, lengths, "in {file}");
        assert_eq!(found_flows, flows, "in {file}");
    }
}

#[test]
fn the_demo_imports_without_errors_with_a_flow_to_every_kernel_and_memory_on_each_gpu() {
    let sandbox = Sandbox::new();
    let output = sandbox.hsalab(&["demo", "-o", "out"]).success();
    export_timelines(&sandbox);
    let [_, counters] = TIMELINES.map(|file| {
        let [kernels, counters] = ask(
            &sandbox,
            file,
            [
                "select 1 from slice join flow on flow.slice_in = slice.id where category = 'kernel'",
                "select distinct substr(process.name, 1, 4), track.name, unit from counter
                join process_counter_track track on track.id = track_id join process using (upid)
                where value > 0 and process.name like 'gpu%' order by 1",
            ],
        );
        assert!(
            output.contains(&format!(" {} dispatches", kernels.len())),
            "{kernels:?} in {file}, for\n{output}"
        );
        counters
    });
    assert_eq!(counters, ["gpu0\tmemory in use\tbytes", "gpu1\tmemory in use\tbytes"]);
}

/// The text in `column` of each slice of a category, in order of time.
fn texts(sandbox: &Sandbox, file: &str, category: &str, column: &str) -> Vec<String> {
    let query = format!("select hex({column}) from slice where category = '{category}' order by ts");
    let [rows] = ask(sandbox, file, [&query]);
    let byte = |digits| u8::from_str_radix(str::from_utf8(digits).unwrap(), 16).unwrap();
    rows.iter().map(|row| String::from_utf8(row.as_bytes().chunks(2).map(byte).collect()).unwrap()).collect()
}

#[test]
fn any_kernel_name_arrives_as_the_same_text() {
    let long = "é".repeat(2_000);
    let plain = ["say \"a\", b", "核 🙂", "=1+1", &long];
    let hostile = Name::from(&b"two\r\nlines\x1b[2J\xff\\"[..]);
    let names = plain.map(Name::from).into_iter().chain([hostile]);
    let (sandbox, mut records) = (Sandbox::new(), Vec::<Record>::new());
    for (id, name) in (1..).zip(names) {
        records.push(Kernel::default().id(KernelId(id)).name(name).into());
        records
            .push(Dispatch::default().kernel(KernelId(id)).work(work(id, 99, Span::new(id, id + 1))).into());
    }
    save(&sandbox, &Header::default(), &records);
    export_timelines(&sandbox);
    // Perfetto leaves JSON's `\u` escapes as they are.
    let hostile = [r"two\u000d\u000alines\u001b[2J\u005cxff\u005c", "two\r\nlines\x1b[2J\\xff\\"];
    for (file, hostile) in TIMELINES.into_iter().zip(hostile) {
        assert_eq!(texts(&sandbox, file, "kernel", "name"), [&plain[..], &[hostile]].concat(), "in {file}");
    }
}

#[test]
fn names_stay_right_after_more_of_them_than_the_export_remembers() {
    let (sandbox, padding) = (Sandbox::new(), "x".repeat(100_000));
    let marker = |id| Marker::default().id(CorrelationId(id)).text(format!("{id} {padding}").into());
    let records = Vec::from_iter((1..=100).map(|id| marker(id).span(Span::new(id, 1_000 - id)).into()));
    save(&sandbox, &Header::default(), &records);
    export::perfetto(
        &Folder::open(sandbox.path("out")).unwrap(),
        File::create(sandbox.path("names")).unwrap(),
    )
    .unwrap();
    let found = texts(&sandbox, "names", "user_annotation", "cast(name as int) || ' ' || dur");
    assert_eq!(found, Vec::from_iter((1..=100).map(|id| format!("{id} {}", 1_000 - 2 * id))));
}

/// A copy of 10 µs, a barrier of 5 µs, a pause of 25 µs and a kernel of `length` µs.
fn training_step(length: u64) -> Vec<Record> {
    let micros = |start: u64, end: u64| Span::new(EPOCH + start * 1_000, EPOCH + end * 1_000);
    let mut records = vec![
        Agent::default().kind(AgentKind::Gpu).into(),
        Kernel::default().name("gemm".into()).into(),
        Copy::default().direction(Direction::HostToDevice).work(work(11, 1, micros(10, 20))).into(),
        Barrier::default().work(work(12, 2, micros(20, 25))).into(),
        Dispatch::default().work(work(13, 3, micros(50, 50 + length))).into(),
    ];
    records.extend((1..=3).map(|id| Record::from(call(id, micros(id, id + 1)))));
    records
}

#[test]
fn holistic_trace_analysis_loads_two_ranks_and_breaks_their_time_down() {
    let sandbox = Sandbox::new();
    for (rank, length) in [(0, 100), (1, 300)] {
        let header = Header::default().pid(100 + rank).rank(Some(rank)).world_size(Some(2));
        save(&sandbox, &header, &training_step(length));
    }
    fs::create_dir(sandbox.path("ranks")).unwrap();
    for (index, file) in Folder::open(sandbox.path("out")).unwrap().trace_files().unwrap().iter().enumerate()
    {
        let json = File::create(sandbox.path(format!("ranks/{index}.json"))).unwrap();
        export::chrome(&Folder::open(file).unwrap(), json).unwrap();
    }
    let output = Ran::of(sandbox.command(format!("{VIEWER}/breakdown")).arg("ranks")).success();
    assert_eq!(
        Vec::from_iter(output.lines().filter(|line| line.starts_with("rank "))),
        [
            "rank 0: idle 25, compute 100, other 15",
            "rank 1: idle 25, compute 300, other 15",
            "rank 0: MEMORY Memcpy HtoD (Host -> Device) 10",
            "rank 0: COMPUTATION gemm 100",
            "rank 1: MEMORY Memcpy HtoD (Host -> Device) 10",
            "rank 1: COMPUTATION gemm 300",
        ]
    );
}
