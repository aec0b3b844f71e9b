//! The manual's tables have the names that the code has.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use hsalab::Fault;
use hsalab::check::Rule;
use hsalab::conform::{Check, Entry};

use super::helps;
use crate::manual::{Page, in_checkout};

const PREFIX: &str = "HSALAB_";
const INTERNAL: &str = "HSALAB_INTERNAL_";
const SOURCES: [&str; 10] = [
    "abi",
    "formats",
    "harness",
    "harness/driver",
    "mock-runtime",
    "mock-runtime/config",
    "mock-runtime/isa",
    "mock-runtime/model",
    "tracer",
    "tracer/config",
];

/// The names of hsalab's variables in a text that directly follow `before`.
fn variables_in(text: &str, before: &str) -> BTreeSet<String> {
    let is_in_name = |letter: &char| letter.is_ascii_uppercase() || *letter == '_';
    let start = format!("{before}{PREFIX}");
    let ends = text.split(&start).skip(1).map(|rest| String::from_iter(rest.chars().take_while(is_in_name)));
    ends.filter(|end| !end.is_empty()).map(|end| format!("{PREFIX}{end}")).collect()
}

fn code_under(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| code_under(&entry.unwrap().path())).collect(),
        // It lists every name, and reads none.
        Err(_) if path.ends_with("formats/src/variables.rs") => String::new(),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap()).into(),
    }
}

fn flag_of(variable: &str) -> String {
    variable.replacen(PREFIX, "--", 1).replace('_', "-").to_lowercase()
}

#[test]
fn the_table_and_the_list_of_variables_have_those_that_the_code_reads_and_no_internal_one() {
    let code = String::from_iter(SOURCES.map(|folder| code_under(&in_checkout(folder).join("src"))));
    let mut read = variables_in(&code, "\"");
    read.retain(|name| !name.starts_with(INTERNAL));
    assert_eq!(variables_in(&Page::read("docs/reference/variables.md").text, "\n| `"), read);
    assert_eq!(BTreeSet::from_iter(hsalab_formats::variables::NAMES.iter().copied().map(String::from)), read);

    let texts =
        Page::all().into_iter().map(|page| page.text).chain(helps().into_iter().map(|(_, help)| help));
    let mut told = variables_in(&String::from_iter(texts), "");
    told.retain(|name| name.starts_with(INTERNAL) && name != INTERNAL);
    assert_eq!(told, BTreeSet::new());
}

#[test]
fn a_variable_is_named_after_its_option_in_the_help_and_in_the_table() {
    let mut with_option = BTreeSet::new();
    for (_, help) in helps() {
        // A description may be wrapped anywhere, but only an option's first line starts with a dash.
        let help = help.replace("\n      --", "\n  --");
        for option in help.split("\n  -").skip(1) {
            let words = Vec::from_iter(option.split_whitespace()).join(" ");
            for variable in variables_in(&words, "[env: ") {
                let flags = format!("-{} ", option.lines().next().unwrap().replace("[=", " "));
                assert!(flags.contains(&format!("{} ", flag_of(&variable))), "{variable} in {option}");
                with_option.insert(variable);
            }
        }
    }

    let table = Page::read("docs/reference/variables.md").text;
    for variable in variables_in(&table, "\n| `") {
        let cell =
            if with_option.contains(&variable) { format!(" `{}` ", flag_of(&variable)) } else { " ".into() };
        assert!(table.contains(&format!("| `{variable}` |{cell}|")), "{variable} needs the option {cell:?}");
    }
}

#[track_caller]
fn assert_one_row_each<'a>(page: &str, names: impl Iterator<Item = &'a str>) {
    let text = Page::read(page).text;
    names
        .for_each(|name| assert_eq!(text.matches(&format!("\n| `{name}` |")).count(), 1, "{name} in {page}"));
}

#[test]
fn every_scenario_check_and_fault_has_a_row_of_its_own() {
    let (defects, checks): (Vec<Check>, _) = Check::ALL.iter().partition(|check| check.defect().is_some());
    let checks = checks.into_iter().map(Check::name);
    assert_one_row_each("docs/reference/misuse.md", defects.into_iter().map(Check::name));
    assert_one_row_each("docs/reference/conform.md", Entry::all().iter().map(Entry::name).chain(checks));
    assert_one_row_each("docs/reference/configuration.md", Fault::NAMES.iter().copied());
}

#[test]
fn every_rule_and_subcommand_has_a_row() {
    let (rules, subcommands) =
        (Page::read("docs/reference/checking.md"), Page::read("docs/reference/command.md"));
    Rule::ALL
        .iter()
        .for_each(|rule| assert!(rules.text.contains(&format!("\n| `{}` |", rule.name())), "{rule:?}"));
    helps()
        .iter()
        .for_each(|(name, _)| assert!(subcommands.text.contains(&format!("\n| `{name}")), "{name}"));
}
