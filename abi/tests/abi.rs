//! Holds the API list, the layouts and the bindings against what a C++ compiler reported for the real
//! headers. The scripts in `generate/` write `recorded/`.

use std::ffi::*;
use std::fmt::Write;
use std::mem::offset_of;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::Ordering;

use hsalab_abi::layout::{self, HEADER_SIZE, Layout, SLOT_SIZE};
use hsalab_abi::sys::*;
use hsalab_abi::{ApiTable, HsaApiTable, Operation, Release, Table, ToolsApiTable};

fn describe(layout: Layout) -> String {
    let heading = |name: &str, version: ApiTableVersion| {
        format!("{name} major {} step {} size {}\n", version.major_id, version.step_id, version.minor_id)
    };
    let mut text = heading("Root", layout.root_version());
    for table in layout.tables() {
        text += &heading(&format!("{table:?}"), layout.version(table).unwrap());
        for operation in layout.operations(table) {
            writeln!(text, "  {} {operation}", HEADER_SIZE + SLOT_SIZE * layout.slot(operation).unwrap())
                .unwrap();
        }
    }
    text
}

#[test]
fn every_release_has_the_versions_sizes_and_offsets_of_its_headers() {
    for &release in Release::ALL {
        let path = format!("{}/tests/recorded/tables-{release}.txt", env!("CARGO_MANIFEST_DIR"));
        assert_eq!(describe(Layout::of(release)), std::fs::read_to_string(path).unwrap(), "ROCm {release}");
    }
    let newest = Layout::of(Release::NEWEST);
    assert_eq!(size_of::<HsaApiTable>(), newest.root_version().minor_id as usize);
    assert_eq!(size_of::<ToolsApiTable>(), newest.version(Table::Tools).unwrap().minor_id as usize);
}

#[test]
fn every_struct_has_the_size_and_offsets_of_its_header() {
    macro_rules! layouts {
        ($($name:ident: $size:literal { $($field:ident: $offset:literal)* })*) => {{$(
            assert_eq!(size_of::<$name>(), $size, stringify!($name));
            $(assert_eq!(offset_of!($name, $field), $offset, stringify!($name.$field));)*
        )*}};
    }
    include!("recorded/structs.rs");
}

/// Compiles only if every row of the list has the signature that the headers declare. It is never called,
/// so the declarations are never linked.
#[expect(dead_code, reason = "the compiler is the test")]
mod signatures {
    use super::*;

    include!("recorded/prototypes.rs");

    macro_rules! functions {
        ($($id:literal $table:ident $since:ident $linkage:ident
            fn $name:ident($($arg:ident: $ty:ty),*) -> $ret:ty;)*) => {
            fn functions() {
                $(let _: unsafe extern "C" fn($($ty),*) -> $ret = $name;)*
            }
        };
    }
    hsalab_abi::for_each_function!(functions);

    macro_rules! aliases {
        ($(fn $alias:ident($($arg:ident: $ty:ty),*) -> $ret:ty = $function:ident;)*) => {
            fn aliases() {
                $(let _: [unsafe extern "C" fn($($ty),*) -> $ret; 2] = [$alias, $function];)*
            }
        };
    }
    hsalab_abi::for_each_alias!(aliases);
}

#[test]
fn ids_are_dense_and_lead_back_to_their_operations() {
    for &operation in Operation::ALL {
        assert!(operation.index() < Operation::COUNT);
        assert_eq!(Operation::from_id(operation.id()), Some(operation));
        assert_eq!(Operation::from_name(operation.name()), Some(operation));
    }
    assert_eq!(Operation::from_id(Operation::COUNT as u16), None);
}

/// Tables in memory, in which a slot holds its operation's id plus one.
struct Tables(Vec<Vec<u64>>);

impl Tables {
    fn of(layout: Layout) -> Self {
        let mut tables: Vec<_> = layout
            .tables()
            .map(|table| {
                let version = layout.version(table).unwrap();
                let mut words = Self::header(version);
                words.extend(layout.operations(table).map(|operation| u64::from(operation.id()) + 1));
                words.resize(2 + layout::slot_count(version), 0);
                words
            })
            .collect();
        tables.insert(0, Self::header(layout.root_version()));
        Self(tables)
    }

    fn header(version: ApiTableVersion) -> Vec<u64> {
        vec![u64::from(version.major_id) | u64::from(version.minor_id) << 32, version.step_id.into()]
    }

    fn resize_amd_table(&mut self, slots: usize) {
        let words = &mut self.0[1 + Table::Amd as usize];
        words.resize(2 + slots, 0);
        words[0] = words[0] & 0xffff_ffff | ((HEADER_SIZE + slots * SLOT_SIZE) as u64) << 32;
    }

    fn live(&mut self) -> ApiTable<'_> {
        let (root, tables) = self.0.split_first_mut().unwrap();
        root.extend(tables.iter_mut().map(|table| table.as_mut_ptr() as u64));
        // SAFETY: each table is as long as it declares, and no slot is ever called.
        unsafe { ApiTable::new(NonNull::new(root.as_mut_ptr().cast()).unwrap()) }
    }
}

#[test]
fn a_live_table_of_any_release_gives_each_operation_its_own_slot() {
    for &release in Release::ALL {
        let mut tables = Tables::of(Layout::of(release));
        let table = tables.live();
        let functions = table.functions();
        for &operation in Operation::ALL {
            let expected = (operation.since() <= release).then_some(operation.index() + 1);
            let found = table.slot(operation).map(|slot| slot.load(Ordering::Relaxed) as usize);
            assert_eq!(found, expected, "{operation} in ROCm {release}");
            assert_eq!(functions.address(operation), expected.map_or(null_mut(), |id| id as *mut c_void));
        }
        assert!(Table::ALL.iter().all(|&kind| table.unknown_slots(kind) == 0));
        assert_eq!(describe(Layout::of(table.release().unwrap())), describe(Layout::of(release)));
    }
}

#[test]
fn a_newer_table_keeps_its_known_slots_and_counts_the_rest() {
    let mut tables = Tables::of(Layout::of(Release::NEWEST));
    tables.resize_amd_table(93);
    let table = tables.live();
    assert_eq!(table.unknown_slots(Table::Amd), 93 - 91);
    assert_eq!(table.release(), None);
    assert!(Table::Amd.operations().all(|operation| table.slot(operation).is_some()));
}

#[test]
fn an_old_table_of_unknown_size_has_no_known_order_and_is_left_alone() {
    let mut tables = Tables::of(Layout::of(Release::V5_2));
    tables.resize_amd_table(50);
    let table = tables.live();
    assert_eq!(table.unknown_slots(Table::Amd), 50);
    assert!(Table::Amd.operations().all(|operation| table.slot(operation).is_none()));
    assert!(table.slot(Operation::hsa_init).is_some());
}
