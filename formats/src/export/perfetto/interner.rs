//! Numbers texts, so that a file holds each of them once.

use std::collections::HashMap;

use super::messages::{InternedData, InternedString};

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

#[derive(Default)]
pub(super) struct Interner {
    tables: [HashMap<Box<str>, u64>; 4],
    bytes: usize,
    unwritten: Option<Box<InternedData>>,
}

impl Interner {
    pub(super) fn id(&mut self, table: Table, text: &str) -> u64 {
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
        list.push(InternedString { iid, text: text.into() });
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
