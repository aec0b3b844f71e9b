//! A stable sort for short lists, such as files, agents and the rows of a report.
//!
//! `slice::sort_by_key` compiles to about 8 kB of code for each call, which takes half a second to optimise. Here all
//! callers share one copy, at the price of an indirect call for each comparison.

use std::cmp::Ordering;

/// Sorts as `slice::sort_by_key` does.
pub fn by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    let swaps = swaps(items.len(), &|left, right| key(&items[left]).cmp(&key(&items[right])));
    for (place, other) in swaps.into_iter().enumerate() {
        items.swap(place, other);
    }
}

/// For each place in turn, the place to swap it with.
fn swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut sources = Vec::from_iter(0..length);
    sources.sort_unstable_by(|&left, &right| compare(left, right).then(left.cmp(&right)));
    for place in 0..length {
        // An earlier swap has moved the item on.
        while sources[place] < place {
            sources[place] = sources[sources[place]];
        }
    }
    sources
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

        #[test]
        fn it_agrees_with_the_standard_stable_sort(mut items: Vec<(u8, u32)>) {
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0 % 8);
            super::by_key(&mut items, |item| item.0 % 8);
            prop_assert_eq!(items, expected);
        }
    }
}
