//! What `check` and `report` make of other tools' traces.

use hsalab::check::{Rule, Verdict};
use hsalab_formats::import;

use crate::sandbox::Sandbox;

fn check(events: &[String], ending: &str) -> Verdict {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!(r#"{{"traceEvents": [{}{ending}"#, events.join(","))).unwrap();
    hsalab::check(&import::open(&file).unwrap()).unwrap()
}

fn event(category: &str, correlation: u64, start: u64, length: u64) -> String {
    format!(
        r#"{{"ph": "X", "cat": "{category}", "name": "hipX", "pid": 1, "tid": 1, "ts": {start}, "dur": {length},
            "args": {{"correlation": {correlation}}}}}"#
    )
}

#[test]
fn work_without_its_call_passes_and_the_verdict_says_what_was_not_checked() {
    let verdict = check(&[event("kernel", 0, 10, 5), event("kernel", 4, 12, 5)], "]}");
    let text = verdict.to_string();
    assert!(verdict.is_clean() && text.contains("imported from Kineto JSON"), "{text}");
    assert!(text.contains("not checked: whether records were lost"), "{text}");
}

#[test]
fn a_kernel_long_before_its_launch_is_found() {
    let verdict = check(&[event("kernel", 4, 10, 5), event("cuda_runtime", 4, 5_000, 5)], "]}");
    assert_eq!(verdict.count(Rule::OutOfOrder), 1, "{verdict}");
}

#[test]
fn calls_that_overlap_on_one_thread_are_found() {
    let verdict = check(&[event("cuda_runtime", 1, 10, 10), event("cuda_runtime", 2, 15, 10)], "]}");
    assert_eq!(verdict.count(Rule::OutOfOrder), 1, "{verdict}");
}

#[test]
fn a_truncated_file_is_incomplete() {
    let verdict = check(&[event("kernel", 4, 10, 5)], r#", {"ph""#);
    assert_eq!(verdict.count(Rule::Incomplete), 1, "{verdict}");
}

#[test]
fn an_import_without_records_does_not_pass() {
    let sandbox = Sandbox::new();
    let unknown_events = format!("[{}]", event("python_function", 1, 10, 5));
    for content in [r#"{"traceEvents": []}"#, &unknown_events, "Kernel_Name,Start_Timestamp,End_Timestamp\n"]
    {
        std::fs::write(sandbox.path("empty"), content).unwrap();
        let ran = sandbox.hsalab(&["check", "empty"]);
        assert!(ran.code == Some(1) && ran.stdout.starts_with("nothing to check"), "{ran}");
    }
}

#[test]
fn markers_or_allocations_alone_are_not_taken_for_an_empty_trace() {
    let sandbox = Sandbox::new();
    let marker = format!("[{}]", event("user_annotation", 0, 10, 5));
    let allocation = "Operation,Address,Allocation_Size,Start_Timestamp,End_Timestamp\nALLOCATE,16,8,1,2\n";
    for (content, records) in [(&*marker, "1 marker, 0 allocations"), (allocation, "0 markers, 1 allocation")]
    {
        std::fs::write(sandbox.path("trace"), content).unwrap();
        assert!(sandbox.hsalab(&["check", "trace"]).success().starts_with("check passed"));
        let text = sandbox.hsalab(&["report", "trace"]).success();
        assert!(text.contains(&format!("Records  {records}\n")), "{text}");
    }
}

#[test]
fn of_several_files_the_truncated_one_is_named() {
    let (sandbox, kernel) = (Sandbox::new(), event("kernel", 4, 10, 5));
    let files = [
        ("json/a.json", format!(r#"{{"traceEvents": [{kernel}]}}"#)),
        ("json/cut.json", format!(r#"{{"traceEvents": [{kernel}, {{"ph""#)),
        ("csv/hip_api_trace.csv", "Function,Start_Timestamp,End_Timestamp\nhipFree,1,2\n".into()),
        ("csv/kernel_trace.csv", "Kernel_Name,Start_Timestamp,End_Timestamp\nf,3,4\nf,5".into()),
    ];
    for (name, content) in files {
        std::fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
        std::fs::write(sandbox.path(name), content).unwrap();
    }
    for (folder, file) in [("json", "cut.json"), ("csv", "kernel_trace.csv")] {
        let text = sandbox.hsalab(&["report", folder]).success();
        let warning = format!("warning: {folder}/{file}: incomplete: the file is truncated\n\n");
        assert!(text.starts_with(&warning), "{text}");
    }
}

#[test]
fn idle_gpus_do_not_crowd_the_busy_one_out_of_a_short_report() {
    let sandbox = Sandbox::new();
    let trace = r#"{"deviceProperties": [{"id": 0}, {"id": 1}, {"id": 2, "name": "busy one"}], "traceEvents": [
        {"ph": "X", "cat": "kernel", "name": "f", "ts": 10, "dur": 5, "args": {"device": 2}}]}"#;
    std::fs::write(sandbox.path("trace"), trace).unwrap();
    let text = sandbox.hsalab(&["report", "trace", "--top", "1"]).success();
    assert!(text.contains("gpu2  busy one\n") && text.contains("(2 others)"), "{text}");
}

#[test]
fn a_rank_that_left_an_empty_or_unrecognisable_file_is_not_passed_over() {
    let (sandbox, whole) = (Sandbox::new(), format!("[{}]", event("kernel", 4, 10, 5)));
    for (name, content) in [("0.json", &*whole), ("1.json", ""), ("2.json", r#"{"schemaV"#), ("err.log", "")]
    {
        std::fs::write(sandbox.path(name), content).unwrap();
    }
    let ran = sandbox.hsalab(&["check", "."]);
    assert!(ran.code == Some(1) && ran.stdout.starts_with("incomplete: ./1.json: "), "{ran}");
    let text = sandbox.hsalab(&["report", "."]).success();
    assert_eq!(
        Vec::from_iter(text.lines().take(3)),
        [
            "warning: ./1.json: the file is empty or ends inside its header",
            "note: ./2.json: left out, since it does not begin like Kineto JSON",
            ""
        ]
    );
}

#[test]
fn an_import_without_records_is_refused_with_what_it_has_instead() {
    let sandbox = Sandbox::new();
    std::fs::write(sandbox.path("other"), format!("[{}]", event("xla_op", 1, 10, 5))).unwrap();
    for words in [&["report", "other"][..], &["export", "other", "-f", "text"], &["diff", "other", "other"]] {
        let ran = sandbox.hsalab(words);
        assert!(
            ran.code == Some(2)
                && ran.stderr.contains("no calls, markers or device work; other: not imported: 1 xla_op"),
            "{ran}"
        );
    }
}

#[test]
fn report_and_check_count_a_memset_apart_from_kernels() {
    let sandbox = Sandbox::new();
    std::fs::write(
        sandbox.path("in"),
        format!("[{}, {}]", event("kernel", 1, 10, 5), event("gpu_memset", 2, 20, 5)),
    )
    .unwrap();
    assert!(sandbox.hsalab(&["check", "in"]).success().contains("1 dispatch, 1 memset, 0 copies"));
    assert!(sandbox.hsalab(&["report", "in"]).success().contains("1 kernel, 0 copies, 1 memset"));
}

#[test]
fn a_table_of_counters_is_not_taken_for_another_tools_records() {
    let sandbox = Sandbox::new();
    let table =
        "Correlation_Id,Dispatch_Id,Agent_Id,Kernel_Name,Counter_Name,Counter_Value\n1,1,1,k,SQ_WAVES,4\n";
    std::fs::write(sandbox.path("counter_collection.csv"), table).unwrap();
    let ran = sandbox.hsalab(&["check", "counter_collection.csv"]);
    assert!(ran.stderr.contains("holds hardware counters") && !ran.stderr.contains("--truth"), "{ran}");
}
