//! An ordered map from ids, for what a packet's path looks up several times.

use std::cell::Cell;

const HINTS: usize = 1024;

/// Looks up in constant time, as long as the ids in use differ in their low bits. An insertion or removal moves
/// two words for each later id.
pub(crate) struct IdMap<V> {
    /// In the order of their ids.
    entries: Vec<(u64, Box<V>)>,
    /// By an id's low bits, where in `entries` it was last found.
    hints: Box<[Cell<u32>; HINTS]>,
}

impl<V> Default for IdMap<V> {
    fn default() -> Self {
        Self { entries: Vec::new(), hints: Box::new([const { Cell::new(0) }; HINTS]) }
    }
}

impl<V> IdMap<V> {
    #[inline]
    pub(crate) fn get(&self, id: u64) -> Option<&V> {
        match self.hinted(id) {
            Some(position) => Some(&self.entries[position].1),
            None => self.search(id).ok().map(|position| &*self.entries[position].1),
        }
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, id: u64) -> Option<&mut V> {
        match self.hinted(id) {
            Some(position) => Some(&mut self.entries[position].1),
            None => self.search(id).ok().map(|position| &mut *self.entries[position].1),
        }
    }

    #[inline]
    pub(crate) fn get_or_insert_with(&mut self, id: u64, make: impl FnOnce() -> V) -> &mut V {
        let position = self.hinted(id).unwrap_or_else(|| {
            self.search(id).unwrap_or_else(|position| {
                self.entries.insert(position, (id, Box::new(make())));
                position
            })
        });
        &mut self.entries[position].1
    }

    pub(crate) fn remove(&mut self, id: u64) -> Option<V> {
        let position = self.search(id).ok()?;
        Some(*self.entries.remove(position).1)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u64, &V)> {
        self.entries.iter().map(|(id, value)| (*id, &**value))
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &V> {
        self.iter().map(|(_, value)| value)
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.entries.iter_mut().map(|(_, value)| &mut **value)
    }

    #[inline]
    fn hinted(&self, id: u64) -> Option<usize> {
        let position = self.hints[id as usize % HINTS].get() as usize;
        (self.entries.get(position)?.0 == id).then_some(position)
    }

    /// Where the id is, or else where it belongs.
    #[cold]
    fn search(&self, id: u64) -> Result<usize, usize> {
        let found = self.entries.binary_search_by_key(&id, |&(id, _)| id);
        found.inspect(|&position| self.hints[id as usize % HINTS].set(position as u32))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::seed::mix;

    #[test]
    fn it_answers_as_an_ordered_map_does_also_when_ids_share_a_hint() {
        let (mut map, mut model) = (IdMap::default(), BTreeMap::new());
        for step in 0..5000 {
            let id = (mix(step) % 40) << (step % 2 * 32);
            match mix(!step) % 3 {
                0 => assert_eq!(map.get_or_insert_with(id, || step), model.entry(id).or_insert(step)),
                1 => assert_eq!(map.remove(id), model.remove(&id)),
                _ => assert_eq!(map.get(id), model.get(&id)),
            }
        }
        assert!(map.iter().eq(model.iter().map(|(&id, value)| (id, value))));
    }
}
