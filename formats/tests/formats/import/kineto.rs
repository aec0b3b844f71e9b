//! Kineto's JSON.

use hsalab_formats::trace::Direction;
use hsalab_formats::{CorrelationId, ExternalId, Origin, Span, ThreadId};

use super::{KINETO, all, open, read};

#[test]
fn times_are_exact_nanoseconds_from_a_base_that_follows_the_events() {
    let start = 1_735_632_360_000_000_000 + 4_203_669_603_030_001;
    assert_eq!(all!(read(KINETO), Dispatch)[0].work.span, Span::new(start, start + 6_239));
}

#[test]
fn work_takes_what_it_lacks_from_its_call_wherever_that_is() {
    let process = read(KINETO);
    let (relu, copy) = (all!(process, Dispatch)[0], all!(process, Copy)[0]);
    assert_eq!((relu.work.parent, relu.work.thread), (Some(CorrelationId(11)), ThreadId(501)));
    assert_eq!(relu.work.external, Some(ExternalId(13)));
    assert_eq!((relu.grid, relu.workgroup, relu.lds_size), ([384, 2, 1], [128, 1, 1], 512));
    assert_eq!((copy.bytes, copy.direction), (2560, Direction::HostToDevice));
    assert_eq!(process.catalogue.agent_name(copy.source), "cpu0");
    assert_eq!(process.catalogue.agent_name(copy.destination), "gpu2");
}

#[test]
fn the_grid_of_an_extended_launch_is_already_in_work_items() {
    assert_eq!(all!(read(KINETO), Dispatch)[1].grid, [65536, 1, 1]);
}

#[test]
fn the_header_and_the_devices_are_kept() {
    let process = read(KINETO);
    let header = &process.header;
    assert_eq!((header.origin, header.pid, header.world_size), (Some(Origin::Kineto), 500, Some(8)));
    assert_eq!(header.title(), "python3 (rank 3)");
    let [relu, gemm] = all!(process, Dispatch)[..] else { panic!() };
    let gpu = process.catalogue.agent(relu.packet.agent).unwrap();
    assert_eq!((gpu.index, gpu.compute_units, gpu.waves_per_unit), (2, 104, 32));
    assert_ne!(relu.packet.queue, gemm.packet.queue, "each device has its own stream 0");
}

#[test]
fn an_operator_is_a_range_around_its_calls_and_the_rest_is_counted() {
    let process = read(KINETO);
    let [operator] = &all!(process, Marker)[..] else { panic!() };
    assert_eq!(operator.text, "aten::relu");
    assert_eq!(all!(process, Call).iter().filter(|call| call.parent == Some(operator.id)).count(), 1);
    assert!(open(KINETO).unwrap().notes()[0].ends_with("input: not imported: 1 python_function"));
}

#[test]
fn a_bare_array_may_be_left_open_and_may_begin_at_zero() {
    let event =
        r#"{"ph": "X", "cat": "Kernel", "name": "k", "pid": "0", "tid": "stream 7", "ts": 0, "dur": 1e1}"#;
    for file in [format!("[{event}]"), format!("[{event},\n"), format!("[{event},]")] {
        let process = read(file);
        assert_eq!(all!(process, Dispatch)[0].work.span.duration(), Some(10_000));
        assert_eq!(process.gaps, [""; 0]);
    }
}

#[test]
fn a_slice_without_a_duration_has_no_end_and_is_not_taken_for_an_instant() {
    let process = read(r#"[{"ph": "X", "cat": "kernel", "name": "k", "ts": 5}]"#);
    assert_eq!(all!(process, Dispatch)[0].work.span, Span::new(5_000, 0));
}

#[test]
fn names_stay_intact() {
    let long = "x".repeat(2_000);
    let names: [(&[u8], &[u8]); 5] = [
        (br#"a \"b\", c\n\u00e9\ud83d\ude00"#, "a \"b\", c\né😀".as_bytes()),
        (b"bare\n\x1b[2J", b"bare\n\x1b[2J"),
        (b"\xff\xc3 \\\\ \xed\xb2\x80", b"\xff\xc3 \\ \xed\xb2\x80"),
        (br"python \udcff", b"python \xff"),
        (long.as_bytes(), long.as_bytes()),
    ];
    for (written, meant) in names {
        let process =
            read([br#"[{"ph": "X", "cat": "kernel", "ts": 1, "name": ""#, written, br#""}]"#].concat());
        assert_eq!(process.catalogue.kernel_name(all!(process, Dispatch)[0].kernel).as_bytes(), meant);
    }
}

#[test]
fn calls_that_share_a_correlation_id_or_have_none_get_ids_of_their_own() {
    let call = |ts, id| {
        format!(r#"{{"ph": "X", "cat": "cuda_runtime", "ts": {ts}, "args": {{"correlation": {id}}}}}"#)
    };
    let process = read(format!("[{}, {}, {}]", call(1, 7), call(2, 7), call(3, -1)));
    assert_eq!(all!(process, Call).iter().map(|call| call.id.0).collect::<Vec<_>>(), [7, 9, 8]);
}

/// The events of the `chrome` export of a file with these.
fn exported(events: &str) -> Vec<serde_json::Value> {
    let mut json = Vec::new();
    hsalab_formats::export::chrome(
        &super::open(format!(r#"{{"traceEvents": [{events}]}}"#)).unwrap(),
        &mut json,
    )
    .unwrap();
    serde_json::from_slice::<serde_json::Value>(&json).unwrap()["traceEvents"].as_array().unwrap().clone()
}

#[test]
fn an_export_keeps_operators_with_their_shapes_streams_and_the_ids_of_flows() {
    let events = exported(
        r#"{"ph": "X", "cat": "user_annotation", "name": "step", "pid": 7, "tid": 7, "ts": 90, "dur": 60},
        {"ph": "X", "cat": "cpu_op", "name": "aten::mul", "pid": 7, "tid": 7, "ts": 100, "dur": 20,
         "args": {"External id": 1, "Input Dims": [[2,
            3], []], "Input type": ["a  b\\"]}},
        {"ph": "X", "cat": "cuda_runtime", "name": "hipLaunchKernel", "pid": 7, "tid": 7, "ts": 105, "dur": 5, "args": {"correlation": 40}},
        {"ph": "X", "cat": "kernel", "name": "scale", "pid": 2, "tid": 0, "ts": 104, "dur": 3, "args": {"stream": 0, "correlation": 40}},
        {"ph": "X", "cat": "gpu_memcpy", "name": "Memcpy HtoD", "pid": 2, "tid": 0, "ts": 130, "dur": 3, "args": {"stream": 0}},
        {"ph": "X", "cat": "gpu_memset", "name": "Memset", "pid": 2, "tid": 9, "ts": 140, "dur": 2, "args": {"stream": 9}}"#,
    );
    let find = |key: &str, value: &str| events.iter().find(|event| event[key] == value).unwrap();
    assert_eq!(find("name", "step")["cat"], "user_annotation");
    let operator = find("cat", "cpu_op");
    assert_eq!(operator["args"]["Input Dims"], serde_json::json!([[2, 3], []]));
    assert_eq!(
        (&operator["name"], &operator["args"]["Input type"][0]),
        (&"aten::mul".into(), &"a  b\\".into())
    );
    assert_eq!(
        ["kernel", "gpu_memcpy", "gpu_memset"].map(|kind| find("cat", kind)["args"]["stream"].clone()),
        [0, 0, 9]
    );
    assert_eq!(["s", "f"].map(|phase| find("ph", phase)["id"].clone()), [40, 40]);
    assert_eq!(
        (&find("ph", "s")["tid"], &find("ph", "f")["tid"]),
        (&7.into(), &find("cat", "kernel")["tid"])
    );
}

#[test]
fn a_call_has_its_size_under_either_name() {
    for key in ["size", "bytes"] {
        let args = format!(r#"{{"{key}": 4096, "correlation": 1}}"#);
        let process = read(format!(
            r#"[{{"ph": "X", "cat": "cuda_runtime", "name": "hipMalloc", "ts": 1, "dur": 2, "args": {args}}}]"#
        ));
        assert_eq!(all!(process, CallDetails)[0].bytes, Some(4096));
    }
}

#[test]
fn without_a_launch_by_name_a_call_and_its_kernel_share_an_external_id() {
    for (function, expected) in
        [("hsa_signal_store_relaxed", serde_json::json!(4)), ("hipLaunchKernel", serde_json::Value::Null)]
    {
        let events = exported(&format!(
            r#"{{"ph": "X", "cat": "cuda_runtime", "name": "{function}", "ts": 1, "dur": 1, "args": {{"correlation": 4}}}},
               {{"ph": "X", "cat": "kernel", "name": "k", "ts": 3, "dur": 1, "args": {{"correlation": 4}}}}"#
        ));
        let slices = events.iter().filter(|event| event["ph"] == "X");
        assert_eq!(Vec::from_iter(slices.map(|slice| &slice["args"]["External id"])), [&expected; 2]);
    }
}
