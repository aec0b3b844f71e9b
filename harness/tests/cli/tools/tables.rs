//! The API tables as tools see them, and the calls that go through them.

use hsalab_abi::layout::{Layout, slot_count};
use hsalab_abi::sys::ApiTableVersion;
use hsalab_abi::{Operation, Release, Table};

use super::fixture::{CODE_OBJECT, Fixture};
use super::runtimes;

macro_rules! exported_functions {
    ($($id:literal $table:ident $since:ident $linkage:ident fn $name:ident $arguments:tt -> $ret:ty;)*) => {
        [$((stringify!($linkage) == "exported").then_some((stringify!($name), Operation::$name))),*]
    };
}

macro_rules! aliases {
    ($(fn $name:ident $arguments:tt -> $ret:ty = $target:ident;)*) => {
        [$((stringify!($name), Operation::$target)),*]
    };
}

/// Each exported name, with the operation behind it.
fn entry_points() -> impl Iterator<Item = (&'static str, Operation)> {
    let functions = hsalab_abi::for_each_function!(exported_functions);
    functions.into_iter().flatten().chain(hsalab_abi::for_each_alias!(aliases))
}

fn describe(version: ApiTableVersion, filled: usize) -> String {
    format!("{}.{}, {} bytes, {filled} filled", version.major_id, version.step_id, version.minor_id)
}

#[test]
fn each_table_has_the_version_and_size_of_its_release() {
    let fixture = Fixture::new().tool("versions", "versions.c", &[]);
    for runtime in runtimes() {
        let layout = Layout::of(runtime.release);
        let root = layout.root_version();
        let mut expected = vec![format!("version {}", root.major_id), describe(root, slot_count(root))];
        expected.extend(layout.tables().map(|table| match (table, layout.version(table).unwrap()) {
            (Table::Finalizer, _) => describe(ApiTableVersion::default(), 0),
            (Table::Tools, version) => describe(version, 0),
            (_, version) => describe(version, slot_count(version)),
        }));
        expected.push("init 0".into());
        fixture.expect(&runtime, "./versions", &["init"], &expected);
    }
}

#[test]
fn each_export_and_legacy_alias_calls_the_slot_that_its_release_gives_it() {
    let fixture = Fixture::new().tool("slots", "slots.c", &[]);
    for runtime in runtimes() {
        let layout = Layout::of(runtime.release);
        let (mut steps, mut expected) = (vec!["init"], vec!["init 0".to_owned()]);
        for (name, operation) in entry_points() {
            let table = layout.tables().position(|table| table == operation.table());
            let Some((table, slot)) = table.zip(layout.slot(operation)) else { continue };
            steps.push(name);
            expected.push(match operation.table() {
                // These exports go past the table.
                Table::Finalizer | Table::PcSampling => format!("{name}:"),
                _ => format!("{name}: table {table} slot {slot}"),
            });
        }
        fixture.expect(&runtime, "./slots", &steps, &expected);
    }
}

#[test]
fn the_last_tool_to_wrap_a_call_sees_it_first_and_each_init_starts_from_a_clean_table() {
    let fixture = Fixture::new().tool("a", "wrap.c", &[]).tool("b", "wrap.c", &[]);
    let steps = ["init", "signal", "shut_down"].repeat(2);
    let expected =
        ["init 0", "b: create 7", "a: create 7", "b: destroy", "a: destroy", "shut_down 0"].repeat(2);
    runtimes().for_each(|runtime| fixture.expect(&runtime, "./a ./b", &steps, &expected));
}

#[test]
fn freezing_a_code_object_makes_three_calls_through_the_table_from_6_0() {
    let fixture = Fixture::new().tool("a", "wrap.c", &[]);
    for runtime in runtimes() {
        let mut expected = vec!["init 0", "a: freezing", "a: frozen", "a: freezing"];
        if runtime.release >= Release::V6_0 {
            expected.extend(["a: create 1", "a: wait(2, 1, -1, 1) = 0", "a: destroy"]);
        }
        expected.push("a: frozen");
        fixture.expect(&runtime, "./a", &["init", "freeze_nothing", "freeze", CODE_OBJECT], &expected);
    }
}
