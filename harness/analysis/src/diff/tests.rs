use hsalab_formats::trace::{CallDetails, Loss, LossCause};
use hsalab_formats::{CorrelationId, Header, Origin};
use serde_json::{Value, json};

use super::{Diff, Limits};
use crate::sample::{Program, trace};

fn diff(old: &Program, new: &Program) -> Diff {
    let [old, new] = [old, new].map(|program| trace(Header::default(), &[program]));
    Diff::between(&old.0, &new.0).unwrap()
}

fn changes(diff: &Diff) -> Vec<String> {
    let line =
        |it: &super::Change| format!("{} {} [{}] {} {}", it.measure, it.name, it.range, it.old, it.new);
    diff.changes().iter().map(line).collect()
}

fn passes(diff: &Diff, limits: &[&str]) -> bool {
    let limits = limits.iter().fold(Limits::default(), |limits, limit| limits.with(limit).unwrap());
    diff.clone().with_limits(limits).is_within_limits()
}

fn steps(more: impl Fn(&mut Program) -> &mut Program) -> Program {
    let mut program = Program::new();
    for step in 9..12 {
        program.range(&format!("step {step}"), |step| {
            step.upload(64).range("conv2", |inner| more(inner.launch("k", 5000)))
        });
    }
    program
}

#[test]
fn what_is_added_in_a_loop_is_named_with_its_range() {
    let plain = steps(|step| step);
    let waits = diff(&plain, &steps(|step| step.call_for("hipDeviceSynchronize", 0, 0)));
    assert_eq!(changes(&waits), ["synchronisations hipDeviceSynchronize [step N > conv2] 0 3"]);
    let violation =
        "synchronisations grew by 3, from 0 to 3, and the limit is +0; most of all hipDeviceSynchronize";
    assert_eq!(waits.violations(), [violation]);

    let expected = [
        "copies host-to-device [step N > conv2] 0 3",
        "copy-bytes host-to-device [step N > conv2] 0 24",
        "copy-calls hipMemcpyAsync [step N > conv2] 0 3",
        "allocations gpu0 [step N > conv2] 0 3",
        "allocated-bytes gpu0 [step N > conv2] 0 300",
        "peak-memory gpu0 [] 0 100",
    ];
    let copies = steps(|step| step.upload(8).borrow(100));
    assert_eq!(changes(&diff(&plain, &copies))[..6], expected);
    assert_eq!(diff(&plain, &copies).violations().len(), 6);
    diff(&copies, &plain).assert_within_limits();
}

#[test]
#[should_panic(expected = "diff failed: kernels grew by 1")]
fn the_assertion_shows_the_table() {
    diff(Program::new().launch("k", 1), Program::new().launch("k", 1).launch("k", 1)).assert_within_limits();
}

#[test]
fn times_polls_retried_waits_and_the_calls_of_hips_runtime_are_no_change() {
    let waiting = |tries, nanos| {
        let mut program = Program::new();
        program.repeat(tries, |it| {
            it.call_for("hsa_signal_wait_relaxed", nanos, 1).call("hsa_signal_load_relaxed")
        });
        program.call("hsa_signal_wait_relaxed").call("hsa_signal_wait_relaxed");
        program
    };
    let totals =
        serde_json::from_str::<Value>(&diff(&waiting(0, 5), &waiting(4, 9)).to_json()).unwrap()["totals"]
            .take();
    assert_eq!(totals, json!([{ "measure": "synchronisations", "old": 2, "new": 2 }]));
    let hip = diff(
        Program::new().launch("k", 5),
        Program::new().launch("k", 900).call("hipStreamQuery").inside("hsa_signal_wait_relaxed", 5),
    );
    assert_eq!(changes(&hip), [""; 0]);
    assert!(!passes(&hip, &["kernel-time=0.5us"]) && passes(&hip, &["kernel-time=1us"]));
}

#[test]
fn a_wait_that_a_poll_decided_on_is_shown_and_passes() {
    let (mut early, mut late) = (Program::new(), Program::new());
    early.call("hsa_init").call("hsa_signal_load_relaxed");
    late.call("hsa_init").call("hsa_signal_load_relaxed").call("hsa_signal_wait_relaxed");
    assert_eq!(changes(diff(&early, &late).assert_within_limits()), ["calls hsa_signal_wait_relaxed [] 0 1"]);
}

#[test]
fn a_limit_is_an_amount_or_a_share_and_the_longest_pattern_takes_a_name() {
    let grown = diff(
        Program::new().repeat(10, |it| it.launch("gemm", 1)).upload(1 << 20),
        Program::new().repeat(11, |it| it.launch("gemm", 1)).launch("debug<int>", 1).upload(2 << 20),
    );
    let cases: [(&[&str], bool); 9] = [
        (&["copy-bytes=1MiB", "kernels=2"], true),
        (&["copy-bytes=1MB", "kernels=2"], false),
        (&["Copy_Bytes = 100 %", "kernels=+1"], false),
        (&["copy-bytes=any", "kernels=10%", "kernels:debug*=any"], true),
        (&["copy-bytes=any", "kernels=9.9%", "kernels:debug*=any"], false),
        (&["all=any"], true),
        (&["all=any", "kernels:*=any", "kernels:gemm=0"], false),
        (&["all=any", "calls:hipLaunch*=1"], false),
        (&["all=100%"], true),
    ];
    cases.iter().for_each(|(limits, expected)| assert_eq!(passes(&grown, limits), *expected, "{limits:?}"));
}

#[test]
fn a_file_sets_limits_as_the_command_line_does_and_an_error_names_its_line() {
    let read = |text: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Limits::default().with_file(&file).map_err(|error| error.to_string())
    };
    let typed = ["synchronisations=1000", "all=any", "calls:a=b=2", "peak-memory=5%"];
    let typed = typed.iter().fold(Limits::default(), |limits, limit| limits.with(limit).unwrap());
    assert_eq!(
        read(
            "\u{feff}# CI\r\nsynchronizations = 1_000\r\nall = 'any'\r\n'calls:a=b' = 2\r\npeak_memory = '5%'"
        ),
        Ok(typed)
    );
    for (text, cause) in [
        ("\ncopys = 1", "line 2: unknown measure \"copys\"; the nearest is cop"),
        ("copies = 0.1", "line 1: \"0.1\" is no growth of copies"),
        ("copies = -1", "is no growth"),
        ("kernel-time = 5", "such as 5ms"),
        ("[limits]\ncopies = 1", "has no sections"),
        ("copies = 10%", "write lines such as"),
    ] {
        assert!(read(text).is_err_and(|message| message.contains(cause)), "{:?}", read(text));
    }
}

#[test]
fn a_new_trace_that_is_incomplete_or_empty_does_not_pass() {
    let (whole, mut lossy) = (steps(|step| step), steps(|step| step));
    lossy.records.push(Loss::default().cause(LossCause::Discarded).records(1).into());
    assert!(
        diff(&whole, &lossy).violations()[0].contains("incomplete")
            && diff(&lossy, &whole).is_within_limits()
    );
    assert!(diff(&whole, &Program::new()).violations()[0].contains("no calls or device work"));
}

#[test]
fn what_one_format_lacks_is_not_taken_for_a_change() {
    let old = trace(Header::default().origin(Some(Origin::RocprofCsv)), &[Program::new().upload(0)]);
    let diff = Diff::between(&old.0, &trace(Header::default(), &[Program::new().upload(64)]).0).unwrap();
    assert!(
        diff.changes().is_empty() && diff.to_string().contains("record them alike: copy-bytes"),
        "{diff}"
    );
    assert!(passes(&diff, &["all=0"]) && passes(&diff, &["copy-bytes=any"]));
    let limited = diff.with_limits(Limits::default().with("copy-bytes=1MiB").unwrap());
    assert!(limited.violations()[0].starts_with("copy-bytes has a limit, but"), "{limited}");
}

#[test]
fn names_stay_text_in_markdown() {
    let markdown =
        diff(&Program::new(), Program::new().range("a|b", |it| it.launch("`x` <img> @all\n# h", 1)))
            .to_markdown();
    assert!(
        markdown
            .contains(r"| kernels | `` `x` <img> @all\n# h `` | `a\|b` | 0 | 1 | +1 | added, over limit |"),
        "{markdown}"
    );
}

fn imported(origins: [Origin; 2], programs: [&Program; 2]) -> Diff {
    let [old, new] =
        [0, 1].map(|side| trace(Header::default().origin(Some(origins[side])), &[programs[side]]));
    Diff::between(&old.0, &new.0).unwrap()
}

#[test]
fn growth_from_nothing_counts_between_two_formats() {
    let grown = imported(
        [Origin::Rocpd, Origin::Kineto],
        [Program::new().launch("k", 1), Program::new().launch("k", 1).call("hipMalloc").upload(64)],
    );
    let expected = [
        "copies host-to-device [] 0 1",
        "copy-bytes host-to-device [] 0 64",
        "copy-calls hipMemcpyAsync [] 0 1",
        "allocations hipMalloc [] 0 1",
    ];
    assert_eq!(changes(&grown), expected);
}

#[test]
fn the_sizes_of_calls_stand_in_for_allocation_records_but_give_no_peak() {
    let [small, large] = [1 << 10, 1 << 34].map(|bytes| {
        let mut program = Program::new();
        program.records.push(CallDetails::default().call(CorrelationId(1)).bytes(Some(bytes)).into());
        program.call("hipMalloc");
        program
    });
    let grown = imported([Origin::Kineto; 2], [&small, &large]);
    assert_eq!(changes(&grown), ["allocated-bytes hipMalloc [] 1024 17179869184"]);
    assert!(passes(&grown, &["all=any"]) && !passes(&grown, &["all=any", "peak-memory=10%"]));
}

#[test]
fn a_star_is_the_general_limit_and_a_pattern_after_all_is_warned_about_once_at_most() {
    let waits = diff(Program::new().launch("k", 1), Program::new().launch("k", 1).synchronise());
    assert!(passes(&waits, &["syncs:*=any"]) && !passes(&waits, &["syncs:*=any", "syncs=0"]));
    let unused = |limit| waits.clone().with_limits(Limits::default().with(limit).unwrap()).compare().unused;
    assert_eq!(unused("all:hipDev*=any"), [""; 0]);
    assert_eq!(unused("all:absent=any"), ["the limit all:absent matches no name in either trace"]);
}
