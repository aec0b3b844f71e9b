//! Finds what changed, and which limits that exceeds.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use hsalab_formats::{Name, short_sort};

use super::limits::{Allowance, Limits, Naming};
use super::measure::Measure;

/// A name whose amount of a measure differs within one marker range.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// What is counted.
    pub measure: Measure,
    /// The kernel, direction, device or function.
    pub name: Name,
    /// The ranges around it, such as `step N > forward`; empty outside all.
    pub range: Name,
    /// The amount in the old trace; 0 if it was added.
    pub old: u64,
    /// The amount in the new trace; 0 if it was removed.
    pub new: u64,
    /// It grew, and counts towards a limit that is exceeded.
    pub is_over_limit: bool,
}

impl Change {
    pub(super) fn kind(&self) -> &'static str {
        match (self.old, self.new) {
            (0, _) => "added",
            (_, 0) => "removed",
            _ => "changed",
        }
    }
}

/// A limit that is exceeded.
pub(super) struct Violation {
    pub(super) measure: Measure,
    pub(super) pattern: Name,
    pub(super) amounts: [u64; 2],
    pub(super) allowance: Allowance,
    /// The name that grew most.
    pub(super) culprit: Name,
}

impl Violation {
    /// The sentence, with the user's texts as `quote` gives them.
    pub(super) fn describe(&self, quote: &dyn Fn(&Name) -> String) -> String {
        let (measure, [old, new]) = (self.measure, self.amounts);
        let pattern =
            if self.pattern.is_empty() { String::new() } else { format!(" of {}", quote(&self.pattern)) };
        let [growth, old, new] = [new - old, old, new].map(|amount| measure.show(amount));
        let (limit, culprit) = (self.allowance.show(measure), quote(&self.culprit));
        format!(
            "{measure}{pattern} grew by {growth}, from {old} to {new}, and the limit is {limit}; most of all {culprit}"
        )
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe(&Name::to_string))
    }
}

pub(super) struct Comparison {
    /// The old and the new sum of each measure that either trace has.
    pub(super) totals: BTreeMap<Measure, [u64; 2]>,
    pub(super) changes: Vec<Change>,
    pub(super) violations: Vec<Violation>,
    /// The limits whose pattern matches no name.
    pub(super) unused: Vec<String>,
}

impl Comparison {
    pub(super) fn of(amounts: &BTreeMap<(Measure, Name, Name), [u64; 2]>, limits: &Limits) -> Self {
        let (limits, mut totals) = (limits.each(), BTreeMap::new());
        // The amounts under each limit, by name. Every measure has one that covers all.
        let mut covered = vec![BTreeMap::new(); limits.len()];
        let mut changes = Vec::new();
        for ((measure, name, range), &pair @ [old, new]) in amounts {
            let Some(place) = limits.iter().position(|limit| limit.covers(*measure, name)) else { continue };
            add(totals.entry(*measure).or_default(), pair);
            add(covered[place].entry(name).or_default(), pair);
            if old != new && (*measure != Measure::KernelTime || limits[place].allowance != Allowance::Any) {
                changes.push((
                    place,
                    Change {
                        measure: *measure,
                        name: name.clone(),
                        range: range.clone(),
                        old,
                        new,
                        is_over_limit: false,
                    },
                ));
            }
        }
        let (mut violations, mut exceeded, mut unused) = (Vec::new(), vec![false; limits.len()], Vec::new());
        // A pattern after `all` needs to match in only one measure.
        let matching = limits.iter().zip(&covered).filter(|(_, names)| !names.is_empty());
        let mut settled = BTreeSet::from_iter(matching.map(|(limit, _)| limit.pattern));
        for (place, (limit, names)) in limits.iter().zip(covered).enumerate() {
            let (mut sum, pattern) = ([0; 2], Name::from(limit.pattern));
            names.values().for_each(|&pair| add(&mut sum, pair));
            exceeded[place] = !limit.allowance.permits(sum[0], sum[1]);
            match names.into_iter().rev().max_by_key(|(_, [old, new])| new.saturating_sub(*old)) {
                Some((culprit, _)) if exceeded[place] => violations.push(Violation {
                    measure: limit.measure,
                    pattern,
                    amounts: sum,
                    allowance: limit.allowance,
                    culprit: culprit.clone(),
                }),
                None if !pattern.is_empty() => {
                    let subject = match limit.naming {
                        Naming::Explicit => limit.measure.name(),
                        Naming::Implied if settled.insert(limit.pattern) => "all",
                        Naming::Implied => continue,
                    };
                    unused.push(format!("the limit {subject}:{pattern} matches no name in either trace"));
                }
                _ => {}
            }
        }
        let judge = |(place, change): (usize, Change)| Change {
            is_over_limit: exceeded[place] && change.new > change.old,
            ..change
        };
        let mut changes = Vec::from_iter(changes.into_iter().map(judge));
        short_sort::by_key(&mut changes, |change| {
            (change.measure, !change.is_over_limit, i128::from(change.old) - i128::from(change.new))
        });
        Self { totals, changes, violations, unused }
    }
}

fn add(sum: &mut [u64; 2], pair: [u64; 2]) {
    *sum = [0, 1].map(|side| sum[side].saturating_add(pair[side]));
}
