use hsalab_formats::trace::*;
use hsalab_formats::{AgentId, Folder, Header, KernelId, Span};

use super::{Report, units};

/// The report of one process, without styles and with single spaces between columns.
fn lines(records: impl IntoIterator<Item = Record>, rows: usize) -> Vec<String> {
    let output = tempfile::tempdir().unwrap();
    let mut writer = Writer::create_for(output.path(), &Header::default().pid(7)).unwrap();
    let gpu = Agent::default().kind(AgentKind::Gpu).name("gfx90a".into());
    [gpu.into()].into_iter().chain(records).for_each(|record| writer.write(&record).unwrap());
    writer.finish().unwrap();
    let mut text = Report::of(&Folder::open(output.path()).unwrap()).unwrap().with_rows(rows).to_string();
    for style in ["0", "1", "2", "33"] {
        text = text.replace(&format!("\x1b[{style}m"), "");
    }
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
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
    assert_has(&lines, "3 0 500 ns 50.0% gpu0 gfx90a");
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
