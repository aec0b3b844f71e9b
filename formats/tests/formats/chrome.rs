//! The Kineto JSON export.

use std::collections::BTreeSet;

use hsalab_formats::trace::*;
use hsalab_formats::*;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::generate;
use crate::sample::{call, header, save};

fn export(processes: &[(Header, &[Record])]) -> (String, Value) {
    let (output, mut text) = (tempfile::tempdir().unwrap(), Vec::new());
    processes.iter().for_each(|(header, records)| save(output.path(), header, records));
    export::chrome(&Folder::open(output.path()).unwrap(), &mut text).unwrap();
    let value = serde_json::from_slice(&text).unwrap();
    (String::from_utf8(text).unwrap(), value)
}

fn events<'a>(trace: &'a Value, phase: &str) -> Vec<&'a Value> {
    trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == phase).collect()
}

fn row(event: &Value) -> [u64; 2] {
    ["pid", "tid"].map(|key| event[key].as_u64().unwrap())
}

fn extent(event: &Value) -> (u64, u64) {
    let [start, length] = ["ts", "dur"].map(|key| (event[key].as_f64().unwrap_or(0.0) * 1e3).round() as u64);
    (start, start + length)
}

fn dispatch(id: u64, parent: u64, span: Span) -> Record {
    let work = Work::default().id(CorrelationId(id)).parent(Some(CorrelationId(parent))).span(span);
    Dispatch::default().work(work).grid([100, 1, 1]).workgroup([64, 1, 1]).into()
}

fn spans() -> impl Strategy<Value = Vec<Span>> {
    prop::collection::vec((0..12_u64, 0..12_u64).prop_map(|(start, end)| Span::new(start, end)), 1..12)
}

proptest! {
    #![proptest_config(generate::seeded(64))]

    #[test]
    fn any_trace_gives_printable_json_with_a_slice_per_timed_record(records in generate::records()) {
        let (text, trace) = export(&[(header(7), &records)]);
        prop_assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
        prop_assert_eq!(events(&trace, "X").len(), records.iter().filter_map(Record::span).count());
    }

    #[test]
    fn no_row_has_a_partial_overlap_and_each_kernel_has_its_flow(calls in spans(), kernels in spans()) {
        let mut records: Vec<_> = (100..).zip(&kernels).map(|(id, &span)| dispatch(id, 1 + id % calls.len() as u64, span)).collect();
        records.extend((1..).zip(&calls).map(|(id, &span)| Record::from(call(id, span))));
        let (_, trace) = export(&[(header(7), &records)]);
        let slices = events(&trace, "X");
        for (left, right) in slices.iter().flat_map(|left| slices.iter().map(move |right| (left, right))) {
            let ((start, end), (other_start, other_end)) = (extent(left), extent(right));
            prop_assert!(row(left) != row(right) || !(start < other_start && other_start < end && end < other_end));
        }
        let place = |event: &Value| trace["traceEvents"].as_array().unwrap().iter().position(|it| it == event);
        // Of the events at one time, Perfetto takes those with a length first, and the rest in the file's order.
        let precedes = |slice: &Value, flow: &Value| extent(slice).1 > extent(slice).0 || place(slice) < place(flow);
        let bound = |flow: &Value| slices.iter().rfind(|it| row(it) == row(flow) && it["ts"] == flow["ts"] && precedes(it, flow)).unwrap();
        let (starts, ends) = (events(&trace, "s"), events(&trace, "f"));
        prop_assert_eq!((starts.len(), ends.len()), (kernels.len(), kernels.len()));
        for end in ends {
            let start = starts.iter().find(|start| start["id"] == end["id"]).unwrap();
            let order = |flow| (extent(flow), place(flow));
            prop_assert!(order(start) < order(end), "a viewer must meet a flow's start first");
            prop_assert_eq!(&bound(start)["args"]["correlation"], &bound(end)["args"]["correlation"]);
        }
    }
}

#[test]
fn a_kernel_is_written_as_kineto_writes_it() {
    const EPOCH: u64 = 1_700_000_000_000_000_001;
    let records = [
        Agent::default().kind(AgentKind::Gpu).index(1).name("gfx1100".into()).into(),
        Kernel::default().name("_Z5saxpyPf".into()).into(),
        dispatch(2, 1, Span::new(EPOCH + 1_500, EPOCH + 1_527)),
        call(1, Span::new(EPOCH, EPOCH + 10)).into(),
    ];
    let (text, trace) = export(&[(header(7).rank(Some(3)), &records)]);
    assert!(text.contains(r#""rank": 3"#));
    assert_eq!(trace["baseTimeNanoseconds"], EPOCH);
    assert_eq!(trace["deviceProperties"][0]["computeMajor"], 11);
    let kernel = events(&trace, "X").into_iter().find(|event| event["cat"] == "kernel").unwrap();
    assert_eq!((&kernel["name"], extent(kernel)), (&json!("saxpy(float*)"), (1_500, 1_527)));
    let args = ["device", "stream", "correlation", "grid", "block"].map(|key| &kernel["args"][key]);
    assert_eq!(json!(args), json!([1, 1, 1, [2, 1, 1], [64, 1, 1]]));
}

#[test]
fn flawed_times_are_flagged_instants_that_do_not_move_the_base() {
    let records = [
        call(1, Span::new(900, 950)).into(),
        dispatch(2, 1, Span::new(0, 0)),
        dispatch(3, 1, Span::new(990, 980)),
    ];
    let (_, trace) = export(&[(header(7), &records)]);
    let flawed =
        events(&trace, "X").into_iter().filter_map(|it| Some((it["args"]["flaw"].as_str()?, extent(it))));
    assert_eq!(flawed.collect::<Vec<_>>(), [("zero times", (50, 50)), ("inverted times", (90, 90))]);
}

#[test]
fn a_hostile_name_stays_text() {
    let name = Name::from(&b"\"},\n\x1b[2J\\\xc2\x9b\xc3\xa9\xff"[..]);
    let (_, trace) =
        export(&[(header(7), &[Kernel::default().name(name).into(), dispatch(2, 1, Span::new(1, 2))])]);
    assert_eq!(events(&trace, "X")[0]["name"], "\"},\n\x1b[2J\\\u{9b}é\\xff");
}

#[test]
fn processes_with_the_same_ids_stay_apart() {
    let records = [call(1, Span::new(1, 2)).into(), dispatch(2, 1, Span::new(3, 4))];
    let (_, trace) = export(&[(header(7), &records), (header(7).host("other".into()), &records)]);
    let distinct = |phase, key: &str| {
        events(&trace, phase).iter().map(|it| it[key].as_u64()).collect::<BTreeSet<_>>().len()
    };
    assert_eq!((distinct("X", "pid"), distinct("f", "id")), (4, 2));
}

#[test]
fn each_kind_of_work_has_its_own_category() {
    let work = |id| Work::default().id(CorrelationId(id)).span(Span::new(id, id + 1));
    let records = [
        Dispatch::default().work(work(1)).into(),
        Memset::default().work(work(2)).into(),
        Barrier::default().work(work(3)).into(),
        Copy::default().work(work(4)).into(),
    ];
    let (_, trace) = export(&[(header(7), &records)]);
    let categories = Vec::from_iter(events(&trace, "X").iter().map(|event| &event["cat"]));
    assert_eq!(categories, ["kernel", "gpu_memset", "cuda_sync", "gpu_memcpy"]);
}

#[test]
fn a_call_is_on_its_threads_row_and_no_device_has_a_pid_that_a_process_could_have() {
    let records = [call(1, Span::new(1, 2)).thread(ThreadId(8)).into(), dispatch(2, 1, Span::new(3, 4))];
    let (_, trace) = export(&[(header(7), &records)]);
    let [call, kernel] = events(&trace, "X")[..] else { panic!("not two slices") };
    assert_eq!(row(call), [7, 8]);
    assert!(row(kernel)[0] > 1 << 22);
}

/// The name of each slice's row, by the id of its record.
fn row_names(records: &[Record]) -> Vec<String> {
    let (_, trace) = export(&[(header(7), records)]);
    let names = events(&trace, "M");
    let name = |slice| names.iter().find(|it| it["name"] == "thread_name" && row(it) == row(slice)).unwrap();
    let mut slices = events(&trace, "X");
    slices.sort_by_key(|slice| slice["args"]["id"].as_u64().or(slice["args"]["correlation"].as_u64()));
    slices.into_iter().map(|slice| name(slice)["args"]["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn nested_and_instant_calls_stay_on_their_threads_row_when_they_start_with_a_launch() {
    let call = |id, start, end| call(id, Span::new(start, end)).thread(ThreadId(8));
    let records = [
        call(1, 10, 20).into(),
        call(2, 10, 15).parent(Some(CorrelationId(1))).into(),
        call(3, 20, 20).into(),
        call(4, 20, 20).into(),
        call(5, 20, 30).into(),
        dispatch(6, 1, Span::new(40, 41)),
        dispatch(7, 3, Span::new(42, 43)),
        dispatch(8, 5, Span::new(44, 45)),
    ];
    assert_eq!(row_names(&records)[..5], ["thread 8"; 5]);
}

#[test]
fn a_range_that_ends_within_a_call_gives_way_to_it() {
    let range = |id, end| {
        let range = Marker::default().id(CorrelationId(id)).kind(MarkerKind::ProcessRange);
        range.thread(ThreadId(8)).span(Span::new(id, end)).into()
    };
    let records = [range(1, 30), range(2, 15), call(3, Span::new(10, 20)).thread(ThreadId(8)).into()];
    assert_eq!(row_names(&records), ["thread 8", "thread 8 (overlap 1)", "thread 8"]);
}

#[test]
fn a_streams_kernels_and_copies_share_a_row_whatever_their_queue() {
    let work = |id, stream: Option<u64>| {
        Work::default().id(CorrelationId(id)).span(Span::new(id, id + 1)).stream(stream.map(Handle))
    };
    let on = |queue| Packet::default().queue(QueueId(queue));
    let records = [
        Stream::default().kind(StreamKind::Null).into(),
        Stream::default().id(Handle(1)).kind(StreamKind::Created).into(),
        Dispatch::default().work(work(1, Some(0))).packet(on(5)).into(),
        Dispatch::default().work(work(2, Some(1))).packet(on(5)).into(),
        Memset::default().work(work(3, Some(1))).packet(on(6)).into(),
        Copy::default().work(work(4, Some(1))).into(),
        Barrier::default().work(work(5, Some(1))).packet(on(5)).into(),
        Dispatch::default().work(work(6, None)).packet(on(6)).into(),
        Copy::default().work(work(7, None)).into(),
        Dispatch::default().work(work(8, Some(0x55aa_0000_1000))).packet(on(5)).into(),
    ];
    let streams = ["stream 0 (null)", "stream 1", "stream 1", "stream 1"];
    assert_eq!(
        row_names(&records),
        [streams, ["queue 5", "queue 6", "copies", "stream 0x55aa00001000"]].concat()
    );
}
