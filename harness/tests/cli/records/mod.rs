//! Another tool's records pass however the tool names and times them, and each fault is one finding.

mod command;
mod durations;
mod run;

use hsalab::check::{Rule, Verdict};
use hsalab_formats::truth::Call;
use hsalab_formats::{OperationId, Span};

use run::{Row, Run, SYMBOLS, kernel};

/// What a way of taking times is called in a verdict, and what it does to the true times.
type Clock = (&'static str, fn(&mut Row));

const EXACT: Clock = ("exact times", |_| {});
const SHIFTED: Clock = ("shifted clock", |row| shift(row, 1_700_000_000_000_000_000));
const FROM_ZERO: Clock = ("shifted clock", |row| shift(row, -1_000_000_000));
const AROUND: Clock = ("around the work", |row| (row.start, row.end) = (row.start - 900, row.end + 400));
const FOREIGN: Clock = ("another clock", |row| (row.start, row.end) = (row.start * 77, row.end * 77));

fn shift(row: &mut Row, by: i128) {
    (row.start, row.end) = (row.start + by, row.end + by);
}

#[track_caller]
fn assert_clean(verdict: &Verdict) {
    assert!(verdict.is_clean() && !verdict.is_vacuous(), "{verdict}");
}

#[track_caller]
fn assert_only(verdict: &Verdict, rule: Rule, words: &str) {
    assert!(verdict.findings().len() == 1 && verdict.count(rule) == 1, "not one {rule}:\n{verdict}");
    assert!(verdict.to_string().contains(words), "no {words:?} in:\n{verdict}");
}

/// Damages each row in turn under each clock. `damage` gives words that the one finding must have.
#[track_caller]
fn assert_found(clocks: &[Clock], rule: Rule, damage: impl Fn(&mut Vec<Row>, usize) -> String) {
    let run = Run::new();
    for (_, clock) in clocks {
        for place in 0..run.rows.len() {
            let mut rows = run.changed(clock);
            let words = damage(&mut rows, place);
            assert_only(&run.judge(&rows), rule, &words);
        }
    }
}

#[test]
fn true_records_pass_on_any_clock_and_the_verdict_says_which() {
    let run = Run::new();
    for (words, clock) in [EXACT, SHIFTED, FROM_ZERO, AROUND, FOREIGN] {
        let mut rows = run.changed(clock);
        rows.reverse();
        let verdict = run.judge(&rows);
        assert_clean(&verdict);
        assert!(verdict.to_string().contains(words), "{verdict}");
    }
}

#[test]
fn a_name_may_be_written_in_any_usual_way() {
    let run = Run::new();
    for names in [
        ["_ZN2nn4gemmIfEEvPT_i.kd", "relu.kd", "relu_grad.kd", "_Z5scalePfi.kd"],
        ["void nn::gemm<float>(float*, int)", "relu", "relu_grad", "scale(float*, int) [clone .kd]"],
        ["nn::gemm<float>", "relu", "relu_grad", "scale"],
        ["gemm", "relu", "relu_grad", "scale(float *, signed)"],
        ["void nn::g...", "relu", "relu...", "_Z5s"],
        ["_ZN", "rel", "rel", "_Z5"],
        ["", "", "relu_grad", ""],
    ] {
        for (_, clock) in [EXACT, SHIFTED, AROUND, FOREIGN] {
            assert_clean(&run.judge(&run.changed(|row| {
                row.name = names[SYMBOLS.iter().position(|&symbol| symbol == row.name).unwrap()].into();
                clock(row);
            })));
        }
    }
}

#[test]
fn a_lost_record_is_one_finding_that_names_its_packet() {
    assert_found(&[EXACT, SHIFTED, FROM_ZERO, AROUND], Rule::Missing, |rows, place| {
        format!("{} (queue {} packet {place},", rows.remove(place).name, place % 3)
    });
    assert_found(&[FOREIGN], Rule::Missing, |rows, place| format!("kernel {} (", rows.remove(place).name));
}

#[test]
fn a_repeated_record_is_a_duplicate_of_its_first_line() {
    assert_found(&[EXACT, SHIFTED, AROUND, FOREIGN], Rule::Duplicate, |rows, place| {
        rows.push(rows[place].clone());
        format!("repeats line {}", place + 1)
    });
}

#[test]
fn an_invented_record_is_unexpected() {
    assert_found(&[EXACT, SHIFTED, AROUND, FOREIGN], Rule::Unexpected, |rows, place| {
        rows.push(Row { name: "ghost".into(), end: rows[place].end + 1, ..rows[place].clone() });
        "line 13: kernel ghost".into()
    });
}

#[test]
fn a_record_with_another_kernels_name_is_misnamed() {
    assert_found(&[EXACT, SHIFTED, AROUND, FOREIGN], Rule::WrongName, |rows, place| {
        rows[place].name = SYMBOLS[(place + 3) % 4].into();
        format!("was really kernel {} (", SYMBOLS[place % 4])
    });
}

#[test]
fn a_record_that_ends_early_or_has_no_times_is_mistimed() {
    assert_found(&[EXACT, SHIFTED, AROUND], Rule::WrongTime, |rows, place| {
        rows[place].end -= 401;
        format!("packet {place},")
    });
    assert_found(&[EXACT, SHIFTED, AROUND, FOREIGN], Rule::WrongTime, |rows, place| {
        (rows[place].start, rows[place].end) = (0, 0);
        format!("line {}:", place + 1)
    });
    assert_found(&[EXACT, SHIFTED], Rule::WrongTime, |rows, place| {
        shift(&mut rows[place], 1);
        format!("line {}:", place + 1)
    });
}

#[test]
fn a_fault_in_many_rows_does_not_loosen_the_standard_for_times() {
    let run = Run::of(2);
    let mut rows = run.rows.clone();
    rows[1].end += 1;
    assert_only(&run.judge(&rows), Rule::WrongTime, "exact times");

    let run = Run::new();
    let mut rows = run.changed(SHIFTED.1);
    rows.iter_mut().for_each(|row| row.name = "unknown".into());
    let verdict = run.judge(&rows);
    assert!(verdict.count(Rule::WrongName) == 12 && verdict.to_string().contains(SHIFTED.0), "{verdict}");
}

#[test]
fn times_that_are_all_wrong_do_not_pass_for_another_clock() {
    let run = Run::new();
    let faults: [fn(&mut Row); _] =
        [|row| (row.start, row.end) = (0, 0), |row| row.end = row.start, |row| row.start = 0];
    for fault in faults {
        assert_eq!(run.judge(&run.changed(fault)).count(Rule::WrongTime), 12);
    }
}

#[test]
fn a_record_on_another_gpu_or_queue_is_found() {
    assert_found(&[EXACT, SHIFTED, AROUND], Rule::WrongDetail, |rows, place| {
        rows[place].gpu = if rows[place].gpu == "6" { "5" } else { "6" }.into();
        format!("line {}:", place + 1)
    });
    assert_found(&[EXACT, SHIFTED, AROUND], Rule::WrongDetail, |rows, place| {
        rows[place].queue = rows[(place + 1) % 12].queue.clone();
        format!("line {}:", place + 1)
    });
}

#[test]
fn two_gpus_may_not_share_a_label_but_their_queues_may() {
    let run = Run::new();
    assert_eq!(run.judge(&run.changed(|row| row.gpu = "0".into())).count(Rule::WrongDetail), 4);
    assert_clean(&run.judge(&run.changed(|row| row.queue = row.queue.replace('7', "5"))));
}

#[test]
fn host_times_that_cover_many_kernels_blame_no_gpu() {
    let run = Run::new();
    let verdict = run.judge(&run.changed(|row| (row.start, row.end) = (999_999_000, 1_001_000_000)));
    assert_clean(&verdict);
    assert!(verdict.to_string().contains("GPU or queue judged in 0 of 12 rows"), "{verdict}");
}

#[test]
fn processes_with_equal_times_each_need_their_own_rows_and_may_have_their_own_clocks() {
    let run = Run::new().and(12, []);
    for by in [0, 123_456_789_000] {
        let mut rows = run.rows.clone();
        for row in &mut rows[12..] {
            shift(row, by);
            row.queue.push('b');
        }
        assert_clean(&run.judge(&rows));
        assert_eq!(run.judge(&rows[12..]).count(Rule::Missing), 12);
        rows.remove(17);
        assert_only(&run.judge(&rows), Rule::Missing, "packet 5,");
    }
}

#[test]
fn work_whose_end_no_tool_could_see_needs_no_row() {
    let shutdown = Call::default().operation(OperationId(1)).outer(Span::new(1_600_000_000, 1_600_009_000));
    let late = kernel(0, 50, "late", Some(Span::new(1_599_999_000, 1_600_001_000)));
    let run = Run::new().and(0, late.chain(kernel(0, 51, "hung", None)).chain([shutdown.into()]));
    assert_clean(&run.judge(&run.rows));
    let with =
        |end| [&run.rows[..], &[Row { name: "hung".into(), start: 5, end, ..run.rows[0].clone() }]].concat();
    assert_clean(&run.judge(&with(0)));
    assert_only(&run.judge(&with(9)), Rule::Unexpected, "never finished");
}

#[test]
fn one_loss_among_thousands_is_still_one_finding() {
    let run = Run::of(3000);
    for (_, clock) in [SHIFTED, AROUND] {
        let mut rows = run.changed(clock);
        rows.remove(1);
        assert_only(&run.judge(&rows), Rule::Missing, "packet 1,");
    }
}
