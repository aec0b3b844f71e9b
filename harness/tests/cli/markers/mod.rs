//! ROCTx markers, made through libraries of our own that have the interface of the real two.

mod fixture;
mod limits;
mod names;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use hsalab::check::Rule;
use hsalab_formats::trace::{Marker, Record};
use hsalab_formats::{CorrelationId, Nanos};

use self::fixture::{Fixture, OLD, SDK, Traced};
use crate::sandbox::{HSALAB, Ran};
use crate::tampering::check_rewritten;

const NESTED: &str = "init push outer call push inner mark here call pop start long pop call";
const NESTED_OUTLINE: [&str; 7] = [
    "[outer]",
    "hsa_status_string in [outer]",
    "[inner] in [outer]",
    "'here' in [inner]",
    "hsa_status_string in [inner]",
    "<long> in [outer]",
    "hsa_status_string",
];

fn markers(traced: &Traced) -> Vec<Marker> {
    let marker = |record| if let Ok(Record::Marker(marker)) = record { Some(marker) } else { None };
    traced.reader().filter_map(marker).collect()
}

#[test]
fn ranges_hold_what_is_made_in_them_however_either_library_is_reached() {
    let unlinked = Fixture::new(None);
    for (library, first) in [(OLD, 100), (SDK, 200)] {
        let steps = format!("{NESTED} thread stop {} end", first + 1);
        unlinked.compile_steps("plugin", &["-shared", library]);
        for traced in [
            Fixture::new(Some(library)).trace(&[], &steps),
            unlinked.trace(&[], &format!("open {library} {steps}")),
            unlinked.trace(&[], &format!("plugin ./plugin {steps}")),
        ] {
            assert_eq!(traced.outline(), NESTED_OUTLINE);
            assert_eq!(traced.ran.stdout, format!("{first} {0} {0} {0} {first} ", first + 1));
            assert_eq!(traced.warnings(), [""; 0]);
        }
    }
}

#[test]
fn two_libraries_keep_their_own_results_and_other_functions_and_look_ups_are_left_alone() {
    let steps = format!("init start a open {SDK} start b stop 101 open {OLD} stop 101 pause absent next");
    let traced = Fixture::new(Some(OLD)).trace(&[], &steps);
    assert_eq!(traced.outline(), ["<a>", "<b...>"]);
    assert_eq!(traced.ran.stdout, "101 201 107 1 1 ");
    assert_eq!(traced.warnings(), ["ignored a roctxRangeStop of a range that is not open"]);
}

#[test]
fn an_unbalanced_pop_is_reported_and_harmless() {
    let traced = Fixture::new(Some(OLD)).trace(&[], "init pop push a thread pop end call pop pop call");
    assert_eq!(traced.outline(), ["[a]", "hsa_status_string in [a]", "hsa_status_string"]);
    assert_eq!(traced.ran.stdout, "-1 100 -1 100 -1 ");
    let warning = "ignored a roctxRangePop on a thread with no pushed range";
    assert_eq!(traced.warnings(), [warning, &format!("{warning} (3 times in all)")]);
}

#[test]
fn markers_outside_the_life_of_the_runtime_are_kept_or_accounted_for() {
    let fixture = Fixture::new(Some(OLD));
    let steps =
        "mark early push main init call shut-down mark between init shut-down pop thread mark late end";
    let traced = fixture.trace(&[], steps);
    let inside = ["hsa_status_string", "hsa_shut_down", "'between'", "hsa_shut_down"];
    let inside = inside.map(|name| format!("{name} in [main]"));
    assert_eq!(
        traced.outline(),
        [&["'early'".into(), "[main]".into()], &inside[..], &["'late'".into()]].concat()
    );
    assert!(markers(&traced).iter().all(|marker| marker.span.flaw().is_none()));

    let warning = "2 marker(s) are in no trace, since no HSA runtime loaded the tool in this process";
    assert_eq!(fixture.trace(&[], "mark a push b").warnings(), [warning]);
    assert_eq!(fixture.trace(&["--hsa-trace"], "mark a push b pop pop").warnings(), [""; 0]);

    let hoarded = fixture.trace(&[], "hoard 262146 init");
    let lost =
        hoarded.reader().find_map(|it| if let Ok(Record::Loss(loss)) = it { Some(loss) } else { None });
    assert_eq!((markers(&hoarded).len(), lost.map(|loss| loss.records)), (262_144, Some(2)));
}

#[test]
fn ranges_left_open_end_with_the_process_however_it_ends() {
    let fixture = Fixture::new(Some(OLD));
    for ending in ["", "quit", "terminate"] {
        let traced = fixture.trace(&[], &format!("init push a start b call thread push c end {ending}"));
        assert_eq!(traced.outline(), ["[a...]", "<b...> in [a...]", "hsa_status_string in [a...]", "[c...]"]);
        assert!(markers(&traced).iter().any(|marker| marker.span.duration() > Some(0)));
    }
}

#[test]
fn a_range_may_begin_or_end_in_a_callback_and_a_forked_child_leaves_it_alone() {
    let steps = "init callback push a call end call child pop end callback pop call end";
    let traced = Fixture::new(Some(OLD)).trace(&[], steps);
    let expected = [
        "hsa_iterate_agents",
        "[a] in hsa_iterate_agents",
        "hsa_status_string in [a]",
        "hsa_status_string in [a]",
        "hsa_iterate_agents in [a]",
        "hsa_status_string in hsa_iterate_agents",
    ];
    assert_eq!(traced.outline(), expected);
    assert_eq!(traced.warnings(), [""; 0]);
}

#[test]
fn text_is_copied_byte_for_byte_up_to_its_limit() {
    let (odd, full) = (b"\xff\x1b[2J\"\n", vec![b'x'; 16384]);
    let long = [&full[..], b"y"].concat();
    let steps: [&[u8]; 8] = [b"init", b"mark", odd, b"mark-null", b"mark", &full, b"mark", &long];
    let traced = Fixture::new(Some(OLD)).trace_words(&[], steps.map(OsStr::from_bytes));
    let texts = Vec::from_iter(markers(&traced).iter().map(|marker| marker.text.as_bytes().to_vec()));
    assert_eq!(texts, [odd.to_vec(), vec![], full.clone(), full]);
    assert_eq!(traced.warnings(), ["cut a marker's text to its first 16384 bytes"]);
}

#[test]
fn each_kind_is_selected_on_its_own_and_a_range_that_is_not_is_no_parent() {
    let (fixture, steps) = (Fixture::new(Some(OLD)), "push a init mark b start c call stop 101 pop");
    let outline = |options: &[&str]| {
        let traced = fixture.trace(options, steps);
        assert_eq!((traced.warnings(), &*traced.ran.stdout), (vec![], "100 101 100 "));
        traced.outline()
    };
    assert_eq!(outline(&["--marker-trace"]), ["[a]", "'b' in [a]", "<c> in [a]"]);
    assert_eq!(outline(&["--hsa-trace"]), ["hsa_status_string"]);
    assert_eq!(outline(&["--only", "roctx_mark"]), ["'b'"]);
    assert_eq!(outline(&["--except", "roctx_thread_range"]), ["'b'", "<c>", "hsa_status_string"]);
}

#[test]
fn threads_that_outrun_the_buffer_lose_nothing() {
    let outline = Fixture::new(Some(SDK)).trace(&[], "init flood 2500").outline();
    assert_eq!(outline, ["[flood]", "hsa_status_string in [flood]", "'drop' in [flood]"].repeat(10_000));
}

#[test]
fn a_tracer_that_is_not_preloaded_says_that_it_missed_the_markers() {
    let fixture = Fixture::new(Some(OLD));
    let tracer = hsalab::Libraries::unpack().unwrap().tracer();
    let mut command = fixture.0.command(HSALAB);
    let ran = Ran::of(command.args(["run", "--tool"]).arg(tracer).args(["./steps", "init", "mark", "a"]));
    assert!(ran.stderr.contains("markers made through ./libroctx64.so were not traced"), "{ran}");
}

#[test]
fn a_trace_whose_ranges_were_tampered_with_has_wrong_parents() {
    let traced = Fixture::new(Some(OLD)).trace(&[], &format!("{NESTED} stop 101 call"));
    let mut reader = traced.reader();
    let original = reader.by_ref().collect::<Result<Vec<_>, _>>().unwrap();
    let all = markers(&traced);
    let id = |text: &str| all.iter().find(|marker| marker.text == text).map(|marker| marker.id);
    let assert_caught = |what: &str, edit: &dyn Fn(&mut Record) -> bool| {
        let mut records = original.clone();
        records.retain_mut(edit);
        let verdict = check_rewritten(reader.header(), &records, Some(traced.output.path()));
        assert!(verdict.count(Rule::WrongParent) > 0, "{what} passes:\n{verdict}");
    };
    let adoptions = [None, id("outer"), id("here"), id("long"), Some(CorrelationId(1 << 60))];
    let adoptions = adoptions.map(|parent| (id("inner"), parent));
    for (old, new) in adoptions.into_iter().chain([(None, id("inner"))]) {
        assert_caught(&format!("a call moved from {old:?} to {new:?}"), &|record| {
            if let Record::Call(call) = record {
                call.parent = if call.parent == old { new } else { call.parent };
            }
            true
        });
    }
    assert_caught("a dropped range", &|record| !matches!(record, Record::Marker(it) if it.text == "inner"));
    for (text, end) in [("inner", Nanos(u64::MAX)), ("outer", Nanos(1))] {
        assert_caught("a retimed range", &|record| {
            if let Record::Marker(marker) = record {
                marker.span.end = if marker.text == text { end } else { marker.span.end };
            }
            true
        });
    }
}
