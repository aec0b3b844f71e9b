//! The main scenarios' traces as text, with the mock's times.

use hsalab::Selection;
use hsalab::scenario::{self, Outcome};
use hsalab_formats::export::{self, Detail};

use crate::{catalogue, host};

fn text(outcome: &Outcome) -> String {
    let mut text = Vec::new();
    let exported = export::text(&outcome.folder().unwrap(), Detail::Full, &mut text).unwrap();
    assert_eq!(exported.warnings, [""; 0]);
    String::from_utf8(text).unwrap()
}

fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!({
        snapshot_path => "../../../snapshots",
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!(format!("scenario_{name}"), text) });
}

#[test]
fn each_main_scenario_gives_its_known_trace() {
    for (name, scenario) in catalogue::all() {
        let outcome = host::succeed(&host::mock(0).trace(Selection::default()), &scenario);
        assert_snapshot(name, &format!("{scenario}\n\n{}", text(&outcome)));
    }
}

#[test]
fn the_demo_reads_as_what_it_does() {
    assert_snapshot("demo", &scenario::demo().to_string());
}

#[test]
fn one_seed_gives_one_trace_and_another_seed_another() {
    let trace = |seed| text(&host::succeed(&host::mock(seed).trace(Selection::default()), &scenario::demo()));
    assert_eq!(trace(1), trace(1));
    assert_ne!(trace(1), trace(2));
}
