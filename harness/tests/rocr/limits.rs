//! Pauses and limits on the real runtime, where calls take the fast path and time is the host's.

#[path = "../cli/markers/fixture.rs"]
#[allow(dead_code, reason = "the tests on the mock use the rest")]
mod fixture;

use hsalab_formats::trace::Record;

use self::fixture::{Fixture, SDK, Traced};
use crate::ON_ROCR;
use crate::sandbox::HSALAB;

fn on_each_release(options: &[&str], steps: &str) -> impl Iterator<Item = Traced> {
    let fixture = Fixture::new(Some(SDK));
    ["5.2.3", "7.2.4"].into_iter().map(move |release| {
        let launcher = [&[ON_ROCR, release, HSALAB, "trace"], options].concat();
        fixture.launch(&launcher, steps.split(' ').map(AsRef::as_ref))
    })
}

fn marks_and_calls(traced: &Traced) -> Vec<String> {
    traced
        .outline()
        .into_iter()
        .filter(|name| name.starts_with(['\'', '[']) || name.contains("status_string"))
        .collect()
}

#[test]
fn a_thread_leaves_the_fast_path_when_another_pauses_it() {
    let steps = "init gpu call call add thread pause-main call relu end call add pause-all mark hidden resume-all call scale finish";
    for traced in on_each_release(&[], steps) {
        assert_eq!(traced.work(), "add relu scale");
        assert_eq!(marks_and_calls(&traced), ["hsa_status_string"; 4]);
    }
}

#[test]
fn ranges_and_kernels_are_selected() {
    let steps = "push main init gpu call add push step call add relu copy pop relu call finish pop";
    for traced in on_each_release(&["--marker-range", "step", "--except", "vector_add"], steps) {
        assert_eq!(traced.work(), "relu copy");
        assert_eq!(marks_and_calls(&traced), ["[step]", "hsa_status_string in [step]"]);
    }
}

#[test]
fn nothing_is_recorded_before_a_period_and_all_in_it() {
    /// The cycle counter, by which calls are timed, may be this far off the clock.
    const SLACK: u64 = 10_000;
    for traced in on_each_release(&["-P", "100ms:"], "mark early init gpu until 100000000 call relu finish") {
        assert_eq!(
            (traced.work(), marks_and_calls(&traced).last().unwrap().as_str()),
            ("relu".into(), "hsa_status_string")
        );
        let records = traced.records();
        let limits =
            records.iter().find_map(|record| if let Record::Limits(it) = record { Some(it) } else { None });
        let start = limits.unwrap().origin.0 + 100_000_000;
        assert!(
            records
                .iter()
                .all(|record| !matches!(record, Record::Call(call) if call.span.start.0 + SLACK < start))
        );
    }
}
