//! The two lists that are to be paired.

use std::collections::HashMap;

use super::actual::Fact;
use super::names::{Meaning, Names};
use super::reported::ReportedRow;
use super::{Kind, Level};

/// The rows and the facts of one kind. Both are named by their index here.
pub(super) struct RowsAndFacts<'a> {
    pub(super) kind: Kind,
    pub(super) claims: Vec<&'a ReportedRow>,
    pub(super) facts: Vec<&'a Fact>,
    pub(super) names: Names,
    pub(super) meanings: Vec<Meaning>,
}

impl<'a> RowsAndFacts<'a> {
    pub(super) fn new(kind: Kind, level: Level, claims: &'a [ReportedRow], facts: &'a [Fact]) -> Self {
        let claims: Vec<_> = claims.iter().filter(|claim| claim.kind == kind).collect();
        let facts: Vec<_> = facts.iter().filter(|fact| fact.kind == kind).collect();
        let names = Names::new(kind, level, facts.iter().map(|fact| &fact.name));
        let mut known = HashMap::new();
        let meaning = |claim: &&'a ReportedRow| {
            known.entry(&claim.name).or_insert_with(|| names.meaning(&claim.name)).clone()
        };
        let meanings = claims.iter().map(meaning).collect();
        Self { kind, claims, facts, names, meanings }
    }

    pub(super) fn are_calls(&self) -> bool {
        self.kind == Kind::Call
    }

    pub(super) fn names_agree(&self, row: usize, fact: &Fact) -> bool {
        self.names.means(&self.meanings[row], &fact.name)
    }
}
