//! No crate in [`ACYCLIC`] has an import cycle between its modules.
//!
//! Sibling modules are compared, at the top of a crate and in each folder. A module depends on a sibling if any code in
//! or below it names anything in or below the sibling, also through a parent's `use`. The items that a parent defines
//! itself belong to no sibling. Code under `#[cfg(test)]` and the bodies of exported macros do not count.
//!
//! `cargo test -p hsalab-structure` builds none of the crates that it reads.

mod graph;
mod source;

use std::fs;
use std::path::Path;

use source::Crate;

/// The crates' folders, from the root of the repository.
const ACYCLIC: &[&str] = &[
    // One a line, so that additions merge.
    "abi",
    "formats",
    "harness",
    "harness/analysis",
    "harness/driver",
    "mock-runtime",
    "mock-runtime/config",
    "mock-runtime/isa",
    "mock-runtime/model",
    "mock-runtime/sanitizer",
    "os",
    "tracer",
    "tracer/config",
    "tracer/sdk",
];

#[test]
fn no_listed_crate_has_an_import_cycle() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..");
    let mut report = String::new();
    for folder in ACYCLIC {
        let read = |file: &Path| fs::read_to_string(root.join(folder).join("src").join(file)).ok();
        let program = read("main.rs".as_ref()).map(|_| "main.rs");
        for top in program.into_iter().chain(["lib.rs"]) {
            for cycle in graph::cycles(&Crate::read(top, &read)) {
                report += &format!("\n{folder}: {cycle}");
            }
        }
    }
    assert!(report.is_empty(), "modules import each other:\n{report}");
}

#[test]
fn the_tracers_core_names_neither_hip_nor_roctx() {
    let mut places = vec![Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../tracer/src/core")];
    let mut files = 0;
    while let Some(place) = places.pop() {
        if place.is_dir() {
            places.extend(fs::read_dir(place).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let text = fs::read_to_string(&place).unwrap();
        let names_one =
            |word: &&str| ["hip", "roctx"].iter().any(|name| word.to_lowercase().starts_with(name));
        let found = text.split(|each: char| !each.is_alphabetic()).find(names_one);
        assert_eq!(found, None, "in {}", place.display());
        files += 1;
    }
    assert!(files > 0);
}

/// The cycles of a crate with these files, each as its first line.
fn cycles_in(files: &[(&str, &str)]) -> Vec<String> {
    let read = |file: &Path| files.iter().find(|(name, _)| file == *name).map(|(_, text)| text.to_string());
    let cycles = graph::cycles(&Crate::read("lib.rs", &read));
    cycles.iter().map(|cycle| cycle.lines().next().unwrap().to_owned()).collect()
}

/// The cycles of a crate in which `b` imports `a`, and `a` holds `code`.
fn cycles_when_a_has(code: &str) -> Vec<String> {
    cycles_in(&[
        ("lib.rs", "mod a; mod b; pub use b::{B, C as D};"),
        ("a.rs", code),
        ("b.rs", "use crate::a::A; pub struct B;"),
    ])
}

#[test]
fn every_way_to_name_a_sibling_closes_a_cycle() {
    for code in [
        "use crate::b::B;",
        "use super::b;",
        "use crate::{a::A, b::{self, B}};",
        "use crate::b::*;",
        "fn f() { crate::b::g::<u8>() }",
        "fn f(x: crate::D) {}",
        "use super::*; fn f() -> B {}",
        "mod inner { use super::super::b::B; }",
        "macro_rules! m { () => { $crate::b::f() } }",
        "#[cfg(test)] use std::fmt; use crate::b::B;",
    ] {
        assert_eq!(cycles_when_a_has(code), ["a -> b -> a"], "{code}");
    }
}

#[test]
fn comments_strings_tests_and_exported_macros_close_none() {
    for code in [
        "/// See [`crate::b::B`].\nstruct A; // crate::b",
        "const TEXT: &str = \"crate::b::B\";",
        "#[cfg(test)] mod tests { use crate::b::B; }",
        "#[macro_export] macro_rules! m { () => { $crate::b::f() } }",
        "use other::b::B;",
        "use super::*; fn f(b: u8) -> u8 { b }",
    ] {
        assert_eq!(cycles_when_a_has(code), [""; 0], "{code}");
    }
}

#[test]
fn a_long_cycle_is_found_among_the_children_of_a_folder() {
    let files = [
        ("lib.rs", "mod top;"),
        ("top/mod.rs", "mod x; mod y; mod z; use z::Z;"),
        ("top/x.rs", "use crate::top; fn f() { top::y::g() }"),
        ("top/y.rs", "mod deep;"),
        ("top/y/deep.rs", "use crate::top::Z;"),
        ("top/z.rs", "use super::x::f;"),
    ];
    assert_eq!(cycles_in(&files), ["top::x -> top::y -> top::z -> top::x"]);
}
