//! Each stream has one identity and one row, whatever its handle.

use std::collections::{BTreeMap, BTreeSet};

use hsalab_formats::trace::{Record, StreamKind};
use serde_json::Value;

use crate::hip_trace::{Runtime, Traced};
use crate::sandbox::Sandbox;
use crate::toolchain::Toolchain::{self, Hip5, Hip6, Hip7};

/// What the program's uploads have beside their stream's number.
const UPLOAD: u64 = 1 << 17;

pub(crate) fn judge_identities(toolchain: Toolchain) {
    let sandbox = Sandbox::new();
    let traced =
        Traced::of(&sandbox, Runtime::Mock, &["--gpus", "2", &toolchain.build("traced.hip"), "identities"]);
    let mut streams = BTreeMap::<_, BTreeSet<_>>::new();
    for record in &traced.records {
        let (number, work) = match record {
            Record::Dispatch(dispatch) => (u64::from(dispatch.grid[0] / 64), dispatch.work),
            Record::Copy(copy) => (copy.bytes - UPLOAD, copy.work),
            _ => continue,
        };
        assert_eq!(traced.details(traced.cause(&work)).stream, work.stream, "{toolchain:?}");
        streams.entry(number).or_default().insert(work.stream.unwrap());
    }
    assert!(streams.values().all(|ids| ids.len() == 1), "{toolchain:?}: {streams:?}");
    let ids = Vec::from_iter(streams.into_values().flatten());
    assert_eq!(BTreeSet::from_iter(&ids).len(), 15, "{toolchain:?}: {ids:?}");
    let kinds = ids.iter().map(|&id| traced.catalogue.stream(id).unwrap().kind);
    let expected =
        [&[StreamKind::Created; 9][..], &[StreamKind::PerThread; 4], &[StreamKind::Null; 2]].concat();
    assert_eq!(Vec::from_iter(kinds), expected, "{toolchain:?}");

    let timeline = sandbox.hsalab(&["export", "--format", "chrome", "out"]).success();
    let timeline: Value = serde_json::from_str(&timeline).unwrap();
    let events = || timeline["traceEvents"].as_array().unwrap().iter();
    let named = events().filter(|event| event["name"] == "thread_name");
    let rows =
        BTreeMap::from_iter(named.map(|row| (row["tid"].as_u64(), row["args"]["name"].as_str().unwrap())));
    assert!(!rows.values().any(|row| row.starts_with("thread") && row.contains("overlap")), "{rows:?}");
    for work in events().filter(|event| event["cat"] == "kernel" || event["cat"] == "gpu_memcpy") {
        let row = rows[&work["tid"].as_u64()];
        assert_eq!(row.split(' ').nth(1), work["args"]["hip stream"].as_str(), "{row}");
        assert!(
            !row.contains("overlap") && (work["cat"] != "kernel" || work["args"]["queue"].is_u64()),
            "{row}"
        );
    }
    let report = sandbox.hsalab(&["report", "--json", "out"]).success();
    assert_eq!(report.matches("\"stream ").count(), 15, "{report}");
}

#[test]
fn reused_per_thread_and_null_handles_are_told_apart_in_the_trace_and_its_timelines() {
    [Hip5, Hip6, Hip7].into_iter().for_each(judge_identities);
}

#[test]
fn a_launch_whose_stream_is_in_a_structure_has_it() {
    let traced =
        Traced::of(&Sandbox::new(), Runtime::Mock, &[&Hip7.build("traced.hip"), "configured-launch"]);
    let [dispatch] = traced.dispatches().collect::<Vec<_>>()[..] else { panic!("not one kernel") };
    let call = traced.cause(&dispatch.work);
    assert_eq!(
        (traced.name(call).as_str(), dispatch.work.stream),
        ("hipLaunchKernelExC", traced.streams()[0])
    );
    assert_eq!(traced.details(call).kernel, Some(dispatch.kernel));
}

#[test]
fn streams_that_share_a_hardware_queue_keep_their_kernels_whichever_thread_rings() {
    let on_mock = ["1", "2", "3", "4"].map(|seed| (Hip7, Runtime::Mock, vec!["--seed", seed]));
    let on_rocr = [(Hip6, Runtime::Rocr("6.3.3"), vec![]), (Hip7, Runtime::Rocr("7.2.4"), vec![])];
    let without_barriers = (Hip7, Runtime::Mock, vec!["--seed", "2", "--only", "hip*,kernel_dispatch"]);
    for (toolchain, runtime, options) in on_mock.into_iter().chain(on_rocr).chain([without_barriers]) {
        let program = toolchain.build("traced.hip");
        let traced = Traced::of(&Sandbox::new(), runtime, &[&options[..], &[&program, "crowded"]].concat());
        let mut launchers = BTreeMap::<_, BTreeMap<_, u32>>::new();
        for dispatch in traced.dispatches() {
            let (work, call) = (dispatch.work, traced.cause(&dispatch.work));
            assert_eq!((call.thread, traced.details(call).stream), (work.thread, work.stream));
            *launchers.entry(dispatch.grid[0]).or_default().entry((work.thread, work.stream)).or_default() +=
                1;
        }
        let counts = Vec::from_iter(launchers.values().map(|it| Vec::from_iter(it.values().copied())));
        assert_eq!(counts, [[420]; 12], "{toolchain:?} on {runtime:?} with {options:?}");
    }
}
