//! A tool may call GPUs and queues what it likes, as long as each has one label and no two share one.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use hsalab_formats::Name;
use hsalab_formats::short_sort;

use super::actual::{Fact, Place};
use super::reported::ReportedRow;
use crate::check::{Rule, Verdict};

/// The rows that label places of one sort.
pub(super) struct Labels<'a> {
    /// The column, and what the ground truth calls such a place.
    words: (&'static str, &'static str),
    uses: BTreeMap<(Place, &'a Name), Vec<(&'a ReportedRow, &'a Fact)>>,
}

impl<'a> Labels<'a> {
    pub(super) fn of_gpus() -> Self {
        Self { words: ("gpu", "node"), uses: BTreeMap::new() }
    }

    pub(super) fn of_queues() -> Self {
        Self { words: ("queue", "queue"), uses: BTreeMap::new() }
    }

    pub(super) fn add(
        &mut self,
        place: Option<Place>,
        label: &'a Name,
        claim: &'a ReportedRow,
        fact: &'a Fact,
    ) {
        if let Some(place) = place.filter(|_| !label.is_empty()) {
            self.uses.entry((place, label)).or_default().push((claim, fact));
        }
    }

    /// The commonest uses settle what the labels mean, and the rest are wrong. A row that is already in
    /// `blamed` is not blamed again.
    pub(super) fn check(self, blamed: &mut BTreeSet<u64>, verdict: &mut Verdict) {
        let (column, real) = self.words;
        let mut uses = Vec::from_iter(self.uses);
        short_sort::by_key(&mut uses, |(_, rows)| (Reverse(rows.len()), rows[0].0.line));
        let (mut labels, mut places) = (BTreeMap::new(), BTreeMap::new());
        for ((place, label), rows) in uses {
            let conflict = match (labels.get(&place), places.get(&(place.scope, label))) {
                (Some(usual), _) => format!("which other rows call {usual:.200}"),
                (None, Some(other)) => format!("and other rows mean {real} {other} by that"),
                (None, None) => {
                    labels.insert(place, label);
                    places.insert((place.scope, label), place.id);
                    continue;
                }
            };
            for (claim, fact) in rows.into_iter().filter(|(claim, _)| blamed.insert(claim.line)) {
                verdict.about(format!("line {}", claim.line));
                verdict.note(Rule::WrongDetail, || {
                    format!(
                        "{claim} has the {column} {label:.200}, but {fact} ran on {real} {}, {conflict}",
                        place.id
                    )
                });
            }
        }
    }
}
