//! Numbers texts, so that a file holds each of them once.

use rustc_hash::FxHashMap;

use super::messages::{InternedData, InternedString};
use crate::Name;

/// Markers can make every name a new one, so the tables start over when they hold about this much.
const BUDGET: usize = 8 << 20;
/// What an entry costs besides its text.
const OVERHEAD: usize = 64;

/// The kinds of text, which Perfetto numbers apart.
#[derive(Debug, Clone, Copy)]
pub(super) enum Table {
    Categories,
    Names,
    Keys,
    Values,
}

/// The ids that recent texts of ours have in a table, by their addresses. That is quicker than by their letters.
struct Words(Box<[((usize, usize), u64); 1024]>);

impl Default for Words {
    fn default() -> Self {
        Self(Box::new([Default::default(); _]))
    }
}

#[derive(Default)]
pub(super) struct Interner {
    tables: [FxHashMap<Box<[u8]>, u64>; 4],
    words: Words,
    /// Those of extents among the values.
    extents: FxHashMap<(u32, u32, u32), u64>,
    bytes: usize,
    unwritten: Option<Box<InternedData>>,
}

impl Interner {
    #[inline]
    pub(super) fn word(&mut self, table: Table, text: &'static str) -> u64 {
        let key = (text.as_ptr().addr(), text.len() * self.tables.len() + table as usize);
        let place = (key.0 + table as usize) % self.words.0.len();
        if self.words.0[place].0 != key {
            self.words.0[place] = (key, self.id(table, text.as_bytes()));
        }
        self.words.0[place].1
    }

    #[inline]
    pub(super) fn extent(&mut self, extent: [u32; 3]) -> u64 {
        self.extents.get(&extent.into()).copied().unwrap_or_else(|| {
            let id = self.id(Table::Values, format!("{extent:?}").as_bytes());
            *self.extents.entry(extent.into()).or_insert(id)
        })
    }

    /// The bytes are those of a [`Name`].
    #[inline(never)]
    pub(super) fn id(&mut self, table: Table, text: &[u8]) -> u64 {
        let ids = &mut self.tables[table as usize];
        if let Some(&id) = ids.get(text) {
            return id;
        }
        let iid = ids.len() as u64 + 1;
        ids.insert(text.into(), iid);
        self.bytes += text.len() + OVERHEAD;
        let data = self.unwritten.get_or_insert_default();
        let list = match table {
            Table::Categories => &mut data.event_categories,
            Table::Names => &mut data.event_names,
            Table::Keys => &mut data.debug_annotation_names,
            Table::Values => &mut data.debug_annotation_string_values,
        };
        list.push(InternedString { iid, text: Name::from(text).to_text().into() });
        iid
    }

    /// The texts numbered since the last call, which must be written no later than their first use.
    pub(super) fn take_unwritten(&mut self) -> Option<Box<InternedData>> {
        self.unwritten.take()
    }

    pub(super) fn is_full(&self) -> bool {
        self.bytes > BUDGET
    }
}
