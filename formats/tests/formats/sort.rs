//! The external sort.

use hsalab_formats::sort::Sorter;
use hsalab_formats::trace::{Note, Record};
use proptest::prelude::*;

use crate::generate::{number, records, seeded};

#[test]
fn it_sorts_more_streams_than_it_has_open_runs_and_entries_longer_than_a_block() {
    let note = |length| Record::from(Note::default().message("x".repeat(length).into()));
    let entry =
        |at: u64| ([at * 7919 % 61, at % 3], note(if at % 500 == 7 { 70_000 } else { at as usize % 9 }));
    for budget in [0, 100_000, 1 << 30] {
        let mut entries =
            Vec::from_iter((0..2000).map(entry).chain((0..500).rev().map(|at| ([at, 0], note(9)))));
        let mut sorter = Sorter::with_budget(budget);
        entries.iter().for_each(|(key, record)| sorter.push(*key, record).unwrap());
        entries.sort_by_key(|entry| entry.0);
        assert!(sorter.finish().unwrap().map(Result::unwrap).eq(entries), "{budget}");
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn it_is_a_stable_sort_whatever_its_budget(
        records in records(),
        keys in prop::collection::vec([number(), number()], 24),
        budget in 0..2000_usize,
    ) {
        let mut entries: Vec<_> = keys.into_iter().zip(records).collect();
        let mut sorter = Sorter::with_budget(budget);
        entries.iter().for_each(|(key, record)| sorter.push(*key, record).unwrap());
        entries.sort_by_key(|entry| entry.0);
        prop_assert_eq!(sorter.finish().unwrap().map(Result::unwrap).collect::<Vec<_>>(), entries);
    }
}
