//! The external sort.

use hsalab_formats::sort::Sorter;
use proptest::prelude::*;

use crate::generate::{number, records, seeded};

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
