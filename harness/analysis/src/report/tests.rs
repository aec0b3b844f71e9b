use hsalab_formats::trace::*;
use hsalab_formats::{
    Address, AgentId, CorrelationId, Folder, Header, KernelId, OperationId, QueueId, Span, shorten,
};
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::{Report, units};

/// The report of processes that each see one GPU.
fn report_of(processes: impl IntoIterator<Item = (Header, Vec<Record>)>) -> Report {
    let output = tempfile::tempdir().unwrap();
    for (header, records) in processes {
        let mut writer = Writer::create_for(output.path(), &header).unwrap();
        let gpu = Agent::default().kind(AgentKind::Gpu).name("gfx90a".into());
        [gpu.into()].into_iter().chain(records).for_each(|record| writer.write(&record).unwrap());
        writer.finish().unwrap();
    }
    Report::of(&Folder::open(output.path()).unwrap()).unwrap()
}

fn report(records: impl IntoIterator<Item = Record>) -> Report {
    report_of([(Header::default().pid(7), Vec::from_iter(records))])
}

fn plain(report: &Report) -> String {
    let styles = ["0", "1", "2", "32", "33", "36"];
    styles.iter().fold(report.to_string(), |text, style| text.replace(&format!("\x1b[{style}m"), ""))
}

/// A report without styles, and with single spaces between columns.
fn squeezed(report: &Report) -> Vec<String> {
    plain(report).lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn lines(records: impl IntoIterator<Item = Record>, rows: usize) -> Vec<String> {
    squeezed(&report(records).with_rows(rows))
}

fn figures(records: impl IntoIterator<Item = Record>) -> Value {
    serde_json::from_str(&report(records).to_json()).unwrap()
}

#[track_caller]
fn assert_has(lines: &[String], line: &str) {
    assert!(lines.iter().any(|found| found == line), "no {line:?} in {lines:#?}");
}

fn work(start: u64, end: u64) -> Work {
    Work::default().span(Span::new(start, end))
}

fn kernel(id: u64, name: &str) -> Record {
    Kernel::default().id(KernelId(id)).name(name.into()).into()
}

fn run(id: u64, start: u64, end: u64) -> Record {
    Dispatch::default().kernel(KernelId(id)).work(work(start, end)).into()
}

#[test]
fn what_is_missing_comes_first() {
    let loss = Loss::default().cause(LossCause::Discarded).records(3);
    let unfinished = Unfinished::default().activity(Activity::Dispatch).kernel(Some(KernelId(1)));
    let expected = [
        "warning: process (pid 7): incomplete: the process was killed, crashed or is still running",
        "warning: process (pid 7): 3 records lost: buffer full",
        "warning: process (pid 7): never finished: dispatch of spin",
    ];
    assert_eq!(lines([kernel(1, "spin"), loss.into(), unfinished.into()], 20)[..3], expected);
}

#[test]
fn kernels_add_up_by_name_and_flawed_times_only_count() {
    let definitions = [kernel(1, "_Z1fv"), kernel(2, "_Z1fv"), kernel(3, "f")];
    let runs = [run(1, 1000, 2000), run(2, 2000, 5000), run(1, 9000, 8000), run(3, 0, 0)];
    let lines = lines(definitions.into_iter().chain(runs), 20);
    assert_has(&lines, "3 4.00 µs 100.0% 2.00 µs 1.41 µs 1.00 µs 3.00 µs f()");
    assert_has(&lines, "1 - 0.0% - - - - f");
}

#[test]
fn overlapping_work_is_busy_once_and_a_barrier_is_idle() {
    let barrier = Barrier::default().work(work(100, 1100));
    let lines = lines([run(1, 300, 600), run(1, 100, 400), run(1, 350, 360), barrier.into()], 20);
    assert_has(&lines, "3 0 500 ns 50.0% - gpu0 gfx90a");
}

#[test]
fn bandwidth_counts_only_the_copies_that_were_timed() {
    let copy = Copy::default().direction(Direction::HostToDevice).source(AgentId(9)).bytes(1 << 20);
    let lines = lines([copy.work(work(1000, 101_000)).into(), copy.into()], 20);
    assert_has(&lines, "2 2.00 MiB 100 µs 100 µs 10.5 GB/s host-to-device");
}

#[test]
fn rows_beyond_the_limit_are_summed_and_names_stay_text() {
    let records = [kernel(1, "a\x1b[2J\nb"), run(1, 1, 81), run(2, 1, 11), run(3, 1, 11)];
    let lines = lines(records, 1);
    assert_has(&lines, r"1 80 ns 80.0% 80 ns - 80 ns 80 ns a\u{1b}[2J\nb");
    assert_has(&lines, "2 20 ns 20.0% 10 ns 0 ns 10 ns 10 ns (2 others)");
}

#[test]
fn rounding_carries_into_the_next_unit() {
    assert_eq!(
        [999.0, 9_996.0, 999_600.0, 7.2e12].map(units::time),
        ["999 ns", "10.0 µs", "1.00 ms", "7200 s"]
    );
    assert_eq!(units::count(1_002_030), "1,002,030");
}

fn operation(id: u32, name: &str, domain: Domain) -> Record {
    Operation::default().id(OperationId(id)).name(name.into()).domain(domain).into()
}

fn call(id: u64, operation: u32, start: u64) -> Call {
    Call::default().id(CorrelationId(id)).operation(OperationId(operation)).span(Span::new(start, start + 5))
}

fn launched(call: u64, start: u64) -> Record {
    Dispatch::default().work(work(start, start + 1).parent(Some(CorrelationId(call)))).into()
}

#[test]
fn launch_latency_has_exact_percentiles_wherever_the_calls_lie_in_the_file() {
    let kernels = (1..=200).rev().map(|id| launched(id, 1000 * id + id));
    let calls = (1..=200).map(|id| call(id, 1, 1000 * id).into());
    let odd = [launched(5, 4999), launched(5, 0), launched(999, 7), operation(1, "ring", Domain::Hsa)];
    let expected = json!([{
        "call": "ring", "count": 200, "early": 1,
        "min_ns": 1, "median_ns": 100, "p90_ns": 180, "p99_ns": 198, "max_ns": 200,
    }]);
    assert_eq!(figures(kernels.chain(calls).chain(odd))["launch_latency"], expected);
}

#[test]
fn launch_latency_counts_from_the_hip_call_that_rang_the_doorbell() {
    let operations = [operation(1, "ring", Domain::Hsa), operation(2, "hipLaunchKernel", Domain::Hip)];
    let calls = [call(2, 1, 130).parent(Some(CorrelationId(1))), call(1, 2, 100), call(3, 1, 300)];
    let records =
        operations.into_iter().chain(calls.map(Record::from)).chain([launched(2, 200), launched(3, 310)]);
    let lines = lines(records, 20);
    assert_has(&lines, "1 100 ns 100 ns 100 ns 100 ns 100 ns hipLaunchKernel");
    assert_has(&lines, "1 10 ns 10 ns 10 ns 10 ns 10 ns ring");
}

#[test]
fn peak_memory_follows_time_and_a_free_takes_the_size_of_its_block() {
    let event =
        |time, address| Allocation::default().span(Span::new(time, time + 1)).address(Address(address));
    let take = |time, address, bytes| {
        event(time, address).kind(AllocationKind::Allocate).agent(Some(AgentId(0))).bytes(bytes).into()
    };
    let free = |time, address| Record::from(event(time, address).kind(AllocationKind::Free));
    let events = [take(10, 1, 100), take(40, 1, 60), take(20, 2, 30), free(30, 1), free(35, 9), free(36, 1)];
    let memory = &figures(events)["processes"][0]["devices"][0]["memory"];
    assert_eq!(*memory, json!({ "allocations": 3, "peak_bytes": 130, "unfreed_bytes": 90 }));
}

#[test]
fn the_processes_of_a_host_share_a_time_axis_and_each_host_starts_at_zero() {
    let rank = |rank, host: &str, start| {
        (Header::default().pid(rank).rank(Some(rank)).host(host.into()), vec![run(1, start, start + 1050)])
    };
    let ranks = [rank(0, "a", 1000), rank(1, "a", 1950), rank(2, "b", 9_000_000)];
    let lines = squeezed(&report_of(ranks).with_width(52));
    assert_has(&lines, "rank 0 gpu0 queue 0 ██████████▄········· 52.5%");
    assert_has(&lines, "rank 1 gpu0 queue 0 ·········▄██████████ 52.5%");
    assert_has(&lines, "rank 2 gpu0 queue 0 ██████████▄········· 52.5%");
}

#[test]
fn a_queue_for_each_kernel_gives_a_bounded_timeline_that_misses_no_time() {
    let on_own_queue = |id| {
        let packet = Packet::default().queue(QueueId(id));
        Record::from(Dispatch::default().packet(packet).work(work(10 * id, 10 * id + 5)))
    };
    let figures = figures((1..=1000).map(on_own_queue));
    let tracks = figures["processes"][0]["devices"][0]["tracks"].as_array().unwrap();
    assert_eq!(tracks[64..], [json!({ "name": "other queues", "busy_ns": 936 * 5 })]);
}

#[test]
fn the_largest_times_and_sizes_overflow_nothing() {
    let copy = Record::from(Copy::default().bytes(u64::MAX).work(work(1, u64::MAX)));
    let records = [run(1, 1, u64::MAX), run(1, 1, u64::MAX), copy.clone(), copy];
    assert_eq!(figures(records.clone())["kernels"][0]["total_ns"], u64::MAX);
    assert!(lines(records, 20).iter().any(|line| line.ends_with("███ 100.0%")));
}

#[test]
fn a_cpp_name_gives_up_parameters_then_namespaces_then_its_end() {
    let name =
        "void at::native::(anonymous namespace)::map<4, at::Add<float>::Op>(int, void (*)(int)) [clone .kd]";
    assert_eq!(
        [200, 70, 40, 12].map(|room| shorten::kernel(name, room)),
        [
            name,
            "at::native::(anonymous namespace)::map<4, at::Add<float>::Op>(…)",
            "map<4, Add<float>::Op>(…)",
            "map<4, Add<…"
        ]
    );
    assert_eq!(shorten::kernel("Cijk_Ailk_Bljk_SB_MT64x64x16_WG16", 15), "Cijk_Ailk…_WG16");
}

#[test]
fn no_table_is_wider_than_the_terminal_whatever_its_names() {
    let names = ["核".repeat(300), "☺\u{fe0f}".repeat(300), format!("f<{}>())", "(".repeat(300))];
    let kernels = (1..).zip(&names).flat_map(|(id, name)| [kernel(id, name), run(id, 1, 999_999)]);
    let report = report(kernels.chain([End::default().into()]));
    for width in [80, 81, 100, 120] {
        let text = plain(&report.clone().with_width(width));
        assert!(text.lines().all(|line| line.width() <= width), "{text}");
    }
    assert!(plain(&report.with_full_names()).contains(&names[0]));
}
