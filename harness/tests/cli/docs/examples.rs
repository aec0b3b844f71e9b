//! Every example is run, here or by another suite.

use std::fs;

use hsalab::{Config, Libraries};

use crate::manual::{Block, Page, in_checkout, run_examples};

/// The examples at the end of each help, as pages.
fn help_pages() -> impl Iterator<Item = Page> {
    super::helps().into_iter().map(|(name, help)| {
        let heading = help.rsplit_once("\nExample").and_then(|(_, rest)| rest.split_once(":\n"));
        let (_, examples) = heading.unwrap_or_else(|| panic!("no example in\n{help}"));
        assert!(examples.contains(&format!("hsalab {name}")), "{help}");
        Page { name: format!("hsalab {name} --help"), text: format!("```sh\n{examples}```") }
    })
}

#[test]
fn the_examples_of_the_manual_and_of_each_help_work() {
    run_on_the_mock(&Vec::from_iter(Page::all().into_iter().chain(help_pages())));
}

#[test]
fn the_last_releases_examples_and_configurations_still_work() {
    let pages = Page::released();
    for block in pages.iter().flat_map(Page::blocks).filter(|block| block.language == "toml") {
        block.code.parse::<Config>().unwrap_or_else(|error| panic!("{error}: {}", block.code));
    }
    run_on_the_mock(&pages);
}

fn run_on_the_mock(pages: &[Page]) {
    // The mock is also the installed runtime.
    let installed = format!("LD_LIBRARY_PATH={}", Libraries::unpack().unwrap().runtime_folder().display());
    run_examples(pages, "", &["env", &installed], &[]);
}

fn file(path: &str) -> String {
    fs::read_to_string(in_checkout(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| otherwise.to_owned())
}

/// Benchmarks are too slow to run, so what a block names must exist.
fn names_benchmarks(code: &str) -> bool {
    let (manifest, words) = (file("benches/Cargo.toml"), Vec::from_iter(code.split_whitespace()));
    let targets = words.windows(2).filter(|pair| ["--bench", "--bin"].contains(&pair[0]));
    let mut scripts =
        words.iter().filter(|word| word.starts_with("benches/") || word.starts_with("harness/"));
    targets.map(|pair| format!("name = \"{}\"", pair[1])).all(|target| manifest.contains(&target))
        && scripts.all(|script| in_checkout(script).exists())
}

/// Judges the block, or finds who runs it.
fn account_for(page: &Page, block: &Block) -> Result<(), String> {
    let is_doctest = || file("harness/tests/doctests/pages.rs").contains(&format!("/{}\")", page.name));
    let is_downstream = |label| file("harness/tests/downstream/run").contains(&format!("examples {label}\n"));
    match (&*block.language, &*block.label) {
        ("text", "") | ("sh" | "console", "" | "rocr" | "hip") | ("yaml", "rocr" | "hip") => Ok(()),
        ("sh", "bench") => require(names_benchmarks(&block.code), "it names a benchmark that does not exist"),
        ("sh", label) => require(is_downstream(label), "no suite has this label"),
        ("toml", _) => block.code.parse::<Config>().map(drop).map_err(|error| error.to_string()),
        ("cmake", path) => require(file(path).contains(&block.code), "it is not in that file"),
        // The last needs a snapshot, which `downstream/run` makes.
        ("rust" | "rust,test_harness" | "rust,test_harness,no_run", "") => {
            require(is_doctest(), "harness/tests/doctests/pages.rs lacks the page")
        }
        _ => Err("nothing runs it; CONTRIBUTING.md lists the fences".into()),
    }
}

#[test]
fn no_block_is_passed_over() {
    let mut faults = String::new();
    for page in Page::all() {
        for block in page.blocks() {
            if let Err(fault) = account_for(&page, &block) {
                faults += &format!("{}: {fault}:\n{}\n", page.name, block.code);
            }
        }
    }
    assert!(faults.is_empty(), "{faults}");
}
