//! Work leads through its HIP call to its ROCTx range, with Debian's libroctx64, on the mock and the real runtime.

use std::collections::BTreeMap;

use hsalab::check::Rule;
use hsalab_formats::folder::Folder;
use hsalab_formats::trace::{Copy, Dispatch, Memset, Reader, Record, Writer};
use serde_json::Value;

use crate::hip_trace::{Runtime, STACKS, Traced};
use crate::sandbox::Sandbox;
use crate::toolchain::Toolchain;

const WITHOUT_HSA: [&str; 4] = ["--hip-trace", "--marker-trace", "--kernel-trace", "--memory-copy-trace"];

fn trace(sandbox: &Sandbox, (toolchain, runtime): (Toolchain, Runtime), options: &[&str]) -> Traced {
    Traced::of(sandbox, runtime, &[options, &[&toolchain.build_with("markers.hip", &["-lroctx64"])]].concat())
}

#[test]
fn fills_kernels_and_copies_lead_to_their_hip_calls_and_on_to_their_ranges() {
    for (stack, options) in STACKS.into_iter().flat_map(|stack| [(stack, &[][..]), (stack, &WITHOUT_HSA)]) {
        let traced = trace(&Sandbox::new(), stack, options);
        assert_eq!(traced.ran.stdout, "levels 2, range 1, unbalanced -1\n");
        assert!(traced.ran.stderr.contains("ignored a roctxRangePop"), "{}", traced.ran);
        let markers = traced.records.iter().filter_map(|record| match record {
            Record::Marker(marker) => Some((Some(marker.id), marker)),
            _ => None,
        });
        let markers: BTreeMap<_, _> = markers.collect();
        let texts = Vec::from_iter(markers.values().map(|marker| marker.text.to_string()));
        assert_eq!(texts, ["main", "all steps", "first", "filled", "second", "filled"]);

        let mut chains = BTreeMap::new();
        for record in &traced.records {
            let kind = match record {
                Record::Memset(_) => "fill",
                Record::Dispatch(_) => "kernel",
                Record::Copy(_) => "copy",
                _ => continue,
            };
            let call = traced.cause(record.work().unwrap());
            let range = markers[&call.parent];
            if let Some(outer) = markers.get(&range.parent) {
                chains.insert(
                    call.id,
                    format!("{kind} < {} < {} < {}", traced.name(call), range.text, outer.text),
                );
            }
        }
        let work = ["fill < hipMemsetAsync", "kernel < hipLaunchKernel", "copy < hipMemcpyAsync"];
        let expected = ["first", "second"].map(|range| work.map(|work| format!("{work} < {range} < main")));
        assert_eq!(Vec::from_iter(chains.into_values()), expected.concat(), "{stack:?} {options:?}");
    }
}

#[test]
fn the_report_and_exports_show_every_layer_and_flows_start_at_hip_calls() {
    let sandbox = Sandbox::new();
    trace(&sandbox, (Toolchain::Hip6, Runtime::Mock), &[]);
    let report = sandbox.hsalab(&["report", "out"]).success();
    for part in ["HIP calls", "hipSetDevice: hipErrorInvalidDevice", "Markers", "all steps", "memset"] {
        assert!(report.contains(part), "no {part} in:\n{report}");
    }
    let text = sandbox.hsalab(&["export", "out", "-f", "text"]).success();
    for parts in
        [["hipSetDevice", "=hipErrorInvalidDevice"], ["memset bytes=4096", "stream=#"], ["t1.1", "main"]]
    {
        assert!(text.lines().any(|line| parts.iter().all(|part| line.contains(part))), "no {parts:?}");
    }

    let chrome: Value =
        serde_json::from_str(&sandbox.hsalab(&["export", "out", "-f", "chrome"]).success()).unwrap();
    let events = chrome["traceEvents"].as_array().unwrap();
    let named = |name: &'static str| events.iter().filter(move |event| event["name"] == name);
    let flow_at = |phase: &str, slice: &Value| {
        let is_here =
            |flow: &&Value| flow["ph"] == phase && flow["tid"] == slice["tid"] && flow["ts"] == slice["ts"];
        Vec::from_iter(named("ac2g").filter(is_here).map(|flow| flow["id"].clone()))
    };
    assert_eq!(named("step").count(), 2);
    for (launch, kernel) in named("hipLaunchKernel").zip(named("step")) {
        assert!(flow_at("s", launch).contains(&flow_at("f", kernel)[0]), "{launch} {kernel}");
        for key in ["correlation", "hip stream"] {
            assert!(!kernel["args"][key].is_null() && launch["args"][key] == kernel["args"][key], "{key}");
        }
    }
}

#[test]
fn tampering_with_a_fill_or_a_join_is_caught() {
    for options in [&[][..], &WITHOUT_HSA] {
        let sandbox = Sandbox::new();
        let traced = trace(&sandbox, (Toolchain::Hip6, Runtime::Mock), options);
        let truth = sandbox.path("out");
        let header =
            Reader::open(Folder::open(&truth).unwrap().trace_files().unwrap()[0]).unwrap().header().clone();
        let assert_caught = |rule: Rule, change: &dyn Fn(Record) -> Option<Record>| {
            let folder = tempfile::tempdir().unwrap();
            let mut writer = Writer::create_for(folder.path(), &header).unwrap();
            traced
                .records
                .iter()
                .cloned()
                .filter_map(change)
                .for_each(|record| writer.write(&record).unwrap());
            writer.finish().unwrap();
            let verdict =
                hsalab::check(&Folder::open(folder.path()).unwrap().with_truth_from(&truth).unwrap());
            assert!(verdict.unwrap().count(rule) > 0, "no {rule} with {options:?}");
        };
        let launches = Vec::from_iter(traced.dispatches().map(|dispatch| traced.cause(&dispatch.work).id));
        let first_parent = traced.dispatches().next().unwrap().work.parent;

        assert_caught(Rule::Missing, &|record| (!matches!(record, Record::Memset(_))).then_some(record));
        assert_caught(Rule::WrongName, &|record| match record {
            Record::Dispatch(Dispatch { work, packet, .. }) => {
                Some(Memset::default().work(work).packet(packet).into())
            }
            other => Some(other),
        });
        assert_caught(Rule::WrongName, &|record| match record {
            Record::Copy(Copy { work, packet: Some(packet), .. }) => {
                Some(Memset::default().work(work).packet(packet).into())
            }
            other => Some(other),
        });
        assert_caught(Rule::WrongParent, &|record| match record {
            Record::Dispatch(dispatch) => Some(dispatch.work(dispatch.work.parent(first_parent)).into()),
            other => Some(other),
        });
        assert_caught(Rule::WrongParent, &|record| match record {
            Record::Call(call) if launches.contains(&call.id) => Some(call.parent(None).into()),
            other => Some(other),
        });
    }
}
