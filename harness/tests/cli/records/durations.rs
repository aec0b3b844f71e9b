//! `--durations`: only how long each kernel took is judged, row by row or in sums.

use hsalab::Folder;
use hsalab::check::{self, Criteria, Rule, Verdict};

use super::run::{Row, Run, SYMBOLS, csv};
use super::{assert_clean, assert_only, shift};

fn judge(run: &Run, text: &str, criteria: &Criteria) -> Result<Verdict, String> {
    check::records_by(text.as_bytes(), &Folder::open(run.path()).unwrap(), criteria)
        .map_err(|it| it.to_string())
}

fn by_durations(run: &Run, text: &str) -> Verdict {
    judge(run, text, &Criteria::new().durations()).unwrap()
}

#[test]
fn rows_that_are_each_moved_by_another_amount_pass_and_their_faults_do_not() {
    let run = Run::new();
    let moved = run.changed(|row| shift(row, row.start % 70_001));
    assert!(!run.judge(&moved).is_clean());
    assert_clean(&by_durations(&run, &csv(&moved)));
    type Damage = fn(&mut Vec<Row>);
    let damages: [(Damage, _, _); 5] = [
        (
            |rows| rows[5].end += 1,
            Rule::WrongTime,
            "(lasting 2186 ns) was really kernel relu (queue 2 packet 5, ",
        ),
        (|rows| _ = rows.remove(5), Rule::Missing, "kernel relu (queue 2 packet 5, "),
        (|rows| rows.push(rows[5].clone()), Rule::Duplicate, "repeats line 6"),
        (|rows| rows[5].name = "relu_grad".into(), Rule::WrongName, "was really kernel relu "),
        (|rows| rows[5].gpu = rows[0].gpu.clone(), Rule::WrongDetail, "has the gpu "),
    ];
    for (damage, rule, words) in damages {
        let mut rows = moved.clone();
        damage(&mut rows);
        assert_only(&by_durations(&run, &csv(&rows)), rule, words);
    }
}

#[test]
fn a_profile_may_have_only_counts_and_sums_and_may_split_a_kernel_between_rows() {
    let run = Run::new();
    let sum = |rows: &[Row], name| {
        let durations =
            Vec::from_iter(rows.iter().filter(|row| row.name == name).map(|row| row.end - row.start));
        format!("kernel,{name},{},{}\n", durations.len(), durations.iter().sum::<i128>())
    };
    let profile = |rows: &[Row]| {
        let sums = rows.chunks(8).flat_map(|scope| SYMBOLS.map(|name| sum(scope, name)));
        "kind,name,count,time (ns)\n".to_owned() + &String::from_iter(sums)
    };
    let whole = profile(&run.rows);
    assert_clean(&by_durations(&run, &whole));
    let twice = [&run.rows[..], &run.rows[1..2]].concat();
    let late = run.changed(|row| row.end += i128::from(row.name == "relu"));
    let without_relu = String::from_iter(whole.split_inclusive('\n').filter(|line| !line.contains(",relu,")));
    for (text, rule, words) in [
        (profile(&run.rows[1..]), Rule::Missing, "has a count of 2, but 3 ran"),
        (profile(&twice), Rule::Duplicate, "kernel relu has a count of 4, but 3 ran"),
        (profile(&late), Rule::WrongTime, "kernel relu has 6558 ns in all, but really took 6555 ns"),
        (without_relu, Rule::Missing, "kernel relu has no row; 3 ran"),
        (whole.clone() + "kernel,softmax,2,10\n", Rule::Unexpected, "kernel softmax is nothing"),
    ] {
        assert_only(&by_durations(&run, &text), rule, words);
    }

    assert!(judge(&run, &whole, &Criteria::new()).unwrap_err().contains("give --durations"));
    for (row, cause) in
        [("copy,,2,10", "only kernels may be summed"), ("kernel,relu,-1,10", "is not a count")]
    {
        let error = judge(&run, &(whole.clone() + row), &Criteria::new().durations()).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
