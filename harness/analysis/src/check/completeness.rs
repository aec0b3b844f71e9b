//! Reports files that were cut short or have lost records.

use hsalab_formats::container::Condition;

use super::{Rule, Verdict};

/// Reports what a ground truth lacks, if it lacks anything.
pub(super) fn is_whole_truth(lost: u64, condition: Condition, verdict: &mut Verdict) -> bool {
    if lost > 0 {
        verdict.note(Rule::Lost, || format!("{lost} records of the ground truth could not be written"));
    }
    is_complete("the ground truth", condition, verdict) && lost == 0
}

pub(super) fn is_complete(file: &str, condition: Condition, verdict: &mut Verdict) -> bool {
    if condition.truncated.is_some() {
        verdict.note(Rule::Incomplete, || format!("{file} is cut off in the middle of a chunk"));
    } else if !condition.ended {
        verdict.note(Rule::Incomplete, || {
            format!("{file} has no end: the process was killed, crashed or still runs")
        });
    }
    condition.is_complete()
}
