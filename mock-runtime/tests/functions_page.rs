//! The list of functions in `docs/reference/functions.md` is generated from the API list, and must be current.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::{env, fs};

use hsalab_abi::{Operation, Release, Table};
use hsalab_mock_runtime::Support;

const MARK: &str = "<!-- The rest is generated: INSTA_UPDATE=always cargo test --test functions_page -->\n";

fn functions() -> Result<String, std::fmt::Error> {
    let modelled =
        Operation::ALL.iter().filter(|&&operation| Support::of(operation) == Support::Modelled).count();
    let mut page = format!("\n{modelled} of the {} functions are modelled.\n", Operation::COUNT);
    let mut tables = BTreeMap::<Table, String>::new();
    for &operation in Operation::ALL {
        let since = if operation.since() == Release::V5_2 { "" } else { operation.since().name() };
        let state = match Support::of(operation) {
            Support::Unsupported { reason, status, .. } => {
                format!("Unsupported, since {reason}. Returns `{status}`.")
            }
            _ => "Modelled".to_owned(),
        };
        writeln!(tables.entry(operation.table()).or_default(), "| `{operation}` | {since} | {state} |")?;
    }
    for (table, rows) in tables {
        write!(page, "\n## {table:?} table\n\n| Function | From ROCm | State |\n|---|---|---|\n{rows}")?;
    }
    Ok(page)
}

#[test]
fn the_page_gives_the_state_of_every_function() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reference/functions.md");
    let page = fs::read_to_string(path).unwrap();
    let (prose, _) = page.split_once(MARK).unwrap();
    let current = format!("{prose}{MARK}{}", functions().unwrap());
    if env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        fs::write(path, &current).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == current,
        "docs/reference/functions.md is out of date. {MARK}"
    );
}
