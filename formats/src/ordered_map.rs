//! A map and a set in the order of their keys, which are quick to compile.
//!
//! `BTreeMap` compiles to about 5,000 lines of LLVM's IR for each pair of types, and its `from_iter` brings a sort of as
//! many again. Here the entries lie in a plain list, and all maps share the code that keeps their order. The methods
//! do what `BTreeMap`'s of the same names do.

use std::borrow::Borrow;
use std::hint::select_unpredictable;
use std::iter::Flatten;
use std::{fmt, mem, ops, slice, vec};

use crate::short_sort;

/// The most indices that an insertion or a removal moves.
const BLOCK: usize = 512;

/// The indices of a map's entries by key, in blocks. A block is empty only if it is the only one.
#[derive(Clone, Default)]
struct Order(Vec<Vec<usize>>);

/// A block, and a place in it.
type Slot = (usize, usize);

impl Order {
    fn insert(&mut self, (block, place): Slot, index: usize) {
        if self.0.is_empty() {
            self.0.push(Vec::new());
        }
        self.0[block].insert(place, index);
        if self.0[block].len() > BLOCK {
            let upper = self.0[block].split_off(BLOCK / 2);
            self.0[block].shrink_to_fit();
            self.0.insert(block + 1, upper);
        }
    }

    fn remove(&mut self, (block, place): Slot) {
        self.0[block].remove(place);
        if self.0[block].is_empty() && self.0.len() > 1 {
            self.0.remove(block);
        }
    }

    fn indices(&self) -> Indices<'_> {
        Indices(self.0.iter().flatten())
    }

    fn into_swaps(self) -> Vec<usize> {
        short_sort::swaps_from(self.0.concat())
    }
}

#[derive(Clone)]
struct Indices<'a>(Flatten<slice::Iter<'a, Vec<usize>>>);

impl Indices<'_> {
    #[inline(never)]
    fn next(&mut self) -> Option<usize> {
        self.0.next().copied()
    }

    fn next_back(&mut self) -> Option<usize> {
        self.0.next_back().copied()
    }
}

/// The first of `length` places that is not too low, or else the last.
#[inline(always)]
fn search(mut length: usize, is_too_low: impl Fn(usize) -> bool) -> usize {
    let mut first = 0;
    while length > 1 {
        let half = length / 2;
        first = select_unpredictable(is_too_low(first + half - 1), first + half, first);
        length -= half;
    }
    first
}

/// See the [module](self).
#[derive(Clone)]
pub struct OrderedMap<K, V> {
    entries: Vec<(K, V)>,
    order: Order,
}

impl<K, V> Default for OrderedMap<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K, V> OrderedMap<K, V> {
    pub const fn new() -> Self {
        Self { entries: Vec::new(), order: Order(Vec::new()) }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn iter(&self) -> Iter<'_, K, V> {
        Iter { entries: &self.entries, indices: self.order.indices() }
    }

    pub fn keys(&self) -> impl Iterator<Item = &K> + Clone {
        self.iter().map(|(key, _)| key)
    }

    pub fn values(&self) -> impl Iterator<Item = &V> + Clone {
        self.iter().map(|(_, value)| value)
    }

    pub fn into_values(self) -> impl Iterator<Item = V> {
        self.into_iter().map(|(_, value)| value)
    }

    /// The entries in no particular order.
    pub fn unordered_mut(&mut self) -> impl Iterator<Item = (&K, &mut V)> {
        self.entries.iter_mut().map(|(key, value)| (&*key, value))
    }

    /// Where the key is or belongs, and the index of its entry if it has one.
    #[inline(never)]
    fn find<Q: Ord + ?Sized>(&self, key: &Q) -> (Slot, Option<usize>)
    where
        K: Borrow<Q>,
    {
        let (entries, blocks) = (self.entries.as_slice(), self.order.0.as_slice());
        if entries.is_empty() {
            return ((0, 0), None);
        }
        let is_too_low = |index: usize| entries[index].0.borrow() < key;
        let block = search(blocks.len(), |block| is_too_low(blocks[block][blocks[block].len() - 1]));
        let indices = blocks[block].as_slice();
        let place = search(indices.len() + 1, |place| is_too_low(indices[place]));
        let is_there = place < indices.len() && entries[indices[place]].0.borrow() == key;
        ((block, place), if is_there { Some(indices[place]) } else { None })
    }

    pub fn contains_key<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.find(key).1.is_some()
    }

    pub fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        Some(&self.entries[self.find(key).1?].1)
    }

    pub fn get_mut<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        let index = self.find(key).1?;
        Some(&mut self.entries[index].1)
    }

    #[inline(never)]
    fn add(&mut self, slot: Slot, key: K, value: V) -> &mut V {
        self.order.insert(slot, self.entries.len());
        &mut self.entries.push_mut((key, value)).1
    }
}

impl<K: Ord, V> OrderedMap<K, V> {
    /// As `get`, and with no search if the keys are consecutive numbers that came in their order.
    #[inline]
    pub(crate) fn get_numbered(&self, key: &K, number: impl Fn(&K) -> u64) -> Option<&V> {
        let guess = number(key).wrapping_sub(number(&self.entries.first()?.0));
        match self.entries.get(guess as usize) {
            Some((found, value)) if found == key => Some(value),
            _ => self.get(key),
        }
    }

    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self.find(&key) {
            (_, Some(index)) => return Some(mem::replace(&mut self.entries[index].1, value)),
            (slot, None) => self.add(slot, key, value),
        };
        None
    }

    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        Entry { map: self, key }
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let (slot, index) = self.find(key);
        Some(self.take(slot, index?).1)
    }

    pub fn pop_first(&mut self) -> Option<(K, V)> {
        let index = self.order.indices().next()?;
        Some(self.take((0, 0), index))
    }

    /// The last entry of the list takes its index.
    fn take(&mut self, slot: Slot, index: usize) -> (K, V) {
        let ((block, place), _) = self.find(&self.entries[self.entries.len() - 1].0);
        self.order.0[block][place] = index;
        self.order.remove(slot);
        self.entries.swap_remove(index)
    }
}

/// A key that a map may or may not have.
pub struct Entry<'a, K, V> {
    map: &'a mut OrderedMap<K, V>,
    key: K,
}

impl<'a, K: Ord, V> Entry<'a, K, V> {
    pub fn or_insert_with(self, value: impl FnOnce() -> V) -> &'a mut V {
        match self.map.find(&self.key) {
            (_, Some(index)) => &mut self.map.entries[index].1,
            (slot, None) => self.map.add(slot, self.key, value()),
        }
    }

    pub fn or_insert(self, value: V) -> &'a mut V {
        self.or_insert_with(|| value)
    }

    pub fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }
}

/// A map's entries, by key.
pub struct Iter<'a, K, V> {
    entries: &'a [(K, V)],
    indices: Indices<'a>,
}

impl<K, V> Clone for Iter<'_, K, V> {
    fn clone(&self) -> Self {
        Self { entries: self.entries, indices: self.indices.clone() }
    }
}

impl<'a, K, V> Iterator for Iter<'a, K, V> {
    type Item = (&'a K, &'a V);

    fn next(&mut self) -> Option<Self::Item> {
        let (key, value) = &self.entries[self.indices.next()?];
        Some((key, value))
    }
}

impl<K, V> DoubleEndedIterator for Iter<'_, K, V> {
    fn next_back(&mut self) -> Option<Self::Item> {
        let (key, value) = &self.entries[self.indices.next_back()?];
        Some((key, value))
    }
}

impl<'a, K, V> IntoIterator for &'a OrderedMap<K, V> {
    type Item = (&'a K, &'a V);
    type IntoIter = Iter<'a, K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<K, V> IntoIterator for OrderedMap<K, V> {
    type Item = (K, V);
    type IntoIter = vec::IntoIter<(K, V)>;

    fn into_iter(mut self) -> Self::IntoIter {
        short_sort::swap(&mut self.entries, &self.order.into_swaps());
        self.entries.into_iter()
    }
}

impl<K: Ord, V> Extend<(K, V)> for OrderedMap<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for OrderedMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<K: Borrow<Q>, Q: Ord + ?Sized, V> ops::Index<&Q> for OrderedMap<K, V> {
    type Output = V;

    fn index(&self, key: &Q) -> &V {
        self.get(key).expect("the map has the key")
    }
}

impl<K: PartialEq, V: PartialEq> PartialEq for OrderedMap<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other)
    }
}

impl<K: Eq, V: Eq> Eq for OrderedMap<K, V> {}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for OrderedMap<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

/// A map without values.
#[derive(Clone, PartialEq, Eq)]
pub struct OrderedSet<K>(OrderedMap<K, ()>);

impl<K> Default for OrderedSet<K> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K> OrderedSet<K> {
    pub const fn new() -> Self {
        Self(OrderedMap::new())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &K> + Clone {
        self.0.keys()
    }

    pub fn contains<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.0.contains_key(key)
    }
}

impl<K: Ord> OrderedSet<K> {
    pub fn insert(&mut self, key: K) -> bool {
        self.0.insert(key, ()).is_none()
    }

    pub fn remove(&mut self, key: &K) -> bool {
        self.0.remove(key).is_some()
    }
}

impl<K> IntoIterator for OrderedSet<K> {
    type Item = K;
    type IntoIter = std::iter::Map<vec::IntoIter<(K, ())>, fn((K, ())) -> K>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().map(|(key, ())| key)
    }
}

impl<K: Ord> Extend<K> for OrderedSet<K> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        for key in keys {
            self.insert(key);
        }
    }
}

impl<K: Ord> FromIterator<K> for OrderedSet<K> {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        let mut set = Self::new();
        set.extend(keys);
        set
    }
}

impl<K: fmt::Debug> fmt::Debug for OrderedSet<K> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn it_agrees_with_the_standard_map_while_it_grows_to_many_blocks_and_is_emptied() {
        let (mut map, mut expected) = (OrderedMap::new(), BTreeMap::new());
        let key_at = |step: u64| (step.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 20) * step % 4099;
        for round in 0..2 {
            for step in round..8000 {
                let key = key_at(step);
                match step % 5 {
                    0 => assert_eq!(map.remove(&key), expected.remove(&key)),
                    1 => assert_eq!(map.entry(key).or_insert(step), expected.entry(key).or_insert(step)),
                    2 => assert_eq!(map.get_numbered(&key, |key| *key), expected.get(&key)),
                    _ => assert_eq!(map.insert(key, step), expected.insert(key, step)),
                }
            }
            assert!(map.order.0.len() > 3 && map.iter().eq(&expected));
            assert!(map.iter().rev().eq(expected.iter().rev()));
            assert!(map.clone().into_iter().eq(expected.clone()));
            (1000..3000).for_each(|key| assert_eq!(map.remove(&key), expected.remove(&key)));
            while !expected.is_empty() {
                assert_eq!(map.pop_first(), expected.pop_first());
            }
            assert_eq!((map.pop_first(), map.get(&0), map.len()), (None, None, 0));
        }
    }
}
