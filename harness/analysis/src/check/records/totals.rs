//! Judges a profile that has only a count and a sum of durations for each kernel.

use std::collections::BTreeMap;

use hsalab_formats::{Name, short_sort};

use super::actual::Fact;
use super::reported::ReportedRow;
use super::rows_and_facts::RowsAndFacts;
use crate::check::{Rule, Verdict};

/// Rows whose names cannot be told apart, and the kernels that have those names.
#[derive(Default)]
struct Group<'a> {
    rows: Vec<&'a ReportedRow>,
    facts: Vec<&'a Fact>,
}

/// Gives the number of facts that have a row, or should. `processes` has the name of each.
pub(super) fn judge(sides: &RowsAndFacts<'_>, processes: &[String], verdict: &mut Verdict) -> u64 {
    let (mut groups, mut group_of) = (Vec::<Group>::new(), BTreeMap::<&Name, usize>::new());
    // The vaguest names go first, so that a more specific one finds its group made.
    let mut rows = Vec::from_iter(sides.claims.iter().zip(&sides.meanings));
    short_sort::by_key(&mut rows, |(_, meaning)| std::cmp::Reverse(meaning.len()));
    for (row, meaning) in rows {
        let names = sides.names.meant(meaning.clone());
        let group = names.iter().find_map(|name| group_of.get(name).copied()).unwrap_or(groups.len());
        groups.resize_with(groups.len().max(group + 1), Group::default);
        groups[group].rows.push(row);
        names.into_iter().for_each(|name| _ = group_of.entry(name).or_insert(group));
    }
    for fact in sides.facts.iter().filter(|fact| fact.ran.is_some()) {
        let group = *group_of.entry(&fact.name).or_insert(groups.len());
        groups.resize_with(groups.len().max(group + 1), Group::default);
        groups[group].facts.push(fact);
    }
    groups.iter().map(|group| group.judge(processes, verdict)).sum()
}

impl Group<'_> {
    fn judge(&self, processes: &[String], verdict: &mut Verdict) -> u64 {
        let owed = self.facts.iter().filter(|fact| fact.is_required && !fact.may_be_hips_own).count() as u64;
        let Some(row) = self.rows.iter().min_by_key(|row| row.line) else {
            if let Some(fact) = self.facts.first().filter(|_| owed > 0) {
                verdict.about(processes[fact.process].clone());
                verdict.note(Rule::Missing, || format!("kernel {:.200} has no row; {owed} ran", fact.name));
            }
            return owed;
        };
        let counted = self.rows.iter().fold(0_u64, |sum, row| sum.saturating_add(row.count));
        let summed: i128 = self.rows.iter().map(|row| row.times.duration()).sum();
        let ran = self.facts.len() as u64;
        let took: i128 =
            self.facts.iter().filter_map(|fact| fact.times()).map(|times| times.duration()).sum();
        let miscount = || format!("has a count of {counted}, but {ran} ran");
        let fault = match counted {
            _ if ran == 0 => Some((Rule::Unexpected, "is nothing that the program ran".to_owned())),
            _ if counted < owed => Some((Rule::Missing, miscount())),
            _ if counted > ran => Some((Rule::Duplicate, miscount())),
            _ if counted == ran && summed != took => {
                Some((Rule::WrongTime, format!("has {summed} ns in all, but really took {took} ns")))
            }
            _ => None,
        };
        if let Some((rule, fault)) = fault {
            verdict.about(format!("line {}", row.line));
            verdict.note(rule, || format!("kernel {:.200} {fault}", row.name));
        }
        counted.clamp(owed, ran)
    }
}
