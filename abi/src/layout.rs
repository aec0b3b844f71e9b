//! The versions, sizes and slot order of each release's API tables.
//!
//! From 6.0 on, tables only grow at their end. Before that, entries were inserted in the middle of the AMD
//! table with no change of version, so only a table's size tells which order it has.

use std::sync::OnceLock;

use crate::sys::ApiTableVersion;
use crate::{Operation, Release, Table};

/// The size of the version that starts every table.
pub const HEADER_SIZE: usize = size_of::<ApiTableVersion>();

/// The size of a slot.
pub const SLOT_SIZE: usize = size_of::<usize>();

/// The number of hooks in [`Table::Tools`].
const TOOL_HOOKS: usize = 6;

/// The API tables as one release lays them out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout(Release);

impl Layout {
    /// The layout of a release.
    pub const fn of(release: Release) -> Self {
        Self(release)
    }

    /// The layout whose slot order a sub-table with this version has. The sub-table may be shorter or
    /// longer than the layout's. `None` means an order that no known release uses.
    pub fn ordering(table: Table, version: ApiTableVersion) -> Option<Self> {
        let newest = Self(Release::NEWEST);
        if version.major_id == newest.version(table)?.major_id {
            return Some(newest);
        }
        Release::ALL.iter().map(|&release| Self(release)).find(|layout| {
            layout
                .version(table)
                .is_some_and(|known| (known.major_id, known.minor_id) == (version.major_id, version.minor_id))
        })
    }

    /// The root table's version. As in every table, `minor_id` holds the size in bytes.
    pub fn root_version(self) -> ApiTableVersion {
        let (major, step) = match self.0 {
            release if release < Release::V6_0 => (1, 0),
            Release::V6_0 => (2, 0),
            Release::V6_1 => (3, 0),
            _ => (3, 1),
        };
        version(major, step, self.tables().count())
    }

    /// The sub-tables that the root table points to, in order.
    pub fn tables(self) -> impl Iterator<Item = Table> {
        Table::ALL.iter().copied().filter(move |table| table.since() <= self.0)
    }

    /// A sub-table's version, if the release has that table.
    pub fn version(self, table: Table) -> Option<ApiTableVersion> {
        let major =
            if self.0 < Release::V6_0 || matches!(table, Table::Tools | Table::PcSampling) { 1 } else { 2 };
        let step = match (table, self.0) {
            (Table::Amd, Release::V6_1) => 1,
            (Table::Amd, Release::V6_2) => 3,
            (Table::Amd, Release::V6_3) => 4,
            (Table::Amd, Release::V6_4) => 5,
            (Table::Amd, Release::V7_0) => 7,
            (Table::Amd, Release::V7_2) => 8,
            (Table::Amd, Release::V10_0) => 18,
            (Table::Image, release) if release >= Release::V6_4 => 1,
            _ => 0,
        };
        let slots = if table == Table::Tools { TOOL_HOOKS } else { self.slots().counts[table as usize] };
        (table.since() <= self.0).then(|| version(major, step, slots))
    }

    /// A sub-table's operations, in slot order.
    pub fn operations(self, table: Table) -> impl Iterator<Item = Operation> {
        table.operations().filter(move |operation| operation.since() <= self.0)
    }

    /// An operation's slot in its sub-table, counted from 0, if the release has the operation.
    pub fn slot(self, operation: Operation) -> Option<usize> {
        self.slots().places[operation.index()]
    }

    fn slots(self) -> &'static Slots {
        static SLOTS: [OnceLock<Slots>; Release::ALL.len()] = [const { OnceLock::new() }; _];
        SLOTS[self.0 as usize].get_or_init(|| {
            let mut slots = Slots { places: [None; _], counts: [0; _] };
            for operation in Operation::ALL.iter().filter(|operation| operation.since() <= self.0) {
                let count = &mut slots.counts[operation.table() as usize];
                slots.places[operation.index()] = Some(*count);
                *count += 1;
            }
            slots
        })
    }
}

/// One release's slots, worked out once: a tool asks for each of them several times as it loads.
struct Slots {
    /// By operation.
    places: [Option<usize>; Operation::COUNT],
    /// By table.
    counts: [usize; Table::ALL.len()],
}

fn version(major_id: u32, step_id: u32, slots: usize) -> ApiTableVersion {
    ApiTableVersion { major_id, minor_id: (HEADER_SIZE + slots * SLOT_SIZE) as u32, step_id, reserved: 0 }
}

/// The number of slots in a table that starts with this version.
pub fn slot_count(version: ApiTableVersion) -> usize {
    (version.minor_id as usize).saturating_sub(HEADER_SIZE) / SLOT_SIZE
}
