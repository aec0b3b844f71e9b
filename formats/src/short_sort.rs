//! A stable sort for lists that are short or nearly in order, such as files, agents and the rows of a report.
//!
//! `slice::sort_by_key` compiles to about 8 kB of code for each call, which takes half a second to optimise. Here all
//! callers share one copy, at the price of an indirect call for each comparison.

use std::cmp::Ordering;

/// Sorts as `slice::sort` does.
pub fn sort<T: Ord>(items: &mut [T]) {
    swap(items, &swaps(items.len(), &|left, right| items[left].cmp(&items[right])));
}

/// Sorts as `slice::sort_by_key` does.
pub fn by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    swap(items, &swaps(items.len(), &|left, right| key(&items[left]).cmp(&key(&items[right]))));
}

#[inline(never)]
fn swap<T>(items: &mut [T], swaps: &[usize]) {
    for (place, &other) in swaps.iter().enumerate() {
        items.swap(place, other);
    }
}

/// For each place in turn, the place to swap it with.
fn swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    if length < 2 {
        return Vec::new();
    }
    let mut sources = Vec::from_iter(0..length);
    sources.sort_by(|&left, &right| compare(left, right));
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
